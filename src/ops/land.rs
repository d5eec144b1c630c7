//! `relay land` and `relay git-fetch`, which a flow's nodes run in their worktree.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use backon::{BlockingRetryable, ExponentialBuilder};

use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::CommitQuery;
use crate::model::api::requests::NewComment;
use crate::model::api::views::{CardView, RunView};
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::{BranchName, CommitId};
use crate::model::refusal::Code;
use crate::model::run::Outcome;

use crate::model::time::span;
use crate::repo::{BaseBranch, RemoteOutage, Repo, WorkingTree};
use crate::runner::job::outcome::NodeResult;
use crate::runner::job::requests::{self, Request};
use crate::runner::job::shell_git;
use crate::runner::publisher::Publisher;
use crate::runner::publisher::landing::{Finding, Landing, Tested};

const FETCH_WAIT_MAX: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Options {
    pub rebase_only: bool,
    pub unreviewed: bool,
    pub keep_commits: bool,
}

/// What a verb that ships a card has to say.
pub enum Answer {
    Final(NodeResult),
    NotYet(String),
}

/// The shell node that such a verb is run in.
pub(super) struct ShipNode {
    pub client: Client,
    pub card: CardView,
    /// Newest first, so the first is this node's.
    pub runs: Vec<RunView>,
    pub publisher: Publisher,
    pub tree: WorkingTree,
    pub branch: BranchName,
}

pub fn land(connect: impl FnOnce() -> Result<Client>, options: Options) -> Result<Answer> {
    ShipNode::act("land", connect, |node| {
        let step = |landing: &Landing, tested: &Tested| {
            if options.rebase_only {
                let finding = landing.rebase(|salvage| node.comment(&salvage.to_string()))?;
                // Relay's own runner does this in the sandbox, from addresses that the base names.
                if std::env::var_os(requests::VARIABLE).is_none() {
                    node.tree.update_submodules()?;
                }
                Ok(finding)
            } else {
                node.refuse_an_open_alarm()?;
                landing.land(tested, options.keep_commits)
            }
        };
        let verdict = node.with_approval(options.unreviewed, step)?;
        // The flow goes past the tests to the node that records the landing.
        let is_on_the_base = options.rebase_only && verdict.landed_sha.is_some();
        Ok(Answer::Final(if is_on_the_base {
            NodeResult::new(Outcome::Partial, format!("It is already on {}.", node.publisher.base))
        } else {
            verdict
        }))
    })
}

/// Brings the base up to date, and returns its name. It waits a while for a remote that is out of
/// reach, but not so long that an agent's CLI would stop the command.
pub fn git_fetch() -> Result<String> {
    let backoff = ExponentialBuilder::new()
        .with_jitter()
        .with_max_delay(Duration::from_secs(8))
        .without_max_times();
    let began = Instant::now();
    fetch_the_base
        .retry(backoff)
        .when(|error| error.is::<RemoteOutage>() && began.elapsed() < FETCH_WAIT_MAX)
        .notify(|error, wait| log::warn!("{}. Trying again in {}.", error.root_cause(), span(wait)))
        .call()
}

/// In a job, the runner does the fetching.
fn fetch_the_base() -> Result<String> {
    if requests::ask_the_runner(&Request::FetchTheBase)?.is_some() {
        return variable("RELAY_BASE");
    }
    let repo = Repo::discover(&std::env::current_dir()?)?;
    let base = match std::env::var("RELAY_BASE") {
        Ok(name) => BaseBranch::named(&repo, &name)?,
        Err(_) => BaseBranch::detect(&repo)?,
    };
    let publisher = Publisher::new(repo, base);
    publisher.fetch_base()?;
    Ok(publisher.base.to_string())
}

impl ShipNode {
    /// Declares the node's outcome, since an exit code cannot say `partial` or `blocked`.
    pub fn act(
        verb: &str,
        connect: impl FnOnce() -> Result<Client>,
        action: impl FnOnce(&ShipNode) -> Result<Answer>,
    ) -> Result<Answer> {
        let outcome_file = NodeResult::file_of_this_job(verb)?;
        let client = connect()?;
        let card_ref = variable("RELAY_REF")?;
        let runs = client.call(endpoints::LIST_RUNS.at(&card_ref))?;
        let run = runs.first().context("This card has no run.")?;
        // Otherwise an agent, or a test that it wrote, could land its own work with --unreviewed.
        let mut at_work = run.attempts.iter().filter(|attempt| attempt.finished_at.is_none());
        if at_work.any(|attempt| attempt.node_type != NodeType::Shell)
            || run.run.isolation != Isolation::Exclusive
        {
            bail!(
                "Only a shell node of an exclusive flow may run `relay {verb}`. Commit your work, and Relay lands it once it is approved."
            );
        }
        let act = || {
            let tree = WorkingTree::open(&PathBuf::from(variable("RELAY_WORKTREE")?))?;
            let checkout = std::env::var_os(shell_git::CHECKOUT).map(PathBuf::from);
            let repo = tree.repo(checkout.as_deref())?;
            let base = BaseBranch::named(&repo, &variable("RELAY_BASE")?)?;
            let publisher = Publisher::new(repo.remembering_settings(), base);
            let branch = variable("RELAY_BRANCH")?.parse()?;
            let card = client.call(endpoints::GET_CARD.at(&card_ref))?;
            action(&ShipNode { card, client, runs, publisher, tree, branch })
        };
        let answer =
            act().unwrap_or_else(|trouble| Answer::Final(NodeResult::blocked_by(&trouble)));
        if let Answer::Final(verdict) = &answer {
            verdict.declare(&outcome_file)?;
        }
        Ok(answer)
    }

    pub fn comment(&self, body: &str) -> Result<()> {
        let comment = NewComment { body: body.to_owned() };
        self.client.send(endpoints::ADD_COMMENT.at(&self.card.summary.card_ref).body(&comment))?;
        Ok(())
    }

    pub fn with_approval(
        &self,
        unreviewed: bool,
        step: impl FnOnce(&Landing, &Tested) -> Result<Finding>,
    ) -> Result<NodeResult> {
        let ShipNode { card: CardView { summary: card, .. }, publisher, tree, branch, .. } = self;
        let base = &publisher.base;
        let approved = match &card.approved_sha {
            _ if unreviewed => &tree.head()?,
            Some(approved) => approved,
            None => {
                let detail = "Nobody has approved a commit with all that this card holds: it skipped review, or commits \
                    were added since. It needs no change for this, so finish with --no-changes.";
                return Ok(NodeResult::new(Outcome::Failed, detail));
            }
        };
        let query = CommitQuery { git_sha: Some(approved.to_string()) };
        let checkpoint = endpoints::GET_CHECKPOINT.at(&card.card_ref).query(&query);
        let approved_from = match self.client.call(checkpoint) {
            Err(error) if error.is(Code::NotFound) => None,
            checkpoint => checkpoint?.base_sha.checked(),
        };
        let landing = Landing {
            approved_from,
            publisher,
            tree,
            branch,
            card_ref: &card.card_ref,
            title: &card.title,
            approved,
        };
        let succeeded = |detail: String| NodeResult::new(Outcome::Succeeded, detail);
        let landed = |commit: CommitId, words: &str| NodeResult {
            landed_sha: Some(commit.clone()),
            ..succeeded(format!("{words} {base} as {}.", commit.short()))
        };
        Ok(match step(&landing, &self.tested())? {
            Finding::AlreadyLanded(commit) => landed(commit, "It is already on"),
            Finding::Landed(commit) => landed(commit, "Landed on"),
            Finding::NothingToLand => succeeded(format!("The card changes nothing on {base}.")),
            Finding::Rebased => succeeded(format!("The branch is on top of {base}.")),
            Finding::Pushed(commit) => {
                NodeResult { remote_sha: Some(commit), ..succeeded(format!("Pushed {branch}.")) }
            }
            Finding::BaseMoved => {
                NodeResult::new(Outcome::Partial, format!("{base} has moved since the rebase."))
            }
            Finding::BranchMoved => {
                NodeResult::new(Outcome::Partial, format!("Someone has pushed to {branch}."))
            }
            Finding::Unfit(reason) => NodeResult::new(Outcome::Failed, reason),
        })
    }

    /// Stops a push while an alarm is open, which may have been raised since this node was claimed.
    pub fn refuse_an_open_alarm(&self) -> Result<()> {
        let card = &self.card.summary;
        ensure!(
            !card.has_an_alarm,
            "One of the card's commits is on the base already. Look at that, run `relay acknowledge {}`, and retry.",
            card.card_ref
        );
        Ok(())
    }

    fn tested(&self) -> Tested {
        let last_gate =
            self.runs[0].attempts.iter().rfind(|attempt| attempt.node_type == NodeType::Gate);
        match last_gate.map(|gate| (gate.outcome, gate.git_sha.clone())) {
            None => Tested::NoGate,
            Some((Some(Outcome::Succeeded), Some(commit))) => Tested::Passed(commit),
            Some(_) => Tested::Failed,
        }
    }
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set, as it is in a flow's node"))
}
