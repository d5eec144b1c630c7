//! The queries that endpoints take.

use std::time::Duration;

use crate::model::api::description::query::{Query, QueryField, QueryPairs, QueryValue, queries};
use crate::model::card::filter::CardFilter;
use crate::model::flow::metrics::{MetricsQuery, Period};
use crate::model::ids::AttemptId;
use crate::model::refusal::Refusal;

queries! {
    /// Which of the board's cards to show.
    pub struct BoardQuery {
        /// Take in the last stage's cards.
        "include_done" => include_done: bool,
        ..filter: CardFilter,
    }

    /// Which cards to list.
    pub struct CardQuery {
        /// Words that the card must hold.
        "q" => words: Option<String>,
        /// At most this many cards.
        "limit" => limit: Option<usize>,
        /// Go on from here: the last card's ref.
        "after" => after: Option<String>,
        /// Look among archived cards instead.
        "archived" => archived: bool,
        /// Take in the last stage's cards.
        "include_done" => include_done: bool,
        ..filter: CardFilter,
    }

    /// How long a request may be held.
    pub struct WaitQuery {
        /// Hold the request for up to this many seconds, until there is news.
        "wait" => seconds: Option<u64>,
    }

    /// Which change to wait for, and how long.
    pub struct ChangesQuery {
        /// Go on from here: the last revision.
        "after" => after: Option<u64>,
        /// Hold the request for up to this many seconds, until there is news.
        "wait" => wait_s: Option<u64>,
    }

    /// Which repository is meant.
    pub struct RepoQuery {
        /// The repository's name, if it is not the first.
        "repo" => repo: Option<String>,
    }

    /// Whether a change is only to be tried.
    pub struct DryRunQuery {
        /// Say what would change, and change nothing.
        "dry_run" => dry_run: bool,
    }

    /// Where a diff is to begin.
    pub struct DiffQuery {
        /// Only what is new since the caller's last review.
        "since_review" => since_review: bool,
        /// Only what is new since this commit, which someone has reviewed.
        "since" => since: Option<String>,
        /// Only what the attempt with this id changed.
        "step" => step: Option<AttemptId>,
        /// If an agent is at work and has committed, the whole change up to its latest commit.
        "so_far" => so_far: bool,
    }

    /// Which of a card's commits is meant.
    pub struct CommitQuery {
        /// A commit other than the card's current one.
        "git_sha" => git_sha: Option<String>,
    }

    /// Which page of which log to read.
    pub struct LogQuery {
        /// The attempt whose log is wanted.
        "execution" => attempt: Option<AttemptId>,
        /// The byte to begin at.
        "offset" => offset: Option<u64>,
        /// At most this many bytes.
        "limit" => limit: Option<usize>,
    }

    /// Which stretch of a log to read.
    pub struct LogRangeQuery {
        /// The byte to begin at.
        "offset" => offset: Option<u64>,
        /// At most this many bytes.
        "limit" => limit: Option<usize>,
    }

    /// Which stretch of which preview's log to read.
    pub struct PreviewLogQuery {
        /// The preview, if not the card's latest.
        "id" => id: Option<String>,
        /// The byte to begin at.
        "offset" => offset: Option<u64>,
        /// At most this many bytes.
        "limit" => limit: Option<usize>,
    }

    /// Which runs a flow's metrics count.
    pub struct RunsQuery {
        /// 7d, 30d (the default) or all.
        "window" => window: Option<Period>,
        /// Count only this card's runs, all of them.
        "card" => card: Option<String>,
        /// Count only runs of this version.
        "version" => version: Option<u32>,
        ..filter: CardFilter,
    }

    /// Which runs an audit reads.
    pub struct AuditQuery {
        /// 7d, 30d (the default) or all.
        "window" => window: Option<Period>,
        ..filter: CardFilter,
    }

    /// How closely the board is to check itself.
    pub struct DoctorQuery {
        /// Read the whole database for damage too.
        "deep" => deep: bool,
        /// The repository whose test command the gates are given with, if it is not the first.
        "repo" => repo: Option<String>,
    }
}

impl WaitQuery {
    /// How long to hold the request, given the endpoint's default and its limit.
    pub fn duration(&self, default_s: u64, max_s: u64) -> Duration {
        Duration::from_secs(self.seconds.unwrap_or(default_s).min(max_s))
    }
}

impl From<RunsQuery> for MetricsQuery {
    fn from(query: RunsQuery) -> MetricsQuery {
        MetricsQuery {
            window: query.window.unwrap_or_default(),
            // A form sends its field even when that is blank.
            card: query.card.filter(|card| !card.trim().is_empty()),
            version: query.version,
            filter: query.filter,
        }
    }
}

impl Query for CardFilter {
    fn fields() -> Vec<QueryField> {
        let field = |name, meaning| QueryField { name, json_type: "string", meaning };
        vec![
            field("repo", "Only cards in this repository."),
            field("tag", "Only cards with this tag."),
            field("owner", "Only cards that this person owns. It may also be agent, or none."),
            field("agent", "Only cards on which this agent has made an attempt."),
        ]
    }

    fn read(pairs: &QueryPairs) -> Result<CardFilter, Refusal> {
        Ok(CardFilter {
            repo: unless_blank("repo", pairs)?,
            tag: unless_blank("tag", pairs)?,
            owner: unless_blank("owner", pairs)?,
            agent: unless_blank("agent", pairs)?,
        })
    }

    fn values(&self) -> Vec<Option<String>> {
        vec![self.repo.clone(), self.tag.clone(), self.owner.clone(), self.agent.clone()]
    }
}

/// Reads a parameter. A form sends its field even when that is blank, which asks for nothing.
fn unless_blank(name: &str, pairs: &QueryPairs) -> Result<Option<String>, Refusal> {
    let text: Option<String> = QueryValue::read(name, pairs)?;
    Ok(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
}
