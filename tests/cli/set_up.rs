//! The help, and the verbs that fit Relay into a repository, a machine or another tool.

use crate::support::sandbox::TestSandbox;
use crate::support::served_board::ServedBoard;
use crate::support::team::Team;
use crate::support::terminal::{Terminal, assert_transcript};

#[test]
fn help_and_mistakes_in_usage() {
    let sandbox = TestSandbox::new();
    let mut terminal = Terminal::new(&sandbox);
    terminal.run(
        r#"
        relay --help
        relay create --help
        relay key --help
        relay card
        relay bord
        relay reject 1 "No" --comment "src/list.rs"
        relay version
        relay completions bash | head -n 1
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn setting_up_a_repository() {
    let board = ServedBoard::simple();
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay setup status
        relay init --dry-run
        relay init
        relay init
        relay init --skill-dir ../skills
        relay setup report runner done
        relay setup report test_command failed --evidence "make is missing."
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn checking_and_updating_a_machine() {
    let team = Team::simple();
    // What the sandbox says of itself differs from kernel to kernel.
    team.write("repo/.relay/runner.json", r#"{"confine": false}"#);
    team.ok(&["init"]);
    let mut terminal = Terminal::new(&team);
    terminal.replace(r"git version \S+", "git version [version]");
    terminal.replace(r"\d+(\.\d)? [kKMGT]?B\b", "[size]");
    terminal.run(
        "relay version
        echo Older >> relay.md
        relay doctor
        relay update --check
        relay update
        cd .. && RELAY_API_KEY=unknown relay doctor
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn a_tool_call_over_mcp() {
    let board = ServedBoard::simple();
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        echo '{"jsonrpc": "2.0", "id": 1, "method": "ping"}' | relay mcp
        echo '{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "fly"}}' | relay mcp
        "#,
    );
    assert_transcript!(terminal);
}
