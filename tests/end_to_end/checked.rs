//! Attempts that a check judges.

use serde_json::json;

use super::one_node;
use crate::support::assert_has;
use crate::support::sandbox::RELAY;
use crate::support::team::{ADMIN_KEY, Team};
use crate::support::web::RecordingProxy;

fn checked(check: &str, more: &str) -> Team {
    Team::with_flow(one_node(&format!(
        "{{type: 'agent', run: 'Work.', retry_backoff: '0s',
          success_check: ['sh', '-c', {check:?}], {more}}}"
    )))
}

#[test]
fn the_check_alone_decides() {
    let team = checked("ls done.txt", "");
    let _runner = team.runner();
    let fail_after_a_commit = "
        touch done.txt; git add -A; git commit -qm Done
        relay outcome failed
        exit 3";
    for (script, place, exit, words) in [
        ("relay outcome succeeded --detail Trust", "Work failed", 2, "exited with code 0 after"),
        ("touch done.txt", "Work failed", 2, "not committed set aside"),
        (fail_after_a_commit, "Work:Review in_review", 0, "exited with code 3"),
    ] {
        let card = team.card("Try", script);
        team.rests(&card, place);
        assert_eq!(team.attempts(&card)[0]["check_exit"], exit, "{script}");
        assert_has(&team.last_detail(&card), words);
    }
}

#[test]
fn an_agent_that_runs_out_of_time_is_checked_all_the_same() {
    let team = checked("ls shared.txt", "timeout_minutes: 0.03");
    let _runner = team.runner();
    let card = team.card("Try", "hold never");
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.attempts(&card)[0]["check_exit"], 0);
    assert_has(&team.last_detail(&card), "stopped at its time limit");
}

#[test]
fn exit_75_runs_the_check_again_until_its_time_is_up() {
    let check = "
        echo x >> $SHARED/$RELAY_REF
        [ $RELAY_REF = RLY-1 ] && [ $(wc -l < $SHARED/$RELAY_REF) = 3 ] || exit 75";
    let team = checked(check, "success_check_interval: '10ms', success_check_timeout: 'none'");
    let _runner = team.runner();
    team.rests(&team.card("Wait", "echo agent >> $SHARED/agents"), "Work:Review in_review");
    assert_eq!(team.read("shared/RLY-1"), "x\nx\nx\n");
    assert_eq!(team.read("shared/agents"), "agent\n");

    let forever = team.card("Wait for ever", "true");
    team.wait_for_file("shared/RLY-2");
    team.ok(&["cancel", &forever]);
    team.wait_until_no_tree_is_left();

    let mut flow = team.json(&["flow", "work"]);
    flow["nodes"][0]["success_check_timeout"] = json!("2s");
    team.ok(&["flow-push", "work", &team.write("flow.json", flow.to_string())]);
    team.rests(&team.card("Wait in vain", "true"), "Work failed");
    assert_has(&team.last_detail("3"), "still said \"not yet\" after 2s");
    assert_eq!(team.attempts("3")[0]["check_exit"], 75);
}

#[test]
fn a_check_that_passes_first_starts_no_agent_unless_a_person_wants_one() {
    let team = checked("true", "success_check_before: true, expects_commits: true");
    let _runner = team.runner();
    team.rests(&team.card("Idle", "touch a.txt; finish"), "Work:Review in_review");
    assert_has(&team.last_detail("1"), "Already satisfied");
    assert!(!team.has_run_an_agent());
    assert_eq!(team.json(&["budget"])["today"]["attempts"], 0);
    team.ok(&["reject", "1", "Do it anyway"]);
    team.rests("1", "Work:Review in_review");
    assert_has(&team.ok(&["diff", "1"]), "a.txt");
    assert!(team.has_run_an_agent());
}

#[test]
fn a_question_or_an_agent_that_cannot_run_is_not_checked() {
    let team = checked("touch $SHARED/checked", "");
    let _runner = team.runner();
    let script = "
        if told Yes; then
            ls draft.txt && finish
        else
            touch draft.txt
            relay needs-input $RELAY_REF Sure
        fi";
    team.rests(&team.card("Ask", script), "Work needs_input");
    assert!(!team.path("shared/checked").exists());
    team.ok(&["answer", "1", "Yes"]);
    team.rests("1", "Work:Review in_review");
    assert_has(&team.ok(&["diff", "1"]), "draft.txt");

    let signed_out = json!({"key": "script", "command": "sh -c 'exit 41'", "stream": {"signed_out_exits": [41]}});
    team.sh("rm $SHARED/checked");
    team.ok(&["harness", "set", &team.write("harness.json", signed_out.to_string())]);
    team.rests(&team.card("Refused", ""), "Work needs_input");
    assert_eq!(team.history("2"), "a:blocked");
    assert!(!team.path("shared/checked").exists());
}

#[test]
fn a_summary_is_bounded_and_masked_and_no_token_reaches_a_file() {
    let mut team = checked("seq 5000; echo {title} $RELAY_API_KEY; exit 1", "max_retries: 1");
    team.sandbox.set("DEPLOY_TOKEN", "hunter2-hunter2");
    let proxy = RecordingProxy::to(&team.url);
    team.allow_the_shared_folder(&team.repo);
    let mut command = team.command(RELAY, &["start"]);
    command.env("RELAY_URL", &proxy.url);
    let runner = team.spawn_command(command);
    let script = "
        (
            echo 'artifact: https://example.com/trace'
            echo hunter2-hunter2
            yes é | head -9999
        ) > $RELAY_ATTEMPT_SUMMARY_FILE
        ls -l $RELAY_ATTEMPT_FILE > $SHARED/mode
        env > $SHARED/env
        [ $RELAY_ATTEMPT = 1 ] || hold second";
    team.card("Note", script);
    team.wait_for_file("shared/second.reached");
    let exchanges = proxy.exchanges.lock().unwrap().clone();
    let tokens: Vec<&str> =
        exchanges.iter().filter_map(|exchange| exchange.reply["lease_token"].as_str()).collect();
    assert!(!tokens.is_empty(), "no claim came through the proxy");
    for token in tokens {
        team.assert_not_stored("", token, "https://example.com/trace");
        assert!(!runner.output().contains(token));
    }
    team.write("shared/second.go", "");
    let card = team.rests("1", "Work failed");
    let attempt = &team.attempts("1")[0];
    let summary = attempt["detail"].as_str().unwrap();
    assert!(summary.len() <= 2048, "{summary}");
    assert!(summary.contains("[masked]\né"), "{summary}");
    assert!(summary.ends_with("5000\n{title} [masked]"), "{summary}");
    assert_eq!(attempt["artifact"], "https://example.com/trace");
    assert!(team.read("shared/mode").starts_with("-rw-------"));
    let variables = team.read("shared/env");
    assert_has(&variables, "RELAY_API_KEY=");
    assert!(!variables.contains(ADMIN_KEY));
    let receipts: Vec<_> = card["timeline"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry["type"] == "receipt")
        .collect();
    assert_eq!(receipts.len(), 2);
    assert_has(receipts[0]["text"].as_str().unwrap(), "[The check exited with code 1.]");
}

#[test]
fn a_runner_that_is_refused_or_finds_no_work_starts_nothing() {
    let team = checked("touch $SHARED/checked", "success_check_before: true");
    let once = || team.relay(&["start", "--once", "--interval", "1"]).stderr;
    assert_has(&once(), "no job");
    team.ok(&["settings", "min_free_disk_mb", "4000000000"]);
    team.card("Wait", "true");
    assert_has(&once(), "no job");
    assert!(!team.path("shared/checked").exists());
    assert_eq!(team.json(&["runs", "1"]), json!([]));
    assert_has(&team.ok(&["runners", "--field", "0.short_of"]), "disk");

    team.allow_the_shared_folder(&team.repo);
    team.ok(&["settings", "min_free_disk_mb", "none"]);
    once();
    assert!(team.path("shared/checked").exists());
}
