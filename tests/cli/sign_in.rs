//! Sign-in links, stored logins and keys.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::assert_has;
use crate::support::http::Api;
use crate::support::sandbox::{TestSandbox, loopback};
use crate::support::team::{ADMIN_KEY, Team};
use crate::support::terminal::{Terminal, assert_transcript};

#[test]
fn signing_in_with_a_link() {
    let sandbox = TestSandbox::new();
    let mut daemon = sandbox.spawn(&["serve", "--listen", &loopback()]);
    let link = daemon.wait_for("/join/").split_whitespace().last().unwrap().to_owned();
    // Looking at a link, as a chat's preview does, must not use it up.
    let page = Api { url: link.clone(), key: None }.call("GET", "", &Value::Null);
    assert_has(page.body.as_str().unwrap(), "Sign in");

    let mut terminal = Terminal::new(&sandbox);
    terminal.set("LINK", &link);
    terminal.run(
        r#"
        relay login $LINK
        relay login $LINK
        relay create "Add a greeting" --field ref
        relay open 1
        relay key revoke admin
        "#,
    );
    daemon.kill();
    terminal.run("# The daemon has stopped.\nrelay board");
    assert_transcript!(terminal);

    let mode = |name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode("home/.config/relay/logins.json"), 0o600);
    assert_eq!(mode("home/.local/share/relay/board"), 0o700);
}

#[test]
fn a_stored_key_goes_only_to_its_own_board_and_never_into_a_job() {
    let team = Team::simple();
    let other = Team::simple();
    let person = TestSandbox::new();
    let mut terminal = Terminal::new(&person);
    terminal.set("BOARD", &team.url);
    terminal.set("OTHER_BOARD", &other.url);
    terminal.set("KEY", ADMIN_KEY);
    terminal.run(
        "relay login $BOARD < /dev/null
        echo wrong-key | relay login $BOARD
        echo $KEY | relay login $BOARD
        RELAY_URL=$BOARD relay inbox
        RELAY_URL=$OTHER_BOARD relay inbox
        RELAY_URL=$BOARD RELAY_NODE_OUTCOME=outcome.json relay inbox
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn whoever_can_read_the_data_directory_can_mint_a_key() {
    let team = Team::simple();
    let minted = team.json(&["key", "create", "Tester", "--role", "admin", "--data", "../data"]);
    team.ok(&["key", "revoke", "admin"]);
    assert_has(&team.fails(&["board"]), "does not know that key");
    assert_eq!(team.api().with_key(&minted["key"]).get("/api/me")["role"], "admin");
}
