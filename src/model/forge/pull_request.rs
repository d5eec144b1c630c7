//! A pull request, and its reviews.

use crate::model::ids::CommitId;

/// A request to merge one branch into another.
#[derive(Clone, Debug)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub body: String,
    /// The account that opened it, unless that has been deleted.
    pub author: Option<String>,
    pub state: PullRequestState,
    /// The commit that its branch is at.
    pub head: CommitId,
    /// The branch that it is to be merged into.
    pub base: String,
    pub is_a_draft: bool,
    pub mergeability: Mergeability,
}

/// Whether a pull request is open, or how it has ended.
#[derive(Clone, Debug, PartialEq)]
pub enum PullRequestState {
    Open,
    Closed,
    Merged(CommitId),
}

/// What the forge says of merging a pull request now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mergeability {
    /// It has not worked that out yet.
    Unknown,
    Conflicting,
    /// The base takes only branches that are up to date with it.
    Behind,
    /// One of the base's rules is not met, such as a required review or check.
    Blocked,
    Ready,
}

/// One person's review of a pull request.
#[derive(Clone, Debug)]
pub struct Review {
    pub id: u64,
    pub url: String,
    pub author: String,
    pub kind: ReviewKind,
    pub body: String,
}

/// What a review says of its pull request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReviewKind {
    Approval,
    RequestForChanges,
    Comment,
    /// It was an approval or a request for changes, and has been set aside.
    Dismissed,
}

/// A comment on a file, or on one of its lines, that is part of a review.
#[derive(Clone, Debug)]
pub struct LineComment {
    pub review_id: u64,
    pub path: String,
    pub line: Option<u64>,
    pub body: String,
}
