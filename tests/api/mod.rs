//! The HTTP API of a real daemon.

mod access;
mod alarms;
mod cards;
mod checkpoints;
mod filters;
mod gate;
mod judges;
mod notifications;
mod protocol;
mod removals;
mod repositories_in_and_out;
mod rules;
mod runner_states;
mod sandboxes;
mod story_map;
mod triggers;
mod written_text;

use serde_json::{Value, json};

use crate::support::http::Api;
use crate::support::sandbox::{CommandOutput, TestSandbox};

fn check_in(name: &str) -> Value {
    let runner = json!({"name": name, "version": relay::model::protocol::RUNNER_VERSION});
    json!({"runner": runner, "capacity": {"shared_clean": 1, "exclusive": 1}})
}

fn new_card(api: &Api, stage: &str) -> String {
    api.post("/api/cards", json!({"title": "A card", "stage": stage})).data()["ref"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// A new card's first job.
fn claim_a_job(api: &Api) -> Value {
    new_card(api, "Next up");
    api.post("/api/node-jobs/claim", check_in("by-hand")).data()
}

fn job_path(job: &Value, verb: &str) -> String {
    format!("/api/node-jobs/{}/{verb}", job["id"].as_str().unwrap())
}

/// Calls one of `relay mcp`'s tools, and returns the text of its result or its error.
fn call_over_mcp(sandbox: &TestSandbox, tool: &str, arguments: Value) -> String {
    let params = json!({"name": tool, "arguments": arguments});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let command = sandbox.command(env!("CARGO_BIN_EXE_relay"), &["mcp"]);
    let line = CommandOutput::of(command, &message.to_string()).succeeded("mcp");
    let reply: Value = serde_json::from_str(&line).unwrap();
    reply["result"]["content"][0]["text"].as_str().unwrap().to_owned()
}
