//! What a pull request can wait for, and for how long before a person is asked.

use std::mem::discriminant;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::ids::CommitId;
use crate::model::text::some_of;
use crate::model::time::{Time, span};

const MINUTES_5: Duration = Duration::from_secs(5 * 60);
const HOUR: Duration = Duration::from_secs(60 * 60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// The longest that a pull request waits in all, however often the reason changes.
const WAIT_MAX: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// What a pull request waits for. Checks' names in it are quoted already.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wait {
    /// The forge is out of reach or busy, as this says.
    Forge(String),
    /// For a moment after a push, the forge still shows the commit before it.
    Push,
    Checks(Vec<String>),
    /// Required checks have no result, and nothing is running.
    Unreported {
        names: Vec<String>,
        stopped: Vec<String>,
        may_be_hidden: bool,
    },
    Draft,
    /// It also leaves the queue just before it is merged.
    LeftTheQueue,
    Reviewers(Vec<String>),
    Behind,
    Rules,
    Merge,
}

/// A wait, with when it began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiting {
    wait: Wait,
    /// The card's commit. Another one starts the wait again.
    commit: Option<CommitId>,
    since: Time,
}

impl Waiting {
    /// The wait that has just been seen, which may be the earlier one going on.
    pub fn after(
        earlier: Option<&Waiting>,
        wait: Wait,
        commit: Option<CommitId>,
        now: Time,
    ) -> Waiting {
        let since = match earlier {
            Some(earlier)
                if discriminant(&earlier.wait) == discriminant(&wait)
                    && earlier.commit == commit =>
            {
                earlier.since.min(now)
            }
            _ => now,
        };
        Waiting { wait, commit, since }
    }

    /// One line that says what is being waited for. `subject` names the pull request.
    pub fn describe(&self, subject: &str) -> String {
        format!("Waiting for {}.", self.wait.object(subject))
    }

    /// What to ask of a person, if it has waited too long. Relay began to watch it at `began`.
    pub fn complaint(&self, subject: &str, began: Time, now: Time) -> Option<String> {
        let waited = now.since(self.since);
        let opening = if waited >= self.wait.limit() {
            format!("The card has waited {} for", span(waited))
        } else if now.since(began) >= WAIT_MAX {
            format!("After {}, the card still waits for", span(now.since(began)))
        } else {
            return None;
        };
        Some(format!("{opening} {}. {}", self.wait.object(subject), self.wait.remedy()))
    }
}

impl Wait {
    fn limit(&self) -> Duration {
        match self {
            Wait::LeftTheQueue => MINUTES_5,
            Wait::Unreported { stopped, .. } if !stopped.is_empty() => MINUTES_5,
            Wait::Push | Wait::Unreported { .. } => HOUR,
            Wait::Forge(_) | Wait::Checks(_) => DAY,
            Wait::Draft | Wait::Reviewers(_) | Wait::Behind | Wait::Rules | Wait::Merge => WAIT_MAX,
        }
    }

    fn object(&self, subject: &str) -> String {
        match self {
            Wait::Forge(cause) => {
                format!("an answer about {subject}. {}", cause.trim_end_matches('.'))
            }
            Wait::Push => format!("{subject} to show the commit that was pushed"),
            Wait::Checks(names) => format!("the checks of {subject} to finish: {}", some_of(names)),
            Wait::Unreported { names, .. } => {
                format!("the required checks of {subject} to start: {}", some_of(names))
            }
            Wait::Draft => format!("{subject}, which is a draft, to be marked as ready"),
            Wait::LeftTheQueue => {
                format!("{subject}, which has left the merge queue, to be merged")
            }
            Wait::Reviewers(names) => format!("another review of {subject} by {}", some_of(names)),
            Wait::Behind => format!("{subject} to be updated, as its base requires"),
            Wait::Rules => format!("{subject} to meet its base's rules, such as a required review"),
            Wait::Merge => format!("{subject} to be merged"),
        }
    }

    fn remedy(&self) -> String {
        let remedy = match self {
            Wait::Forge(_) => "Check this runner's network, and retry.",
            Wait::Push => "Check that the branch was pushed to that same repository, and retry.",
            Wait::Checks(_) => "See whether they lack a machine or an approval, and retry.",
            Wait::Unreported { stopped, .. } if !stopped.is_empty() => {
                return format!(
                    "{}. Approve it, mend it or run it again, and retry.",
                    some_of(stopped)
                );
            }
            Wait::Unreported { may_be_hidden: true, .. } => {
                "This runner's token may not read all checks, so look at them there, and retry."
            }
            Wait::Unreported { .. } => {
                "A filter on paths may have skipped them, or they may have been renamed. Start them \
                 or stop requiring them, and retry."
            }
            Wait::LeftTheQueue => "See there why it left, queue it again, and retry.",
            Wait::Behind => "Update its branch there, which keeps the approval, and retry.",
            Wait::Draft | Wait::Reviewers(_) | Wait::Rules | Wait::Merge => {
                "See to that and retry, or cancel the card."
            }
        };
        remedy.to_owned()
    }
}
