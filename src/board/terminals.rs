//! Terminals, from the person's side: opening one in a card's tree, stopping it, and what it means
//! for the tree afterwards.

use super::error::{refuse, refuse_with};
use super::{ReadTx, Result, WriteTx};
use crate::engine::admit::{self, ClaimObstacle};
use crate::model::api::requests::TerminalRequest;
use crate::model::api::views::{CardView, TerminalView};
use crate::model::card::filter::THE_AGENT;
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, CardStatus};
use crate::model::ids::RunnerId;
use crate::model::protocol::JobKind;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::run::job::{Job, Work};
use crate::model::run::spend::Spend;
use crate::model::runner::Runner;
use crate::model::terminal::{Terminal, TerminalMode, TerminalWork};

impl WriteTx<'_> {
    /// Takes a card over, and queues a terminal in its tree. A refusal leaves its agent at work.
    pub fn open_terminal(&self, card_ref: &str, request: &TerminalRequest) -> Result<TerminalView> {
        let mut card = self.card_on_the_board(card_ref)?;
        let Some(user) = self.caller.user_id() else {
            return refuse(RefusalCode::Forbidden, "Only a person can work in a card's tree.");
        };
        if request.mode == TerminalMode::HandBack {
            return refuse(RefusalCode::Invalid, "The mode must be agent, shell or folder.");
        }
        self.refuse_among_tries(card.id, "be opened with `relay shell`")?;
        self.refuse_unless_it_has_a_tree(&card)?;
        self.call_off_a_hand_back(&card)?;
        self.refuse_if_a_terminal_is_open(&card)?;
        let runner = self.runner_for_a_terminal(&card, &request.clones)?;
        if request.mode == TerminalMode::Agent {
            self.refuse_unless_its_cli_can_open(&card, &runner)?;
        }
        if !self.db.owners(card.id)?.iter().any(|(owner, _)| *owner == user) {
            self.change_owners(&mut card, &[format!("user:{user}")])?;
        }

        self.queue_a_terminal(&card, runner.id, request.mode, self.author().name)?;
        self.record(card.id, EntryType::SteppedIn, format!("Opened its tree on {}.", runner.name))?;
        self.terminal(card_ref)
    }

    pub(super) fn queue_a_terminal(
        &self,
        card: &Card,
        runner_id: RunnerId,
        mode: TerminalMode,
        author: String,
    ) -> Result<()> {
        let mut job = Job::queued(&card.workspace, Work::Terminal);
        // A hand-back waits for its runner, since no one is sitting at it.
        if mode != TerminalMode::HandBack {
            job.claim_by = Some(self.now + job.work.lease_length(&self.board.settings));
        }
        self.db.insert_job(&job)?;
        self.db.insert_terminal(&Terminal {
            job_id: job.id,
            workspace_id: card.workspace.id,
            runner_id,
            author,
            mode,
            ending: None,
            detail: None,
            folder: None,
            start_sha: None,
            git_sha: None,
            loose: None,
            work: TerminalWork::InTheTree,
            taken_in_sha: None,
            taken_in_at: None,
            harness: None,
            session_id: None,
            session_spend: Spend::default(),
            attempt_id: None,
            created_at: self.now,
        })?;
        Ok(())
    }

    /// Stops a card's terminal, unless it has ended. What was done in it stays in the tree.
    pub fn stop_terminal(&self, card_ref: &str) -> Result<TerminalView> {
        if let Some(open) = self.open_terminal_of(&self.card(card_ref)?)?
            && let Some(job) = self.db.job(&open.job_id)?
        {
            self.revoke_job(job)?;
        }
        self.terminal(card_ref)
    }

    /// Hands a card to the agent, with a note for its next step.
    pub fn hand_back_with_a_note(&self, card_ref: &str, note: String) -> Result<CardView> {
        self.refuse_before_a_pick(self.card(card_ref)?.id, "change hands")?;
        self.steer(card_ref, note)?;
        let mut card = self.card(card_ref)?;
        self.change_owners(&mut card, &[THE_AGENT.to_owned()])?;
        self.view(&card)
    }
}

impl ReadTx<'_> {
    /// A card's latest terminal.
    pub fn terminal(&self, card_ref: &str) -> Result<TerminalView> {
        let card = self.card(card_ref)?;
        let name = self.ref_of(card.id);
        let Some(terminal) = self.db.latest_terminal(card.workspace.id)? else {
            return refuse(RefusalCode::NotFound, format!("No one has opened the tree of {name}."));
        };
        let job = self.db.job(&terminal.job_id)?.expect("a terminal's job is never removed");
        let runner = self.db.runner(terminal.runner_id)?;
        Ok(TerminalView {
            id: terminal.job_id,
            card_ref: name,
            author: terminal.author,
            mode: terminal.mode,
            clone: runner.repo(card.workspace.repo_id).and_then(|served| served.clone.clone()),
            runner: runner.name,
            is_claimed: job.claimed_at.is_some(),
            ending: terminal.ending,
            detail: terminal.detail,
            folder: terminal.folder,
        })
    }

    /// Whether a card has work that a person could join in its tree.
    pub(super) fn has_a_tree_to_open(&self, card: &Card) -> bool {
        let workspace = &card.workspace;
        let has_begun = workspace.runner_id.is_some() || workspace.head_sha.is_some();
        has_begun && !workspace.has_landed() && !card.archived && !self.is_finished(card)
    }

    /// Whether a card's tree must stay as a person has left it, although the card may have no run.
    pub(super) fn keeps_its_tree_for_a_person(&self, card: &Card) -> Result<bool> {
        let waits_for_a_run = matches!(card.status, CardStatus::Ready | CardStatus::Queued);
        Ok((card.is_owned_by_a_person() || waits_for_a_run)
            && self.has_a_tree_to_open(card)
            && !self.db.unanswered_terminals(card.workspace.id)?.is_empty())
    }

    pub(super) fn refuse_if_a_terminal_is_open(&self, card: &Card) -> Result<()> {
        let Some(open) = self.open_terminal_of(card)? else { return Ok(()) };
        let name = self.ref_of(card.id);
        if open.mode == TerminalMode::HandBack {
            let cause = format!("{name} is being handed back, and its tree is needed for that.");
            return refuse_with(
                RefusalCode::InUse,
                cause,
                Remedy::See(ShowTarget::WhyItWaits(name)),
            );
        }
        let cause = format!(
            "{} is in the tree of {name}, with `relay shell`. Wait until they leave, or stop that, \
             which keeps their work.",
            open.author
        );
        let command = format!("relay shell {name} --stop");
        refuse_with(RefusalCode::InUse, cause, Remedy::RunInATerminal { command })
    }

    /// Refuses to start an agent in a tree that an editor has, since that would take the editor's
    /// folder away.
    pub(super) fn refuse_if_an_editor_has_the_tree(&self, card: &Card) -> Result<()> {
        let last = self.db.unanswered_terminals(card.workspace.id)?.pop();
        let Some(last) = last.filter(|last| last.mode == TerminalMode::Folder) else {
            return Ok(());
        };
        if !card.is_owned_by_a_person() {
            return Ok(());
        }
        let name = self.ref_of(card.id);
        let cause = format!("{} has the tree of {name} for an editor.", last.author);
        refuse_with(RefusalCode::InUse, cause, Remedy::HandToTheAgent { card: name })
    }

    pub(super) fn open_terminal_of(&self, card: &Card) -> Result<Option<Terminal>> {
        Ok(self.db.latest_terminal(card.workspace.id)?.filter(|last| last.ending.is_none()))
    }

    fn refuse_unless_it_has_a_tree(&self, card: &Card) -> Result<()> {
        if self.has_a_tree_to_open(card) {
            return Ok(());
        }
        let name = self.ref_of(card.id);
        let cause = if card.workspace.has_landed() || self.is_finished(card) {
            format!("{name} is finished, so it has no tree.")
        } else {
            format!("No agent has begun on the code of {name}, so it has no tree or session yet.")
        };
        refuse_with(RefusalCode::Conflict, cause, Remedy::See(ShowTarget::WhyItWaits(name)))
    }

    /// The runner that has the card's tree, or any if none has. It must have one of `clones`.
    fn runner_for_a_terminal(&self, card: &Card, clones: &[String]) -> Result<Runner> {
        let name = self.ref_of(card.id);
        let is_here = |runner: &Runner| {
            let served = runner.repo(card.workspace.repo_id);
            served.and_then(|served| served.clone.as_ref()).is_some_and(|id| clones.contains(id))
        };
        let runner = match card.workspace.runner_id {
            Some(holder) => Some(self.db.runner(holder)?),
            None => self.connected_runners()?.iter().find(|runner| is_here(runner)).cloned(),
        };
        match runner {
            Some(runner) if is_here(&runner) => {
                self.refuse_unless_it_can_open_a_terminal(&runner)?;
                Ok(runner)
            }
            elsewhere => {
                let cause = match elsewhere {
                    Some(Runner { name: runner, host, .. }) => format!(
                        "The tree of {name} is with the runner {runner}, on {}. Run this there, as \
                         the user who runs it.",
                        host.as_deref().unwrap_or("another machine")
                    ),
                    None => format!("No runner on this machine has the repository of {name}."),
                };
                if card.workspace.head_sha.is_none() {
                    return refuse(RefusalCode::Conflict, cause);
                }
                let cause = format!("{cause} You can also add to its commits in your own clone.");
                let command = format!("relay checkout {name} --branch");
                refuse_with(RefusalCode::Conflict, cause, Remedy::RunInATerminal { command })
            }
        }
    }

    fn refuse_unless_it_can_open_a_terminal(&self, runner: &Runner) -> Result<()> {
        let name = &runner.name;
        let (cause, remedy) = if !runner.is_connected(&self.board.settings, self.now) {
            let cause = format!("The runner {name} keeps the card's tree, and is not connected.");
            (cause, Remedy::StartRunner { runner: Some(name.clone()) })
        } else if runner.is_outdated() || !runner.can_do(JobKind::Terminal) {
            (format!("The runner {name} is too old for this."), Remedy::UpdateRunner)
        } else if let Some(problem) = runner.sandbox_problem() {
            (problem, Remedy::RunUnconfined)
        } else if self.board.paused {
            ("The board is paused, so no runner opens a tree.".to_owned(), Remedy::ResumeBoard)
        } else {
            return Ok(());
        };
        refuse_with(RefusalCode::RunnerUnavailable, cause, remedy)
    }

    fn refuse_unless_its_cli_can_open(&self, card: &Card, runner: &Runner) -> Result<()> {
        let cause = match self.agent_for_a_terminal(card, runner)?.harness {
            None => "The board no longer has this card's agent.".to_owned(),
            Some(harness) if harness.upgraded().interactive.is_none() => format!(
                "The harness {} has no \"interactive\" field, which says how to open its CLI for a \
                 person.",
                harness.key
            ),
            Some(harness) => match admit::harness_obstacle(&harness.key, runner, self.now) {
                Some(ClaimObstacle::HarnessMissing) => {
                    format!("The runner {} does not have the CLI {}.", runner.name, harness.key)
                }
                _ => return Ok(()),
            },
        };
        let cause = format!("{cause} You can have a shell in the tree instead.");
        let command = format!("relay shell {} --sh", self.ref_of(card.id));
        refuse_with(RefusalCode::Invalid, cause, Remedy::RunInATerminal { command })
    }
}
