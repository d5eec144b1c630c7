//! The limits on a runner's previews: how many, for how long, and under which host name.

use std::time::Duration;

use relay::board::Result;
use relay::model::api::views::PreviewView;
use relay::model::preview::PreviewStatus;
use relay::model::protocol::{Assignment, CheckIn, JobKind, RUNNER_VERSION};
use serde_json::json;

use crate::support::world::{World, request};
use crate::support::{assert_has, flow, template_with};

fn check_in(free_slots: u32, jobs: &[Assignment]) -> CheckIn {
    let running: Vec<_> = jobs.iter().map(|job| &job.id).collect();
    request(json!({
        "runner": {"name": "box", "version": RUNNER_VERSION, "job_kinds": JobKind::ALL},
        "capacity": {"exclusive": free_slots},
        "running": running,
    }))
}

fn claim(world: &World, check_in: CheckIn) -> Assignment {
    world.as_runner(move |tx| tx.claim(&check_in)).unwrap().expect("there is a job")
}

fn cards_in_review(count: usize) -> World {
    let mut template = template_with(flow("work: {}", "start>work work.succeeded>done"));
    template["settings"] = json!({"preview_command": "serve"});
    let world = World::new(&template);
    for number in 1..=count {
        let card = request(json!({"title": "A card", "stage": "Next up"}));
        world.as_person(move |tx| tx.create_card(card, None)).unwrap();
        let job = claim(&world, check_in(1, &[]));
        let commit = format!("{number:040}");
        world.send_a_checkpoint(&job.id, &job.lease_token, Some(&commit)).unwrap();
        let report =
            json!({"lease_token": job.lease_token, "outcome": "succeeded", "git_sha": commit});
        world.as_runner(move |tx| tx.report(&job.id, request(report))).unwrap();
    }
    world
}

fn start(world: &World, card: usize) -> Result<PreviewView> {
    world.as_person(move |tx| tx.start_preview(&card.to_string()))
}

#[test]
fn a_runner_has_four_previews_for_thirty_minutes_and_needs_no_slot_for_them() {
    let world = cards_in_review(5);
    let mut jobs = Vec::new();
    for card in 1..=4 {
        let queued = start(&world, card).unwrap();
        jobs.push(claim(&world, check_in(0, &jobs)));
        assert_eq!(start(&world, card).unwrap().id, queued.id, "a second press starts no other");
    }
    assert_has(&start(&world, 5).unwrap_err().to_string(), "box has no room for another preview");
    assert!(world.board().authenticate(&jobs[0].job_token).is_err());

    let answer_at = |host: &str| {
        let id = jobs[0].id.clone();
        let notice = json!({"lease_token": jobs[0].lease_token, "port": 61000, "host": host});
        let board = "https://board.example";
        world.as_runner(move |tx| tx.note_a_previews_port(&id, &request(notice), board))
    };
    assert_has(&answer_at("board.example").unwrap_err().to_string(), "the board's host name");
    answer_at("box.example").unwrap();

    let first = || world.read(|tx| tx.required_preview("1"));
    for _minute in 0..30 {
        assert_eq!(first().url.as_deref(), Some("http://box.example:61000/"));
        world.pass(Duration::from_secs(60));
        let heartbeat = check_in(1, &jobs);
        world.as_runner(move |tx| tx.heartbeat(&heartbeat)).unwrap();
        world.tick();
    }
    assert_eq!((first().status, first().url), (PreviewStatus::Stopped, None));
    assert_eq!(world.read(|tx| tx.jobs_to_stop(&check_in(1, &jobs))).len(), 4);
    start(&world, 5).unwrap();
}
