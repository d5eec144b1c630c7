//! The story map through the API.

use serde_json::{Value, json};

use crate::support::http::Api;
use crate::support::loose_json;
use crate::support::team::Team;

fn places(api: &Api) -> Value {
    api.get("/api/story-map")["cards"]
        .as_array()
        .unwrap()
        .iter()
        .map(|card| json!([card["id"], card["step_id"], card["release_id"]]))
        .collect()
}

#[test]
fn cards_keep_their_order_and_outlast_the_parts_that_they_lie_in() {
    let team = Team::simple();
    let api = team.api();
    let add =
        |kind: &str, part: &str| api.post(&format!("/api/story-map/{kind}"), loose_json(part));
    let place =
        |card: u32, placing: &str| api.post(&format!("/api/cards/{card}/map"), loose_json(placing));
    add("activities", "{name: 'Buy'}").data();
    add("steps", "{name: 'Pay', activity_id: 1}").data();
    add("steps", "{name: 'Choose', activity_id: 1, position: 0}").data();
    add("releases", "{name: 'First'}").data();
    add("steps", "{name: 'Orphan'}").refused(422, "invalid");
    add("steps", "{name: 'Under a release', activity_id: 4}").refused(404, "not_found");
    assert_eq!(api.get("/api/story-map")["steps"][0]["name"], "Choose");

    for title in ["One", "Two", "Three", "Four"] {
        team.ok(&["create", title]);
    }
    place(1, "{step_id: 2, release_id: 4}").data();
    place(2, "{step_id: 2, release_id: 4, before: 1}").data();
    place(3, "{step_id: 3}").data();
    place(3, "{release_id: 4}").refused(422, "invalid");
    place(3, "{step_id: 1}").refused(404, "not_found");
    team.ok(&["move", "1", "Done"]);
    assert_eq!(places(&api), json!([[2, 2, 4], [1, 2, 4], [3, 3, null], [4, null, null]]));

    api.call("DELETE", "/api/story-map/releases/4", &Value::Null).data();
    api.call("DELETE", "/api/story-map/steps/3", &Value::Null).data();
    assert_eq!(places(&api), json!([[2, 2, null], [1, 2, null], [3, null, null], [4, null, null]]));
}

#[test]
fn the_view_is_a_closed_set_that_changes_whole_or_not_at_all() {
    let team = Team::simple();
    let api = team.api();
    let defaults = loose_json(
        "{tray_open: true, zoom: 'compact', hide_tasks: false, owner_filter: [],
          needs_input_filter: false, collapsed: [], focus: null, hide_complete: true}",
    );
    for wrong in [
        "{tray_open: false, colour: 'red'}",
        "{collapsed: true}",
        "{zoom: 'huge'}",
        "{owner_filter: ['everyone']}",
    ] {
        api.patch("/api/story-map/view", loose_json(wrong)).refused(422, "invalid");
    }
    assert_eq!(api.get("/api/story-map")["view"], defaults);

    api.post("/api/story-map/activities", json!({"name": "Buy"})).data();
    assert_eq!(
        api.patch("/api/story-map/view", json!({"collapsed": [1], "focus": 1})).data()["focus"],
        1
    );
    api.call("DELETE", "/api/story-map/activities/1", &Value::Null).data();
    assert_eq!(api.get("/api/story-map")["view"], defaults);
}
