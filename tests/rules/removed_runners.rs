//! Removing a runner that is gone, and what that does to its cards.

use relay::board::{Error, Result};
use relay::model::card::CardStatus;
use relay::model::refusal::RefusalCode;

use super::script::{self, simple};
use crate::support::world::World;

/// Removes the runner `a`, and returns the consequences.
fn remove(world: &World) -> Result<Vec<String>> {
    let ((), consequences) =
        world.as_person(|tx| tx.with_consequences(|tx| tx.remove_runner("a")))?;
    Ok(consequences)
}

fn code_of(result: Result<Vec<String>>) -> RefusalCode {
    match result {
        Err(Error::Refused(refusal)) => refusal.code,
        other => panic!("it was not refused: {other:?}"),
    }
}

#[test]
fn a_runner_is_removed_only_once_it_has_gone_and_its_leases_have_ended() {
    let at_work = "runner 1\nnew\nclaim";
    assert_eq!(code_of(remove(&script::run(&simple(), at_work))), RefusalCode::Conflict);

    let cut_off = script::run(&simple(), &format!("{at_work}\nfalls silent\nwait 150s"));
    assert!(!cut_off.read(|tx| tx.runners())[0].connected);
    assert_eq!(code_of(remove(&cut_off)), RefusalCode::Conflict);

    let gone = script::run(&simple(), &format!("{at_work}\nfalls silent\nwait 11m"));
    assert_eq!(remove(&gone).unwrap(), [""; 0], "a run with no commits goes on elsewhere");
    assert!(gone.read(|tx| tx.runners()).is_empty());
    assert_eq!(code_of(remove(&gone)), RefusalCode::NotFound);
}

#[test]
fn cards_whose_commits_only_that_runner_has_start_again() {
    let world = script::run(
        &simple(),
        "runner 2
        new
        implement succeeded +commit
        tests succeeded => stage=Code:Review
        new
        2: implement succeeded +commit
        falls silent
        wait 11m",
    );
    let loss =
        "will lose its commits, since only a has them. It will go back to Backlog, to start again.";
    let expected = [
        "The run of RLY-2 will be cancelled.".to_owned(),
        format!("RLY-1 {loss}"),
        format!("RLY-2 {loss}"),
    ];
    assert_eq!(remove(&world).unwrap(), expected);
    for card in ["1", "2"] {
        let card = world.read(|tx| tx.card_view(card)).summary;
        assert_eq!(card.stage, "Backlog");
        assert_eq!(card.status, CardStatus::Ready);
        assert_eq!(card.git_sha, None);
    }
}

#[test]
fn a_pinned_run_is_cancelled_and_can_be_retried_without_its_runner() {
    let mut template = simple();
    template["flows"][0]["pinned"] = true.into();
    let world = script::run(&template, "runner 1\nnew\nclaim\nfalls silent\nwait 11m");
    assert_eq!(remove(&world).unwrap(), ["The run of RLY-1 will be cancelled."]);
    world.as_person(|tx| tx.retry("1", &Default::default())).unwrap();
    assert_eq!(world.read(|tx| tx.card_view("1")).summary.status, CardStatus::Working);
}
