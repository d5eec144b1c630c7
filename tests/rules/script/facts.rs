//! What a script can say of the board: each fact by its name, as text.
//!
//! Null is `none`, and a list is its items with commas between them.

use itertools::Itertools;
use relay::model::api::queries::{AuditQuery, BoardQuery};
use relay::model::flow::metrics::Period;
use serde_json::{Value, json};

use super::Script;
use crate::support::field;

impl Script {
    pub(super) fn fact(&self, name: &str) -> String {
        self.fact_of_the_claim(name)
            .or_else(|| self.fact_of_the_board(name))
            .or_else(|| self.fact_of_the_run(name))
            .unwrap_or_else(|| self.fact_of_the_card(name))
    }

    /// A fact of the job that was claimed last.
    fn fact_of_the_claim(&self, name: &str) -> Option<String> {
        let claim = || {
            assert!(self.last_claim.is_some(), "there is no {name}, since nothing was claimed");
            json!(self.last_claim)
        };
        Some(match name {
            "claimed" => {
                assert!(self.has_just_claimed, "the action did not ask for a job");
                match self.last_claim {
                    Some(_) => format!("{} {}", text(&claim(), "ref"), text(&claim(), "node_id")),
                    None => "none".to_owned(),
                }
            }
            "session" => text(&claim(), "resume_session"),
            "model" | "effort" => text(&claim(), name),
            "run_text" => text(&claim(), "run"),
            "harness" => text(&claim(), "harness.key"),
            "terminal_session" => text(&claim(), "step.resume_session"),
            "persons_work" => {
                claim()["vars"].get("persons_work").map_or("none".to_owned(), Value::to_string)
            }
            "handover" | "earlier_work" => {
                claim()["vars"][name].as_str().unwrap_or("none").to_owned()
            }
            "check" => text(&claim(), "success_check"),
            "findings" | "prior_detail" | "guidance" | "discussion" | "task" | "task_body" => {
                text(&claim(), &format!("vars.{name}"))
            }
            _ => return None,
        })
    }

    fn fact_of_the_board(&self, name: &str) -> Option<String> {
        let world = &self.world;
        Some(match name {
            "reply" => {
                assert!(!self.last_reply.is_null(), "the action had no reply");
                self.last_reply.to_string()
            }
            "stoppage" => match world.read(|tx| tx.stoppage()) {
                Some(stoppage) => text(&json!(stoppage), "ref"),
                None => "none".to_owned(),
            },
            "cards" => {
                let query = BoardQuery { include_done: true, ..BoardQuery::default() };
                each(&json!(world.read(|tx| tx.board_view(&query)).cards), "title")
            }
            "stages" => each(&world.read(|tx| Ok(json!(tx.stages()))), "name"),
            "inbox" => each(&json!(world.read(|tx| tx.inbox())), "id"),
            "queue" => each(&json!(world.read(|tx| tx.queue())), "ref"),
            "told" => self.take_the_notifications().join(", "),
            "audit" => {
                let query = AuditQuery { window: Some(Period::All), ..AuditQuery::default() };
                let findings = json!(world.read(|tx| tx.audit("work", &query)).findings);
                let line = |found| format!("{} {}", text(found, "check"), text(found, "node_key"));
                items(&findings).map(line).join(", ")
            }
            _ => return None,
        })
    }

    /// A fact of the card's latest run.
    fn fact_of_the_run(&self, name: &str) -> Option<String> {
        let runs = json!(self.world.read(|tx| tx.runs(&self.card)));
        let run = || runs.get(0).unwrap_or_else(|| panic!("there is no {name} without a run"));
        let attempts = || items(field(run(), "node_executions"));
        let has_ended = |attempt: &&Value| !field(attempt, "finished_at").is_null();
        let of_every_run = || {
            let all = items(&runs).flat_map(|run| items(field(run, "node_executions")));
            all.sorted_by_key(|attempt| field(attempt, "id").as_i64())
        };
        Some(match name {
            // The first attempt that reported the card's commit.
            "commit_from" => {
                let commit = self.fact_of_the_card("git_sha");
                let maker = of_every_run().find(|attempt| text(attempt, "git_sha") == commit);
                text(maker.expect("no attempt made the card's commit"), "id")
            }
            "left_behind" => {
                let left = of_every_run().filter(|attempt| attempt["left_behind"] == true);
                left.map(|attempt| text(attempt, "id")).join(", ")
            }
            "runs" => items(&runs).count().to_string(),
            "run" if field(run(), "parked_reason").is_null() => text(run(), "status"),
            "run" => format!("{} {}", text(run(), "status"), text(run(), "parked_reason")),
            "failure" => text(run(), "failure_detail"),
            "failure_code" => text(run(), "failure_code"),
            "version" => text(run(), "flow_version"),
            "details" => each(field(run(), "node_executions"), "detail"),
            "jobs" => {
                let live = attempts().filter(|attempt| !has_ended(attempt));
                live.map(node_visit_and_attempt).join(", ")
            }
            "history" => attempts().filter(has_ended).map(node_and_outcome).join(", "),
            _ => return None,
        })
    }

    /// A fact of the card, or of what `relay why` says of it. Any field of the card is one.
    fn fact_of_the_card(&self, name: &str) -> String {
        let card = json!(self.world.read(|tx| tx.card_view(&self.card)));
        let why = || json!(self.world.read(|tx| tx.diagnose(&self.card)));
        match name {
            "at" => format!("{} {}", text(&card, "stage"), text(&card, "status")),
            "ticks" => {
                let tick = |task| if field(task, "done") == true { 'x' } else { '-' };
                items(field(&card, "sub_tasks")).map(tick).collect()
            }
            "why" => text(&why(), "verdict"),
            "because" => text(&why(), "detail"),
            "fix" => text(&why(), "fix"),
            _ => text(&card, name),
        }
    }

    /// Marks each message that waits as delivered, and returns their events.
    fn take_the_notifications(&self) -> Vec<String> {
        assert!(!self.world.read(|tx| tx.channels()).is_empty(), "there is no channel to be told");
        let mut events = Vec::new();
        while let Some((_, message)) = self.world.read(|tx| tx.next_messages()).pop() {
            events.push(message.event.to_string());
            self.world.as_person(move |tx| tx.note_a_try(&message.id, None)).unwrap();
        }
        events
    }
}

/// Such as `tests 2.1`.
fn node_visit_and_attempt(attempt: &Value) -> String {
    let node = text(attempt, "node_key");
    format!("{node} {}.{}", text(attempt, "visit"), text(attempt, "attempt"))
}

/// Such as `tests failed`.
fn node_and_outcome(attempt: &Value) -> String {
    format!("{} {}", text(attempt, "node_key"), text(attempt, "outcome"))
}

/// A field that must be there, as text.
fn text(object: &Value, path: &str) -> String {
    match field(object, path) {
        Value::String(text) => text.clone(),
        Value::Null => "none".to_owned(),
        other => other.to_string(),
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

/// One field of each item in a list.
fn each(list: &Value, path: &str) -> String {
    items(list).map(|item| text(item, path)).join(", ")
}
