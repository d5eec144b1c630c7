//! A rule reaches the prompt of every later agent step.

use serde_json::json;

use super::real_agents::studio;
use crate::support::team::Team;
use crate::support::{assert_has, flow};

/// It has a placeholder and a shell's expansions, none of which may be filled in.
const RULE: &str = "Never print {branch}, $HOME or `id`.";

#[test]
fn a_remembered_comment_reaches_each_step_of_the_next_card() {
    let team = Team::with_flow(flow(
        "write: {type: 'agent', run: 'Work.'},
         review: {type: 'agent', run: 'Review.', role: 'check'},
         checked: {type: 'agent', run: 'Mend.', success_check: ['true']}",
        "start>write write.succeeded>review review.succeeded>checked checked.succeeded>done",
    ));
    let _runner = team.runner();
    let script = "
        if [ $node = write ]; then echo $RELAY_REF >> a.txt; finish
        else relay outcome succeeded; fi";
    let prompt = |card: &str, node: &str| team.read(&format!("shared/prompts/{card}-{node}"));
    let first = team.card("Greet", script);
    team.rests(&first, "Work:Review in_review");
    let without_rules = prompt(&first, "write");
    assert!(!without_rules.contains("# Rules"), "{without_rules}");

    team.ok(&["reject", &first, "--remember", "--comment", &format!("a.txt:1:{RULE}")]);
    let next = team.card("Greet", script);
    team.rests(&next, "Work:Review in_review");
    for node in ["write", "review", "checked"] {
        assert_has(&prompt(&next, node), &format!("\n\n- Rule 1: {RULE}\n\n# How to finish"));
    }
    assert_has(&prompt(&next, "review"), "Check the change against each");

    team.ok(&["rule", "rm", "1"]);
    let last = team.card("Greet", script);
    team.rests(&last, "Work:Review in_review");
    assert_eq!(prompt(&last, "write").replace(&last, &first), without_rules);
}

/// The model is given the rule on a new card, in a resumed session, and in talk.
fn the_model_is_given_a_remembered_comment(cli: &str) {
    let commit = "echo hello > greeting.txt; git add -A; git commit -qm Greet";
    let studio = studio(
        cli,
        json!([
            {"match": "# Their message", "say": "It greets."},
            {"match": "In French", "shell": [format!("{commit}; relay outcome succeeded")]},
            {"match": "Add a greeting", "shell": ["relay needs-input RLY-2 'In which language?'"]},
        ]),
    );
    let team = &studio.sandbox;
    team.ok(&["create", "An earlier card", "--stage", "Code:Review"]);
    let comment = format!("a.txt:1:{RULE}");
    team.ok(&["reject", "1", "--to", "Backlog", "--remember", "--comment", &comment]);

    let card = team.card("Add a greeting", "");
    team.rests(&card, "Code needs_input");
    team.ok(&["rule", "add", "Be brief."]);
    team.ok(&["answer", &card, "In French"]);
    team.rests(&card, "Code:Review in_review");
    team.ok(&["talk", &card, "What does it do?"]);

    let requests = studio.requests();
    let [talk, resumed, fresh] =
        [0, 1, 2].map(|index| requests.iter().find(|request| request["rule"] == index).unwrap());
    assert_has(fresh["prompt"].as_str().unwrap(), &format!("- Rule 1: {RULE}\n"));
    assert!(resumed["earlier_messages"].as_u64().unwrap() > 0, "the session was not resumed");
    for request in [resumed, talk] {
        let both_rules = format!("- Rule 1: {RULE}\n- Rule 2: Be brief.\n");
        assert_has(request["prompt"].as_str().unwrap(), &both_rules);
    }
}

#[test]
fn claude_code_is_given_a_remembered_comment() {
    the_model_is_given_a_remembered_comment("claude");
}

#[test]
fn codex_is_given_a_remembered_comment() {
    the_model_is_given_a_remembered_comment("codex");
}

#[test]
fn gemini_cli_is_given_a_remembered_comment() {
    the_model_is_given_a_remembered_comment("gemini");
}

#[test]
fn opencode_is_given_a_remembered_comment() {
    the_model_is_given_a_remembered_comment("opencode");
}
