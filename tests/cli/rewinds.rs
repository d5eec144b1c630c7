//! A person takes a card back to an earlier attempt.

use crate::support::served_board::ServedBoard;
use crate::support::terminal::assert_transcript;

#[test]
fn rewinding_a_card() {
    let board = ServedBoard::simple();
    let runner = board.runner("laptop");
    board.add_card("Add a greeting", "Next up");
    runner.write_and_test("a1", "greeting.txt");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay rewind 1 --to implement
        relay rewind 1 --to 7
        relay rewind 1 --to 2 "Look at the spelling"
        relay rewind 1 --to 2
        relay why 1
        relay runs 1
        "#,
    );
    terminal.set("JOB_TOKEN", runner.claim("tests").token());
    terminal.run(
        r#"
        RELAY_API_KEY=$JOB_TOKEN relay rewind 1 --to start
        # This runner does not say which kinds of job it knows, as one of release 0.1 does not.
        relay rewind 1 --to start
        relay cancel 1
        relay rewind 1 --to start
        "#,
    );
    assert_transcript!(terminal);
}
