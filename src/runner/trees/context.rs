//! What work on a tree uses of the runner's other parts.

use anyhow::Result;

use crate::model::ids::CommitId;
use crate::repo::{RemoteOutage, Salvage};
use crate::runner::commands::JobCommands;
use crate::runner::link::{BoardLink, HeldJob, JobLog, obtain_commit};
use crate::runner::publisher::Publisher;
use crate::runner::supervisor::StopReason;

/// The commands and the publisher with which a tree is worked on. Both run under the same lease.
#[derive(Clone, Copy)]
pub struct TreeTools<'a> {
    pub commands: &'a JobCommands<'a>,
    pub publisher: &'a Publisher,
}

/// A job, with its log, its link to the board, and the tools for its tree.
pub struct JobContext<'a> {
    pub job: &'a HeldJob,
    pub link: &'a BoardLink,
    pub log: &'a mut JobLog,
    pub tools: TreeTools<'a>,
}

impl JobContext<'_> {
    /// Gets one of a card's commits into the clone, from the board if need be.
    pub fn obtain(&self, card_ref: &str, commit: &CommitId) -> Result<()> {
        let link = self.link;
        link.until_answered(&self.job.control, || {
            obtain_commit(&link.client, self.tools.publisher, card_ref, commit)
        })
    }

    /// Does the same for a commit that the job can do without, and says whether the clone has it.
    pub fn try_to_obtain(&self, card_ref: &str, commit: &CommitId) -> Result<bool> {
        match self.obtain(card_ref, commit) {
            Err(error) if error.is::<StopReason>() || error.is::<RemoteOutage>() => Err(error),
            Err(error) => {
                log::info!("{card_ref}: this clone cannot get {commit}. {error:#}");
                Ok(false)
            }
            Ok(()) => Ok(true),
        }
    }

    /// Says what has been salvaged, in the job's log and on the card.
    pub fn announce(&mut self, salvage: impl IntoIterator<Item = Salvage>) {
        for salvage in salvage {
            self.log.line(&salvage);
            self.link.announce(self.job.assignment.card_ref.as_str(), &salvage);
        }
    }
}
