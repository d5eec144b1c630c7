//! The commits that were made in the sandbox, and the alarm for one that turns up on the base though
//! neither Relay nor the card's pull request put it there.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use anyhow::Result;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::client::home;
use crate::model::api::endpoints;
use crate::model::api::views::CardSummary;
use crate::model::ids::{BranchName, CardRef, CommitId};
use crate::model::refusal::RefusalCode;
use crate::repo::ReflogEntry;
use crate::runner::link::BoardLink;
use crate::runner::publisher::Publisher;

/// A stored list of the commits that were made in the sandbox, for each card that has not landed. A
/// try's count as its card's, so that they are still watched after a pick.
pub struct OwnCommits {
    file: Mutex<PathBuf>,
}

/// One card's commits. Each list is oldest first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct CardCommits {
    /// These must not be on the base.
    watched: Vec<CommitId>,
    /// The flow has pushed these, so they may be.
    published: Vec<CommitId>,
    /// These were found there, and the board has been told.
    escaped: Vec<CommitId>,
    /// A shell node has begun, which may push them.
    is_publishing: bool,
}

impl OwnCommits {
    pub(super) fn in_folder(state: &Path) -> OwnCommits {
        OwnCommits { file: Mutex::new(state.join("own-commits.json")) }
    }

    /// Adds the commits that a tree's reflog shows were made in it.
    pub fn add(&self, card_ref: &CardRef, moves: &[ReflogEntry]) -> Result<()> {
        self.edit(card_ref, |commits| {
            for step in moves.iter().filter(|step| step.made_the_commit()) {
                let known = [&commits.watched, &commits.published, &commits.escaped];
                if !known.iter().any(|list| list.contains(&step.commit)) {
                    commits.watched.push(step.commit.clone());
                }
            }
        })
    }

    /// Fetches the base, and raises the alarm if it has one of the card's commits. Those that a shell
    /// node has just put there raise none.
    pub fn check(&self, card_ref: &CardRef, publisher: &Publisher, link: &BoardLink) -> Result<()> {
        let commits = self.of(card_ref)?;
        if commits.watched.is_empty() {
            return self.edit(card_ref, |commits| commits.is_publishing = false);
        }
        let base = publisher.fetch_base()?;
        let found = publisher.repo.held_by(&base, &commits.watched)?;
        if let Some(commit) = found.last()
            && !commits.is_publishing
        {
            log::warn!(
                "{card_ref}: its commit {commit} is on {}, and Relay did not land it.",
                publisher.base
            );
            link.raise_alarm(card_ref, commit, publisher.base.to_string())?;
        }
        self.edit(card_ref, |commits| {
            commits.watched.retain(|commit| !found.contains(commit));
            if commits.is_publishing {
                commits.is_publishing = false;
                commits.published.extend(found);
            } else {
                commits.escaped.extend(found);
            }
        })
    }

    /// Does the same for the cards that no job is at work on, and forgets those that have ended.
    pub fn check_idle_cards(&self, publisher: &Publisher, link: &BoardLink) -> Result<()> {
        let all = self.read(&self.file.lock())?;
        let mut bases = BTreeMap::new();
        for (card_ref, commits) in all {
            if !link.jobs_in_the_tree_of(card_ref.as_str()).is_empty() {
                continue;
            }
            let card = match link.client.call(endpoints::GET_CARD.at(&card_ref)) {
                Err(error) if error.is(RefusalCode::NotFound) => None,
                card => Some(card?.summary),
            };
            // With a pull request, another runner may have published them.
            let is_open =
                |card: &CardSummary| !card.done && !card.archived && card.pr_url.is_none();
            let Some(card) = card.filter(is_open) else {
                self.forget(&card_ref)?;
                continue;
            };
            if commits.watched.is_empty() || commits.is_publishing {
                continue;
            }
            let branch = card.base.map(BranchName::try_from).transpose()?;
            let publisher = &publisher.on_the_base_of(&card_ref, branch.as_ref());
            let base = match bases.entry(publisher.base.branch.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(publisher.fetch_base()?),
            };
            if !publisher.repo.held_by(base, &commits.watched)?.is_empty() {
                self.check(&card_ref, publisher, link)?;
            }
        }
        Ok(())
    }

    /// Notes that a shell node is about to run.
    pub fn begin_publishing(&self, card_ref: &CardRef) -> Result<()> {
        self.edit(card_ref, |commits| commits.is_publishing = !commits.watched.is_empty())
    }

    /// Notes that the card's commits have been landed, or pushed for a pull request.
    pub fn publish_all(&self, card_ref: &CardRef) -> Result<()> {
        self.edit(card_ref, |commits| {
            commits.published.append(&mut commits.watched);
            commits.is_publishing = false;
        })
    }

    /// Where a card's diff begins: at its parent's commit, or else where it leaves the base. That is
    /// before any of its commits that reached the base by another way, and after any commits that
    /// the base has since lost.
    pub fn diff_base(
        &self,
        card_ref: &CardRef,
        publisher: &Publisher,
        tip: &CommitId,
    ) -> Result<CommitId> {
        if let Some(start) = publisher.start_in_its_stack(tip)? {
            return Ok(start);
        }
        let Publisher { repo, base, .. } = publisher;
        let CardCommits { watched, published, escaped, .. } = self.of(card_ref)?;
        let own = [watched, published, escaped.clone()].concat();
        let mut fork = match repo.dropped_fork(&base.full_ref(), tip)? {
            // What the base has lost may be the card's own work, which was pushed by mistake.
            Some(dropped) if repo.held_by(&dropped, &own)?.is_empty() => return Ok(dropped),
            _ => repo.fork_point(&base.commit(repo)?, tip)?,
        };
        for commit in escaped {
            if repo.is_ancestor(&commit, &fork)?
                && let Some(parent) = repo.commit_of(&format!("{commit}^"))?
            {
                fork = parent;
            }
        }
        Ok(fork)
    }

    pub(super) fn forget(&self, card_ref: &CardRef) -> Result<()> {
        self.edit(card_ref, |commits| *commits = CardCommits::default())
    }

    fn of(&self, card_ref: &CardRef) -> Result<CardCommits> {
        let card_ref = &card_ref.tried_card().unwrap_or_else(|| card_ref.clone());
        Ok(self.read(&self.file.lock())?.remove(card_ref).unwrap_or_default())
    }

    fn edit(&self, card_ref: &CardRef, edit: impl FnOnce(&mut CardCommits)) -> Result<()> {
        let card_ref = &card_ref.tried_card().unwrap_or_else(|| card_ref.clone());
        let file = self.file.lock();
        let mut all = self.read(&file)?;
        let old = all.remove(card_ref).unwrap_or_default();
        let mut commits = old.clone();
        edit(&mut commits);
        if commits == old {
            return Ok(());
        }
        if commits != CardCommits::default() {
            all.insert(card_ref.to_owned(), commits);
        }
        home::write_private(&file, &serde_json::to_vec(&all)?)
    }

    fn read(&self, file: &Path) -> Result<BTreeMap<CardRef, CardCommits>> {
        Ok(home::read_json(file)?.unwrap_or_default())
    }
}
