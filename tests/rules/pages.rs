//! What pages say of a known history.

use relay::model::flow::metrics::MetricsQuery;
use relay::model::ids::RunId;
use relay::web::pages;
use serde_json::json;

use super::script;
use crate::support::served_board::ServedBoard;
use crate::support::world::{World, request};
use crate::support::{assert_has, assert_null, flow, template_with, words_of};

fn board_page(world: &World) -> String {
    words_of(&world.read(pages::board::page))
}

fn run_page(world: &World, run: i64) -> String {
    world.read(|tx| pages::run::page(tx, "1", Some(RunId(run))))
}

/// Claims the next job, and reports it with a detail in which a `#` begins the output.
fn report(world: &World, outcome: &'static str, detail: &'static str) {
    let runner = json!({"name": "b", "version": relay::model::protocol::RUNNER_VERSION});
    let check_in = request(json!({"runner": runner, "capacity": {"exclusive": 1}}));
    world
        .as_runner(move |tx| {
            let job = tx.claim(&check_in)?.unwrap();
            let prose_bytes = detail.find('#');
let report = json!({"lease_token": job.lease_token, "outcome": outcome, "detail": detail, "prose_bytes": prose_bytes});
            tx.report(&job.id, request(report))
        })
        .unwrap();
}

#[test]
fn a_card_that_is_put_anywhere_in_a_full_last_stage_shows_first() {
    let cards = format!("new Backlog\n{}", "new Done\n".repeat(20));
    let full = board_page(&script::run(&super::one_flow(), &cards));
    assert_has(&full, "Done 20 RLY-21");
    assert!(!full.contains("there are more"));

    let page = board_page(&script::run(&super::one_flow(), &format!("{cards}top Done")));
    assert_has(&page, "Done latest 20 RLY-1 A card RLY-21");
    assert_has(&page, "RLY-3 A card Showing 20 cards, and there are more. See all cards");
}

#[test]
fn long_lists_of_findings_versions_and_unmapped_cards_say_how_long_they_are() {
    let mut lines = "runner 1\n".to_owned();
    for card in 1..=31 {
        lines += &format!(
            "push work a: {{max_retries: {card}}} | start>a a.succeeded>done
            new
            {card}: a failed +commit
            {card}: a succeeded\n"
        );
    }
    let world = script::run(&super::one_flow(), &lines);
    let cards = request(json!({"title": "Another"}));
    let cards: Vec<relay::model::api::requests::NewCard> = vec![cards; 170];
    world
        .as_person(|tx| {
            for card in cards {
                tx.create_card(card, None)?;
            }
            Ok(())
        })
        .unwrap();

    let insights = world.read(|tx| pages::insights::page(tx, None, &MetricsQuery::default()));
    assert_has(&words_of(&insights), "11 more findings");
    let editor = world.read(|tx| pages::flows::page(tx, "work", None, None));
    assert_has(&words_of(&editor), "2 more versions Version 2");
    assert_has(&words_of(&world.read(pages::story_map::page)), "Showing 200 of 201 cards.");
    let audit = ServedBoard::serve(world).sandbox.ok(&["audit", "work", "--window", "all"]);
    assert_has(&audit, "Showing 30 of 31 findings.");
}

#[test]
fn a_schedule_that_is_months_off_gives_its_date() {
    let world = script::run(
        &super::one_flow(),
        "settings {time_zone: 'Europe/Berlin'}
        trigger {cron: '0 3 1 6 *', title: 'Yearly'}",
    );
    let page = words_of(&world.read(|tx| pages::settings::page(tx, "")));
    assert_has(&page, "Next: Tue 2027-06-01 03:00 CEST, in 136d 17h.");
}

#[test]
fn a_run_says_that_it_sent_the_card_back_or_who_cancelled_it() {
    let world = script::run(
        &script::simple(),
        "runner 1
        new
        implement succeeded +commit
        tests succeeded
        approve
        rebase succeeded
        tests failed
        tests failed => stage=Code
        claim
        wait 167s
        take
        forgets
        own
        claim
        wait 5s
        cancel Wrong idea => because=Tester cancelled the run: Wrong idea; cancelled_by=Tester",
    );
    let lit_end = |page: &str| page.contains(r#"<a class="node good"><title>done"#);
    assert!(lit_end(&run_page(&world, 1)));
    assert!(!lit_end(&run_page(&world, 2)));
    assert_has(&words_of(&run_page(&world, 2)), "The run sent the card back, at tests.");

    let cancelled = words_of(&run_page(&world, 3));
    assert_has(&cancelled, "RLY-1 Code Cancelled A card");
    assert_has(&cancelled, "Tester cancelled the run: Wrong idea Retry");
    assert_has(&cancelled, "code · done ship · sent back code · cancelled");
    assert_has(&cancelled, "implement stopped a 2m 47s");
    assert_has(&cancelled, "implement, attempt 2 cancelled a 5s");
    assert_has(&board_page(&world), "RLY-1 Cancelled A card Tester cancelled the run");

    world.as_person(|tx| tx.retry("1", &request(json!({})))).unwrap();
    assert_null(&json!(world.read(|tx| tx.card_view("1"))), "cancelled_by");
}

#[test]
fn a_run_that_failed_by_itself_is_not_called_cancelled() {
    let world = script::run(&super::one_flow(), "runner 1\n new\n a failed => cancelled_by=none");
    assert_has(&board_page(&world), "RLY-1 Failed A card It has stopped.");
}

#[test]
fn what_a_program_printed_is_never_read_as_markdown() {
    const OUTPUT: &str = "# 2 * 3 * 4\n```\n  - [a](b)";
    let work = flow(
        "agent: {type: 'agent', foreach: 'card.tasks', max_retries: 1}",
        "start>agent agent.succeeded?remaining>agent agent.succeeded?exhausted>done",
    );
    let mut ship = flow("tests: {}", "start>tests tests.succeeded>done tests.failed>send_back");
    ship["key"] = json!("ship");
    ship["trigger"]["stage"] = json!("Ship");
    let mut template = template_with(work);
    template["flows"].as_array_mut().unwrap().push(ship);
    template["stages"].as_array_mut().unwrap().insert(3, json!({"name": "Ship", "type": "work"}));
    let world = script::run(&template, "new\n tasks One\n @b runner 1");
    let shown_as_output =
        |page: &str| page.matches(&format!("<span>{OUTPUT}</span></pre>")).count();

    report(&world, "failed", "It exited.\n\nIts last words:\n# 2 * 3 * 4\n```\n  - [a](b)");
    report(
        &world,
        "succeeded",
        "It is **done**.\n\nThe check's output ends:\n# 2 * 3 * 4\n```\n  - [a](b)",
    );
    assert_eq!(shown_as_output(&run_page(&world, 1)), 2);
    assert_has(&run_page(&world, 1), "It is <strong>done</strong>.");
    let review =
        world.read(|tx| pages::review::page(tx, "1", Some(&relay::board::DiffStart::Base), None));
    assert_eq!(shown_as_output(&review), 1);

    world.as_person(|tx| tx.approve("1", &request(json!({})))).unwrap();
    world.tick();
    report(&world, "failed", "`make` exited with code 1.\n\n# 2 * 3 * 4\n```\n  - [a](b)");
    let card = world.read(|tx| pages::card::page(tx, "1"));
    assert_eq!(shown_as_output(&card), 2);
    assert_has(&card, "<code>make</code> exited with code 1.");
    // The task that the card was given.
    assert_has(&card, &format!("{OUTPUT}\n</code></pre>"));
}
