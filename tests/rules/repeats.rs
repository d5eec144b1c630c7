//! How long the board recognises a request that is sent again.

use std::time::Duration;

use serde_json::json;

use crate::support::world::{World, request};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[test]
fn an_idempotency_key_is_forgotten_thirty_days_after_its_first_use() {
    let world = World::new(&super::one_flow());
    let is_a_repeat_after = |days: u32| {
        world.pass(days * DAY);
        world.board().expire().unwrap();
        world.as_person(|tx| tx.note_request("POST /api/cards", Some("a"))).unwrap()
    };
    assert_eq!([0, 29, 2].map(is_a_repeat_after), [false, true, false]);
}

#[test]
fn the_key_of_a_new_card_is_remembered_for_good() {
    let world = World::new(&super::one_flow());
    let create = || {
        let new = request(json!({"title": "Once"}));
        world.as_person(|tx| tx.create_card(new, Some("a"))).unwrap().summary.card_ref.to_string()
    };
    let first = create();
    world.pass(365 * DAY);
    world.board().expire().unwrap();
    assert_eq!(create(), first);
}

#[test]
fn an_import_is_remembered_for_good() {
    let world = World::new(&super::one_flow());
    let is_new = || {
        let cards = request(json!({"cards": [{"title": "Once"}]}));
        world.board().import(&world.person, cards, false).unwrap()[0].is_new
    };
    assert!(is_new());
    world.pass(365 * DAY);
    world.board().expire().unwrap();
    assert!(!is_new());
}
