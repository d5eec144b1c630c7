//! What a person is told when the sandbox is in the way, or does not work.

use super::one_node;
use super::up::up;
use crate::support::machines::{Machine, MissingKernelFeature, User};
use crate::support::sandbox::{CommandOutput, TestSandbox};
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, wait_until};

const NO_LANDLOCK: Machine = Machine::new(User::Current, MissingKernelFeature::Landlock);

#[test]
fn tests_that_need_a_refused_path_name_the_flag_and_pay_no_agent_and_the_flag_is_remembered() {
    let sandbox = TestSandbox::new();
    let data = sandbox.write("fixtures/data", "rows");
    let mut first = up(&sandbox, &["--verify", &format!("test ! -e a.txt || cat {data}")]);
    let card = sandbox.card("Add a", "touch a.txt; finish");
    sandbox.rests(&card, "Code needs_input");
    assert_eq!(sandbox.history(&card), "implement:succeeded tests:blocked");
    let why = sandbox.ok(&["why", &card]);
    let flag = why.split('`').find_map(|part| part.strip_prefix("relay up ")).unwrap();
    first.stop();

    up(&sandbox, &flag.split(' ').collect::<Vec<_>>()).stop();
    let again = up(&sandbox, &[]);
    assert_has(&again.output(), "allowed to read");
    wait_until("its runner is back", || sandbox.relay(&["retry", &card]).code == 0);
    sandbox.rests(&card, "Code:Review in_review");
    assert_eq!(sandbox.ok(&["sandbox", &card, "--", "cat", "a.txt", &data]), "rows");
}

#[test]
fn a_retry_that_allows_nothing_hands_the_failure_to_the_agent() {
    let team = Team::simple();
    let data = team.write("fixtures/data", "rows");
    let _runner = team.runner();
    let script = format!(
        "if told 'done without it'; then
            echo true
        else
            echo cat {data}
        fi > test.sh
        finish"
    );
    let card = team.card("Read", &script);
    team.rests(&card, "Code needs_input");
    team.ok(&["retry", &card]);
    team.rests(&card, "Code:Review in_review");
    let history = team.history(&card);
    assert!(history.starts_with("implement:succeeded tests:blocked tests:failed"), "{history}");
    assert!(history.ends_with("fix:succeeded tests:succeeded"), "{history}");
}

#[test]
fn set_up_that_needs_a_refused_path_names_the_flag_before_any_agent() {
    let team = Team::simple();
    team.write("cache/kept", "");
    team.ok(&["settings", "setup_command", "touch $SANDBOX/cache/new"]);
    let _runner = team.runner();
    let card = team.card("Add a", "touch a.txt; finish");
    team.rests(&card, "Code needs_input");
    assert_has(
        &team.last_detail(&card),
        &format!("relay up --allow {}", team.path("cache").display()),
    );
    assert!(!team.has_run_an_agent());
}

#[test]
fn set_up_that_the_card_has_broken_goes_back_to_the_agent() {
    let team = Team::simple();
    team.ok(&["settings", "setup_command", "[ ! -e broken ]"]);
    let _runner = team.runner();
    let card = team.card(
        "Break",
        "if told 'Set-up fails'; then rm broken; else touch broken a.txt; fi; finish",
    );
    team.rests(&card, "Code:Review in_review");
    assert_eq!(
        team.history(&card),
        "implement:succeeded tests:failed fix:succeeded tests:succeeded"
    );
}

#[test]
fn each_home_finds_the_tree_as_its_own_set_up_left_it() {
    let mut template = built_in("simple");
    // A gate with its own line works in the card's tree.
    template["flows"][0]["nodes"][1]["run"] = "sh test.sh".into();
    let team = Team::serve(TestSandbox::new(), template);
    // As pnpm does, this notes its store, and replaces another's only if it need not ask.
    let install = r#"
        mkdir -p node_modules
        if [ -e node_modules/store ] && [ "$(cat node_modules/store)" != "$HOME" ]; then
            [ "$CI" = true ] || exit 1
        fi
        echo "$HOME" > node_modules/store
        echo "${HOME##*/} ${CI:-first}" >> $SHARED/installs"#;
    team.ok(&["settings", "setup_command", install]);
    let _runner = team.runner();
    let script = r#"
        [ "$(cat node_modules/store)" = "$HOME" ] || exit 1
        if [ -e a.txt ]; then echo mended > a.txt; else echo BUG > a.txt; fi
        finish"#;
    let card = team.card("Mend", script);
    team.rests(&card, "Code:Review in_review");
    let installs = team.read("shared/installs");
    assert!(installs.starts_with("agents first\nverdicts true\n"), "{installs}");
    assert!(installs.ends_with("agents true\nverdicts true\n"), "{installs}");
    assert_eq!(
        team.history(&card),
        "implement:succeeded tests:failed fix:succeeded tests:succeeded"
    );
}

#[test]
fn a_runner_with_no_sandbox_stays_connected_starts_nothing_and_says_how_to_go_on() {
    let team = Team::simple();
    let card = team.card("Add a", "touch a.txt; finish");
    let mut runner = team.spawn_command(NO_LANDLOCK.relay(&team, &["start"]));
    runner.wait_for("relay up --unconfined");
    wait_until("the card says why", || team.ok(&["why", &card]).contains("\"confine\": false"));
    assert_has(&team.ok(&["runners"]), "sandbox broken\n  The sandbox does not work");
    assert_eq!(team.json(&["runs", &card]), serde_json::json!([]));
    runner.stop();

    team.write("repo/.relay/runner.json", r#"{"confine": false}"#);
    let _runner = team.spawn_command(NO_LANDLOCK.relay(&team, &["start"]));
    team.rests(&card, "Code:Review in_review");
    assert_has(&team.ok(&["runners"]), "The sandbox is off");
}

#[test]
fn the_demo_runs_where_there_is_no_sandbox() {
    let sandbox = TestSandbox::new();
    let demo = CommandOutput::of(NO_LANDLOCK.relay(&sandbox, &["demo", "--exit"]), "");
    assert_has(&demo.stderr, "the demo runs without one");
    assert_has(&demo.succeeded("demo"), "2 cards landed");
}

#[test]
fn a_wrap_runs_inside_and_a_runner_whose_wrap_is_bwrap_says_to_delete_it() {
    let team = Team::with_flow(one_node(
        "{type: 'gate', run: '[ $WRAPPED = $PWD ] && touch in && test -d $SANDBOX && ! touch $SANDBOX/out'}",
    ));
    team.add_tool("bwrap");
    team.write("repo/.relay/runner.json", r#"{"wrap": "bwrap --ro-bind / / --"}"#);
    let mut runner = team.runner();
    let card = team.card("Try", "");
    runner.wait_for("Delete \"wrap\"");
    wait_until("the card says why", || team.ok(&["why", &card]).contains("Delete \"wrap\""));
    runner.stop();

    team.write("repo/.relay/runner.json", r#"{"wrap": "env WRAPPED={worktree}"}"#);
    let _runner = team.runner();
    team.rests(&card, "Work:Review in_review");
}

#[test]
fn a_cli_with_a_folder_in_the_real_home_is_told_which_line_to_add_before_it_is_started() {
    let team = Team::simple();
    team.write("home/.acme/token", "dummy");
    let cli = "#!/bin/sh
        touch $SHARED/started
        cp ~/.acme/token a.txt && git add -A && git commit -qm Work && relay outcome succeeded";
    team.write("bin/acme", cli);
    team.sh("chmod +x ../bin/acme");
    team.ok(&[
        "harness",
        "set",
        &team.write("acme.json", r#"{"key": "script", "command": "acme"}"#),
    ]);
    let mut runner = team.runner();
    let card = team.card("Add a", "");
    team.rests(&card, "Code needs_input");
    assert_eq!(team.history(&card), "implement:blocked");
    assert_has(&team.last_detail(&card), "~/.acme");
    assert!(!team.path("shared/started").exists());
    runner.stop();

    team.write("repo/.relay/runner.json", r#"{"allow": {"write": ["~/.acme", "$SHARED"]}}"#);
    let _runner = team.runner();
    team.ok(&["retry", &card]);
    team.rests(&card, "Code:Review in_review");
    assert!(team.path("shared/started").exists());
}
