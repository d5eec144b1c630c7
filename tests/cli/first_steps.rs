//! Starting a board or a runner. What goes wrong gets one sentence of cause, and the next step.

use std::net::TcpListener;

use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;
use crate::support::terminal::{Terminal, assert_transcript};

#[test]
fn the_first_relay_up() {
    let sandbox = TestSandbox::empty_in(&std::env::temp_dir());
    let mut terminal = Terminal::new(&sandbox);
    terminal.set("RELAY_LISTEN", "127.0.0.1:0");
    terminal.run(
        "relay board
        relay up --repo /
        relay up
        echo .env > .gitignore && touch .env && git add -A && git commit -qm First
        relay up
        ln -s true ../bin/codex
        relay up --template simpel
        # The refusals have left no board behind, so any template is still possible.
        # What the sandbox says of itself differs from kernel to kernel, so it is off here.
        ",
    );
    let up = r#"relay up --template planned --verify "make test" --unconfined"#;
    terminal.run_until(up, "relay create");
    assert_transcript!(terminal);
}

#[test]
fn the_first_relay_serve() {
    let sandbox = TestSandbox::new();
    sandbox.write("repo/broken.json", "{\n  \"stages\": [\n    {\"name\" \"A\"}]}");
    sandbox
        .write("repo/typo.json", r#"{"stages": [{"name": "A", "type": "work", "wip_limt": 2}]}"#);
    let mut terminal = Terminal::new(&sandbox);
    terminal.set("RELAY_LISTEN", "127.0.0.1:0");
    terminal.run(
        "relay serve --template broken.json
        relay serve --template typo.json
        relay serve --data .
        ",
    );
    terminal.run_until("relay serve --data ../data", "/join/");
    terminal.run("relay serve --data ../data --template planned");

    let database = rusqlite::Connection::open(sandbox.path("data/relay.db")).unwrap();
    database.pragma_update(None, "user_version", 999).unwrap();
    terminal.run("# A later release has opened the board.\nrelay serve --data ../data");
    assert_transcript!(terminal);
}

#[test]
fn a_port_in_use_is_named_with_the_next_one() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let next = address.port() + 1;
    let expected = format!(
        "error: {address} is already in use. \
         Stop the program that has it, or pass --listen 127.0.0.1:{next}."
    );
    let sandbox = TestSandbox::new();
    for verb in ["up", "serve"] {
        assert_eq!(sandbox.fails(&[verb, "--listen", &address.to_string()]), expected);
    }
}

#[test]
fn a_second_daemon_and_a_second_runner() {
    let team = Team::simple();
    let mut terminal = Terminal::new(&team);
    terminal.run(
        r#"
        relay serve --data ../data --listen 127.0.0.1:0
        mkdir .relay && echo '{"capacity": {"exclusive": "two"}}' > .relay/runner.json
        relay start
        "#,
    );
    let as_windows_saves_it = "\u{feff}// Ours\r\n\
        {\"name\": \"büro\", \"confine\": false, \"capacity\": {\"exclusive\": 7,},}\r\n";
    team.write("repo/.relay/runner.json", as_windows_saves_it);
    terminal.run("# The file is mended, in an editor on Windows.\nrelay start --dry-run");
    let mut first = team.runner();
    first.wait_for("Runner büro is working");
    terminal.run("# A runner is at work in this clone.\nrelay start");
    assert_transcript!(terminal);
}
