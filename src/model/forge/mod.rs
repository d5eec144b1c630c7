//! What Relay knows of a forge, which is a service that hosts repositories with their issues and
//! pull requests. Only `github_delivery`, which reads a webhook, and `defuse` are particular to one
//! forge.

mod address;
mod check;
mod defuse;
pub mod github_delivery;
pub mod issue;
pub mod issue_records;
mod permission;
mod pull_request;

pub use self::address::RepoAddress;
pub use self::check::{
    Annotation, BaseRules, Check, CheckState, CommitChecks, FailureDetails, RequiredCheck, StepLog,
    Stop,
};
pub use self::defuse::defuse;
pub use self::permission::Permission;
pub use self::pull_request::{
    LineComment, Mergeability, PullRequest, PullRequestState, Review, ReviewKind,
};
