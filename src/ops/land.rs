//! `relay land` and `relay git-fetch`, which a flow's nodes run in their worktree.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::client::{Client, segment};
use crate::model::flow::{Isolation, NodeType};
use crate::model::refusal::Code;
use crate::model::run::Outcome;
use crate::model::text;
use crate::model::views::{CardView, CheckpointView, RunView};
use crate::repo::landing::{Finding, Landing, Tested};
use crate::repo::{Base, Repo, Tree};
use crate::runner::outcome::Verdict;

#[derive(Clone, Copy)]
pub struct Options {
    pub rebase_only: bool,
    pub unreviewed: bool,
    pub keep_commits: bool,
}

/// What a verb that ships a card has to say.
pub enum Word {
    Final(Verdict),
    NotYet(String),
}

/// The shell node that such a verb is run in.
pub(super) struct ShipNode {
    pub client: Client,
    pub card: CardView,
    /// Newest first, so the first is this node's.
    pub runs: Vec<RunView>,
    pub repo: Repo,
    pub tree: Tree,
    pub base: Base,
    pub branch: String,
}

pub fn land(connect: impl FnOnce() -> Result<Client>, options: Options) -> Result<Word> {
    ShipNode::act("land", connect, |node| {
        let step = |landing: &Landing, tested: &Tested| {
            if options.rebase_only {
                landing.rebase(|salvage| node.comment(&salvage.to_string()))
            } else {
                landing.land(tested, options.keep_commits)
            }
        };
        let verdict = node.with_approval(options.unreviewed, step)?;
        // The flow goes past the tests to the node that records the landing.
        let is_on_the_base = options.rebase_only && verdict.landed_sha.is_some();
        Ok(Word::Final(if is_on_the_base {
            Verdict::new(Outcome::Partial, format!("It is already on {}.", node.base))
        } else {
            verdict
        }))
    })
}

/// Returns the base, which is now up to date.
pub fn git_fetch() -> Result<Base> {
    let repo = Repo::discover(&std::env::current_dir()?)?;
    let base = variable("RELAY_BASE")
        .map_or_else(|_| Base::detect(&repo), |name| Base::named(&repo, &name))?;
    base.fetch(&repo).map(|_| base)
}

impl ShipNode {
    /// Declares the node's outcome, since an exit code cannot say `partial` or `blocked`.
    pub fn act(
        verb: &str,
        connect: impl FnOnce() -> Result<Client>,
        action: impl FnOnce(&ShipNode) -> Result<Word>,
    ) -> Result<Word> {
        let outcome_file = Verdict::file_of_this_job(verb)?;
        let (client, path) = (connect()?, format!("/cards/{}", segment(&variable("RELAY_REF")?)));
        let runs: Vec<RunView> = client.get(&format!("{path}/runs"))?;
        let run = runs.first().context("This card has no run.")?;
        // Otherwise an agent, or a test that it wrote, could land its own work with --unreviewed.
        let mut at_work =
            run.node_executions.iter().filter(|attempt| attempt.finished_at.is_none());
        if at_work.any(|attempt| attempt.node_type != NodeType::Shell)
            || run.run.isolation != Isolation::Exclusive
        {
            bail!(
                "Only a shell node of an exclusive flow may run `relay {verb}`. Commit your work, and Relay lands it once it is approved."
            );
        }
        let act = || {
            let tree = Tree::open(&PathBuf::from(variable("RELAY_WORKTREE")?))?;
            let repo = Repo::discover(&tree.path)?;
            let (base, branch) =
                (Base::named(&repo, &variable("RELAY_BASE")?)?, variable("RELAY_BRANCH")?);
            action(&ShipNode { card: client.get(&path)?, client, runs, repo, tree, base, branch })
        };
        let word = act().unwrap_or_else(|trouble| {
            Word::Final(Verdict::new(Outcome::Blocked, format!("{trouble:#}")))
        });
        if let Word::Final(verdict) = &word {
            verdict.declare(&outcome_file)?;
        }
        Ok(word)
    }

    pub fn comment(&self, body: &str) -> Result<()> {
        let path = format!("/cards/{}/comments", segment(&self.card.face.card_ref));
        Ok(self.client.create::<IgnoredAny>(&path, &json!({"body": body})).map(drop)?)
    }

    pub fn with_approval(
        &self,
        unreviewed: bool,
        step: impl FnOnce(&Landing, &Tested) -> Result<Finding>,
    ) -> Result<Verdict> {
        let ShipNode { card: CardView { face: card, .. }, repo, tree, base, branch, .. } = self;
        let approved = match &card.approved_sha {
            _ if unreviewed => &tree.head()?,
            Some(approved) => approved,
            None => {
                let detail = "Nobody has approved a commit with all that this card holds: it skipped review, or commits \
                    were added since. It needs no change for this, so finish with --no-changes.";
                return Ok(Verdict::new(Outcome::Failed, detail));
            }
        };
        let path = format!("/cards/{}/checkpoint?git_sha={approved}", segment(&card.card_ref));
        let approved_from = match self.client.get::<CheckpointView>(&path) {
            Err(error) if error.is(Code::NotFound) => None,
            checkpoint => Some(checkpoint?.base_sha),
        };
        let landing = Landing {
            approved_from,
            repo,
            tree,
            base,
            branch,
            card_ref: &card.card_ref,
            title: &card.title,
            approved,
        };
        let succeeded = |detail: String| Verdict::new(Outcome::Succeeded, detail);
        let landed = |commit: String, words: &str| Verdict {
            landed_sha: Some(commit.clone()),
            ..succeeded(format!("{words} {base} as {}.", text::short_sha(&commit)))
        };
        Ok(match step(&landing, &self.tested())? {
            Finding::AlreadyLanded(commit) => landed(commit, "It is already on"),
            Finding::Landed(commit) => landed(commit, "Landed on"),
            Finding::NothingToLand => succeeded(format!("The card changes nothing on {base}.")),
            Finding::Rebased => succeeded(format!("The branch is on top of {base}.")),
            Finding::Pushed(commit) => {
                Verdict { remote_sha: Some(commit), ..succeeded(format!("Pushed {branch}.")) }
            }
            Finding::BaseMoved => {
                Verdict::new(Outcome::Partial, format!("{base} has moved since the rebase."))
            }
            Finding::BranchMoved => {
                Verdict::new(Outcome::Partial, format!("Someone has pushed to {branch}."))
            }
            Finding::Unfit(reason) => Verdict::new(Outcome::Failed, reason),
        })
    }

    fn tested(&self) -> Tested {
        let last_gate = self.runs[0]
            .node_executions
            .iter()
            .rfind(|attempt| attempt.node_type == NodeType::Gate);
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
