//! What work on a tree uses of the runner's other parts.

use crate::repo::Salvage;
use crate::runner::commands::JobCommands;
use crate::runner::link::{BoardLink, HeldJob, JobLog};
use crate::runner::publisher::Publisher;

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
    /// Says what has been salvaged, in the job's log and on the card.
    pub fn announce(&mut self, salvage: impl IntoIterator<Item = Salvage>) {
        for salvage in salvage {
            self.log.line(&salvage);
            self.link.announce(self.job.assignment.card_ref.as_str(), &salvage);
        }
    }
}
