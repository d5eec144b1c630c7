//! Cards with a base of their own, stacks, and reverts.

use relay::model::protocol::RUNNER_VERSION;

use crate::support::served_board::{ServedBoard, StandInRunner, commit_id};
use crate::support::terminal::assert_transcript;

fn runner_with_a_clone(board: &ServedBoard) -> StandInRunner<'_> {
    let root = board.sandbox.sh("git rev-parse HEAD");
    let clone =
        format!("{{id: 'c', name: 'api', root_commits: ['{}'], base: 'main'}}", root.trim());
    let runner = format!(
        "{{name: 'laptop', version: {RUNNER_VERSION}, clones: [{clone}], \
         job_kinds: ['restack', 'revert']}}"
    );
    board.runner_with("laptop", &format!("{{runner: {runner}}}"))
}

fn land(runner: &StandInRunner, commit: &str) {
    runner.claim("rebase").finish(1, "{outcome: 'succeeded'}");
    runner.claim("tests").finish(12, "{outcome: 'succeeded'}");
    let landed = format!("{{outcome: 'succeeded', landed_sha: '{}'}}", commit_id(commit));
    runner.claim("land").finish(2, &landed);
}

#[test]
fn ship_takes_a_card_for_each_base() {
    let board = ServedBoard::simple();
    let runner = runner_with_a_clone(&board);
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay create "Mend the export"
        git tag v2.2.0 && relay base 1 v2.2.0
        relay base 1 release/2.2
        git branch release/2.2 && relay base 1 release/2.2
        relay base 1 "no such name"
        relay move 1 "Next up"
        "#,
    );
    runner.write_and_test("a1", "export.txt");
    for (commit, file) in [("b2", "greeting.txt"), ("c3", "farewell.txt")] {
        board.add_card(&format!("Add {file}"), "Next up");
        runner.write_and_test(commit, file);
    }
    terminal.run(
        "# All three are in review.
        relay base 1 main
        relay approve 1
        relay approve 2
        relay approve 3
        relay board
        relay why 3
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn a_stack_waits_for_its_parent() {
    let board = ServedBoard::simple();
    let runner = runner_with_a_clone(&board);
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay create "Add the table" --stage "Next up"
        relay stack 1
        relay create "Add the route" --on 1 --stage "Next up"
        relay create "Add the button"
        relay stack 3 --on 2
        relay stack 1 --on 3
        relay base 3 release/2.2
        relay why 2
        relay create "Add a second route" --on 1
        relay move 3 "Next up"
        "#,
    );
    runner.write_and_test("a1", "table.txt");
    runner.write_and_test("b2", "route.txt");
    terminal.run(
        "# The first two are in review.
        relay approve 2
        relay why 2
        relay move 2 Ship
        relay card 2
        relay stack 2
        relay card 1
        relay board
        relay stack 2 --log
        relay archive 1
        relay why 2
        relay stack 2 --off
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn a_landing_is_reverted_once() {
    let board = ServedBoard::simple();
    let runner = runner_with_a_clone(&board);
    board.add_card("Add a greeting", "Next up");
    runner.write_and_test("a1", "greeting.txt");
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay revert 1 "It is rude."
        relay approve 1
        "#,
    );
    land(&runner, "b2");
    terminal.run(
        r#"
        # It has landed.
        relay revert 1 " "
        relay revert 1 "It is rude."
        relay revert 1 "It is very rude."
        relay card 2
        relay archive 2 && relay restore 2 && relay archive 2
        relay revert 1 "It is very rude."
        relay restore 2
        "#,
    );
    assert_transcript!(terminal);
}
