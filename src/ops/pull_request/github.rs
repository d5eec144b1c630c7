//! GitHub's REST API, through `gh`, so that the person's own sign-in and host apply.

use std::io::{Seek, Write};
use std::process::Command;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::model::api::lenient;
use crate::model::ids::{BranchName, CommitId, UncheckedCommitId};
use crate::model::text::segment;

const GH_NEEDS_A_SIGN_IN: i32 = 4;
/// What `gh` says of trouble that passes.
const SIGNS_OF_AN_OUTAGE: [&str; 10] = [
    "HTTP 5",
    "HTTP 429",
    "rate limit",
    "error connecting",
    "dial tcp",
    "timeout",
    "EOF",
    "connection reset",
    "broken pipe",
    "closed network connection",
];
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

/// The error for a GitHub that is out of reach or busy, which time will mend.
#[derive(Debug, thiserror::Error)]
#[error("GitHub does not answer: {0}")]
pub struct GitHubOutage(String);

impl PullRequest {
    /// The newest one from this branch, in any state.
    pub fn of(branch: &BranchName) -> Result<Option<PullRequest>> {
        let path = format!("pulls?state=all&head={{owner}}:{}", segment(branch.as_str()));
        let newest_first = list(&path, "")?;
        Ok(newest_first.into_iter().next())
    }

    pub fn open(
        branch: &BranchName,
        base: &BranchName,
        title: &str,
        body: &str,
    ) -> Result<PullRequest> {
        let request = json!({"head": branch, "base": base, "title": title, "body": body});
        let reply = api("pulls", &["--input", "-"], &request.to_string())?;
        Ok(serde_json::from_slice(&reply)?)
    }

    pub fn set_body(&self, body: &str) -> Result<()> {
        let options = ["--method", "PATCH", "--input", "-"];
        api(&format!("pulls/{}", self.number), &options, &json!({"body": body}).to_string())?;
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
    pub fn failed_checks(&self) -> Result<Vec<String>> {
        let commit = &self.head.sha;
        let mut failures = Vec::new();
        for run in list::<Value>(&format!("commits/{commit}/check-runs"), "/check_runs")? {
            if is_a_failure(&run["conclusion"]) {
                let parts = ["/name", "/output/title", "/output/summary", "/html_url"];
                failures.push(describe_failure(&run, parts));
            }
        }
        for status in list::<Value>(&format!("commits/{commit}/status"), "/statuses")? {
            if is_a_failure(&status["state"]) {
                let parts = ["/context", "/state", "/description", "/target_url"];
                failures.push(describe_failure(&status, parts));
            }
        }
        Ok(failures)
    }

    /// Describes each request for changes. Only a reviewer's last decision counts, and only if it is
    /// about the commit that is there now.
    pub fn requested_changes(&self) -> Result<Vec<String>> {
        let mut decisions: Vec<PullRequestReview> =
            list(&format!("pulls/{}/reviews", self.number), "")?;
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
                requests.push(self.describe_request(review)?);
            }
        }
        Ok(requests)
    }

    fn describe_request(&self, review: &PullRequestReview) -> Result<String> {
        let name = match &review.user {
            Some(user) => &user.login,
            None => "A reviewer",
        };
        let mut text = format!("{name} asks for changes: {}", review.body);
        let path = format!("pulls/{}/reviews/{}/comments", self.number, review.id);
        for comment in list::<Value>(&path, "")? {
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

/// The items of every page, which lie at the JSON pointer `items`.
fn list<T: DeserializeOwned>(path: &str, items: &str) -> Result<Vec<T>> {
    let pages = api(path, &["--paginate"], "")?;
    let mut all = Vec::new();
    for page in serde_json::Deserializer::from_slice(&pages).into_iter::<Value>() {
        let page = page?;
        let list = page.pointer(items).unwrap_or(&Value::Null);
        all.extend(
            Vec::<T>::deserialize(list)
                .context("GitHub's answer was not the list that was asked for")?,
        );
    }
    Ok(all)
}

/// Calls the API at a path below the repository's, and returns the reply.
fn api(path: &str, options: &[&str], body: &str) -> Result<Vec<u8>> {
    let mut input = tempfile::tempfile()?;
    input.write_all(body.as_bytes())?;
    input.rewind()?;
    let output = Command::new("gh")
        .args(["api", &format!("repos/{{owner}}/{{repo}}/{path}")])
        .args(options)
        .stdin(input)
        .env_remove("GH_FORCE_TTY")
        .env_remove("CLICOLOR_FORCE")
        .output()
        .context("Could not run `gh`. Install it on this runner, and run `gh auth login`")?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    if output.status.code() == Some(GH_NEEDS_A_SIGN_IN) {
        bail!("`gh` is not signed in on this runner. Run `gh auth login` there.");
    }
    let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    if SIGNS_OF_AN_OUTAGE.iter().any(|sign| message.contains(sign)) {
        bail!(GitHubOutage(message));
    }
    bail!(
        "GitHub refused. Check `gh auth status` and `gh repo view` on this runner. It said: \
         {message} {}",
        String::from_utf8_lossy(&output.stdout)
    )
}
