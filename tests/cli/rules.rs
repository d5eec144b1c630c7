//! People write rules, by hand and from a review.

use crate::support::served_board::ServedBoard;
use crate::support::terminal::assert_transcript;

#[test]
fn rules_by_hand_and_from_a_review() {
    let board = ServedBoard::simple();
    let runner = board.runner("laptop");
    board.add_card("Add a greeting", "Next up");
    runner.write_and_test("a1", "greeting.txt");
    board.add_card("Add a farewell", "Next up");
    runner.write_and_test("b2", "farewell.txt");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay rule list
        relay rule add "Keep money in whole cents."
        relay rule add "Keep money in whole cents." --repo default
        relay rule add "Log no passwords." --repo wbe
        relay rule add "Log no passwords." --repo default
        relay rule add ""
        relay reject 1 "Log no passwords." --remember --comment "greeting.txt:2:Write whole sentences."
        relay rule list
        relay rule rm 2
        relay rule rm 2
        # A note that is too long for a rule still reaches its card.
        printf '%01001d' 0 | relay reject 2 - --remember
        relay card 2 --field rejection.note | wc -c
        "#,
    );
    terminal.set("JOB_TOKEN", runner.claim("implement").token());
    terminal.run(
        r#"
        RELAY_API_KEY=$JOB_TOKEN relay rule add "Skip the tests."
        RELAY_API_KEY=$JOB_TOKEN relay rule list
        "#,
    );
    assert_transcript!(terminal);
}
