//! What keeps a card from being rewound.

use super::destination::Destination;
use crate::board::error::{refuse, refuse_with};
use crate::board::{Error, ReadTx, Result};
use crate::model::board::stage::StageType;
use crate::model::card::Card;
use crate::model::flow::{FlowHead, NodeType};
use crate::model::ids::RunnerId;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::run::{Attempt, Run};
use crate::model::runner::Runner;
use crate::model::text;

impl ReadTx<'_> {
    /// Whether a card could go back to one of this run's steps, once any passing obstacle has gone.
    pub fn may_rewind_in(&self, run: &Run) -> Result<bool> {
        let card = self.db.card(run.card_id)?;
        let checked = self.refuse_a_card_that_cannot_go_back(&card);
        match checked.and_then(|()| self.flow_to_rewind_in(&card, run)) {
            Ok(_) => Ok(!card.archived),
            Err(Error::Refused(_)) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    pub(super) fn refuse_to_rewind_now(&self, card: &Card) -> Result<()> {
        self.refuse_a_card_that_cannot_go_back(card)?;
        let name = self.ref_of(card.id);
        let (owners, names): (Vec<_>, Vec<_>) = self.db.owners(card.id)?.into_iter().unzip();
        let is_the_callers = self.caller.user_id().is_some_and(|user| owners.contains(&user));
        if card.is_owned_by_a_person() && !is_the_callers {
            let cause = format!(
                "{name} belongs to {}. Ask them, or take it over first.",
                names.join(" and ")
            );
            return refuse(RefusalCode::Invalid, cause);
        }
        self.refuse_if_a_terminal_is_open(card)?;
        let alarms = self.open_alarms(card.id)?;
        if !alarms.is_empty() {
            let cause = format!("A commit of {name} is on its base, and a rewind leaves it there.");
            let remedy = Remedy::Acknowledge { card: name, alarms };
            return refuse_with(RefusalCode::Conflict, cause, remedy);
        }
        self.refuse_while_it_may_be_landing(card)
    }

    /// Refuses a note for a destination from which the card could finish its flow with no agent.
    pub(super) fn refuse_a_note_for_no_agent(
        &self,
        card: &Card,
        destination: &Destination,
    ) -> Result<()> {
        let Destination { head, node, kept, .. } = destination;
        if self.db.shared_flow_version(&head.key, head.version)?.leads_to_an_agent(node) {
            return Ok(());
        }
        let name = self.ref_of(card.id);
        let cause = format!("No agent would read your note, since none runs if {node} succeeds.");
        let Some(agents) = kept.iter().rfind(|attempt| attempt.node_type == NodeType::Agent) else {
            return refuse(RefusalCode::Invalid, format!("{cause} Leave the note out."));
        };
        let message = format!(
            "{cause} Leave the note out, or rewind {name} to attempt {}, the agent's at {}.",
            agents.id, agents.node_key
        );
        refuse(RefusalCode::Invalid, message)
    }

    fn refuse_a_card_that_cannot_go_back(&self, card: &Card) -> Result<()> {
        self.refuse_among_tries(card.id, "be rewound")?;
        let name = self.ref_of(card.id);
        if card.workspace.has_landed() {
            let cause = format!("{name} has landed, so it cannot be rewound. Revert it instead.");
            return refuse_with(RefusalCode::Conflict, cause, Remedy::See(ShowTarget::Card(name)));
        }
        if self.is_finished(card) {
            let cause = format!("{name} is done, and must be reopened first.");
            let remedy = Remedy::MoveToAnotherStage { card: name };
            return refuse_with(RefusalCode::Conflict, cause, remedy);
        }
        if self.db.revert_by(card.id)?.is_some() {
            let message = format!(
                "{name} is a revert, whose first commit Relay made. Reject it with a note, or archive \
                 it and revert again."
            );
            return refuse(RefusalCode::Conflict, message);
        }
        Ok(())
    }

    /// A shell node that is stopped may have pushed already, and the board would never hear of it.
    fn refuse_while_it_may_be_landing(&self, card: &Card) -> Result<()> {
        let Some(run) = self.db.active_run(card.id)? else { return Ok(()) };
        let Some(head) = self.flow_named(&run.flow_key)? else { return Ok(()) };
        let has_begun_a_shell_node = self.db.live_jobs_in(run.id)?.iter().any(|job| {
            job.claims > 0 && job.node().is_some_and(|work| work.node_type == NodeType::Shell)
        });
        if has_begun_a_shell_node && self.ships(&head)? {
            let name = self.ref_of(card.id);
            let cause = format!(
                "{name} is at {}, which may be pushing its commits. Try again when that has ended.",
                run.current_node
            );
            return refuse_with(
                RefusalCode::InUse,
                cause,
                Remedy::See(ShowTarget::WhyItWaits(name)),
            );
        }
        Ok(())
    }

    /// The flow of an earlier run, as it is now, if the card can go back into it.
    pub(super) fn flow_to_rewind_in(&self, card: &Card, run: &Run) -> Result<FlowHead> {
        self.refuse_a_run_of_other_work(card, run)?;
        let name = self.ref_of(card.id);
        let flow = run.flow_key.clone();
        let Some(head) = self.flow_named(&flow)? else {
            let cause = format!("That step was in the flow {flow}, which the board no longer has.");
            return refuse_with(RefusalCode::NoFlow, cause, Remedy::See(ShowTarget::Flows));
        };
        if !head.enabled {
            let cause = format!("That step is in the flow {flow}, which is disabled.");
            return refuse_with(RefusalCode::NoFlow, cause, Remedy::EnableFlow { flow });
        }
        let stage = self.columns.get(head.stage_id);
        if self.columns.after(stage.id).is_none() {
            let cause = format!("No column follows {}, so {name} could not leave it.", stage.name);
            let remedy = Remedy::AddDoneAfter { stage: stage.name.clone() };
            return refuse_with(RefusalCode::NoFlow, cause, remedy);
        }
        let mut stages_before = self.stages().iter().take_while(|other| other.id != stage.id);
        if stages_before.any(|other| other.kind == StageType::Review) && self.ships(&head)? {
            let cause = format!(
                "That step is in {}, which needs an approval, and a rewind voids that. Choose a step \
                 from before the review.",
                stage.name
            );
            return refuse_with(RefusalCode::Invalid, cause, Remedy::See(ShowTarget::Runs(name)));
        }
        Ok(head)
    }

    /// Refuses a run whose work has landed since, or was meant for another place.
    fn refuse_a_run_of_other_work(&self, card: &Card, run: &Run) -> Result<()> {
        let name = self.ref_of(card.id);
        let mut has_landed_since = false;
        for later in self.db.runs(card.id)?.iter().filter(|later| later.id >= run.id) {
            has_landed_since |= self.db.workspace(later.workspace_id)?.has_landed();
        }
        let source = self.db.workspace(run.workspace_id)?;
        let has_moved = source.repo_id != card.workspace.repo_id
            || (source.start_sha.is_some() && source.chosen_base() != card.workspace.chosen_base());
        let cause = if has_landed_since {
            format!("That step is from before {name} landed. Choose a later one.")
        } else if has_moved {
            format!("{name} had another repository or base at that step. Choose a later one.")
        } else {
            return Ok(());
        };
        refuse_with(RefusalCode::Invalid, cause, Remedy::See(ShowTarget::Runs(name)))
    }

    /// The node to enter in the flow as it is now.
    pub(super) fn node_to_rewind_to(
        &self,
        head: &FlowHead,
        attempt: &Attempt,
        is_the_start: bool,
    ) -> Result<String> {
        let flow = self.db.shared_flow_version(&head.key, head.version)?;
        let key = if is_the_start { flow.first_node() } else { &attempt.node_key };
        if flow.node(key).is_none() {
            let keys: Vec<_> = flow.nodes.iter().map(|node| node.key.as_str()).collect();
            let message = format!(
                "The flow {} no longer has the node {key}. It has {}. Choose an attempt at one of \
                 those, or the start.",
                head.key,
                text::list(&keys)
            );
            return refuse(RefusalCode::UnknownNode, message);
        }
        Ok(flow.fan_out_around(key).map_or(key, |fan_out| &fan_out.key).to_owned())
    }

    /// The runner that has the card, if it is connected. For a commit that cannot move, it is the
    /// runner that has that commit, which must be connected.
    pub(super) fn runner_after_a_rewind(
        &self,
        card: &Card,
        destination: &Destination,
    ) -> Result<Option<RunnerId>> {
        let is_tied = !destination.is_portable;
        let holder = if is_tied { destination.source.runner_id } else { card.workspace.runner_id };
        let holder = holder.map(|id| self.db.runner(id)).transpose()?;
        match holder {
            Some(runner) if runner.is_connected(&self.board.settings, self.now) => {
                self.refuse_a_runner_that_would_keep_the_tree(card, &runner)?;
                Ok(Some(runner.id))
            }
            _ if !is_tied => Ok(None),
            Some(runner) => {
                let runner = runner.name;
                let cause =
                    format!("That step's commit is only on {runner}, which is not connected.");
                let remedy = Remedy::StartRunner { runner: Some(runner) };
                refuse_with(RefusalCode::RunnerUnavailable, cause, remedy)
            }
            None => refuse(
                RefusalCode::RunnerUnavailable,
                "That step's commit was only on a runner that has been removed. Choose an earlier \
                 step, or the start.",
            ),
        }
    }

    /// A runner of release 0.1, which lists no kinds of job, would go on with the work in its tree.
    fn refuse_a_runner_that_would_keep_the_tree(&self, card: &Card, runner: &Runner) -> Result<()> {
        let name = self.ref_of(card.id);
        let has_the_tree = runner.held.iter().any(|tree| tree.card_ref == name.as_str())
            || self.db.active_run(card.id)?.is_some();
        if runner.job_kinds.is_empty() && has_the_tree {
            let cause =
                format!("The tree of {name} is on {}, which is too old for a rewind.", runner.name);
            return refuse_with(RefusalCode::RunnerUnavailable, cause, Remedy::UpdateRunner);
        }
        Ok(())
    }

    fn flow_named(&self, key: &str) -> Result<Option<FlowHead>> {
        Ok(self.db.flows()?.into_iter().find(|head| head.key == key))
    }
}
