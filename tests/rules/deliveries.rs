//! When a notification is tried again, and when a channel stops.

use std::collections::BTreeSet;
use std::time::Duration;

use relay::model::webhooks::notification::{
    ChannelView, DeliveryFailure, FailureKind, Notification,
};
use serde_json::{Value, json};

use crate::support::world::{World, request};

const URL: &str = "https://chat.example/hook";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A board with one channel, for which one message waits.
fn world_with_a_message() -> World {
    let world = World::new(&super::one_flow());
    set_the_channel(&world, json!({"kind": "discord", "url": URL}));
    let in_review = request(json!({"title": "One", "stage": "Work:Review"}));
    world.as_person(|tx| tx.create_card(in_review, None)).unwrap();
    world
}

fn set_the_channel(world: &World, channel: Value) {
    world.as_person(|tx| tx.put_channel("team".to_owned(), request(channel))).unwrap();
}

fn channel(world: &World) -> ChannelView {
    world.read(|tx| tx.channels()).remove(0)
}

fn next_message(world: &World) -> Option<Notification> {
    world.read(|tx| tx.next_messages()).pop().map(|(_, message)| message)
}

/// Records a try at the next message. With no failure, it has arrived.
fn try_the_next(world: &World, failure: Option<FailureKind>) {
    let id = next_message(world).unwrap().id;
    let failure = failure.map(|kind| DeliveryFailure { reason: "It failed.".to_owned(), kind });
    world.as_person(move |tx| tx.note_a_try(&id, failure)).unwrap();
}

fn gone(url: &str) -> Option<FailureKind> {
    Some(FailureKind::Gone { url: url.to_owned() })
}

fn wait_after_a_failure(world: &World, retry_after: Option<Duration>) -> Duration {
    try_the_next(world, Some(FailureKind::Transient { retry_after }));
    next_message(world).unwrap().next_at.since(world.board().now())
}

#[test]
fn the_wait_doubles_up_to_five_minutes_and_has_jitter() {
    let world = world_with_a_message();
    let waits: Vec<_> = (0..30).map(|_| wait_after_a_failure(&world, None)).collect();
    for (tries, wait) in waits.iter().enumerate() {
        let least = (Duration::from_millis(500) * (1 << tries)).min(Duration::from_secs(150));
        assert!((least..=2 * least).contains(wait), "after try {tries}, it waits {wait:?}");
    }
    assert!(BTreeSet::from_iter(&waits[10..]).len() > 10, "{waits:?}");
    assert_eq!(wait_after_a_failure(&world, Some(DAY)), DAY);
}

#[test]
fn a_stopped_channel_sends_only_a_test_and_starts_again_if_that_arrives() {
    let world = world_with_a_message();
    let waiting = next_message(&world).unwrap().id;
    try_the_next(&world, gone(URL));
    set_the_channel(&world, json!({"kind": "discord", "events": ["in_review"]}));
    assert!(channel(&world).is_stopped);
    assert!(next_message(&world).is_none());

    world.as_person(|tx| tx.send_a_test("team")).unwrap();
    try_the_next(&world, None);
    assert!(!channel(&world).is_stopped);
    assert_eq!(next_message(&world).unwrap().id, waiting);
}

#[test]
fn an_answer_from_an_earlier_url_does_not_stop_the_channel() {
    let world = world_with_a_message();
    try_the_next(&world, gone("https://chat.example/earlier"));
    assert!(!channel(&world).is_stopped);
    assert!(next_message(&world).is_some());
}

#[test]
fn a_stopped_channels_messages_are_given_up_after_three_days() {
    let world = world_with_a_message();
    try_the_next(&world, gone(URL));
    let counts_after = |days: u32| {
        world.pass(days * DAY);
        world.board().expire().unwrap();
        (channel(&world).waiting, channel(&world).given_up)
    };
    assert_eq!([2, 2].map(counts_after), [(1, 0), (0, 1)]);
}
