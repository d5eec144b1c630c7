//! Says what a card waits for while only its runner has work that a person has left in its tree.

use crate::model::card::diagnosis::{Diagnosis, Verdict};
use crate::model::card::{Card, CardStatus};
use crate::model::remedy::{Message, Remedy};

/// The facts about work that a person has left in a card's tree.
pub struct PersonsWorkFacts {
    pub author: String,
    pub runner: String,
    pub runner_is_connected: bool,
    /// The card goes to its agent as soon as the runner has reported what is there.
    pub is_being_handed_back: bool,
}

impl PersonsWorkFacts {
    pub(super) fn add_to(&self, diagnosis: &mut Diagnosis, card: &Card, owners: &[String]) {
        let Self { author, runner, .. } = self;
        let work = format!("the work that {author} left in its tree");
        let start_or_remove = Message::from(Remedy::StartRunner { runner: Some(runner.clone()) })
            .with(Remedy::RemoveRunner { runner: runner.clone() });
        let first = if self.is_being_handed_back {
            diagnosis.verdict = Verdict::OwnedByHuman;
            diagnosis.step_in = None;
            diagnosis.fix = None;
            diagnosis.detail = Message::default();
            let wait = format!("It goes back to its agent once {runner} has taken in {work}.");
            if self.runner_is_connected {
                wait
            } else {
                diagnosis.fix = Some(start_or_remove);
                format!("{wait} That runner is not connected.")
            }
        } else if !card.is_owned_by_a_person()
            && !card.status.needs_you()
            && !self.runner_is_connected
        {
            diagnosis.fix = Some(start_or_remove);
            format!("Only {runner} has {work}, so no other runner takes it.")
        } else if card.is_owned_by_a_person() && card.status == CardStatus::InReview {
            let owners = owners.join(" and ");
            format!("It belongs to {owners}, and its diff may lack {work} until it is handed back.")
        } else {
            return;
        };
        diagnosis.detail = std::mem::take(&mut diagnosis.detail).after(first);
    }
}
