//! GitHub's REST API, through `gh`, so that the person's own sign-in and host apply.

use std::io::{Seek, Write};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::model::api::lenient;
use crate::model::ids::{BranchName, CommitId, UncheckedCommitId};
use crate::model::text::segment;

const GH_NEEDS_A_SIGN_IN: i32 = 4;
/// On a public repository anyone may review, and their words would go to an agent.
const TRUSTED: [&str; 3] = ["OWNER", "MEMBER", "COLLABORATOR"];

#[derive(Deserialize)]
pub struct PullRequest {
    number: u64,
    pub html_url: String,
    state: String,
    merged_at: Option<String>,
    #[serde(default, deserialize_with = "lenient::commit_id")]
    merge_commit_sha: Option<CommitId>,
    pub head: Head,
}

#[derive(Deserialize)]
pub struct Head {
    pub sha: CommitId,
}

#[derive(Deserialize)]
struct Review {
    id: u64,
    user: Option<User>,
    state: String,
    body: String,
    commit_id: Option<UncheckedCommitId>,
    author_association: String,
}

#[derive(Deserialize, PartialEq)]
struct User {
    login: String,
}

/// GitHub is out of reach or busy, which time will mend.
#[derive(Debug)]
pub struct Outage(String);

impl PullRequest {
    /// The newest one from this branch, in any state.
    pub fn of(branch: &BranchName) -> Result<Option<PullRequest>> {
        let newest_first =
            list(&format!("pulls?state=all&head={{owner}}:{}", segment(branch.as_str())), "")?;
        Ok(newest_first.into_iter().next())
    }

    pub fn open(
        branch: &BranchName,
        base: &BranchName,
        title: &str,
        body: &str,
    ) -> Result<PullRequest> {
        let request = json!({"head": branch, "base": base, "title": title, "body": body});
        Ok(serde_json::from_slice(&api("pulls", &["--input", "-"], &request.to_string())?)?)
    }

    /// An open one has a `merge_commit_sha` too, from a trial merge.
    pub fn merged_as(&self) -> Option<&CommitId> {
        self.merged_at.as_ref().and(self.merge_commit_sha.as_ref())
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn failed_checks(&self) -> Result<Vec<String>> {
        let path = format!("commits/{}", self.head.sha);
        let runs: Vec<Value> = list(&format!("{path}/check-runs"), "/check_runs")?;
        let statuses: Vec<Value> = list(&format!("{path}/status"), "/statuses")?;
        let runs = runs.iter().filter_map(|run| {
            failure(run, "conclusion", ["/name", "/output/title", "/output/summary", "/html_url"])
        });
        let statuses = statuses.iter().filter_map(|status| {
            failure(status, "state", ["/context", "/state", "/description", "/target_url"])
        });
        Ok(runs.chain(statuses).collect())
    }

    /// Each reviewer's last verdict counts, if it is about the commit that is there now.
    pub fn requested_changes(&self) -> Result<Vec<String>> {
        let path = format!("pulls/{}/reviews", self.number);
        let mut reviews: Vec<Review> = list(&path, "")?;
        reviews.retain(|review| {
            TRUSTED.contains(&&*review.author_association)
                && !["COMMENTED", "PENDING"].contains(&&*review.state)
        });
        let stands = |review: &&Review| {
            let is_the_last = reviews
                .iter()
                .rfind(|other| other.user == review.user)
                .is_some_and(|last| last.id == review.id);
            is_the_last
                && review.state == "CHANGES_REQUESTED"
                && review.commit_id.as_ref().is_some_and(|commit| *commit == self.head.sha)
        };
        let describe = |review: &Review| {
            let name = review.user.as_ref().map_or("A reviewer", |user| &user.login);
            let mut text = format!("{name} asks for changes: {}", review.body);
            for comment in list::<Value>(&format!("{path}/{}/comments", review.id), "")? {
                let line = comment["line"]
                    .as_u64()
                    .or(comment["original_line"].as_u64())
                    .map(|line| format!(":{line}"));
                let [file, body] =
                    ["path", "body"].map(|name| comment[name].as_str().unwrap_or_default());
                text += &format!("\n- {file}{}: {body}", line.unwrap_or_default());
            }
            Ok(text)
        };
        reviews.iter().filter(stands).map(describe).collect()
    }
}

/// If the check's field `verdict` says that it failed, the text at the JSON pointers `parts`.
fn failure(check: &Value, verdict: &str, parts: [&str; 4]) -> Option<String> {
    let has_failed = matches!(check[verdict].as_str(), Some("failure" | "error" | "timed_out"));
    let lines: Vec<_> = parts.iter().filter_map(|part| check.pointer(part)?.as_str()).collect();
    has_failed.then(|| format!("This check failed: {}", lines.join("\n")))
}

/// The items of every page, which lie at the JSON pointer `items`.
fn list<T: DeserializeOwned>(path: &str, items: &str) -> Result<Vec<T>> {
    let (pages, mut all) = (api(path, &["--paginate"], "")?, Vec::new());
    for page in serde_json::Deserializer::from_slice(&pages).into_iter::<Value>() {
        let page = page?.pointer_mut(items).map(Value::take).unwrap_or_default();
        all.extend(
            serde_json::from_value::<Vec<T>>(page)
                .context("GitHub's answer was not the list that was asked for")?,
        );
    }
    Ok(all)
}

fn api(path: &str, options: &[&str], body: &str) -> Result<Vec<u8>> {
    let mut input = tempfile::tempfile()?;
    input.write_all(body.as_bytes())?;
    input.rewind()?;
    let mut gh = Command::new("gh");
    gh.args(["api", &format!("repos/{{owner}}/{{repo}}/{path}")]).args(options).stdin(input);
    let output = gh
        .env_remove("GH_FORCE_TTY")
        .env_remove("CLICOLOR_FORCE")
        .output()
        .context("Could not run `gh`. Install it on this runner, and run `gh auth login`")?;
    let said = String::from_utf8_lossy(&output.stderr).trim().to_owned();
    let will_pass = [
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
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(GH_NEEDS_A_SIGN_IN) => {
            Err(anyhow!("`gh` is not signed in on this runner. Run `gh auth login` there."))
        }
        _ if will_pass.iter().any(|sign| said.contains(sign)) => Err(Outage(said).into()),
        _ => Err(anyhow!(
            "GitHub refused. Check `gh auth status` and `gh repo view` on this runner. It said: {said} {}",
            String::from_utf8_lossy(&output.stdout)
        )),
    }
}

impl std::fmt::Display for Outage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GitHub does not answer: {}", self.0)
    }
}

impl std::error::Error for Outage {}
