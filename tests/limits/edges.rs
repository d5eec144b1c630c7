//! What is at a limit is taken. What is one past it, or far past, is told the limit.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::Engine;
use relay::model::input::limits::{self, MIB};
use serde_json::json;

use crate::support::http::Reply;
use crate::support::team::Team;
use crate::support::{assert_has, flow};

/// Checks that `send` succeeds at a limit, and past it is refused with these words and changes nothing.
#[track_caller]
fn assert_limit(limit: usize, named: &str, send: impl Fn(&Team, usize) -> Reply) {
    let team = Team::simple();
    team.ok(&["create", "First"]);
    send(&team, limit).data();
    let revision = || team.api().get("/api/changes?wait=0");
    let before = revision();
    for size in [limit + 1, limit * 2] {
        let reply = send(&team, size);
        assert!([413, 422].contains(&reply.status), "{size}: {}", reply.status);
        let message = reply.body["error"]["message"].as_str().unwrap();
        assert_has(message, if size == limit + 1 { named } else { "limit" });
    }
    assert_eq!(revision(), before);
}

#[test]
fn titles_plans_and_comments() {
    let patch = |team: &Team, fields| team.api().patch("/api/cards/1", fields);
    assert_limit(limits::TITLE_CHARS, "1000 characters", |team, size| {
        patch(team, json!({"title": "計".repeat(size)}))
    });
    assert_limit(limits::TEXT_BYTES, "1 MiB", |team, size| {
        patch(team, json!({"plan": "x".repeat(size)}))
    });
    assert_limit(limits::TEXT_BYTES, "1 MiB", |team, size| {
        team.api().post("/api/cards/1/comments", json!({"body": "x".repeat(size)}))
    });
}

#[test]
fn the_size_values_and_depth_of_a_json_body() {
    let send = |team: &Team, body: String| team.api().call_with("PATCH", "/api/cards/1", &[], body);
    assert_limit(limits::JSON_BODY_BYTES, "4 MiB", |team, size| {
        send(team, " ".repeat(size - 2) + "{}")
    });
    assert_limit(limits::JSON_VALUES, "150000", |team, count| {
        send(team, json!({"ai_result": {"a\"[,": vec![0; count - 2]}}).to_string())
    });
    assert_limit(limits::JSON_DEPTH, "64", |team, depth| {
        send(team, format!("{}1{}", r#"{"ai_result":"#.repeat(depth), "}".repeat(depth)))
    });
}

#[test]
fn an_attachment() {
    assert_limit(limits::ATTACHMENT_BYTES, "25 MiB", |team, size| {
        let data = base64::prelude::BASE64_STANDARD.encode(vec![0; size]);
        team.api().call_with(
            "POST",
            "/api/cards/1/attachments",
            &[],
            format!(r#"{{"filename": "a", "data_base64": "{data}"}}"#),
        )
    });
}

#[test]
fn nodes_and_tasks() {
    assert_limit(limits::TASKS, "500", |team, count| {
        team.api().patch("/api/cards/1", json!({"sub_tasks": vec![json!({"title": "t"}); count]}))
    });
    assert_limit(limits::NODES, "500", |team, count| {
        let nodes: String = (0..count).map(|number| format!("n{number}: {{}},")).collect();
        let edges: String =
            (1..count).map(|number| format!("n{}.succeeded>n{number} ", number - 1)).collect();
        let mut chain = flow(&nodes, &format!("start>n0 {edges} n{}.succeeded>done", count - 1));
        chain["key"] = json!("code");
        chain["trigger"]["stage"] = json!("Code");
        team.api().call("PUT", "/api/flows/code", &chain)
    });
}

#[test]
fn a_file_that_nests_without_end_is_refused() {
    let team = Team::simple();
    let file = team.write("repo/.relay/runner.json", "[".repeat(MIB));
    for command in [&["flow-check", &file][..], &["template", "apply", &file], &["start", "--once"]]
    {
        assert_has(&team.fails(command), "nest");
    }
    let reply = team.api().call_with("POST", "/api/cards", &[], "[".repeat(MIB));
    assert_has(&reply.refused(413, "too_large"), "nest");
    team.ok(&["board"]);
}

#[test]
fn a_triggers_text_and_condition_are_bounded() {
    let filled = relay::model::webhooks::trigger::fill(
        &"{.a}".repeat(10_000),
        &json!({"a": "x".repeat(MIB / 3)}),
    );
    assert_eq!(filled.unwrap().len(), limits::TEXT_BYTES);
    let condition = |count| {
        relay::model::input::json_path::Condition::try_from(vec![".a == 1"; count].join(" and "))
    };
    assert!(condition(limits::COMPARISONS).is_ok());
    assert_has(&condition(limits::COMPARISONS + 1).unwrap_err(), "limit of 64");
}

#[test]
fn silent_connections_past_the_limit_lock_nobody_out() {
    // The limit follows from the descriptors and the memory that the daemon may have.
    for limit in ["-n 512", "-d 280000"] {
        silent_connections_under(limit);
    }
}

fn silent_connections_under(cap: &str) {
    let mut team = Team::simple();
    team.restart_the_daemon_under_ulimit(cap);
    let mut silent: Vec<_> =
        (0..300).map(|_| TcpStream::connect(team.address()).unwrap()).collect();
    silent[299].write_all(b"GET /").unwrap();
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0, "the oldest made way");
    let _runner = team.runner();
    team.approve_and_land(&team.card("Get through", "touch a.txt; finish"));
}
