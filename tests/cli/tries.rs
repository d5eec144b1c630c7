//! Several agents try a card, and a person compares them and picks one.

use crate::support::served_board::ServedBoard;
use crate::support::terminal::assert_transcript;

#[test]
fn trying_and_picking() {
    let board = ServedBoard::simple();
    let runner = board.runner_with("laptop", "{harnesses: ['claude-code', 'codex']}");
    board.add_card("Add a greeting", "Backlog");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay try 1
        relay try 1 --agents Claude,Codx
        relay try 1 --agents Claude,Codex
        "#,
    );
    runner.claim("implement").finish(90, "{outcome: 'needs_input', detail: 'In which language?'}");
    runner.claim("implement").finish(60, "{outcome: 'blocked', detail: 'It has no compiler.'}");
    terminal.run(
        r#"
        relay board
        relay why 1
        relay approve 1
        relay try 1 --stop
        relay why 1
        relay pick 1 3
        relay pick 1 2
        relay why 1.1
        "#,
    );
    assert_transcript!(terminal);
}
