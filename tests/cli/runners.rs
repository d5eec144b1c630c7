//! What the command line says of runners, and what a runner prints.

use crate::support::served_board::ServedBoard;
use crate::support::team::Team;
use crate::support::terminal::{Terminal, assert_transcript};

#[test]
fn runners_in_each_state() {
    let board = ServedBoard::simple();
    let mut terminal = board.terminal();
    terminal.run("relay runners");
    board.runner("silent");
    board.pass_minutes(5);
    let busy = board.runner_with(
        "busy",
        "{held: [{ref: 'RLY-1', state: 'running', path: '/trees/work-1'}],
          idle_trees: [{path: '/trees/judging-1', bytes: 12000000}],
          base_trials: {'1': {status: 'green', detail: '`make test` passes on main.'}},
          sandbox: {status: 'on', allowed: ['write /srv/data'], gaps: ['signal other programs']}}",
    );
    board.add_card("Add a greeting", "Next up");
    busy.claim("implement");
    for (name, fields) in [
        ("broken", "{sandbox: {status: 'broken', problem: '`unshare` fails.'}}"),
        ("draining", "{capacity: {}}"),
        ("full", "{free: {disk_mb: 1}, sandbox: {status: 'off'}}"),
        (
            "limited",
            "{harnesses: ['codex', {key: 'claude-code', installed: true, signed_in: true, usage: {
                windows: [{label: '5h', used_pct: 93, pause_at: 90, resets_at: '2099-01-01T12:00:00Z'}],
            }}]}",
        ),
        ("no-cli", "{harnesses: [], sandbox: null}"),
        ("no-make", "{base_trials: {'1': {status: 'cannot_run', detail: 'No make.', fix: 'Install it.'}}}"),
        ("old", "{runner: {name: 'old', version: 0}}"),
        ("red", "{base_trials: {'1': {status: 'red', detail: 'The tests fail.', fix: 'Mend `main`.'}}}"),
        ("signed-out", "{harnesses: [{key: 'claude-code', installed: true, signed_in: false}]}"),
        ("stopped", "{leaving: true}"),
    ] {
        board.runner_with(name, fields);
    }
    terminal.run("relay runners");
    assert_transcript!(terminal);
}

#[test]
fn removing_a_runner() {
    let board = ServedBoard::simple();
    let mut runner = board.runner("laptop");
    board.add_card("Add a greeting", "Next up");
    let commit = "a1".repeat(20);
    runner.claim("implement").finish(30, &format!("{{outcome: 'succeeded', git_sha: '{commit}'}}"));
    let mut terminal = board.terminal();
    terminal.run("relay runners rm laptop");
    runner.says("{leaving: true}");
    terminal.run("# The runner has stopped.\nrelay runners rm laptop\nrelay runners rm laptop");
    runner.says("{leaving: false}");
    terminal.run("# It has called in again.\nrelay runners --field 0.state");
    assert_transcript!(terminal);
}

#[test]
fn releasing_a_worktree() {
    let board = ServedBoard::simple();
    let held = "{held: [{ref: 'RLY-1', state: 'retained', path: '/trees/work-1'}]}";
    let mut runner = board.runner_with("laptop", held);
    board.add_card("Add a greeting", "Next up");
    board.add_card("Add a farewell", "Backlog");
    let job = runner.claim("implement");
    let mut terminal = board.terminal();
    terminal.run("relay release-worktree 2\nrelay release-worktree 1");
    job.finish(30, "{outcome: 'needs_input', detail: 'In which language?'}");
    terminal.run("# The job has ended.\nrelay release-worktree 1\nrelay runners");
    runner.says("{leaving: true}");
    terminal.run("# The runner has stopped.\nrelay release-worktree 1\nrelay runners");
    assert_transcript!(terminal);
}

#[test]
fn a_real_runner_lands_a_card() {
    let team = Team::simple();
    // What the sandbox says of itself differs from kernel to kernel.
    let config = r#"{"name": "laptop", "confine": false, "capacity": {"exclusive": 2}}"#;
    team.write("repo/.relay/runner.json", config);
    team.write("home/.config/git/ignore", ".relay\n");
    team.ok(&["settings", "min_free_memory_mb", "none"]);
    team.card("Add a greeting", "echo hello > greeting.txt; relay git-fetch; finish");
    let mut terminal = Terminal::new(&team);
    terminal.replace(r"\b(as|commit|at) [0-9a-f]{8}\b", "$1 [commit]");
    terminal.replace(r"(?m)^[0-9a-f]{8}  ", "[commit]  ");
    terminal.replace(r"since \w{3} \d{4}-\d\d-\d\d \d\d:\d\d UTC", "since [date]");
    terminal.run(
        "relay start --dry-run
        relay start --once
        relay start --once
        relay evidence 1
        relay checkout 1
        relay checkout 1 --branch && git switch --quiet main
        relay sandbox 1 -- cat greeting.txt
        relay approve 1
        relay start --once
        relay start --once
        relay start --once
        relay logs 1 --all
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn the_verbs_for_a_node_outside_one() {
    let board = ServedBoard::simple();
    board.add_card("Add a greeting", "Backlog");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay outcome succeeded
        relay outcome blocked
        RELAY_NODE_OUTCOME=../outcome.json relay outcome failed --detail "No database."
        relay land
        relay pull-request open
        relay pull-request watch
        relay git-fetch
        relay checkout 1
        "#,
    );
    assert_transcript!(terminal);
}
