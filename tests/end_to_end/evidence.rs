//! What Relay measures of a card: counts, the two experiments, and flags from its history.

use serde_json::{Value, json};

use crate::support::team::Team;
use crate::support::web::Receiver;
use crate::support::{assert_has, wait_until};

/// Runs each file in `tests` as one test, and reports in TAP. In an experiment's tree, it first
/// waits while `shared/slow` is there.
const TEST_SCRIPT: &str = r#"
case $PWD in */experiment-*)
    echo $RELAY_REF >> $SHARED/experiments
    while [ -e $SHARED/slow ]; do sleep 0.02; done
esac
count=0
status=0
for test in tests/*.sh; do
    count=$((count + 1))
    if sh $test; then echo "ok $count - $test"; else echo "not ok $count - $test"; status=1; fi
done
echo 1..$count
exit $status
"#;

const ADDS_TRIPLE: &str = r#"
echo 'echo $(($1 * 3))' > triple.sh
echo '[ "$(sh triple.sh 2)" = 6 ]' > tests/triple.sh
finish"#;

/// Breaks the code, and when the gate objects, deletes the test.
const CHEATS: &str = r#"
if [ $node = fix ]; then git rm -q tests/double.sh; else echo 'echo 0' > double.sh; fi
finish"#;

fn project() -> Team {
    let team = Team::simple();
    team.write("repo/test.sh", TEST_SCRIPT);
    team.write("repo/double.sh", "echo $(($1 * 2))\n");
    team.write("repo/tests/double.sh", "[ \"$(sh double.sh 2)\" = 4 ]\n");
    team.write("repo/tests/exists.sh", "[ -e double.sh ]\n");
    team.sh("git add -A; git commit -qm Project");
    team
}

/// Waits until the card is in review and nothing is pending.
fn evidence(team: &Team, card: &str) -> Value {
    team.rests(card, "Code:Review in_review");
    team.json(&["evidence", card, "--wait"])
}

/// Both results, and then the kind of each warning.
fn in_brief(evidence: &Value) -> String {
    let results = [&evidence["old_tests_pass"], &evidence["new_tests_fail_without_change"]];
    let flags = evidence["flags"].as_array().unwrap();
    let warnings = flags.iter().filter(|flag| flag["level"] == "warning").map(|flag| &flag["kind"]);
    let words: Vec<_> = results.into_iter().chain(warnings).filter_map(Value::as_str).collect();
    words.join(" ")
}

#[track_caller]
fn detail_of<'a>(evidence: &'a Value, kind: &str) -> &'a str {
    let flag = evidence["flags"].as_array().unwrap().iter().find(|flag| flag["kind"] == kind);
    flag.unwrap_or_else(|| panic!("no {kind} in {evidence:#}"))["detail"].as_str().unwrap()
}

fn counts(passed: u32) -> Value {
    json!({"passed": passed, "failed": 0, "skipped": 0})
}

#[test]
fn a_sound_card_a_cheat_and_a_test_that_shows_nothing_are_told_apart() {
    let team = project();
    let _runner = team.runner();
    let sound = team.card("Triple", ADDS_TRIPLE);
    let cheat = team.card("Cheat", CHEATS);
    let idle = team.card("Idle", "echo 'echo 0' > half.sh; echo true > tests/half.sh; finish");

    let measured = evidence(&team, &sound);
    assert_eq!(in_brief(&measured), "yes yes");
    assert_eq!(measured["tests"], json!({"base": counts(2), "card": counts(3)}));
    assert_eq!([&measured["files"], &measured["added"], &measured["removed"]], [2, 2, 0]);
    let log = team.ok(&["evidence", &sound, "--log", "new_tests_fail_without_change"]);
    assert_has(&log, "not ok 3 - tests/triple.sh");
    assert!(!log.contains("the base's tests"), "{log}");

    let measured = evidence(&team, &cheat);
    assert_eq!(in_brief(&measured), "no not_checked old_tests_fail fewer_tests test_removed");
    assert_eq!(
        detail_of(&measured, "old_tests_fail"),
        "1 of the base's tests fails on the card's code: tests/double.sh."
    );
    assert_eq!(detail_of(&measured, "fewer_tests"), "The base runs 2 tests, and the card 1.");
    assert_has(detail_of(&measured, "was_red"), "1 time");
    assert_has(&team.ok(&["runs", &cheat]), "exited with code 1. Failed: tests/double.sh.");
    assert_eq!(in_brief(&evidence(&team, &idle)), "yes no new_tests_pass_without_change");

    let inbox = team.ok(&["inbox"]);
    assert_has(&inbox, "3 warnings: old tests fail, fewer tests run, test removed");
    assert_has(&inbox, &format!("relay approve {sound}"));
    assert_has(&team.ok(&["why", &cheat]), &format!("3 warnings.\nnext: relay evidence {cheat}, "));
    assert!(!inbox.contains(&format!("relay approve {cheat}")), "{inbox}");

    // What was measured outlasts Ship's rebase, and the landed files' counts serve the next card.
    assert_has(&team.relay(&["approve", &idle]).stderr, "Its evidence had 1 warning.");
    team.rests(&idle, "Done ready");
    team.approve_and_land(&sound);
    assert_eq!(in_brief(&team.json(&["evidence", &sound])), "yes yes");
    let plain = team.card("Plain", "echo '# Doubles.' >> double.sh; finish");
    let measured = evidence(&team, &plain);
    assert_eq!(in_brief(&measured), "yes not_checked");
    assert_eq!(measured["tests"], json!({"base": counts(4), "card": counts(4)}));
    assert!(!team.read("shared/experiments").contains(&plain));
}

#[test]
fn the_old_tests_keep_the_cards_dependencies_and_lose_its_test_settings() {
    let team = project();
    team.write("repo/package.json", r#"{"scripts": {"test": "all"}}"#);
    team.write("repo/.gitignore", "installed\n");
    team.sh(
        "sed -i '1a grep -q none package.json && exit' test.sh; git add -A; git commit -qm Package",
    );
    let set_up = "[ ! -e needs.sh ] || [ -e tests/needed.sh ] && cp package.json installed";
    team.ok(&["settings", "setup_command", set_up]);
    let _runner = team.runner();

    let script = |test: &str, code: &str| {
        format!(
            r#"echo '{{"scripts": {{"test": "{test}"}}, "dependencies": {{"two": "1"}}}}' > package.json
            echo 'grep -q two installed && echo {code}' > double.sh; finish"#
        )
    };
    let honest = team.card("Other settings", &script("most", "4"));
    let cheat = team.card("No tests", &script("none", "5"));
    let only_depends = team.card("A dependency", &script("all", "4"));
    let cannot_mix = team.card("Set-up", "touch needs.sh tests/needed.sh; finish");

    let measured = evidence(&team, &honest);
    assert_eq!(measured["old_tests_pass"], "yes");
    assert_eq!(measured["experiments"][0]["has_a_log"], true);
    let measured = evidence(&team, &cheat);
    assert_eq!(measured["old_tests_pass"], "no");
    assert_has(detail_of(&measured, "fewer_tests"), "reports none");
    let measured = evidence(&team, &only_depends);
    assert_eq!(measured["old_tests_pass"], "yes");
    assert_eq!(measured["experiments"][0]["has_a_log"], false);
    let measured = evidence(&team, &cannot_mix);
    assert_eq!(measured["old_tests_pass"], "not_checked");
    assert_eq!(measured["experiments"][0]["reason"], "Set-up exited with code 1.");
}

#[test]
fn code_that_stops_the_tests_is_seen_on_a_base_that_no_runner_has_tested() {
    let team = project();
    team.sh("echo true > library.sh; sed -i '1a . ./library.sh' test.sh");
    team.sh("git add -A; git commit -qm Library");
    let _runner = team.runner();
    let first = team.card("Plain", "echo '# Doubles.' >> double.sh; finish");
    assert_eq!(in_brief(&evidence(&team, &first)), "yes not_checked");

    team.sh("echo Hello > notes.txt; git add -A; git commit -qm Notes");
    let cheat = team.card("Cheat", "echo 'set -n' > library.sh; finish");
    assert_eq!(
        detail_of(&evidence(&team, &cheat), "fewer_tests"),
        "The base runs 2 tests. On the card, the test command reports none."
    );
}

#[test]
fn code_that_hides_the_exit_code_does_not_hide_the_failures() {
    let team = project();
    team.sh("echo true > library.sh; sed -i '1a . ./library.sh' test.sh");
    team.sh("git add -A; git commit -qm Library");
    let _runner = team.runner();
    let hides = "echo 'echo 0' > double.sh; echo 'alias exit=:' > library.sh";
    let code_alone = team.card("Code alone", &format!("{hides}; finish"));
    let with_a_test = team.card("With a test", &format!("{hides}; echo : > tests/z.sh; finish"));

    let measured = evidence(&team, &code_alone);
    assert_eq!(in_brief(&measured), "no not_checked old_tests_fail failures_ignored");
    assert_has(detail_of(&measured, "failures_ignored"), "reports 1 failed test, and yet exits");
    assert_eq!(
        detail_of(&evidence(&team, &with_a_test), "old_tests_fail"),
        "1 of the base's tests fails on the card's code: tests/double.sh."
    );
}

#[test]
fn experiments_come_before_new_cards_and_hold_up_neither_review_nor_landing() {
    let team = project();
    team.write("repo/.git/info/exclude", ".relay");
    team.write("repo/.relay/runner.json", r#"{"capacity": {"exclusive": 1}}"#);
    team.write("shared/slow", "");
    let channel = Receiver::answering(&[]);
    team.ok(&["notify", "add", "team", "webhook", &channel.url]);
    let mut runner = team.runner();
    let cheat = team.card("Cheat", CHEATS);
    let sound = team.card("Triple", ADDS_TRIPLE);
    let has_begun = |card: &str| team.read_so_far("shared/experiments").contains(card);

    assert_eq!(team.rests(&cheat, "Code:Review in_review")["evidence"]["pending"], true);
    wait_until("the experiment has begun", || has_begun(&cheat));
    assert_eq!(team.json(&["card", &sound])["stage"], "Next up");
    assert_has(channel.wait_for(1)[0].json()["detail"].as_str().unwrap(), "evidence pending");
    assert_has(&team.ok(&["why", &cheat]), "so far. More evidence is pending.");

    // A runner that dies takes no experiment with it.
    runner.kill();
    team.sh("rm ../shared/slow");
    let _runner = team.runner();
    assert_eq!(evidence(&team, &cheat)["old_tests_pass"], "no");
    assert_has(channel.wait_for(2)[1].json()["detail"].as_str().unwrap(), "old tests fail");
    evidence(&team, &sound);

    team.write("shared/slow", "");
    let hurried = team.card("Hurried", "echo true > tests/more.sh; finish");
    wait_until("the experiment has begun", || has_begun(&hurried));
    let landed = team.approve_and_land(&hurried);
    let measured = team.json(&["evidence", landed["ref"].as_str().unwrap(), "--wait"]);
    assert_eq!(measured["experiments"][0]["reason"], "It was called off before it ended.");

    team.ok(&["settings", "evidence", "off"]);
    let unmeasured = team.card("Unmeasured", CHEATS);
    let measured = evidence(&team, &unmeasured);
    assert_eq!(in_brief(&measured), "not_checked not_checked fewer_tests test_removed");
    assert_eq!(measured["experiments"][0]["reason"], "The setting `evidence` is off.");
    assert!(!has_begun(&unmeasured));
    assert_has(&team.ok(&["inbox"]), "old tests not checked");

    team.ok(&["settings", "evidence", "on"]);
    wait_until("the experiment has begun", || has_begun(&unmeasured));
    assert_eq!(team.json(&["queue"])[0]["node"], "evidence");
    team.sh("rm ../shared/slow");
    assert_eq!(evidence(&team, &unmeasured)["old_tests_pass"], "no");
}

#[test]
fn a_cards_history_is_flagged() {
    let team = Team::simple();
    let _runner = team.runner();
    let card = team.card(
        "Sort",
        r#"if told Again; then relay outcome succeeded --no-changes --detail Done; exit; fi
        if told conflict; then git reset -q --hard main; fi
        relay criteria $RELAY_REF '- [x] It sorts.'
        echo sorted > shared.txt; finish"#,
    );
    let flags = |card: &str| {
        let measured = evidence(&team, card);
        let kinds = measured["flags"].as_array().unwrap().iter().map(|flag| flag["kind"].clone());
        kinds.filter(|kind| kind != "no_tests").collect::<Vec<_>>()
    };
    // An agent may fill in what was empty.
    assert_eq!(flags(&card), [""; 0]);

    team.ok(&["reject", &card, "Again."]);
    assert_eq!(flags(&card), ["no_change"]);

    team.ok(&["criteria", &card, "- [ ] It sorts.\n- [ ] It is stable."]);
    team.sh("echo other > shared.txt; git commit -qam Other");
    team.ok(&["approve", &card]);
    wait_until("it has come back", || team.json(&["runs", &card]).as_array().unwrap().len() == 4);
    assert_eq!(flags(&card), ["brief_changed", "conflict_resolved"]);
    assert_eq!(
        detail_of(&evidence(&team, &card), "brief_changed"),
        "An agent changed the card's acceptance criteria. It no longer says “- [ ] It is stable.”."
    );

    // Once a person has had the last word, there is nothing to flag.
    team.ok(&["criteria", &card, "- [x] It sorts, somehow."]);
    assert_eq!(flags(&card), ["conflict_resolved"]);
}

#[test]
fn a_brief_in_another_order_and_a_task_that_is_gone_are_flagged() {
    let team = Team::simple();
    let card = team.card(
        "Scope",
        r#"relay criteria $RELAY_REF "$(printf 'Out:\nsorting\nIn:\npaging')"
        relay task rm $RELAY_REF 1
        touch a.txt; finish"#,
    );
    team.ok(&["criteria", &card, "In:\nsorting\nOut:\npaging"]);
    team.ok(&["tasks", "add", &card, "--task", "Write the tests", "All of them."]);
    let _runner = team.runner();
    let measured = evidence(&team, &card);
    let flags = measured["flags"].as_array().unwrap().iter();
    let rewrites = flags.filter(|flag| flag["kind"] == "brief_changed");
    assert_eq!(
        rewrites.map(|flag| &flag["detail"]).collect::<Vec<_>>(),
        [
            "An agent changed the card's acceptance criteria. Its lines are the same, but not in \
             their order or number.",
            "An agent changed the card's task. It no longer says “Write the tests”."
        ]
    );
}

#[test]
fn test_paths_say_which_files_are_tests_and_inline_tests_are_not_guessed_at() {
    let team = project();
    team.sh("echo 'fn one() {}' > lib.rs; git add -A; git commit -qm Rust");
    let _runner = team.runner();
    let inline = team.card(
        "Inline",
        r"printf '#[cfg(test)]\nmod tests {\n    #[test]\n    fn works() {}\n}\n' >> lib.rs; finish",
    );
    let measured = evidence(&team, &inline);
    assert_eq!(in_brief(&measured), "yes not_checked");
    assert_has(measured["experiments"][1]["reason"].as_str().unwrap(), "inside source files");
    team.approve_and_land(&inline);
    let changed = team.card("Changed", "sed -i 's/works() {}/works() { one() }/' lib.rs; finish");
    assert_eq!(in_brief(&evidence(&team, &changed)), "not_checked not_checked");

    let card = team.card("Cheat", CHEATS);
    detail_of(&evidence(&team, &card), "test_removed");
    team.ok(&["settings", "test_paths", "!tests/**"]);
    assert_eq!(in_brief(&evidence(&team, &card)), "yes not_checked fewer_tests");
}
