//! What is particular to a try on a runner: where its branch begins, how its card takes over from it,
//! and how its branch becomes salvage once it has been set aside.

use anyhow::Result;

use super::{JobContext, Trees};
use crate::model::api::endpoints;
use crate::model::ids::{CardRef, CommitId};
use crate::model::protocol::NodeAssignment;
use crate::model::refusal::RefusalCode;
use crate::runner::link::BoardLink;

impl Trees {
    /// Frees the branch that a job's card has been given by a try, and gives the card the try's notes.
    pub(super) fn take_over_from_a_try(
        &self,
        picked: &CardRef,
        context: &JobContext,
    ) -> Result<()> {
        let link = context.link;
        self.with_an_idle_tree(picked.as_str(), None, link, |name| {
            self.take_back(name, link, context.tools)
        });
        if self.notes.cards()?.contains(picked) {
            let mut notes = self.notes.of(picked.as_str())?;
            self.notes.edit(context.job.assignment.card_ref.as_str(), |own| {
                notes.own_branches.append(&mut own.own_branches);
                *own = notes;
            })?;
            self.notes.forget(picked.as_str())?;
        }
        Ok(())
    }

    /// Turns into salvage the branch of each try that has worked here and has been set aside.
    pub fn salvage_closed_tries(&self, link: &BoardLink) -> Result<()> {
        for name in self.notes.cards()?.iter().filter(|name| name.tried_card().is_some()) {
            let _lock = self.registry.lock(name.as_str());
            if self.registry.work_tree_of(name.as_str()).is_some() {
                continue;
            }
            let card = match link.client.call(endpoints::GET_CARD.at(name)) {
                Err(error) if error.is(RefusalCode::NotFound) => continue,
                card => card?.summary,
            };
            // For a try that was picked, the board answers with its card.
            if card.card_ref != *name {
                if card.done && self.notes.of(name.as_str())?.own_branches.is_empty() {
                    self.notes.forget(name.as_str())?;
                }
                continue;
            }
            if !card.archived {
                continue;
            }
            if let Some(branch) = &card.branch
                && let Some(tip) = self.repo.tip(branch)?
                && self.repo.checkout_of(branch)?.is_none()
            {
                let salvage = self.repo.keep_commit(name.as_str(), &tip)?;
                self.repo.delete_branch(branch)?;
                link.announce(name.as_str(), &salvage);
            }
            self.notes.forget(name.as_str())?;
        }
        Ok(())
    }
}

/// The commit of a job's card. For a try that begins on its card's branch, it is the latest that people
/// have added to that, here or on the remote.
pub(super) fn start_with_peoples_commits(
    node: &NodeAssignment,
    context: &JobContext,
) -> Result<Option<CommitId>> {
    let job = &context.job.assignment;
    let (Some(own), Some(branch)) = (&job.git_sha, &node.commits.branches_off) else {
        return Ok(job.git_sha.clone());
    };
    let publisher = context.tools.publisher;
    let repo = &publisher.repo;
    let mut start = own.clone();
    for tip in [repo.tip(branch)?, publisher.fetch_branch(branch)?].into_iter().flatten() {
        if repo.is_ancestor(&start, &tip)? {
            start = tip;
        } else if !repo.is_ancestor(&tip, &start)? {
            let news = format!(
                "A copy of {branch} is at {}, which has gone another way. This try does not have it.",
                tip.short()
            );
            context.link.announce(job.card_ref.as_str(), &news);
        }
    }
    Ok(Some(start))
}
