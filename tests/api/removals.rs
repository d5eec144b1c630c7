//! What has been revoked or removed no longer works, and is gone.

use std::io::Write;

use relay::model::ids::AttachmentId;
use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::team::{Team, built_in};
use crate::support::world::{World, request};

fn invite(team: &Team, name: &str) -> Value {
    let link = team.ok(&["user", "add", name, "--field", "link"]);
    json!({"token": link.rsplit('/').next()})
}

#[test]
fn unused_links_are_listed_and_end_with_their_person_or_by_themselves() {
    let team = Team::simple();
    let sign_in = |link: &Value| team.api().post("/api/sign-in", link.clone());
    let listed = || {
        let links = team.json(&["user", "links"]);
        links.as_array().unwrap().iter().map(|link| link["name"].clone()).collect::<Value>()
    };
    let key = sign_in(&invite(&team, "Émile")).data();
    let [emile, grace, ada, alan] =
        ["émile", "Grace", "Ada", "Alan"].map(|name| invite(&team, name));
    assert_eq!(listed(), json!(["émile", "Grace", "Ada", "Alan"]));

    team.ok(&["key", "revoke", &key["id"].to_string()]);
    team.ok(&["user", "remove", "grace"]);
    let id = team.ok(&["user", "links", "--field", "0.id"]);
    team.ok(&["user", "revoke-link", &id]);
    assert_has(&team.fails(&["user", "revoke-link", &id]), "no unused link");
    assert_eq!(listed(), json!(["Alan"]));
    for link in [emile, grace, ada] {
        sign_in(&link).refused(401, "unauthorized");
    }
    sign_in(&alan).data();
    assert_eq!(listed(), json!([]));
}

#[test]
fn a_removed_attachment_is_gone_from_the_disk_and_its_number_is_not_used_again() {
    let team = Team::simple();
    let fetch = |id: u32| team.api().call("GET", &format!("/api/attachments/{id}"), &Value::Null);
    let is_on_disk = || !team.files_holding("data", "hunter2").is_empty();
    let secret = team.write("secret.txt", "hunter2");
    team.ok(&["create", "A card"]);
    team.ok(&["attach", "1", &secret, &secret]);

    team.ok(&["detach", "1"]);
    assert_eq!(fetch(2).body, "hunter2", "the same bytes, attached twice");
    assert!(is_on_disk());
    team.ok(&["detach", "2"]);
    assert!(!is_on_disk());

    assert_eq!(team.json(&["attach", "1", &team.write("other.txt", "Other")])["id"], 3);
    fetch(1).refused(404, "not_found");
    fetch(2).refused(404, "not_found");

    // As after restoring a copy of the database from before a removal.
    team.sh("rm ../data/blobs/*");
    assert_has(&fetch(3).refused(404, "not_found"), "relay detach 3");
    assert_has(&team.relay(&["export", "../export"]).stderr, "no longer has the file other.txt");
    assert_has(&team.read("export/cards/RLY-1.md"), "A card");
    team.ok(&["detach", "3"]);
}

#[test]
fn an_attachment_that_is_removed_during_a_backup_is_left_out_of_it() {
    let world = World::new(&built_in("simple"));
    let files = world.board().files();
    for content in ["kept-bytes", "removed-bytes"] {
        let mut draft = files.draft_blob().unwrap();
        draft.write_all(content.as_bytes()).unwrap();
        let blob = draft.finish().unwrap();
        let new = request(json!({"filename": "a", "data_base64": ""}));
        let card = request(json!({"title": "A card"}));
        world
            .as_person(move |tx| tx.create_card(card, None).and(tx.attach("1", &new, blob)))
            .unwrap();
    }
    let write_archive = world.board().backup(files.scratch()).unwrap();
    world.as_person(|tx| tx.remove_attachment(AttachmentId(2))).unwrap();
    let mut archive = Vec::new();
    write_archive(&mut archive).unwrap();
    let archive = String::from_utf8_lossy(&archive);
    assert!(archive.contains("kept-bytes"));
    assert!(!archive.contains("removed-bytes"));
}
