//! A person has several agents try a card.

use itertools::Itertools;

use crate::board::error::{refuse, refuse_with};
use crate::board::runs::RunDriver;
use crate::board::{Error, ReadTx, Result, WriteTx};
use crate::model::api::requests::NewTries;
use crate::model::api::views::TryView;
use crate::model::board::stage::StageType;
use crate::model::card::timeline::EntryType;
use crate::model::card::tries::{self, Try};
use crate::model::card::{Card, CardStatus, OwnerKind, Task};
use crate::model::flow::{FlowHead, NodeType};
use crate::model::ids::{CardId, CommitId};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::run::Attempt;
use crate::model::workspace::{BranchOrigin, Workspace, WorkspaceUse};

impl WriteTx<'_> {
    /// Starts a try for each agent. If the card has open tries, these join them.
    pub fn start_tries(&self, card_ref: &str, request: &NewTries) -> Result<Vec<TryView>> {
        let mut card = self.card_on_the_board(card_ref)?;
        let head = self.flow_to_try(&card)?;
        let agents = self.agents_for_tries(card.id, &request.agents)?;
        let round = match self.db.open_tries(card.id)?.first() {
            Some(open) => self.db.find_try(open.id)?.expect("a try's card has its row").round,
            None => self.begin_a_round(&mut card, &head)?,
        };
        let mut started = Vec::new();
        for agent in agents {
            let new = self.add_a_try(&card, &head, round)?;
            self.branch_off(&card.workspace, new.card_id, card.workspace.head_sha.as_ref())?;
            started.push(format!("{} with {agent}", self.ref_of(new.card_id)));
            self.give_the_brief_to_a_try(&card, new.card_id, Some(agent))?;
        }
        let stage = &self.columns.get(head.stage_id).name;
        let entry = format!("Started tries in {stage}: {}.", started.iter().join(", "));
        self.record(card.id, EntryType::Tried, entry)?;
        self.write_owners(&mut card, Some(OwnerKind::Ai), &[])?;
        self.follow_its_tries(card.id)?;
        self.tries(card_ref)
    }

    /// Puts a card back where its work in the flow began, and returns the round that its tries are in.
    /// Commits that it has made since become a try too, so that they can still be picked.
    fn begin_a_round(&self, card: &mut Card, head: &FlowHead) -> Result<u32> {
        self.keep_commits_so_far(card)?;
        if let Some(mut run) = RunDriver::of_active_run(self, card)? {
            run.cancel(Some("several agents are to try the card"))?;
        }
        let old = card.workspace.clone();
        let attempts = self.attempts_to_do_again(card, head)?;
        let start = attempts.first().map_or(old.head_sha.clone(), |first| first.start_sha.clone());
        // Tries that start where the branch did take the base as it is now.
        let start = start.filter(|commit| Some(commit) != old.start_sha.as_ref());

        let round = self.latest_round(card.id)?.first().map_or(1, |one| one.round + 1);
        if old.head_sha != start && old.head_sha != old.start_sha {
            self.keep_as_a_try(card, head, round)?;
        }
        if old.head_sha != start {
            card.workspace = self.branch_off(&old, card.id, start.as_ref())?;
        }
        // Tasks are matched by their titles, since those of a try that was picked had other ids.
        let titles = self.titles_of_the_tasks_in(&attempts)?;
        for task in self.db.tasks(card.id)? {
            if titles.contains(&task.title) {
                self.db.save_task(&Task { done: false, ..task })?;
            }
        }
        Ok(round)
    }

    fn keep_as_a_try(&self, card: &Card, head: &FlowHead, round: u32) -> Result<()> {
        let first_agent =
            self.db.agents_and_nodes(card.id)?.into_iter().next().map(|(name, _)| name);
        let agent = self.main_attempt(card.id)?.and_then(|attempt| attempt.agent).or(first_agent);
        let kept = self.add_a_try(card, head, round)?;
        self.return_the_work(card, &card.workspace, &kept)?;
        self.give_the_brief_to_a_try(card, kept.card_id, agent)?;
        let mut entry = format!("Kept its work so far as {}.", self.ref_of(kept.card_id));
        if let Some(branch) = &card.workspace.branch {
            entry += &format!(" Commits that people have added to {branch} go with that try.");
        }
        self.record(card.id, EntryType::Tried, entry)?;
        Ok(())
    }

    fn add_a_try(&self, card: &Card, head: &FlowHead, round: u32) -> Result<Try> {
        let number = self.db.tries(card.id)?.len() as u32 + 1;
        let Some(card_id) = card.id.of_try(number) else {
            let name = self.ref_of(card.id);
            let message =
                format!("{name} has had all the tries that a card can. Write another card.");
            return refuse(RefusalCode::TooLarge, message);
        };
        let flow_key = head.key.clone();
        let new = Try { card_id, of_card: card.id, number, round, flow_key, is_picked: false };
        self.db.insert_try(&new, head.stage_id, self.now)?;
        Ok(new)
    }

    /// Gives a card or a try a new workspace, for the same place as `from`, and at one of its commits.
    fn branch_off(
        &self,
        from: &Workspace,
        owner: CardId,
        commit: Option<&CommitId>,
    ) -> Result<Workspace> {
        let mut new = self.db.workspace(self.db.start_workspace(owner, from.repo_id)?)?;
        new.parent_id = from.parent_id;
        if from.base_is_chosen || commit.is_some() {
            new.base.clone_from(&from.base);
            new.base_is_chosen = from.base_is_chosen;
        }
        if let Some(commit) = commit {
            self.db.copy_history(from.id, new.id, commit)?;
            new.start_sha.clone_from(&from.start_sha);
            new.head_sha = Some(commit.clone());
            new.reviewed_sha.clone_from(&from.reviewed_sha);
            new.parent_sha.clone_from(&from.parent_sha);
            self.follow_the_start_of_its_diff(&mut new)?;
            self.db.save_workspace(&new)?;
            if !self.db.workspace_location(new.id)?.can_move(WorkspaceUse::Reading) {
                new.runner_id = from.runner_id;
            }
        }
        self.db.save_workspace(&new)?;
        Ok(new)
    }
}

impl ReadTx<'_> {
    /// Whether a request for tries would be taken now.
    pub fn can_be_tried(&self, card_ref: &str) -> Result<bool> {
        match self.card_on_the_board(card_ref).and_then(|card| self.flow_to_try(&card)) {
            Ok(_) => Ok(true),
            Err(Error::Refused(_)) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// The flow that a card's tries would run, or the reason why it cannot have any.
    fn flow_to_try(&self, card: &Card) -> Result<FlowHead> {
        self.refuse_for_a_try(card.id, "have tries of its own")?;
        self.refuse_another_workspace(card, "be tried")?;
        self.refuse_if_a_terminal_is_open(card)?;
        let name = self.ref_of(card.id);
        let Some(head) = self.next_flow_for(card)? else {
            let stage = &self.columns.get(card.stage_id).name;
            let message =
                format!("No enabled flow works in {stage}, where {name} is, or after it.");
            return refuse_with(RefusalCode::NoFlow, message, Remedy::See(ShowTarget::Flows));
        };
        let flow = self.db.shared_flow_version(&head.key, head.version)?;
        if self.ships(&head)? {
            let message = format!(
                "The next flow of {name} is {}, which lands it. To have it tried, move it back first.",
                head.key
            );
            return refuse(RefusalCode::Conflict, message);
        }
        if !flow.nodes.iter().any(|node| node.kind == NodeType::Agent && node.llm.is_none()) {
            let message = format!(
                "No step of the flow {} runs the card's agent, so all tries would be the same.",
                head.key
            );
            return refuse_with(
                RefusalCode::Invalid,
                message,
                Remedy::See(ShowTarget::Flow(head.key)),
            );
        }
        if self.lacks_tasks(card, &flow)? {
            let message = format!("The flow works task by task, and {name} has none.");
            return refuse_with(RefusalCode::Invalid, message, Remedy::AddTasks { card: name });
        }
        let blockers = self.open_blockers(card)?;
        if !blockers.is_empty() && self.columns.get(card.stage_id).kind.can_be_pulled_from() {
            let message = format!("{name} waits for {} to be done.", blockers.join(", "));
            return refuse_with(
                RefusalCode::Conflict,
                message,
                Remedy::ClearBlockers { card: name },
            );
        }
        Ok(head)
    }

    /// The flow of a card's open tries or of its stage; from a review, the one that it came through;
    /// and otherwise the next.
    fn next_flow_for(&self, card: &Card) -> Result<Option<FlowHead>> {
        if let Some(open) = self.db.open_tries(card.id)?.first() {
            return self.flow_in(open.stage_id);
        }
        let here = self.columns.get(card.stage_id);
        let mut stages = self.stages().iter().filter(|stage| stage.ai_enabled);
        let stage = if here.kind == StageType::Review {
            stages.rfind(|stage| stage.position < here.position)
        } else {
            stages.find(|stage| stage.position >= here.position)
        };
        match stage {
            Some(stage) => self.flow_in(stage.id),
            None => Ok(None),
        }
    }

    /// Refuses to give another workspace to a card whose work others rely on as it is.
    pub(super) fn refuse_another_workspace(&self, card: &Card, action: &str) -> Result<()> {
        let name = self.ref_of(card.id);
        let workspace = &card.workspace;
        let alarms = self.open_alarms(card.id)?;
        if !alarms.is_empty() {
            let message = format!("{name} has an alarm, so it cannot {action}.");
            let remedy = Remedy::Acknowledge { card: name, alarms };
            return refuse_with(RefusalCode::Conflict, message, remedy);
        }
        let (cause, advice) = if workspace.has_landed() || self.is_finished(card) {
            ("is done", "Write another card.")
        } else if self.db.revert_by(card.id)?.is_some() {
            ("is a revert", "Assign it another agent instead.")
        } else if workspace.remote_sha.is_some() || workspace.pr_url.is_some() {
            ("has been pushed", "Assign it another agent instead.")
        } else if matches!(workspace.branch_origin, BranchOrigin::Named | BranchOrigin::Confirmed) {
            let message =
                format!("{name} has a branch that a person named, and each try makes its own.");
            return refuse_with(RefusalCode::Conflict, message, Remedy::ClearBranch { card: name });
        } else {
            return Ok(());
        };
        refuse(RefusalCode::Conflict, format!("{name} {cause}, so it cannot {action}. {advice}"))
    }

    /// The agents' names as the board spells them.
    fn agents_for_tries(&self, card: CardId, names: &[String]) -> Result<Vec<String>> {
        let names: Vec<_> =
            names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
        if names.is_empty() {
            return refuse(RefusalCode::Invalid, "Name the agents that are to try the card.");
        }
        let mut under_way = 0;
        for open in self.db.open_tries(card)? {
            under_way += usize::from(!self.state_of_a_try(&open)?.has_ended());
        }
        if under_way + names.len() > tries::AT_ONCE_MAX {
            let message = format!(
                "A card has at most {} tries under way at once, and this would make {}. Name fewer.",
                tries::AT_ONCE_MAX,
                under_way + names.len()
            );
            return refuse(RefusalCode::TooLarge, message);
        }
        let agents = self.agents()?;
        let spelt = |name: &str| match self.choose_agent(&agents, Some(name)) {
            Ok(agent) => Ok(agent.name.clone()),
            Err(unknown) => refuse(RefusalCode::Invalid, unknown),
        };
        names.into_iter().map(spelt).collect()
    }

    /// The attempts whose work a card's tries do again, oldest first. In review those are all that it
    /// has had in the flow, and elsewhere those since it last finished the flow.
    fn attempts_to_do_again(&self, card: &Card, head: &FlowHead) -> Result<Vec<Attempt>> {
        let mut runs = self.db.runs(card.id)?;
        runs.retain(|run| run.workspace_id == card.workspace.id && run.flow_key == head.key);
        if card.status != CardStatus::InReview {
            runs = runs.into_iter().take_while(|run| !run.is_completed()).collect();
        }
        let mut attempts = Vec::new();
        for run in runs.iter().rev() {
            attempts.extend(self.db.attempts(run.id)?);
        }
        Ok(attempts)
    }

    fn titles_of_the_tasks_in(&self, attempts: &[Attempt]) -> Result<Vec<String>> {
        let mut titles = Vec::new();
        for id in attempts.iter().filter_map(|attempt| attempt.task_id).unique() {
            titles.extend(self.db.title_of_task(id)?);
        }
        Ok(titles)
    }
}
