//! Problems in a flow document, and the other spellings that it may have.

use relay::model::flow::Flow;
use serde_json::{Value, json};

use crate::support::{assert_has, flow, loose_json};

/// Checks all the problems of a document. Each is given as its place and some of its words.
#[track_caller]
fn check(document: &Value, expected: &[&str]) {
    let found = Flow::read(document).unwrap_err().0;
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (problem, wanted) in found.iter().zip(expected) {
        let (place, words) = wanted.split_once(": ").unwrap();
        assert_eq!(problem.place, place, "{found:#?}");
        assert_has(&problem.message, words);
    }
}

const FAN: &str = "out: {type: 'fan_out'}, x: {}, y: {}, in: {type: 'fan_in'}";

#[test]
fn every_problem_is_reported_at_once() {
    let document =
        flow("a: {max_retrys: 1}, b: {type: 'bash'}, c: {}", "start>a a.succeeded>bb a.ok>b");
    check(
        &document,
        &[
            "nodes[0].max_retrys: Did you mean \"max_retries\"?",
            "nodes[1].type: expected one of `agent`",
            "edges[2].on: unknown word `ok`",
            "edges[1]: Did you mean \"b\"?",
            "edges: No path leads from \"start\" to \"done\"",
            "nodes[2]: No path leads to \"c\"",
        ],
    );
}

#[test]
fn no_start_edge() {
    let document = flow("a: {}", "a.succeeded>done");
    check(&document, &["edges: this has 0"]);
}

#[test]
fn two_start_edges() {
    let document = flow("a: {}, b: {}", "start>a start>b a.succeeded>done b.succeeded>done");
    check(&document, &["edges: this has 2"]);
}

#[test]
fn two_edges_for_one_case() {
    let document = flow("a: {}", "start>a a.succeeded>done a.succeeded>a");
    check(&document, &["edges[2]: edges[1] already leaves"]);
}

#[test]
fn an_edge_without_its_outcome() {
    let document = flow("a: {}", "start.succeeded>a a>done");
    check(&document, &["edges[0]: always taken", "edges[1]: \"on\" is missing"]);
}

#[test]
fn a_guard_with_no_loop() {
    let document = flow("a: {}", "start>a a.succeeded?exhausted>done");
    check(&document, &["edges[1]: needs a loop"]);
}

#[test]
fn two_loops() {
    let document = flow(
        "a: {foreach: 'card.tasks'}, b: {foreach: 'card.tasks'}",
        "start>a a.succeeded>b b.succeeded>done",
    );
    check(&document, &["nodes[1]: one foreach"]);
}

#[test]
fn a_path_that_is_never_taken_is_no_path() {
    let document = flow("a: {}", "start>a a.needs_input>done");
    check(&document, &["edges: No path leads"]);
}

#[test]
fn a_reserved_key() {
    let document = flow("done: {}, a: {}", "start>a a.succeeded>done");
    check(&document, &["nodes[0]: is reserved"]);
}

#[test]
fn keys_that_do_not_fit_the_node() {
    let document = flow(
        "a: {run: ' ', model: 'big', max_parallel: 2, timeout_minutes: 0}",
        "start>a a.succeeded>done",
    );
    check(
        &document,
        &[
            "nodes[0]: nothing to run",
            "nodes[0]: no llm, model",
            "nodes[0]: belongs on a fan_out",
            "nodes[0]: above 0",
        ],
    );
}

#[test]
fn values_of_the_wrong_kind() {
    let document = flow(
        "a: {retry_backoff: 'soon', writes: ['title'], max_retries: -1}",
        "start>a a.succeeded>done",
    );
    check(
        &document,
        &[
            "nodes[0].max_retries: invalid value",
            "nodes[0].retry_backoff: such as \"30s\"",
            "nodes[0].writes: unknown word `title`",
        ],
    );
}

#[test]
fn branches_that_overlap() {
    let document =
        flow(FAN, "start>out out>x out>y x.succeeded>y y.succeeded>in in.succeeded>done");
    check(&document, &["nodes[0]: \"y\" is in two branches"]);
}

#[test]
fn a_branch_that_misses_the_join() {
    let document =
        flow(FAN, "start>out out>x out>y x.succeeded>in y.succeeded>done in.succeeded>done");
    check(&document, &["nodes[0]: \"y\" never reaches a fan_in", "nodes[0]: leaves for \"done\""]);
}

#[test]
fn a_branch_that_opens_a_fan_out() {
    let document = flow(
        FAN,
        "start>out out>x out>y x.succeeded>in y.succeeded>in y.failed>out in.succeeded>done",
    );
    check(&document, &["nodes[0]: do not nest"]);
}

#[test]
fn an_edge_into_the_middle_of_a_fan_out() {
    let document = flow(
        FAN,
        "start>out out>x out>y x.succeeded>in y.succeeded>in in.succeeded>done in.failed>x",
    );
    check(&document, &["edges[6]: belongs to the fan-out \"out\""]);
}

#[test]
fn a_join_of_nothing() {
    let document = flow("a: {}, in: {type: 'fan_in'}", "start>a a.succeeded>in in.succeeded>done");
    check(&document, &["edges[1]: has no fan_out"]);
}

#[test]
fn a_node_twice_and_commits_in_a_shared_tree() {
    let mut document = flow("a: {expects_commits: true}", "start>a a.succeeded>done");
    document["isolation"] = json!("shared_clean");
    document["nodes"].as_array_mut().unwrap().push(json!({"key": "a", "type": "gate"}));
    check(&document, &["nodes[0]: no branch to commit to", "nodes[1]: also called \"a\""]);
}

#[test]
fn other_spellings_are_stored_in_canonical_form() {
    let written = loose_json(
        "{key: 'code', isolation: null, pinned: null, derived: {pulls_from: 'A'}, problem: null,
          trigger: {pulls_from: 'A', works_in: 'Code', lands_on: 'B'},
          nodes: [{key: 'a', type: 'agent', run: 'Do {sub_task} ({sub_task_id})', foreach: 'card.sub_tasks',
                   reads: ['sub_tasks'], writes: null, model: null, max_retries: null, timeout_minutes: 0.5}],
          edges: [{from: 'start', to: 'a', on: null},
                  {from: 'a', on: 'succeeded', to: 'done', max_loops: null, when: null}]}",
    );
    let canonical = loose_json(
        "{key: 'code', isolation: 'exclusive', trigger: {stage: 'Code'},
          nodes: [{key: 'a', type: 'agent', run: 'Do {task} ({task_id})', timeout_minutes: 0.5,
                   foreach: 'card.tasks', reads: ['tasks']}],
          edges: [{from: 'start', to: 'a'}, {from: 'a', on: 'succeeded', to: 'done'}]}",
    );
    assert_eq!(json!(Flow::read(&written).unwrap()), canonical);
}
