//! One card for each outside item, and when the item's edits reach it.

use relay::model::api::views::CardView;
use relay::model::card::source::{CardSource, SourceOutcome};
use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::world::{World, request};

const ISSUE: &str = "https://github.com/Shop/Web/issues/7";

fn row(key: &str, title: &str, description: Option<&str>) -> Value {
    let item = json!({"identity": format!("jira:{key}"), "key": key});
    json!({"title": title, "description": description, "item": item})
}

/// Imports one card, and gives its ref and what became of it.
fn import(world: &World, card: Value) -> (String, SourceOutcome) {
    let results = world.board().import(&world.person, request(json!({"cards": [card]})), false);
    let result = results.unwrap().remove(0);
    (result.card_ref.unwrap().to_string(), result.outcome)
}

fn outcome(world: &World, card: Value) -> SourceOutcome {
    import(world, card).1
}

fn first_card(world: &World) -> CardView {
    world.read(|tx| tx.card_view("RLY-1"))
}

fn edit_the_first_card(world: &World, patch: Value) {
    world.as_person(|tx| tx.edit_card("RLY-1", request(patch))).unwrap();
}

#[test]
fn an_item_is_known_by_its_key_and_its_edits_follow() {
    let world = World::new(&super::one_flow());
    assert_eq!(outcome(&world, row("A-1", "Fix", Some("Old"))), SourceOutcome::Created);
    assert_eq!(outcome(&world, row("A-2", "Fix", Some("Old"))), SourceOutcome::Created);
    assert_eq!(outcome(&world, row("A-1", "Fix", Some("Old"))), SourceOutcome::Unchanged);
    assert_eq!(outcome(&world, row("A-1", "Mend", Some("New"))), SourceOutcome::Updated);
    let card = first_card(&world);
    assert_eq!(card.summary.title, "Mend");
    assert_eq!(card.source.unwrap().key, "A-1");
    let earlier = world.read(|tx| tx.text_versions("RLY-1"));
    assert_eq!(earlier.iter().map(|old| &old.text).collect::<Vec<_>>(), ["Old", "Fix"]);
}

#[test]
fn a_text_that_is_not_given_stays_and_a_blank_one_is_cleared() {
    let world = World::new(&super::one_flow());
    import(&world, row("A-1", "Fix", Some("Old")));
    assert_eq!(outcome(&world, row("A-1", "Fix", None)), SourceOutcome::Unchanged);
    assert_eq!(first_card(&world).text.description.as_deref(), Some("Old"));
    assert_eq!(outcome(&world, row("A-1", "Fix", Some(""))), SourceOutcome::Updated);
    assert_eq!(first_card(&world).text.description, None);
}

#[test]
fn a_card_that_a_person_has_edited_is_left_and_that_is_said_once() {
    let world = World::new(&super::one_flow());
    import(&world, row("A-1", "Fix", None));
    edit_the_first_card(&world, json!({"description": "Mine"}));
    assert_eq!(outcome(&world, row("A-1", "Mend", None)), SourceOutcome::EditedHere);
    assert_eq!(outcome(&world, row("A-1", "Mend", None)), SourceOutcome::Unchanged);
    assert_eq!(first_card(&world).summary.title, "Fix");
}

#[test]
fn a_card_on_which_work_has_begun_is_left() {
    let world = World::new(&super::one_flow());
    let mut taken = row("A-1", "Fix", None);
    taken["stage"] = json!("Work");
    import(&world, taken);
    assert_eq!(outcome(&world, row("A-1", "Mend", None)), SourceOutcome::WorkHasBegun);
    assert_eq!(first_card(&world).summary.title, "Fix");
}

#[test]
fn a_card_follows_its_item_in_a_queue_and_no_longer_once_it_has_a_run() {
    let world = super::script::run(&super::one_flow(), "runner 1");
    let mut queued = row("A-1", "Fix", None);
    queued["stage"] = json!("Next up");
    import(&world, queued);
    assert_eq!(outcome(&world, row("A-1", "Mend", None)), SourceOutcome::Updated);
    world.tick();
    assert_eq!(outcome(&world, row("A-1", "Repair", None)), SourceOutcome::WorkHasBegun);
}

#[test]
fn an_issue_that_was_imported_by_its_address_keeps_its_card() {
    let world = World::new(&super::one_flow());
    // This leaves what release 0.1.0 did: a card with no source, remembered under the address.
    import(&world, json!({"title": "Fix", "raw_text": ISSUE}));
    let again = import(&world, json!({"title": "Mend", "source": ISSUE}));
    assert_eq!(again, ("RLY-1".to_owned(), SourceOutcome::Updated));
    let page = world.read(|tx| relay::web::pages::card::page(tx, "RLY-1"));
    assert_has(&page, &format!(r#"<a href="{ISSUE}" rel="noreferrer">Shop/Web#7</a>"#));
}

#[test]
fn a_row_that_was_imported_by_its_words_keeps_its_card() {
    let world = World::new(&super::one_flow());
    import(&world, json!({"title": "Fix", "description": "h1. Why"}));
    let read_again = |key: &str| {
        let mut card = row(key, "Fix", Some("# Why"));
        card["raw_text"] = json!("Fix\nh1. Why");
        import(&world, card)
    };
    assert_eq!(read_again("A-1"), ("RLY-1".to_owned(), SourceOutcome::Updated));
    // This row was once taken for the first, as it has the same words.
    assert_eq!(read_again("A-2"), ("RLY-2".to_owned(), SourceOutcome::Created));
}

#[test]
fn an_issue_is_known_by_its_address_however_that_is_written() {
    let source = CardSource::github_issue(ISSUE).unwrap();
    assert_eq!(source.key, "Shop/Web#7");
    let same = CardSource::github_issue("http://GitHub.com/shop/web/issues/7/#top").unwrap();
    assert_eq!(same.identity, source.identity);
    let other = CardSource::github_issue("https://git.example/shop/web/issues/7").unwrap();
    assert_ne!(other.identity, source.identity);
    assert_eq!(CardSource::github_issue("https://github.com/shop/web/pull/7"), None);
}

#[test]
fn only_a_web_address_is_kept_as_a_link() {
    let world = World::new(&super::one_flow());
    let link_after = |url: &str| {
        let mut card = row("A-1", "Fix", None);
        card["item"]["url"] = json!(url);
        import(&world, card);
        first_card(&world).source.unwrap().url
    };
    assert_eq!(link_after("javascript:alert(1)"), None);
    assert_eq!(link_after(ISSUE).as_deref(), Some(ISSUE));
}

#[test]
fn the_same_key_on_another_site_is_another_card() {
    for (first, second) in [
        ("https://shop.atlassian.net/browse", "https://other.atlassian.net/browse"),
        ("https://linear.app/shop/issue", "https://linear.app/other/issue"),
    ] {
        let world = World::new(&super::one_flow());
        let import_from = |site: &str, title: &str| {
            let mut card = row("A-1", title, None);
            card["item"]["url"] = json!(format!("{site}/A-1"));
            let (card_ref, outcome) = import(&world, card);
            format!("{card_ref} {outcome}")
        };
        import(&world, row("A-1", "Fix", None));
        assert_eq!(import_from(first, "Fix"), "RLY-1 unchanged");
        assert_eq!(outcome(&world, row("A-1", "Fix", None)), SourceOutcome::Unchanged);
        assert_eq!(import_from(second, "Other"), "RLY-2 created");
        assert_eq!(import_from(second, "Another"), "RLY-2 updated");
        assert_eq!(import_from(&first.replace("https", "http"), "Mend"), "RLY-1 updated");

        let without_a_site = request(json!({"cards": [row("A-1", "Whose?", None)]}));
        let refusal = world.board().import(&world.person, without_a_site, false).err().unwrap();
        assert_has(&refusal.to_string(), "--site");
    }
}

#[test]
fn an_export_of_jira_without_its_keys_is_warned_of() {
    let is_warned_of = |csv: &str| {
        let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
        std::fs::write(&file, csv).unwrap();
        let read = relay::ops::import::read(file.path().to_str().unwrap(), &Default::default());
        read.unwrap().notes.concat().contains("without its Issue key column")
    };
    assert!(is_warned_of("Summary,Issue id\nFix,10001\n"));
    assert!(!is_warned_of("Summary,Issue id,Issue key\nFix,10001,A-1\n"));
    assert!(!is_warned_of("Summary,Notes\nFix,Soon\n"));
}
