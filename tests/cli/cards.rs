//! Writing cards, and reading them back.

use crate::support::served_board::ServedBoard;
use crate::support::terminal::assert_transcript;

#[test]
fn writing_a_card() {
    let board = ServedBoard::simple();
    board.sandbox.write("repo/spec.md", "A session lasts 8 hours.\n\nThen it asks again.\n");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay board
        relay create "Fix the login" --description "People are signed out after a minute."
        relay title 1 "Fix the login timeout"
        relay describe 1
        relay spec RLY-1 @spec.md
        echo "- It lasts 8 hours" | relay criteria rly-1 -
        relay plan 1 "Raise the cookie's lifetime."
        relay tag 1 bug
        relay branch 1 fix/login
        relay pr 1 https://example.com/pull/7
        relay result 1 '{"summary": "Fixed"}'
        relay comment 1 "Keep the old flag working."
        relay card 1
        relay tag 1 ""
        relay tag 1
        relay result 1
        relay board
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn mistakes_in_writing_a_card() {
    let board = ServedBoard::simple();
    board.add_card("Fix the login", "Backlog");
    board.sandbox.write("repo/latin.md", b"Caf\xe9");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay create " "
        relay create "Another" --stage "Nxet up"
        relay move 1 QA
        relay card 9
        relay card login
        relay spec 1 @latin.md
        relay spec 1 @missing.md
        relay spec 1 "Newer" --expect 0
        relay branch 1 main
        relay branch 1 "two words"
        relay pr 1 pull/7
        relay result 1 "{"
        relay comment 1 ""
        relay status 1 finished
        relay status 1 failed
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn output_for_programs() {
    let board = ServedBoard::simple();
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay create "Fix the login" --field ref
        relay card 1 --field timeline.0.author
        relay card 1 --field tag
        relay tasks add 1 --task "Parse it" "" --json
        relay why 1 --json
        relay card 1 --field titel
        relay card 1 --field timeline.5
        relay card 1 --field title.first
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn earlier_text() {
    let board = ServedBoard::simple();
    board.add_card("Fix the login", "Backlog");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay history 1
        relay title 1 "Fix the login timeout"
        relay criteria 1 "It lasts 8 hours."
        relay criteria 1 "It lasts a day."
        relay history 1
        relay history 1 3
        relay history 1 3 --restore
        relay criteria 1
        relay history 1 9
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn tasks() {
    let board = ServedBoard::simple();
    board.add_card("Read the header", "Backlog");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay tasks list 1
        relay tasks add 1 --task "Parse it" "- by hand" --task "Log it" "" --task "Test it" "Twice."
        relay check 1 3
        relay task rm 1 2
        relay task update 1 1 --title "Parse the header"
        relay tasks list 1
        relay task show 1 1
        relay board
        # A task that is named by its id keeps its tick and its body.
        relay sub-tasks 1 '[{"title": "Document it"}, {"id": 3, "title": "Test it well"}]'
        relay uncheck 1 3
        relay task show 1 3
        relay check 1 2
        relay sub-tasks 1 '{"title": "Alone"}'
        relay task update 1 3
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn attachments() {
    let board = ServedBoard::simple();
    board.add_card("Fix the login", "Backlog");
    board.sandbox.write("repo/crash.log", "It crashed.\n");
    board.sandbox.write("repo/login.png", vec![0; 48_000]);
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay mockups 1
        relay attach 1 crash.log missing.log
        relay attach 1 crash.log shared.txt
        relay mockups 1 login.png
        relay mockups 1
        relay attachment 1
        relay attachment 1 --output copy.log && cat copy.log
        relay detach 2
        relay attachment 2
        relay card 1
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn blockers() {
    let board = ServedBoard::simple();
    board.add_card("Add the table", "Backlog");
    board.add_card("Fill the table", "Backlog");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay create "Show the table" --stage "Next up" --depends-on 1,2
        relay depends 3
        relay depends 2 RLY-1
        relay depends 1 3
        relay depends 1 9
        relay move 1 Done
        relay card 2
        relay why 3
        relay depends 3 --clear
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn finding_and_archiving_cards() {
    let board = ServedBoard::simple();
    board.add_card("Fix the login timeout", "Backlog");
    board.add_card("修正登录页面 login", "Backlog");
    board.add_card(&"Log each login with a title that goes on and on, ".repeat(3), "Done");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay search log
        relay search log --limit 1
        relay search logout
        relay move 2 Backlog --position 0
        relay board --done
        relay archive 1
        relay why 1
        relay search timeout
        relay search timeout --archived
        relay restore 1
        relay why 3
        "#,
    );
    assert_transcript!(terminal);
}
