//! Sign-in links, stored logins and keys.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::assert_has;
use crate::support::http::Api;
use crate::support::sandbox::{RELAY, Ran, Sandbox, loopback};
use crate::support::team::{ADMIN_KEY, Team};

#[test]
fn a_new_boards_link_signs_in_once_and_looking_at_it_does_not_count() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.fails(&["board"]), "You are not signed in to a board here.");
    let mut daemon = sandbox.spawn(&["serve", "--listen", &loopback()]);
    let link = daemon.wait_for("/join/").split_whitespace().last().unwrap().to_owned();
    let page = Api { url: link.clone(), key: None }.call("GET", "", &Value::Null);
    assert_has(page.body.as_str().unwrap(), "Sign in");

    assert_eq!(sandbox.ok(&["login", &link]), "Signed in to Relay as admin (admin).");
    sandbox.ok(&["board"]);
    assert_has(&sandbox.fails(&["login", &link]), "has been used or has expired");
    assert_eq!(
        sandbox.path("home/.config/relay/logins.json").metadata().unwrap().permissions().mode()
            & 0o777,
        0o600
    );
    assert_eq!(
        sandbox.path("home/.local/share/relay/board").metadata().unwrap().permissions().mode()
            & 0o777,
        0o700
    );
}

#[test]
fn a_stored_key_goes_only_to_its_own_board_and_never_into_a_job() {
    let (team, mut person) = (Team::simple(), Sandbox::new());
    assert_eq!(Ran::of(person.command(RELAY, &["login", &team.url]), "wrong-key\n").code, 1);
    Ran::of(person.command(RELAY, &["login", &team.url]), &format!("{ADMIN_KEY}\n"))
        .succeeded("login");
    person.ok(&["board"]);

    let other = Team::simple();
    person.set("RELAY_URL", &other.url);
    assert_has(&person.fails(&["board"]), &format!("You are not signed in to {}.", other.url));
    person.set("RELAY_URL", &team.url);
    person.ok(&["board"]);
    person.set("RELAY_NODE_OUTCOME", "outcome.json");
    assert_has(&person.fails(&["board"]), "Inside a job");
}

#[test]
fn whoever_can_read_the_data_directory_can_mint_a_key() {
    let team = Team::simple();
    assert_has(&team.fails(&["key", "revoke", "admin"]), "the last admin key");
    let minted = team.json(&["key", "create", "Tester", "--role", "admin", "--data", "../data"]);
    team.ok(&["key", "revoke", "admin"]);
    assert_has(&team.fails(&["board"]), "does not know that key");
    assert_eq!(team.api().with_key(&minted["key"]).get("/api/me")["role"], "admin");
}
