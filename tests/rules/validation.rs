//! Problems in a flow document, and the other spellings that it may have.

use relay::model::flow::Flow;
use serde_json::{Value, json};

use crate::support::{flow, loose_json};

/// Each expected problem is its place and some of its words. There must be no others.
#[track_caller]
fn check(document: &Value, expected: &[&str]) {
    let found: Vec<_> =
        Flow::read(document).err().into_iter().flat_map(|problems| problems.0).collect();
    let fits = |(problem, wanted): (&relay::model::input::document::Problem, &&str)| {
        wanted
            .split_once(": ")
            .is_some_and(|(place, words)| problem.place == place && problem.message.contains(words))
    };
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(fits), "{found:#?}");
}

macro_rules! problems {
    ($($name:ident($nodes:expr, $edges:expr) $expected:tt)+) => {$(
        #[test]
        fn $name() {
            check(&flow($nodes, $edges), &$expected);
        }
    )+};
}

const FAN: &str = "out: {type: 'fan_out'}, x: {}, y: {}, in: {type: 'fan_in'}";

problems! {
    every_problem_is_reported_at_once("a: {max_retrys: 1}, b: {type: 'bash'}, c: {}", "start>a a.succeeded>bb a.ok>b") [
        "nodes[0].max_retrys: Did you mean \"max_retries\"?", "nodes[1].type: expected one of `agent`",
        "edges[2].on: unknown word `ok`", "edges[1]: Did you mean \"b\"?", "edges: No path leads from \"start\" to \"done\"",
        "nodes[2]: No path leads to \"c\""
    ]
    no_start_edge("a: {}", "a.succeeded>done") ["edges: this has 0"]
    two_start_edges("a: {}, b: {}", "start>a start>b a.succeeded>done b.succeeded>done") ["edges: this has 2"]
    two_edges_for_one_case("a: {}", "start>a a.succeeded>done a.succeeded>a") ["edges[2]: edges[1] already leaves"]
    an_edge_without_its_outcome("a: {}", "start.succeeded>a a>done") ["edges[0]: always taken", "edges[1]: \"on\" is missing"]
    a_guard_with_no_loop("a: {}", "start>a a.succeeded?exhausted>done") ["edges[1]: needs a loop"]
    two_loops("a: {foreach: 'card.tasks'}, b: {foreach: 'card.tasks'}", "start>a a.succeeded>b b.succeeded>done") ["nodes[1]: one foreach"]
    a_path_that_is_never_taken_is_no_path("a: {}", "start>a a.needs_input>done") ["edges: No path leads"]
    a_reserved_key("done: {}, a: {}", "start>a a.succeeded>done") ["nodes[0]: is reserved"]
    keys_that_do_not_fit_the_node("a: {run: ' ', model: 'big', max_parallel: 2, timeout_minutes: 0}", "start>a a.succeeded>done") [
        "nodes[0]: nothing to run", "nodes[0]: no llm, model", "nodes[0]: belongs on a fan_out", "nodes[0]: above 0"
    ]
    values_of_the_wrong_kind("a: {retry_backoff: 'soon', writes: ['title'], max_retries: -1}", "start>a a.succeeded>done") [
        "nodes[0].max_retries: invalid value", "nodes[0].retry_backoff: such as \"30s\"", "nodes[0].writes: unknown word `title`"
    ]
    branches_that_overlap(FAN, "start>out out>x out>y x.succeeded>y y.succeeded>in in.succeeded>done") ["nodes[0]: \"y\" is in two branches"]
    a_branch_that_misses_the_join(FAN, "start>out out>x out>y x.succeeded>in y.succeeded>done in.succeeded>done") [
        "nodes[0]: \"y\" never reaches a fan_in", "nodes[0]: leaves for \"done\""
    ]
    a_branch_that_opens_a_fan_out(FAN, "start>out out>x out>y x.succeeded>in y.succeeded>in y.failed>out in.succeeded>done") ["nodes[0]: do not nest"]
    an_edge_into_the_middle_of_a_fan_out(FAN, "start>out out>x out>y x.succeeded>in y.succeeded>in in.succeeded>done in.failed>x") [
        "edges[6]: belongs to the fan-out \"out\""
    ]
    a_join_of_nothing("a: {}, in: {type: 'fan_in'}", "start>a a.succeeded>in in.succeeded>done") ["edges[1]: has no fan_out"]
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
          edges: [{from: 'start', to: 'a', on: null}, {from: 'a', on: 'succeeded', to: 'done', max_loops: null, when: null}]}",
    );
    let canonical = loose_json(
        "{key: 'code', isolation: 'exclusive', trigger: {stage: 'Code'},
          nodes: [{key: 'a', type: 'agent', run: 'Do {task} ({task_id})', timeout_minutes: 0.5, foreach: 'card.tasks', reads: ['tasks']}],
          edges: [{from: 'start', to: 'a'}, {from: 'a', on: 'succeeded', to: 'done'}]}",
    );
    assert_eq!(json!(Flow::read(&written).unwrap()), canonical);
}
