//! The built-in templates that plan first, from a card to the base.

use crate::support::assert_has;
use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, built_in};

const SCRIPT: &str = r#"
task=$(printf '%s' "$prompt" | sed -n '/^# The task in hand/{n;n;p;}' | sed 's/ .*//')
case $node in
spec) told ANSWER || exec relay needs-input $RELAY_REF "How many files?"
      relay spec $RELAY_REF "Three files"; relay criteria $RELAY_REF "They exist"; relay outcome succeeded;;
plan) relay plan $RELAY_REF "One at a time"
      relay tasks add $RELAY_REF --task one "Write it" --task two "Write it" --task three "Write it"
      relay outcome succeeded;;
implement) told "Too plain" && echo better > $task.txt || echo plain > $task.txt; finish;;
review*) if [ $task = two ] && grep plain two.txt; then relay outcome failed --detail "Too plain"
         else relay outcome succeeded; fi;;
esac"#;

fn from_a_question_to_the_base(name: &str) -> Team {
    let mut template = built_in(name);
    for agent in template["agents"].as_array_mut().unwrap() {
        agent["harness"] = "script".into();
    }
    let team = Team::serve(TestSandbox::new(), template);
    let _runner = team.runner();
    let card = team.card("Three files", SCRIPT);
    team.rests(&card, "Spec needs_input");
    team.ok(&["answer", &card, "Three"]);
    team.rests(&card, "Spec:Review in_review");
    team.ok(&["approve", &card]);
    let landed = team.approve_and_land(&card);
    assert_eq!(landed["sub_task_progress"], serde_json::json!({"done": 3, "total": 3}));
    assert_eq!(
        team.sh("cat one.txt two.txt three.txt; git rev-list --count main"),
        "plain\nbetter\nplain\n2"
    );
    team
}

#[test]
fn planned_takes_three_tasks_and_a_question_to_done() {
    let team = from_a_question_to_the_base("planned");
    let reviewed = "implement:succeeded review:succeeded";
    assert_has(
        &team.history("1"),
        &format!(
            "plan:succeeded {reviewed} implement:succeeded review:failed \
             {reviewed} {reviewed} rebase:succeeded tests:succeeded review_card:succeeded"
        ),
    );
    assert_has(
        &team.read("shared/prompts/RLY-1-review"),
        "from its author:\n\n```\nDid implement.",
    );
}

#[test]
fn panel_takes_three_tasks_and_a_question_to_done() {
    let history = from_a_question_to_the_base("panel").history("1");
    assert_eq!(
        history
            .matches("review_behaviour:succeeded review_design:succeeded verdict:succeeded")
            .count(),
        3
    );
    assert_eq!(
        history.matches("review_behaviour:failed review_design:failed verdict:failed").count(),
        1
    );
}
