//! Joins the branches of a fan-out into one result.

use crate::model::run::{FanOutBranch, Outcome};

/// Succeeds only if every branch did. The detail has a section for each.
pub fn join(branches: &[FanOutBranch]) -> (Outcome, String) {
    let all_succeeded = branches.iter().all(|branch| branch.outcome == Some(Outcome::Succeeded));
    let section = |branch: &FanOutBranch| {
        let outcome = branch.outcome.unwrap_or(Outcome::Failed);
        let detail = branch.detail.as_deref().unwrap_or_default();
        format!("## {}: {outcome}\n\n{detail}", branch.head).trim_end().to_owned()
    };
    let detail = branches.iter().map(section).collect::<Vec<_>>().join("\n\n");
    (if all_succeeded { Outcome::Succeeded } else { Outcome::Failed }, detail)
}
