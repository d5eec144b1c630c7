//! Which runner syncs, and what trouble does.

use std::time::Duration;

use serde_json::json;

use super::Project;
use super::forge::trouble;
use crate::support::assert_has;

fn fire(project: &Project) {
    project.world.as_person(|tx| tx.fire_by_hand("issues", json!({}))).unwrap();
}

#[test]
fn one_runner_has_a_sync_and_the_same_one_is_asked_first_for_the_next() {
    let project = Project::new();
    let sync = project.claim("a").unwrap();
    assert!(project.claim("b").is_none());
    assert!(project.carry_out(&sync));
    project.pass(29);
    assert!(project.claim("a").is_none());
    project.pass(1);
    assert!(project.claim("b").is_none());
    project.pass(10);
    assert!(project.claim("b").is_some());
}

#[test]
fn a_runner_that_wakes_after_its_lease_has_passed_on_writes_nothing() {
    let mut project = Project::at_work();
    project.pass(30);
    let stale = project.claim("a").unwrap();
    project.world.restart();
    project.pass(59);
    project.beat("a");
    assert!(project.claim("b").is_none());
    project.pass(1);
    let sync = project.claim("b").unwrap();
    assert!(!project.carry_out(&stale));
    assert!(project.forge.status(1).is_empty());
    assert!(project.carry_out(&sync));
    assert_eq!(project.forge.status(1).len(), 1);
}

#[test]
fn a_runner_that_has_started_again_takes_its_sync_back_at_once() {
    let project = Project::new();
    let dropped = project.claim("a").unwrap();
    let sync = project.claim("a").unwrap();
    assert!(!project.carry_out(&dropped) && project.carry_out(&sync));
}

#[test]
fn trouble_is_tried_again_after_longer_and_longer_waits_and_loses_nothing() {
    let project = Project::new();
    project.forge.open("sam");
    project.forge.label(1, "ada");
    project.forge.trouble.replace(Some(trouble("It is down.", None)));
    for wait in [30, 60, 120, 240, 300, 300] {
        project.carry_out(&project.claim("a").unwrap());
        project.pass(wait - 1);
        assert!(project.claim("a").is_none(), "{wait}");
        project.pass(1);
    }
    let problem = project.sync("issues").problem.unwrap();
    assert_has(&problem.detail, "The runner a says: It is down.");
    assert_eq!(problem.fix, "The fix.");
    project.forge.trouble.take();
    project.poll();
    assert!(project.sync("issues").problem.is_none());
    assert_eq!(project.count_cards(), 1);
}

#[test]
fn a_person_can_cut_any_wait_short_but_one_that_the_forge_asked_for() {
    for wait_s in [None, Some(1800)] {
        let project = Project::new();
        project.forge.trouble.replace(Some(trouble("No.", wait_s)));
        project.carry_out(&project.claim("a").unwrap());
        fire(&project);
        if wait_s.is_some() {
            project.pass(1799);
            assert!(project.claim("a").is_none());
            project.pass(1);
        }
        assert!(project.claim("a").is_some());
    }
}

#[test]
fn a_runner_that_is_not_signed_in_leaves_the_work_to_one_that_is_and_is_no_problem() {
    let project = Project::new();
    project.forge.trouble.replace(Some(trouble("Not signed in.", None)));
    project.carry_out(&project.claim("b").unwrap());
    project.forge.trouble.take();
    project.carry_out(&project.claim("a").unwrap());
    let sync = project.sync("issues");
    assert_eq!((sync.runner.as_deref(), sync.problem.is_none()), (Some("a"), true));
}

#[test]
fn a_clock_that_is_set_back_delays_no_poll() {
    let project = Project::with_a_card();
    project.world.set_the_clock_back(Duration::from_secs(86_400));
    assert!(project.claim("a").is_some());
}

#[test]
fn a_poll_that_no_connected_runner_takes_shows_as_a_problem() {
    let project = Project::new();
    project.beat("a");
    assert!(project.sync("issues").problem.is_none());
    project.pass(200);
    project.beat("a");
    assert_has(&project.sync("issues").problem.unwrap().fix, "relay update");
}
