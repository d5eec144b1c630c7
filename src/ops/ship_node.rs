//! What `relay land` and `relay pull-request` share: the shell node that they are run in, and how
//! they declare its outcome.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::CommitQuery;
use crate::model::api::requests::NewComment;
use crate::model::api::views::{CardView, RunView};
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::{BranchName, CommitId};
use crate::model::refusal::RefusalCode;
use crate::model::run::Outcome;
use crate::repo::{BaseBranch, WorkingTree};
use crate::runner::job::outcome::NodeResult;
use crate::runner::job::shell_git;
use crate::runner::publisher::Publisher;
use crate::runner::publisher::landing::{Landing, LandingResult, LastGate};

const NOT_APPROVED: &str = "Nobody has approved a commit with all that this card holds: it skipped \
    review, or commits were added since. It needs no change for this, so finish with --no-changes.";

/// How a command that ships a card has ended.
pub enum ShipResult {
    Final(NodeResult),
    /// The node is to be run again later, for this reason.
    NotYet(String),
}

/// The shell node that a command which ships a card is run in, with its card and its tree.
pub(super) struct ShipNode {
    pub client: Client,
    pub card: CardView,
    /// Newest first, so the first is this node's.
    pub runs: Vec<RunView>,
    pub publisher: Publisher,
    pub tree: WorkingTree,
    pub branch: BranchName,
}

impl ShipNode {
    /// Runs `relay VERB`, and declares the node's outcome, since an exit code cannot say `partial`
    /// or `blocked`.
    pub fn run(
        verb: &str,
        connect: impl FnOnce() -> Result<Client>,
        action: impl FnOnce(&ShipNode) -> Result<ShipResult>,
    ) -> Result<ShipResult> {
        let outcome_file = NodeResult::file_of_this_job(verb)?;
        let client = connect()?;
        let card_ref = variable("RELAY_REF")?;
        let runs = client.call(endpoints::LIST_RUNS.at(&card_ref))?;
        // Otherwise an agent, or a test that it wrote, could land its own work with --unreviewed.
        ensure!(
            may_ship(runs.first().context("This card has no run.")?),
            "Only a shell node of an exclusive flow may run `relay {verb}`. Commit your work, and \
             Relay lands it once it is approved."
        );
        let result = match ShipNode::open(client, &card_ref, runs).and_then(|node| action(&node)) {
            Ok(result) => result,
            Err(trouble) => ShipResult::Final(NodeResult::blocked_by(&trouble)),
        };
        if let ShipResult::Final(result) = &result {
            result.declare(&outcome_file)?;
        }
        Ok(result)
    }

    pub fn comment(&self, body: &str) -> Result<()> {
        let comment = NewComment { body: body.to_owned() };
        self.client.send(endpoints::ADD_COMMENT.at(&self.card.summary.card_ref).body(&comment))?;
        Ok(())
    }

    /// Runs one step of landing on the approved commit, or with `unreviewed`, on the tree's own.
    pub fn with_approval(
        &self,
        unreviewed: bool,
        step: impl FnOnce(&Landing, &LastGate) -> Result<LandingResult>,
    ) -> Result<NodeResult> {
        let card = &self.card.summary;
        if let Some(parent) = self.card.unlanded_parent() {
            let detail = format!(
                "This card builds on {}, which has to land first. It needs no change for this, so \
                 finish with --no-changes.",
                parent.card_ref
            );
            return Ok(NodeResult::new(Outcome::Failed, detail));
        }
        let approved = if unreviewed { Some(self.tree.head()?) } else { card.approved_sha.clone() };
        let Some(approved) = approved else {
            return Ok(NodeResult::new(Outcome::Failed, NOT_APPROVED));
        };
        let landing = Landing {
            publisher: &self.publisher,
            tree: &self.tree,
            branch: &self.branch,
            card_ref: &card.card_ref,
            title: &card.title,
            is_untrusted: self.card.is_untrusted,
            closes: self.issue_to_close(),
            approved: &approved,
            approved_from: self.start_of_the_diff(&approved)?,
        };
        Ok(self.result_of(step(&landing, &self.tested())?))
    }

    /// The issue that the card stands for, as a commit or a pull request names it.
    pub fn issue_to_close(&self) -> Option<&str> {
        self.card.source.as_ref()?.closing_reference()
    }

    /// Stops a push while an alarm is open, which may have been raised since this node was claimed.
    pub fn refuse_an_open_alarm(&self) -> Result<()> {
        let card = &self.card.summary;
        ensure!(
            !card.has_an_alarm,
            "One of the card's commits is on the base already. Look at that, run \
             `relay acknowledge {}`, and retry.",
            card.card_ref
        );
        Ok(())
    }

    fn open(client: Client, card_ref: &str, runs: Vec<RunView>) -> Result<ShipNode> {
        let tree = WorkingTree::open(&PathBuf::from(variable("RELAY_WORKTREE")?))?;
        let checkout = std::env::var_os(shell_git::CHECKOUT).map(PathBuf::from);
        let repo = tree.repo(checkout.as_deref())?;
        let base = BaseBranch::named(&repo, &variable("RELAY_BASE")?)?;
        let publisher = Publisher::new(repo.remembering_settings(), base);
        let branch = variable("RELAY_BRANCH")?.parse()?;
        let card = client.call(endpoints::GET_CARD.at(card_ref))?;
        Ok(ShipNode { client, card, runs, publisher, tree, branch })
    }

    /// What the diff of one of the card's commits was measured from, if the board has that diff.
    fn start_of_the_diff(&self, commit: &CommitId) -> Result<Option<CommitId>> {
        let query = CommitQuery { git_sha: Some(commit.to_string()) };
        let request = endpoints::GET_CHECKPOINT.at(&self.card.summary.card_ref).query(&query);
        match self.client.call(request) {
            Ok(checkpoint) => Ok(checkpoint.base_sha.checked()),
            Err(error) if error.is(RefusalCode::NotFound) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// What the run's last gate said.
    fn tested(&self) -> LastGate {
        let attempts = &self.runs[0].attempts;
        let Some(gate) = attempts.iter().rfind(|attempt| attempt.node_type == NodeType::Gate)
        else {
            return LastGate::NoGate;
        };
        match (gate.outcome, &gate.git_sha) {
            (Some(Outcome::Succeeded), Some(commit)) => LastGate::Passed(commit.clone()),
            _ => LastGate::Failed,
        }
    }

    fn result_of(&self, finding: LandingResult) -> NodeResult {
        let base = &self.publisher.base;
        let branch = &self.branch;
        let succeeded = |detail: String| NodeResult::new(Outcome::Succeeded, detail);
        let partial = |detail: String| NodeResult::new(Outcome::Partial, detail);
        let landed = |commit: CommitId, words: &str| {
            let detail = format!("{words} {base} as {}.", commit.short());
            NodeResult { landed_sha: Some(commit), ..succeeded(detail) }
        };
        match finding {
            LandingResult::AlreadyLanded(commit) => landed(commit, "It is already on"),
            LandingResult::Landed(commit) => landed(commit, "Landed on"),
            LandingResult::NothingToLand => {
                succeeded(format!("The card changes nothing on {base}."))
            }
            LandingResult::Rebased => succeeded(format!("The branch is on top of {base}.")),
            LandingResult::Pushed(commit) => {
                NodeResult { remote_sha: Some(commit), ..succeeded(format!("Pushed {branch}.")) }
            }
            LandingResult::BaseMoved => partial(format!("{base} has moved since the rebase.")),
            LandingResult::BranchMoved => partial(format!("Someone has pushed to {branch}.")),
            LandingResult::Unfit(reason) => NodeResult::new(Outcome::Failed, reason),
        }
    }
}

/// Reads one of the variables that a runner gives each node.
pub(super) fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set, as it is in a flow's node"))
}

/// Whether a run has the card's tree to itself, and only shell nodes at work.
fn may_ship(view: &RunView) -> bool {
    let mut at_work = view.attempts.iter().filter(|attempt| attempt.finished_at.is_none());
    view.run.isolation == Isolation::Exclusive
        && at_work.all(|attempt| attempt.node_type == NodeType::Shell)
}
