//! A person makes one try's work the card's, or changes their mind for another's.

use itertools::Itertools;

use crate::board::error::refuse_with;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::PickRequest;
use crate::model::api::views::CardView;
use crate::model::card::timeline::EntryType;
use crate::model::card::tries::{Try, TryState};
use crate::model::card::{Card, CardStatus, OwnerKind};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::workspace::Workspace;

impl WriteTx<'_> {
    /// Gives a card the workspace of one of its tries, and stops the others. If that try has been
    /// through its flow, the card goes on to the next stage. If not, the flow starts from its commits.
    pub fn pick(&self, card_ref: &str, request: &PickRequest) -> Result<CardView> {
        // The route already keeps others out. This promise is worth holding twice.
        self.reviewer()?;
        let card = self.card_on_the_board(card_ref)?;
        self.refuse_for_a_try(card.id, "have tries of its own")?;
        let round = self.latest_round(card.id)?;
        let chosen = self.try_to_pick(&card, &round, request.number)?;
        if chosen.is_picked {
            return self.view(&card);
        }
        if !self.has_open_tries(card.id)? {
            self.refuse_a_late_pick(&card, chosen)?;
        }
        self.close_tries(card.id, &format!("try {} was picked", chosen.number))?;
        let former = round.iter().find(|one| one.is_picked);
        if let Some(former) = former {
            self.pass_tasks_on_a_second_pick(&card, former.card_id, chosen.card_id)?;
            let workspace = self.db.card(former.card_id)?.workspace;
            self.return_the_work(&card, &workspace, former)?;
        }

        let winner = self.db.card(chosen.card_id)?;
        let has_finished = self.state_of_a_try(&winner)? == TryState::Finished;
        self.db.give_workspace(&winner.workspace, card.id)?;
        self.db.save_try(&Try { is_picked: true, ..chosen.clone() })?;
        let mut card = self.db.card(card.id)?;
        card.workspace.wants_its_tree_released = false;
        self.db.save_workspace(&card.workspace)?;
        card.agent = winner.agent.clone().or(card.agent);
        card.rejection.clone_from(&winner.rejection);
        card.budget_since = card.budget_since.max(winner.budget_since);
        self.take_the_brief_from_a_try(&mut card, &winner)?;

        let by = winner.agent.as_ref().map(|agent| format!(", by {agent}")).unwrap_or_default();
        let mut entry = format!("Picked try {}{by}.", chosen.number);
        if let Some(former) = former {
            entry += &format!(" Try {} is set aside, and any approval is void.", former.number);
        }
        match self.columns.after(winner.stage_id) {
            Some(next) if has_finished => {
                // A review stage turns this status into its own.
                self.place(&mut card, next.id, CardStatus::Ready)?;
                self.measure_cards_in_review(None)?;
            }
            _ => {
                entry += " It had not finished, so the flow starts again from its commits.";
                self.write_owners(&mut card, Some(OwnerKind::Ai), &[])?;
                self.place(&mut card, winner.stage_id, CardStatus::Ready)?;
            }
        }
        self.record(card.id, EntryType::Tried, entry)?;
        // The person who picked it knows.
        self.changed_cards.borrow_mut().remove(&card.id);
        self.view(&card)
    }

    /// Gives a try one of a card's workspaces, with its runs. An approval of it is void.
    pub(super) fn return_the_work(
        &self,
        card: &Card,
        workspace: &Workspace,
        to: &Try,
    ) -> Result<()> {
        self.db.give_workspace(workspace, to.card_id)?;
        self.db.save_try(&Try { is_picked: false, ..to.clone() })?;
        let mut one = self.db.card(to.card_id)?;
        one.workspace.approved_sha = None;
        self.db.save_workspace(&one.workspace)?;
        if card.workspace.id == workspace.id {
            one.rejection.clone_from(&card.rejection);
        }
        let is_complete = self.db.latest_run(one.id)?.is_some_and(|run| run.is_completed());
        let has_finished = is_complete && one.rejection.is_none();
        one.status = if has_finished { CardStatus::Ready } else { CardStatus::Failed };
        self.db.save_card(&one)?;
        if to.is_picked {
            self.copy_the_conversation(card.id, one.id)?;
        }
        Ok(())
    }
}

impl ReadTx<'_> {
    fn try_to_pick<'a>(&self, card: &Card, round: &'a [Try], number: u32) -> Result<&'a Try> {
        let name = self.ref_of(card.id);
        if let Some(found) = round.iter().find(|one| one.number == number) {
            return Ok(found);
        }
        if round.is_empty() {
            let message = format!("{name} has no tries.");
            return refuse_with(RefusalCode::NotFound, message, Remedy::StartTries { card: name });
        }
        if let Some(earlier) = self.db.tries(card.id)?.iter().find(|one| one.number == number) {
            let message = format!(
                "Try {number} is from before the latest tries of {name}. Its commits are kept."
            );
            let remedy = Remedy::See(ShowTarget::Diff(self.ref_of(earlier.card_id)));
            return refuse_with(RefusalCode::NotFound, message, remedy);
        }
        let numbers = round.iter().map(|one| one.number).join(", ");
        let message =
            format!("{name} has no try {number} to pick. Its latest tries are {numbers}.");
        refuse_with(RefusalCode::NotFound, message, Remedy::PickATry { card: name })
    }

    /// Whether agents have built on a card's pick in another flow, as Code does on a plan.
    fn has_worked_in_a_later_flow(&self, card: &Card, chosen: &Try) -> Result<bool> {
        let runs = self.db.runs(card.id)?;
        for run in runs.iter().take_while(|run| run.flow_key != chosen.flow_key) {
            if run.workspace_id == card.workspace.id && !self.flow_of(run)?.lands() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Refuses a try that has been set aside, if its card has gone too far since.
    fn refuse_a_late_pick(&self, card: &Card, chosen: &Try) -> Result<()> {
        let name = self.ref_of(card.id);
        let stage = self.db.card(chosen.card_id)?.stage_id;
        let has_its_flow = self.flow_in(stage)?.is_some_and(|head| head.key == chosen.flow_key);
        let mut has_landed = card.workspace.has_landed();
        for one in self.latest_round(card.id)? {
            has_landed |= self.db.card(one.card_id)?.workspace.has_landed();
        }
        let tried_at = self.db.card(chosen.card_id)?.workspace.id;
        let was_rewound =
            self.db.rewinds(card.id)?.iter().any(|rewind| rewind.workspace_id > tried_at);
        let has_gone_on = self.has_worked_in_a_later_flow(card, chosen)?;
        if has_landed || was_rewound || has_gone_on || !has_its_flow {
            let cause = if has_landed {
                "has landed"
            } else if was_rewound {
                "has been rewound since"
            } else if has_gone_on {
                "has been worked on in another flow since"
            } else {
                "was tried in a flow that is gone"
            };
            let message =
                format!("{name} {cause}, so it cannot take another try. Its commits are kept.");
            let remedy = Remedy::See(ShowTarget::Diff(self.ref_of(chosen.card_id)));
            return refuse_with(RefusalCode::Conflict, message, remedy);
        }
        self.refuse_another_workspace(card, "take another try")?;
        if let Some(run) = self.db.active_run(card.id)? {
            let cause = format!("{name} has an active run. Cancel that, and then pick again.");
            let remedy = Remedy::CancelRun { card: name, run: run.id };
            return refuse_with(RefusalCode::WouldStrandRun, cause, remedy);
        }
        Ok(())
    }
}
