//! No change of stages pulls a card that has landed or is finished, or makes it block again.

use relay::board::{Result, WriteTx};
use relay::model::board::stage::{StageName, StageType};
use serde_json::{Value, json};

use super::{ONE, board_cases, one_flow};
use crate::support::flow;
use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;
use crate::support::world::request;

/// Work lands a card, and Deploy takes it on from the done stage Merged.
fn with_a_flow_after_landing() -> Value {
    let mut deploy = flow(ONE.0, ONE.1);
    deploy["key"] = json!("deploy");
    deploy["trigger"]["stage"] = json!("Deploy");
    json!({"flows": [flow(ONE.0, ONE.1), deploy], "stages": [
        {"name": "Next up", "type": "queue"}, {"name": "Work", "type": "work"},
        {"name": "Merged", "type": "done"}, {"name": "Deploy", "type": "work"},
        {"name": "Done", "type": "done"},
    ]})
}

fn where_next_up_is_the_end() -> Value {
    json!({"stages": [{"name": "Backlog", "type": "queue"}, {"name": "Next up", "type": "done"}]})
}

board_cases! {
    moving_done_before_a_flow_pulls_none_of_its_cards(one_flow()) "
        runner 2
        new
        a succeeded +commit +landed
        move Done
        new Done
        edit-stage Done {before: 'Work'} => at=Done ready; runs=1; landed_sha~fff; why=done
        2: => at=Done ready; runs=0; why=done
        restart-daemon => at=Done ready; runs=1
        new Backlog
        edit-stage Next up {before: 'Work'}
        move Next up => at=Work working; runs=2"

    no_type_or_removal_pulls_a_finished_card_or_makes_it_block(one_flow()) "
        runner 2
        new Done
        new Backlog
        2: patch {depends_on: ['1']}
        add-stage {name: 'End', type: 'done', after: 'Done'}
        edit-stage Done {type: 'review'} => at=Done ready; inbox=
        edit-stage Done {type: 'work'} => at=Done ready
        edit-stage Done {type: 'queue', before: 'Next up'}
        2: => depends_on~\"satisfied\":true
        2: move Next up => at=Work working
        remove-stage Next up => at=Done ready; runs=0; why=done
        move Backlog
        2: => depends_on~\"satisfied\":false"

    a_template_pulls_no_finished_card(where_next_up_is_the_end()) "
        runner 2
        new
        apply simple => stages~Next up, Code; at=Next up ready; runs=0
        2: new => at=Code working"

    a_landed_card_in_a_sublane_is_not_pulled_by_a_stage_that_is_moved_behind_it(one_flow()) "
        runner 2
        new
        a succeeded +commit +landed
        approve => at=Work:Done ready
        new Work:Done
        delete-flow work
        edit-stage Work {name: 'Old'}
        add-stage {name: 'Work', type: 'work'}
        push work a: {} | start>a a.succeeded>done => at=Old:Done ready; runs=1; why=not_eligible
        => because~stages changed
        2: => at=Work working
        move Work => at=Work working; runs=2"

    a_flow_that_follows_the_landing_takes_its_cards_and_no_other_flow_does(with_a_flow_after_landing()) "
        runner 2
        new
        claim
        pause
        a succeeded +commit +landed => at=Merged ready
        edit-stage Merged {before: 'Work'}
        resume => at=Merged ready; runs=1; why=not_eligible
        edit-stage Merged {before: 'Deploy'} => at=Deploy working; runs=2"

    taking_back_a_change_of_stages_leaves_open_cards_open(one_flow()) "
        runner 2
        new
        a needs_input
        new Backlog
        edit-stage Backlog {type: 'done', after: 'Done'}
        2: => done=true
        edit-stage Backlog {type: 'queue', before: 'Work'}
        2: => at=Work working"
}

#[test]
fn a_card_that_landed_in_the_first_release_is_finished_too() {
    let sandbox = TestSandbox::new();
    sandbox.sh(concat!("cp -r '", env!("CARGO_MANIFEST_DIR"), "/fixtures/formats/1/data' .."));
    let team = Team::reopen(sandbox);
    team.ok(&["depends", "5", "1"]);
    team.ok(&["stage", "edit", "Done", "--type", "queue", "--before", "Code"]);
    assert_eq!(team.ok(&["why", "1", "--field", "verdict"]), "done");
    assert_eq!(team.ok(&["card", "5", "--field", "depends_on.0.satisfied"]), "true");

    team.ok(&["create", "New", "--stage", "Done"]);
    assert_eq!(team.ok(&["why", "7", "--field", "verdict"]), "board_paused", "it is in line");
}

/// Reorders, retypes, adds or removes a stage.
fn change_a_stage(tx: &mut WriteTx, seed: u64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed);
    let stages: Vec<_> = tx.main_stages().map(|stage| stage.id).collect();
    let stage = StageName::Id(*random.choice(&stages).unwrap());
    let neighbour = *random.choice(&stages).unwrap();
    let side = if random.bool() { "before" } else { "after" };
    let kind = *random.choice(StageType::ALL).unwrap();
    match random.u8(..6) {
        0..3 => tx.edit_stage(&stage, request(json!({side: neighbour}))).map(drop),
        3 => tx.edit_stage(&stage, request(json!({"type": kind}))).map(drop),
        4 => {
            let new = json!({"name": format!("Stage {seed}"), "type": kind, side: neighbour});
            tx.add_stage(request(new)).map(drop)
        }
        _ => tx.remove_stage(&stage),
    }
}

#[test]
fn no_sequence_of_changes_runs_a_landed_or_finished_card_or_makes_it_block() {
    let world = super::script::run(
        &one_flow(),
        "runner 2
        new
        a succeeded +commit +landed
        move Done
        new Done
        new
        3: a succeeded +commit +landed
        3: approve => at=Work:Done ready
        new Backlog
        4: take
        4: patch {depends_on: ['1', '2']}
        add-stage {name: 'Other', type: 'work', after: 'Done'}",
    );
    let mut other = flow(ONE.0, ONE.1);
    other["key"] = json!("other");
    other["trigger"]["stage"] = json!("Other");
    let other = relay::model::flow::Flow::read(&other).unwrap();
    world.as_person(|tx| tx.push_flow("other", other)).unwrap();

    let mut times_in_front_of_a_flow = 0;
    for seed in 0..300 {
        // Some changes are refused, such as the removal of a stage that holds a card.
        world.as_person(move |tx| change_a_stage(tx, seed)).ok();
        world.tick();
        world.read(|tx| {
            let runs = ["1", "2", "3"].map(|card| tx.runs(card).unwrap().len());
            assert_eq!(runs, [1, 0, 1], "seed {seed}");
            let blockers = tx.card_view("4")?.depends_on;
            let satisfied: Vec<_> = blockers.iter().map(|blocker| blocker.satisfied).collect();
            assert_eq!(satisfied, [true, true], "seed {seed}");
            let pulls_from_done = tx.flows()?.iter().any(|flow| {
                flow.problem.is_none() && flow.derived.pulls_from.as_deref() == Some("Done")
            });
            times_in_front_of_a_flow += u32::from(pulls_from_done);
            Ok(())
        });
    }
    assert!(times_in_front_of_a_flow > 5, "only {times_in_front_of_a_flow} boards were a test");
}
