//! All that an agent is told at each built-in step, as the real board and runner put it together.

use regex::Regex;
use serde_json::json;

use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, built_in};

/// An agent that keeps each prompt as `shared/NODE-N`, for the Nth time that the node runs.
const AGENT: &str = r#"
node=$(basename "$(dirname "$RELAY_NODE_OUTCOME")")
turn=1
while [ -e "$SHARED/$node-$turn" ]; do turn=$((turn + 1)); done
cat > "$SHARED/$node-$turn"
write() {
    echo "$1" > greeting.txt
    git add -A
    git commit -qm "Greet"
    relay outcome succeeded --detail "$2"
}
rebase() {
    git rebase -q -X theirs "$RELAY_BASE"
    relay outcome succeeded --detail "Rebased."
}
case $node-$turn in
spec-1)
    relay spec $RELAY_REF "greeting.txt holds one line, which greets the reader."
    relay criteria $RELAY_REF "- greeting.txt greets the whole world."
    relay outcome succeeded --detail "Wrote the spec.";;
plan-1)
    relay plan $RELAY_REF "Add the file. No code reads it yet."
    relay tasks add $RELAY_REF --task "Add the file" "Write the greeting in greeting.txt."
    relay outcome succeeded --detail "Planned one task.";;
implement-1) write Helo "Added greeting.txt, with a greeting.";;
implement-2) write "Hello there" "greeting.txt greets the reader. It now says 'Hello there'.";;
implement-3 | resolve-1) rebase;;
fix-1 | mend-1) write Hello "The greeting was misspelt.";;
review-1 | review_behaviour-1)
    until [ -e "$SHARED/go" ]; do sleep 0.02; done
    relay outcome failed --detail "greeting.txt:1: 'Helo' is misspelt. Write 'Hello'.";;
review_card-1) relay outcome failed --detail "The criterion is not met: the world is not greeted.";;
amend-1) write "Hello, world" "It now greets the world.";;
review_card-2) relay outcome succeeded --detail "The card adds a greeting to the world.";;
*) relay outcome succeeded --detail "Nothing should stop a merge.";;
esac"#;

const TESTS: &str = "if grep -s Helo greeting.txt; then echo 'FAIL: spelling'; exit 1; fi";

fn team_with(template: &str) -> Team {
    let mut template = built_in(template);
    for agent in template["agents"].as_array_mut().unwrap() {
        agent["harness"] = json!("script");
    }
    template["settings"]["setup_command"] = json!("sh setup.sh");
    let team = Team::serve(TestSandbox::new(), template);
    team.write("shared/agent.sh", AGENT);
    commit_on_the_base(&team, "setup.sh", "true");
    commit_on_the_base(&team, "test.sh", TESTS);
    team
}

fn commit_on_the_base(team: &Team, file: &str, text: &str) {
    team.write(&format!("repo/{file}"), format!("{text}\n"));
    team.sh(&format!("git add {file}; git commit -qm 'Write {file}'"));
}

fn add_the_card(team: &Team) -> String {
    team.card("Add a greeting", "Newcomers should be greeted, in greeting.txt.")
}

fn approve_the_spec(team: &Team, card: &str) {
    team.rests(card, "Spec:Review in_review");
    team.ok(&["approve", card]);
}

/// Compares each kept prompt with the snapshot of the given name.
fn check(team: &Team, prompts: &[(&str, &str)]) {
    let changing = [
        (r"\b[0-9a-f]{40}\b|\b[0-9a-f]{7}\b", "[commit]"),
        (r"\w+ \d{4}-\d\d-\d\d \d\d:\d\d UTC", "[time]"),
        // Git's advice and progress differ between its versions.
        (
            r"(?s)(?:Rebasing \(|Auto-merging ).*?(CONFLICT [^\n]*\n).*?Could not apply [^\n]*",
            "$1[git's advice]",
        ),
    ];
    let mut settings = insta::Settings::new();
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.set_snapshot_path("prompts");
    for (file, name) in prompts {
        let mut prompt = team.read(&format!("shared/{file}"));
        for (pattern, replacement) in changing {
            prompt = Regex::new(pattern).unwrap().replace_all(&prompt, replacement).into_owned();
        }
        settings.bind(|| insta::assert_snapshot!(*name, prompt));
    }
}

#[test]
fn simple_prompts_for_a_first_go_a_fix_a_rework_and_a_conflict() {
    let team = team_with("simple");
    let _runner = team.runner();
    let card = add_the_card(&team);
    team.rests(&card, "Code:Review in_review");
    team.ok(&["reject", &card, "Make it warmer.", "--comment", "greeting.txt:1:This is curt."]);
    team.rests(&card, "Code:Review in_review");
    commit_on_the_base(&team, "greeting.txt", "Welcome");
    team.ok(&["approve", &card]);
    team.wait_for_file("shared/implement-3");
    team.rests(&card, "Code:Review in_review");
    check(
        &team,
        &[
            ("implement-1", "implement"),
            ("fix-1", "fix"),
            ("implement-2", "rework"),
            ("implement-3", "conflict_at_landing"),
        ],
    );
}

#[test]
fn planned_prompts_from_the_spec_to_the_check_of_the_whole_card() {
    let team = team_with("planned");
    let _runner = team.runner();
    let card = add_the_card(&team);
    approve_the_spec(&team, &card);
    team.wait_for_file("shared/review-1");
    commit_on_the_base(&team, "greeting.txt", "Welcome");
    team.write("shared/go", "");
    team.rests(&card, "Code:Review in_review");
    check(
        &team,
        &[
            ("spec-1", "spec"),
            ("plan-1", "plan"),
            ("implement-1", "implement_task"),
            ("review-1", "review"),
            ("implement-2", "implement_task_after_findings"),
            ("review-2", "review_second_look"),
            ("resolve-1", "resolve"),
            ("review_card-1", "review_card"),
            ("amend-1", "amend"),
            ("review_card-2", "review_card_second_look"),
        ],
    );
}

#[test]
fn panel_prompts_for_both_reviewers() {
    let team = team_with("panel");
    let _runner = team.runner();
    team.write("shared/go", "");
    let card = add_the_card(&team);
    approve_the_spec(&team, &card);
    team.wait_for_file("shared/implement-2");
    check(
        &team,
        &[("review_behaviour-1", "review_behaviour"), ("review_design-1", "review_design")],
    );
}

#[test]
fn fix_build_prompt() {
    let team = team_with("fix-build");
    commit_on_the_base(&team, "greeting.txt", "Helo");
    let _runner = team.runner();
    let card = team.card("The build fails on main", "The test of spelling fails.");
    team.rests(&card, "Code:Review in_review");
    check(&team, &[("mend-1", "mend_build")]);
}
