//! Joins the branches of a fan-out into one result.

use crate::model::run::{FanOutBranch, Outcome};

/// The outcome and detail of a `fan_in`. It succeeds only if every branch did.
pub fn join(branches: &[FanOutBranch]) -> (Outcome, String) {
    let all_succeeded = branches.iter().all(|branch| branch.outcome == Some(Outcome::Succeeded));
    let outcome = if all_succeeded { Outcome::Succeeded } else { Outcome::Failed };
    let sections: Vec<_> = branches.iter().map(section_on).collect();
    (outcome, sections.join("\n\n"))
}

fn section_on(branch: &FanOutBranch) -> String {
    let outcome = branch.outcome.unwrap_or(Outcome::Failed);
    let detail = branch.detail.as_deref().unwrap_or_default();
    format!("## {}: {outcome}\n\n{detail}", branch.head).trim_end().to_owned()
}
