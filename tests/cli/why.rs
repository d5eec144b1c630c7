//! What `relay why` says of a card that waits for the board or for a runner.

use crate::support::served_board::ServedBoard;
use crate::support::terminal::assert_transcript;

#[test]
fn why_a_card_is_not_pulled() {
    let board = ServedBoard::simple();
    let _runner = board.runner_with("laptop", "{capacity: {exclusive: 1}}");
    board.add_card("Add a greeting", "Backlog");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay why 1
        # The scheduler has its turn only after both of these commands.
        relay move 1 "Next up" && relay why 1
        relay why 1
        relay create "Add a farewell" --stage "Next up"
        relay why 2
        relay stage edit Code --wip-limit 1
        relay why 2
        relay flow code --disable
        relay why 2
        relay flow code --enable
        relay stage add Design --before Code
        relay create "Add a title" --stage Design
        relay release 3
        relay why 3
        relay cancel 1
        relay status 1 working
        relay why 1
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn why_the_board_holds_a_card_back() {
    let board = ServedBoard::simple();
    let runner = board.runner("laptop");
    board.add_card("Add a greeting", "Next up");
    let report = "{outcome: 'failed', detail: 'No luck.', cost: 3.5, tokens: 90000}";
    runner.claim("implement").finish(60, report);
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay pause
        relay why 1
        relay board
        relay resume
        relay settings operating_hours "Mon-Fri 09:00-18:00"
        relay why 1
        relay settings operating_hours none
        relay settings daily_budget_usd '$3'
        relay why 1
        relay budget
        relay inbox
        relay settings daily_budget_usd none
        relay settings daily_budget_tokens 50000
        relay why 1
        relay settings daily_budget_tokens none
        relay settings card_budget_usd 2
        "#,
    );
    assert_eq!(runner.try_to_claim(), None);
    terminal.run(
        "# The runner has asked for the job.
        relay why 1
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn why_no_runner_takes_a_job() {
    let board = ServedBoard::simple();
    board.add_card("Add a greeting", "Next up");
    let mut terminal = board.terminal();
    terminal.run("relay why 1");
    let mut runner = board.runner_with("laptop", "{runner: {name: 'laptop', version: 0}}");
    terminal.run("# An old runner connects.\nrelay why 1");

    let version = relay::model::protocol::RUNNER_VERSION;
    runner.says(&format!("{{runner: {{name: 'laptop', version: {version}}}}}"));
    for (remark, fields) in [
        ("It is updated, and has little disk.", "{free: {disk_mb: 12}}"),
        (
            "Its sandbox does not work.",
            "{free: {disk_mb: 9000}, sandbox: {status: 'broken', problem: 'It has no Landlock.'}}",
        ),
        (
            "It cannot run the tests.",
            "{sandbox: {status: 'on'},
              base_trials: {'1': {status: 'cannot_run', detail: 'make is missing.', fix: 'Install make.'}}}",
        ),
        ("It has another CLI.", "{base_trials: {'1': {status: 'green', detail: ''}}, harnesses: ['codex']}"),
        (
            "Its CLI is signed out.",
            "{harnesses: [{key: 'claude-code', installed: true, signed_in: false}]}",
        ),
        (
            "Its CLI is at its limit.",
            "{harnesses: [{key: 'claude-code', installed: true, signed_in: true,
                           usage: {refused_until: '2027-01-15T11:00:00Z'}}]}",
        ),
    ] {
        runner.says(fields);
        terminal.run(&format!("# {remark}\nrelay why 1"));
    }
    assert_transcript!(terminal);
}

#[test]
fn why_a_run_under_way_waits() {
    let board = ServedBoard::simple();
    let runner = board.runner("laptop");
    board.add_card("Add a greeting", "Next up");
    let outage = "{outcome: 'blocked', outage: true, detail: 'origin is out of reach.'}";
    runner.claim("implement").finish(1, outage);
    let mut terminal = board.terminal();
    terminal.run("relay why 1");

    board.pass_minutes(1);
    runner.heartbeat();
    runner.claim("implement");
    board.add_card("Add a farewell", "Next up");
    terminal.run(
        "# The remote is back.
        relay why 1
        relay settings harness_caps.claude-code 1
        relay why 2
        relay queue
        ",
    );
    board.pass_minutes(2);
    terminal.run("# The runner has been silent for two minutes.\nrelay why 1");
    board.pass_minutes(9);
    terminal.run("# Its lease has ended.\nrelay why 1\nrelay board");
    assert_transcript!(terminal);
}
