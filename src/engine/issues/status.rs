//! Decides what an issue is told of its card.
//!
//! The issue may be public, so its status comment holds nothing that a person or an agent wrote.

use crate::model::card::{Card, CardStatus};
use crate::model::forge::issue::STATUS_MARK;
use crate::model::forge::issue_records::{FollowedIssue, IssueState};
use crate::model::ids::{CardRef, CommitId};
use crate::model::protocol::IssueWrite;
use crate::model::text;

/// What decides a card's status on its issue.
pub struct StatusFacts<'a> {
    pub card: &'a Card,
    pub card_ref: CardRef,
    pub has_begun: bool,
    pub is_finished: bool,
    pub is_in_the_first_stage: bool,
    pub has_an_alarm: bool,
    /// Its landings that have been reverted, or that it has been sent back from.
    pub undone: Vec<CommitId>,
    /// How this board's status comments begin.
    pub mark: &'a str,
}

/// A card's progress, as its issue is told it.
#[derive(Debug, PartialEq)]
enum Status<'a> {
    Waiting,
    Working,
    NeedsAPerson,
    InReview,
    Landed(&'a CommitId),
    Reverted,
    DoneWithoutLanding,
    Archived,
}

/// The first line of a board's status comments, which readers of the issue do not see.
pub fn mark(board_id: &str) -> String {
    format!("{STATUS_MARK}{} -->", &text::digest(board_id)[..16])
}

/// The write that would bring an issue up to date, if it is not.
pub fn write_for(issue: &FollowedIssue, facts: &StatusFacts) -> Option<IssueWrite> {
    let status = facts.status();
    let state = issue.seen.state;
    let landed_sha = facts.landing().cloned();
    let open = if landed_sha.is_some() {
        // It is closed once for each landing, so that a person can reopen it.
        let is_news = issue.told_sha != landed_sha && issue.seen.closed_as != landed_sha;
        (is_news && state != IssueState::Closed).then_some(false)
    } else {
        let closed_as = issue.seen.closed_as.as_ref();
        let is_undone = closed_as.is_some_and(|commit| facts.undone.contains(commit));
        (is_undone && state == IssueState::Closed).then_some(true)
    };
    let is_worth_a_first_comment = match status {
        Status::Landed(_) | Status::Reverted => true,
        Status::Waiting | Status::Archived => false,
        _ => state == IssueState::Wanted,
    };
    let comment = facts.comment();
    let is_stale = issue.comment_digest != Some(text::digest(&comment))
        && (issue.comment_id.is_some() || is_worth_a_first_comment);
    if state == IssueState::Gone || !(is_stale || open.is_some()) {
        return None;
    }
    Some(IssueWrite {
        issue_id: issue.issue_id.clone(),
        number: issue.number,
        comment_id: issue.comment_id.clone(),
        comment,
        open,
        landed_sha,
    })
}

impl StatusFacts<'_> {
    /// All that the status comment should say now.
    pub fn comment(&self) -> String {
        let card = &self.card_ref;
        let sentence = match self.status() {
            Status::Waiting => format!("{card} is waiting to be worked on."),
            Status::Working => format!("{card} is being worked on."),
            Status::NeedsAPerson => format!("{card} needs a person."),
            Status::InReview => format!("{card} is in review."),
            Status::Landed(commit) => match &self.card.workspace.base {
                Some(base) => format!("{card} landed on `{}` as {commit}.", base.replace('`', "'")),
                None => format!("{card} landed as {commit}."),
            },
            Status::Reverted => format!("{card} landed, but that has been undone."),
            Status::DoneWithoutLanding => format!("{card} is done, and Relay landed no change."),
            Status::Archived => format!("{card} has been archived, so work on it has stopped."),
        };
        format!("{}\n**Relay:** {sentence}", self.mark)
    }

    /// The commit that the card has landed as, unless that has been undone.
    fn landing(&self) -> Option<&CommitId> {
        self.card.workspace.landed_sha.as_ref().filter(|commit| !self.undone.contains(commit))
    }

    fn status(&self) -> Status<'_> {
        if let Some(commit) = self.landing() {
            return Status::Landed(commit);
        }
        let is_at_rest = self.is_finished || self.is_in_the_first_stage;
        let workspace = &self.card.workspace;
        // A card that its pull request sends back loses its approval.
        let awaits_a_merge = workspace.pr_url.is_some() && workspace.approved_sha.is_some();
        match self.card.status {
            _ if self.card.archived => Status::Archived,
            _ if self.has_an_alarm => Status::NeedsAPerson,
            CardStatus::NeedsInput | CardStatus::Failed => Status::NeedsAPerson,
            CardStatus::InReview => Status::InReview,
            CardStatus::Working if awaits_a_merge => Status::InReview,
            CardStatus::Working if self.has_begun => Status::Working,
            _ if is_at_rest && !self.undone.is_empty() => Status::Reverted,
            _ if self.is_finished => Status::DoneWithoutLanding,
            _ if self.has_begun && !is_at_rest => Status::Working,
            _ => Status::Waiting,
        }
    }
}
