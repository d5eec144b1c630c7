//! The figures for a known history. Each expected value is worked out here from the script's waits.

use relay::model::flow::metrics::{MetricsQuery, Period};
use relay::model::text::one_line;
use serde_json::{Value, json};

use super::script;
use crate::support::served_board::ServedBoard;
use crate::support::world::World;
use crate::support::{assert_has, field, flow, loose_json, template_with, words_of};

const NODES: &str = "build: {type: 'agent', max_retries: 1},
    tests: {type: 'gate'},
    fix: {type: 'agent', llm: 'Codex'}";
const EDGES: &str = "start>build build.succeeded>tests
    tests.succeeded>done tests.failed>fix
    fix.succeeded>tests fix.failed>needs_input";

/// Card 1 is 8 days old and on version 1. Cards 2 and 3 are today's, and on version 2.
fn history() -> World {
    let nodes = one_line(NODES).replace("max_retries: 1", "max_retries: 2");
    let edges = one_line(EDGES);
    let lines = format!(
        "runner 1
        new
        claim
        wait 10s
        build failed +cost=1 +tokens=100
        wait 2s
        claim
        wait 20s
        build succeeded +cost=2 +tokens=200
        claim
        wait 5s
        tests failed
        wait 4s
        claim
        wait 30s
        fix failed +tokens=50
        wait 100s
        answer
        claim
        wait 40s
        fix succeeded +tokens=50
        claim
        wait 7s
        tests succeeded
        downtime 192h
        push work {nodes} | {edges}
        beat
        new
        claim
        wait 60s
        2: build asks
        2: build failed +cost=4
        wait 50s
        2: answer
        claim
        wait 90s
        2: build succeeded +cost=8
        wait 1s
        claim
        wait 3s
        2: tests succeeded
        new
        3: cancel"
    );
    script::run(&template_with(flow(NODES, EDGES)), &lines)
}

fn metrics(world: &World, query: MetricsQuery) -> Value {
    world.read(|tx| Ok(json!(tx.metrics("work", &query)?)))
}

#[track_caller]
fn assert_figures(actual: &Value, expected: &str) {
    for (name, value) in loose_json(expected).as_object().unwrap() {
        let actual = field(actual, name);
        match value.as_f64() {
            Some(number) => assert_eq!(actual.as_f64(), Some(number), "{name}"),
            None => assert_eq!(actual, value, "{name}"),
        }
    }
}

#[test]
fn the_figures_are_those_of_the_history() {
    let all = metrics(&history(), MetricsQuery::default());
    // The runs took 218 s and 204 s, and the third was cancelled at once.
    assert_figures(
        &all["summary"],
        "{total_runs: 3, completed: 2, total_spend: 15, cost_unknown: 2, total_tokens: 400,
        median_end_to_end: 211, total_end_to_end: 422, work_total: 168, rework_total: 97}",
    );
    // 10, 20, 60 and 90 s. Only the retry after the failure is rework, and an answer is not.
    assert_figures(
        &all["nodes"][0],
        "{node_key: 'build', role: 'do', runs: 4, attempts_mean: 2, loop_laps: 0,
        verdict_split: {failed: 1, needs_input: 1, succeeded: 2},
        duration_total: 180, duration_p50: 40, duration_p95: 85.5,
        cost_total: 15, cost_p50: 3, cost_p95: 7.4,
        work_total: 160, work_count: 3, rework_total: 20, rework_count: 1,
        wait_total: 2, wait_count: 1, held_total: 50, held_count: 1, rewind_total: null}",
    );
    assert_figures(
        &all["nodes"][1],
        "{node_key: 'tests', role: 'check', runs: 3, attempts_mean: 1, loop_laps: 1,
        duration_p50: 5, work_total: 8, rework_total: 7,
        wait_total: 1, wait_count: 3, wait_p50: 0, held_count: 0,
        cost_total: null, cost_unknown: 0}",
    );
    // The escalation is a hold, although the attempt before it ended as failed.
    assert_figures(
        &all["nodes"][2],
        "{node_key: 'fix', role: 'fix', work_total: 0, rework_total: 70,
        rewind_total: 7, rewind_count: 1, wait_total: 4, held_total: 100,
        cost_total: null, cost_p50: null, cost_unknown: 2, tokens_total: 100}",
    );
    assert_figures(&all["roles"][1], "{role: 'check', work_total: 8, rework_total: 7}");
    assert_figures(
        &all["versions"][0],
        "{version: 1, total_runs: 1, completed_pct: 100, total_spend: 3, rework_total: 97}",
    );
    assert_figures(
        &all["versions"][1],
        "{version: 2, total_runs: 2, completed_pct: 50, total_spend: 12, rework_total: 0}",
    );
    assert_figures(
        &all["agents"][0],
        "{agent: 'Claude', node_key: 'build', runs: 4, cost_total: 15}",
    );
    assert_figures(
        &all["agents"][1],
        "{agent: 'Codex', node_key: 'fix', runs: 2, cost_total: null}",
    );
}

#[test]
fn a_window_a_version_and_a_card_each_narrow_them() {
    let world = history();
    for query in [
        MetricsQuery { window: Period::Week, ..Default::default() },
        MetricsQuery { version: Some(2), ..Default::default() },
    ] {
        let recent = metrics(&world, query);
        assert_figures(
            &recent["summary"],
            "{total_runs: 2, total_spend: 12, cost_unknown: 0, median_end_to_end: 204}",
        );
        assert_eq!(recent["nodes"].as_array().unwrap().len(), 2);
    }
    let card = metrics(
        &world,
        MetricsQuery { window: Period::Week, card: Some("1".to_owned()), ..Default::default() },
    );
    assert_figures(&card, "{scope: 'card', card: 'RLY-1'}");
    assert_figures(
        &card["summary"],
        "{total_runs: 1, total_end_to_end: 218, median_end_to_end: null}",
    );
    assert_figures(
        &card["nodes"][0],
        "{duration_total: 30, duration_p50: null, cost_p95: null, wait_p50: null}",
    );
}

#[test]
fn each_task_is_fresh_work_and_each_branch_waits_from_its_fan_out() {
    let nodes = "out: {type: 'fan_out', max_parallel: 1, foreach: 'card.tasks'},
        a: {}, b: {}, join: {type: 'fan_in'}";
    let edges = "start>out out>a out>b a.succeeded>join b.succeeded>join
        join.succeeded?remaining>out join.succeeded?exhausted>done";
    let lap = "claim\n wait 5s\n a succeeded\n claim\n wait 2s\n b succeeded\n";
    let world = script::run(
        &template_with(flow(nodes, edges)),
        &format!("new\n tasks One Two\n runner 1\n{lap}{lap}"),
    );
    let all = metrics(&world, MetricsQuery::default());
    assert_figures(
        &all["nodes"][1],
        "{node_key: 'b', work_total: 4, rework_total: 0, loop_laps: 0, wait_total: 10, held_count: 0}",
    );
}

#[test]
fn going_through_a_flow_again_is_rework_until_the_card_has_landed() {
    let code = |seconds: u32| {
        format!("claim\n wait {seconds}s\n implement succeeded +commit\n tests succeeded")
    };
    let lines = [
        "runner 1\n new",
        &code(1),
        "reject",
        &code(2),
        "approve\n claim\n wait 100s\n rebase failed => stage=Code",
        &code(4),
        "approve\n claim\n wait 50s\n rebase partial\n land succeeded +landed => stage=Done",
        "wait 1s\n move Code",
        &code(8),
    ];
    let world = script::run(&script::simple(), &lines.join("\n"));
    let summary = |flow: &str| {
        world.read(|tx| Ok(json!(tx.metrics(flow, &MetricsQuery::default())?.summary)))
    };
    assert_figures(&summary("code"), "{total_runs: 4, work_total: 9, rework_total: 6}");
    // The run that sent the card back did not complete.
    assert_figures(
        &summary("ship"),
        "{total_runs: 2, completed: 1, work_total: 100, rework_total: 50}",
    );
}

#[test]
fn the_terminal_and_the_page_say_the_same_and_an_unknown_cost_is_unknown() {
    let board = ServedBoard::serve(history());
    let terminal = board.sandbox.ok(&["flow-stats", "work", "--window", "all"]);
    let page = board.api.get("/insights?flow=work&window=all");
    let page = words_of(page.as_str().unwrap());
    for row in [
        "build 4 1 0 40s 3m 20s 2s 50s $15.00 300",
        "tests 3 1 1 5s 15s 7s 1s – – –",
        "fix 2 1 0 35s 1m 10s 1m 10s 4s 1m 40s unknown 100",
    ] {
        assert_has(&words_of(&terminal), row);
        assert_has(&page, row);
    }
    assert!(terminal.contains("$15.00 + unknown"));
    assert!(page.contains("$15.00 + unknown"));
    board
        .api
        .call("GET", "/api/flows/work/metrics?card=99", &Value::Null)
        .refused(404, "not_found");
    board
        .api
        .call("GET", "/api/flows/work/metrics?window=1y", &Value::Null)
        .refused(422, "invalid");
}
