//! Pull requests, with their checks and reviews.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::GitHub;
use super::error::Result;
use crate::model::api::lenient;
use crate::model::ids::{BranchName, CommitId, UncheckedCommitId};
use crate::model::text::segment;

/// On a public repository anyone may review, and their words would go to an agent.
const TRUSTED_ASSOCIATIONS: [&str; 3] = ["OWNER", "MEMBER", "COLLABORATOR"];

/// A pull request, as GitHub describes it.
#[derive(Deserialize)]
pub struct PullRequest {
    number: u64,
    pub html_url: String,
    pub body: Option<String>,
    state: String,
    merged_at: Option<String>,
    #[serde(default, deserialize_with = "lenient::commit_id")]
    merge_commit_sha: Option<CommitId>,
    pub head: PullRequestHead,
    pub base: PullRequestBase,
}

/// The branch that a pull request is to be merged into.
#[derive(Deserialize)]
pub struct PullRequestBase {
    #[serde(rename = "ref")]
    pub branch: String,
}

/// The commit that a pull request's branch is at.
#[derive(Deserialize)]
pub struct PullRequestHead {
    pub sha: CommitId,
}

/// One person's review of a pull request.
#[derive(Deserialize)]
struct PullRequestReview {
    id: u64,
    user: Option<GitHubUser>,
    state: String,
    body: String,
    commit_id: Option<UncheckedCommitId>,
    author_association: String,
}

/// An account on GitHub.
#[derive(Deserialize, PartialEq)]
struct GitHubUser {
    login: String,
}

impl PullRequest {
    /// The newest one from this branch, in any state.
    pub fn of(github: &GitHub, branch: &BranchName) -> Result<Option<PullRequest>> {
        let path = format!(
            "pulls?state=all&head={}:{}",
            github.repository.owner(),
            segment(branch.as_str())
        );
        let newest_first = github.list(&github.path(&path), "")?;
        Ok(newest_first.into_iter().next())
    }

    pub fn open(
        github: &GitHub,
        branch: &BranchName,
        base: &BranchName,
        title: &str,
        body: &str,
    ) -> Result<PullRequest> {
        let request = json!({"head": branch, "base": base, "title": title, "body": body});
        github.post(&github.path("pulls"), &request)?.json()
    }

    pub fn set_body(&self, github: &GitHub, body: &str) -> Result<()> {
        github.patch(&github.path(&format!("pulls/{}", self.number)), &json!({"body": body}))?;
        Ok(())
    }

    /// The commit that it was merged as, if it was.
    pub fn merged_as(&self) -> Option<&CommitId> {
        // An open one has a `merge_commit_sha` too, from a trial merge.
        if self.merged_at.is_some() { self.merge_commit_sha.as_ref() } else { None }
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    /// Describes each check of its commit that has failed.
    pub fn failed_checks(&self, github: &GitHub) -> Result<Vec<String>> {
        let commit = &self.head.sha;
        let mut failures = Vec::new();
        for run in github
            .list::<Value>(&github.path(&format!("commits/{commit}/check-runs")), "/check_runs")?
        {
            if is_a_failure(&run["conclusion"]) {
                let parts = ["/name", "/output/title", "/output/summary", "/html_url"];
                failures.push(describe_failure(&run, parts));
            }
        }
        for status in
            github.list::<Value>(&github.path(&format!("commits/{commit}/status")), "/statuses")?
        {
            if is_a_failure(&status["state"]) {
                let parts = ["/context", "/state", "/description", "/target_url"];
                failures.push(describe_failure(&status, parts));
            }
        }
        Ok(failures)
    }

    /// Describes each request for changes. Only a reviewer's last decision counts, and only if it is
    /// about the commit that is there now.
    pub fn requested_changes(&self, github: &GitHub) -> Result<Vec<String>> {
        let mut decisions: Vec<PullRequestReview> =
            github.list(&github.path(&format!("pulls/{}/reviews", self.number)), "")?;
        decisions.retain(|review| {
            TRUSTED_ASSOCIATIONS.contains(&review.author_association.as_str())
                && !matches!(review.state.as_str(), "COMMENTED" | "PENDING")
        });
        let mut requests = Vec::new();
        for (index, review) in decisions.iter().enumerate() {
            let is_superseded =
                decisions[index + 1..].iter().any(|later| later.user == review.user);
            let is_of_this_commit =
                review.commit_id.as_ref().is_some_and(|commit| *commit == self.head.sha);
            if review.state == "CHANGES_REQUESTED" && is_of_this_commit && !is_superseded {
                requests.push(self.describe_request(github, review)?);
            }
        }
        Ok(requests)
    }

    fn describe_request(&self, github: &GitHub, review: &PullRequestReview) -> Result<String> {
        let name = match &review.user {
            Some(user) => &user.login,
            None => "A reviewer",
        };
        let mut text = format!("{name} asks for changes: {}", review.body);
        let path = format!("pulls/{}/reviews/{}/comments", self.number, review.id);
        for comment in github.list::<Value>(&github.path(&path), "")? {
            let mut place = comment["path"].as_str().unwrap_or_default().to_owned();
            if let Some(line) = comment["line"].as_u64().or(comment["original_line"].as_u64()) {
                place += &format!(":{line}");
            }
            text += &format!("\n- {place}: {}", comment["body"].as_str().unwrap_or_default());
        }
        Ok(text)
    }
}

/// The text of a check that has failed, from the fields at these JSON pointers.
fn describe_failure(check: &Value, parts: [&str; 4]) -> String {
    let lines = parts.iter().filter_map(|part| check.pointer(part)?.as_str()).join("\n");
    format!("This check failed: {lines}")
}

fn is_a_failure(result: &Value) -> bool {
    matches!(result.as_str(), Some("failure" | "error" | "timed_out"))
}
