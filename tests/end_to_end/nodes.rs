//! What a node is given, and how its verdict is reached.

use serde_json::json;

use super::one_node;
use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;
use crate::support::{
    assert_has, assert_null, command_in, eventually, flow, template_with, wait_until,
};

#[test]
fn a_title_cannot_run_a_command() {
    let team = Team::with_flow(one_node(
        r#"{run: "printf '%s\\n' {title} \"{title}\" '{title}' {branch} {base} > $SHARED/out"}"#,
    ));
    let _runner = team.runner();
    let title = "'; touch $SHARED/ran; \"$(touch $SHARED/ran)\" {ref}";
    team.rests(&team.card(title, ""), "Work:Review in_review");
    assert_eq!(
        team.read("shared/out"),
        format!("{title}\n{title}\n{title}\nrly-1-touch-shared-ran-touch-shared-ran-ref\nmain\n")
    );
    assert!(!team.path("shared/ran").exists());
}

#[test]
fn a_failed_shell_line_reports_its_command_its_code_and_the_end_of_its_output() {
    let team = Team::with_flow(one_node("{run: 'seq 100000; echo last words >&2; exit 7'}"));
    let _runner = team.runner();
    team.rests(&team.card("Fail", ""), "Work failed");
    let detail = team.last_detail("1");
    assert!(detail.starts_with("`seq 100000; echo last words >&2; exit 7` exited with code 7."));
    assert!(detail.ends_with("100000\nlast words"));
    assert_eq!(
        team.ok(&["logs", "1"]).lines().filter(|line| line.parse::<u32>().is_ok()).count(),
        100_000
    );
}

#[test]
fn an_agent_is_told_the_card_and_why_its_last_try_failed() {
    let team = Team::simple();
    let script = "if told 'not committed: a.txt'; then finish; else touch a.txt; fi";
    let card = team.ok(&["create", "Add {ref}", "--description", script, "--field", "ref"]);
    team.ok(&["criteria", &card, "It has {branch} in it"]);
    team.ok(&["comment", &card, "Said before it began"]);
    team.ok(&["move", &card, "Next up"]);
    let _runner = team.runner();
    team.rests(&card, "Code:Review in_review");
    assert_eq!(team.history(&card), "implement:failed implement:succeeded tests:succeeded");
    team.ok(&["describe", &card, "touch b.txt; finish"]);
    team.ok(&["reject", &card, "Not {title} enough", "--comment", "a.txt:1:Why: empty?"]);
    team.rests(&card, "Code:Review in_review");
    for words in [
        "A person has reviewed card RLY-1",
        "# Card RLY-1: Add {ref}",
        "It has {branch} in it",
        "Said before it began",
        "CHANGES REQUESTED\nNot {title} enough\n\nComment 1 on a.txt:1: Why: empty?",
        "relay reply ID",
        "relay needs-input RLY-1",
    ] {
        assert_has(&team.read("shared/prompts/RLY-1-implement"), words);
    }
}

#[test]
fn an_agent_cannot_declare_what_it_has_not_earned() {
    let team = Team::with_flow(one_node("{type: 'agent', expects_commits: true}"));
    let _runner = team.runner();
    for (script, words) in [
        ("true", "exited with code 0 without running `relay outcome`"),
        ("relay outcome succeeded", "(no_commits)"),
        ("relay outcome succeeded --no-changes", "(no_changes_unproven)"),
        (r#"echo '{"outcome": "blocked"}' > "$RELAY_NODE_OUTCOME""#, "cannot declare blocked"),
    ] {
        let card = team.card("Claim", script);
        team.rests(&card, "Work failed");
        assert_has(&team.last_detail(&card), words);
    }
}

#[test]
fn a_gate_judges_only_what_is_committed_and_the_rest_can_be_had_back() {
    let team = Team::with_flow(flow(
        "a: {run: 'echo draft > loose.txt'}, b: {type: 'gate', run: 'cat loose.txt'}",
        "start>a a.succeeded>b b.succeeded>done",
    ));
    let _runner = team.runner();
    team.rests(&team.card("Forget to commit", ""), "Work failed");
    assert_has(&team.last_detail("1"), "set aside (loose.txt)");
    let card = team.ok(&["card", "1"]);
    team.sh(command_in(&card, "git cherry-pick"));
    assert_eq!(team.sh("cat loose.txt"), "draft");
}

#[test]
fn set_up_runs_before_any_agent_and_what_it_builds_stays_out_of_the_diff() {
    let team = Team::simple();
    team.ok(&["settings", "setup_command", "echo no network; exit 1"]);
    team.ok(&[
        "settings",
        "verify_command",
        "cat deps/lib && mkdir -p out && touch out/CACHEDIR.TAG report.xml",
    ]);
    let _runner = team.runner();
    let card = team.card("Build", "touch a.txt; finish");
    team.rests(&card, "Code needs_input");
    assert_has(&team.last_detail(&card), "no network");
    assert!(!team.has_run_an_agent());

    team.ok(&[
        "settings",
        "setup_command",
        "mkdir -p deps; touch deps/lib; echo built >> shared.txt",
    ]);
    team.ok(&["retry", &card]);
    team.approve_and_land(&card);
    assert_eq!(team.sh("git show --name-only --format= main"), "a.txt");
}

#[test]
fn agents_and_gates_lose_secrets_that_a_shell_line_keeps_but_cannot_print() {
    let mut sandbox = TestSandbox::new();
    sandbox.write("repo/.relay/runner.json", r#"{"pass_env": ["SHARED_TOKEN"]}"#);
    sandbox.set("DEPLOY_TOKEN", "hunter2hunter2");
    sandbox.set("SHARED_TOKEN", "for-everyone");
    sandbox.set("PYTHONPATH", &format!("{}/src:/elsewhere", sandbox.repo.display()));
    let nodes = "
        a: {type: 'agent'},
        b: {type: 'gate', run: 'env > $SHARED/gate'},
        c: {run: 'env > $SHARED/shell; env; false'}";
    let team = Team::serve(
        sandbox,
        template_with(flow(nodes, "start>a a.succeeded>b b.succeeded>c c.succeeded>done")),
    );
    let _runner = team.runner();
    team.rests(&team.card("Look", "env > $SHARED/agent; relay outcome succeeded"), "Work failed");
    for (node, keeps_it) in [("agent", false), ("gate", false), ("shell", true)] {
        let variables = team.read(&format!("shared/{node}"));
        assert_eq!(variables.contains("hunter2"), keeps_it, "{node}");
        assert!(!variables.contains(crate::support::team::ADMIN_KEY), "{node}");
        for line in [
            "SHARED_TOKEN=for-everyone\n",
            "PYTHONPATH=/elsewhere\n",
            "RELAY_BRANCH=rly-1-look\n",
            "RELAY_SLOT=1\n",
        ] {
            assert_has(&variables, line);
        }
    }
    assert_has(&team.last_detail("1"), "DEPLOY_TOKEN=[masked]");
    assert_has(&team.read("shared/shell"), "RELAY_API_KEY=rly_job_");
    for secret in ["hunter2", "rly_job_"] {
        team.assert_not_stored("data", secret, "DEPLOY_TOKEN=[masked]");
    }
}

#[test]
fn a_card_adopts_a_branch_only_when_a_person_names_it() {
    let team = Team::with_flow(one_node("{run: 'true'}"));
    team.sh("git switch -qc rly-1-same; touch theirs.txt; git add -A; git commit -qm Theirs");
    let _runner = team.runner();
    assert_eq!(
        team.rests(&team.card("Same", ""), "Work:Review in_review")["branch"],
        "rly-1-same-2"
    );
    assert_eq!(team.json(&["diff", "1"])["files"], json!([]));

    team.api()
        .post("/api/cards", json!({"title": "Adopt", "stage": "Next up", "branch": "rly-1-same"}))
        .data();
    team.rests("2", "Work needs_input");
    assert_has(&team.last_detail("2"), &format!("is checked out in {}", team.repo.display()));
    team.sh("git switch -q main");
    team.ok(&["retry", "2"]);
    team.rests("2", "Work:Review in_review");
    assert_has(&team.ok(&["diff", "2", "--stat"]), "theirs.txt");
}

#[test]
fn a_shared_flow_sees_the_latest_base_and_makes_no_branch() {
    let mut flow = one_node("{run: 'cat shared.txt >> $SHARED/seen'}");
    flow["isolation"] = json!("shared_clean");
    let team = Team::with_flow(flow);
    let _runner = team.runner();
    team.rests(&team.card("First", ""), "Work:Review in_review");
    team.sh("echo two > shared.txt; git commit -qam Two");
    assert_null(&team.rests(&team.card("Second", ""), "Work:Review in_review"), "branch");
    assert_eq!(team.read("shared/seen"), "one\ntwo\n");
    assert_eq!(team.sh("git branch"), "* main");
}

#[test]
fn a_running_runner_takes_up_a_new_harness_without_waiting_out_its_polls() {
    let team = Team::with_flow(one_node("{type: 'agent', llm: 'Late'}"));
    let _runner = team.runner();
    eventually("the runner is in", || team.json(&["runners"]).get(0).cloned());
    let harness = r#"{"key": "late", "command": "sh -c 'relay outcome succeeded'"}"#;
    team.ok(&["harness", "set", &team.write("late.json", harness)]);
    team.ok(&["agent", "set", "Late", "--harness", "late"]);
    team.rests(&team.card("Use it", ""), "Work:Review in_review");
}

#[test]
fn cancel_stops_the_agent_and_keeps_its_work() {
    let team = Team::simple();
    let _runner = team.runner();
    let card =
        team.card("Long", "echo $$ > $SHARED/pid; echo half > a.txt; echo thinking; hold first");
    team.wait_for_file("shared/first.reached");
    let mut following = team.spawn(&["logs", &card, "--follow"]);
    following.wait_for("thinking");
    team.ok(&["cancel", &card, "--reason", "Wrong idea"]);
    assert_eq!(following.exit_code(), Some(0));
    wait_until("the loose file is salvaged", || {
        team.ok(&["card", &card]).contains("set aside (a.txt)")
    });
    assert!(!std::path::Path::new(&format!("/proc/{}", team.read("shared/pid").trim())).exists());
    team.wait_until_no_tree_is_left();
}

#[test]
fn a_gate_that_says_not_yet_is_tried_again_as_the_same_attempt() {
    let line = "echo try >> $SHARED/tries; [ $(wc -l < $SHARED/tries) = 3 ] || exit 75";
    let team = Team::with_flow(one_node(&format!(
        "{{type: 'gate', run: '{line}', success_check_interval: '1s'}}"
    )));
    let _runner = team.runner();
    let card = team.card("Wait", "");
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:succeeded");
}

#[test]
fn an_agents_file_in_a_folder_that_set_up_made_is_its_own_work() {
    let team = Team::simple();
    let command = "
        mkdir -p config/deep
        touch 'config/[local] *' config/deep/made
        cd config
        touch $(seq 1001)";
    team.ok(&["settings", "setup_command", command]);
    let _runner = team.runner();
    let card = team.card("Routes", "touch config/routes config/deep/more; finish");
    team.rests(&card, "Code:Review in_review");
    assert_eq!(
        team.ok(&["diff", &card, "--stat"]),
        "config/deep/more  +0  -0\nconfig/routes     +0  -0"
    );
}

#[test]
fn what_a_job_writes_on_its_card_is_masked() {
    let team = Team::simple();
    let _runner = team.runner();
    let script = "
        relay comment RLY-1 \"$RELAY_API_KEY\"
        relay needs-input RLY-1 \"Is it db://app:$(seq -s '' 9)@host?\"";
    let card = team.card("Leak", script);
    let timeline = team.rests(&card, "Code needs_input")["timeline"].to_string();
    assert_has(&timeline, "db://[masked]@host");
    assert_has(&timeline, r#""[masked]""#);
    assert!(!timeline.contains("rly_job"));
}
