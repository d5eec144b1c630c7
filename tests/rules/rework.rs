//! A card that comes back to its agent, and the summary that a person is then given.

use serde_json::json;

use super::{Graph, cases, script};
use crate::support::{assert_has, flow, template_with};

const WRITE: Graph = ("a: {type: 'agent', run: '@implement'}", "start>a a.succeeded>done");
const WRITE_AND_CHECK: Graph = (
    "a: {type: 'agent'}, b: {type: 'agent', role: 'check'}",
    "start>a a.succeeded>b b.succeeded>done",
);

cases! {
    a_rework_goes_on_in_the_session_but_its_retry_does_not((
        "a: {type: 'agent', run: '@implement', max_retries: 1}",
        "start>a a.succeeded>done",
    )) "
        claim => session=none; run_text~Implement card
        a succeeded +commit
        reject
        claim => session=session of a; run_text~asks for changes
        a failed
        claim => session=none; run_text~asks for changes"

    a_rework_on_another_runner_starts_afresh(WRITE) "
        a succeeded
        @b runner 1
        has {disk_mb: 1}
        reject
        @b claim => session=none; run_text~asks for changes"

    a_reviewer_of_a_rework_starts_afresh(WRITE_AND_CHECK) "
        a succeeded +commit
        b succeeded
        reject
        a succeeded +commit
        claim => claimed=RLY-1 b; session=none"
}

/// The notification that follows two agent steps, of which the second has this prompt.
fn notification_after(prompt: &str, report: &str) -> String {
    let nodes = format!("a: {{type: 'agent'}}, b: {{type: 'agent', run: '{prompt}'}}");
    let template = template_with(flow(&nodes, "start>a a.succeeded>b b.succeeded>done"));
    let lines = format!("runner 1\nnew\nchannel []\na succeeded +commit Added it\nb {report}");
    let (_, message) = script::run(&template, &lines).read(|tx| tx.next_messages()).remove(0);
    json!(message).to_string()
}

#[test]
fn a_notification_has_the_summary_of_the_whole_card() {
    assert_has(&notification_after("@resolve", "succeeded +commit Rebased"), "a: Added it");
    assert_has(&notification_after("@review-card", "succeeded All holds"), "b: All holds");
}
