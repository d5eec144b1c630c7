//! Finds, opens and edits pull requests.

use serde::Deserialize;
use serde_json::json;

use super::api::GitHub;
use super::error::Result;
use super::people::Account;
use crate::model::api::lenient;
use crate::model::forge::{Mergeability, PullRequest, PullRequestState};
use crate::model::ids::{BranchName, CommitId};
use crate::model::text::segment;
use crate::model::time::Time;

/// A pull request, as GitHub describes it. In a list, it says nothing of mergeability.
#[derive(Deserialize)]
struct PullReply {
    number: u64,
    html_url: String,
    body: Option<String>,
    user: Option<Account>,
    state: String,
    merged_at: Option<Time>,
    /// An open one has this too, from a trial merge.
    #[serde(default, deserialize_with = "lenient::commit_id")]
    merge_commit_sha: Option<CommitId>,
    head: Head,
    base: Base,
    #[serde(default)]
    draft: bool,
    mergeable: Option<bool>,
    mergeable_state: Option<String>,
}

#[derive(Deserialize)]
struct Head {
    sha: CommitId,
}

#[derive(Deserialize)]
struct Base {
    #[serde(rename = "ref")]
    branch: String,
}

/// An entry of a pull request's timeline.
#[derive(Deserialize)]
struct TimelineEvent {
    event: Option<String>,
    created_at: Option<Time>,
}

impl GitHub {
    /// The pull request from this branch that is open, or else the newest. Its mergeability is unknown.
    pub fn pull_request_from(&self, branch: &BranchName) -> Result<Option<PullRequest>> {
        let head = format!("{}:{}", self.repository.owner(), segment(branch.as_str()));
        let newest_first: Vec<PullReply> =
            self.list(&self.path(&format!("pulls?state=all&head={head}")), "")?;
        let chosen = newest_first.into_iter().min_by_key(|pull| pull.state != "open");
        Ok(chosen.map(PullRequest::from))
    }

    /// Fails if the account may not read the repository's pull requests.
    pub fn try_to_read_pull_requests(&self) -> Result<()> {
        self.get_once(&self.path("pulls?per_page=1"))?;
        Ok(())
    }

    pub fn pull_request(&self, number: u64) -> Result<PullRequest> {
        Ok(self.get(&self.path(&format!("pulls/{number}")))?.json::<PullReply>()?.into())
    }

    pub fn open_a_pull_request(
        &self,
        branch: &BranchName,
        base: &BranchName,
        title: &str,
        body: &str,
    ) -> Result<PullRequest> {
        let request = json!({"head": branch, "base": base, "title": title, "body": body});
        Ok(self.post(&self.path("pulls"), &request)?.json::<PullReply>()?.into())
    }

    pub fn set_the_body(&self, pull: &PullRequest, body: &str) -> Result<()> {
        self.patch(&self.path(&format!("pulls/{}", pull.number)), &json!({"body": body}))?;
        Ok(())
    }

    pub fn close_a_pull_request(&self, pull: &PullRequest) -> Result<()> {
        self.patch(&self.path(&format!("pulls/{}", pull.number)), &json!({"state": "closed"}))?;
        Ok(())
    }

    /// When a pull request left the merge queue, if it has and has not been put back.
    pub fn time_of_leaving_the_queue(&self, pull: &PullRequest) -> Result<Option<Time>> {
        let path = self.path(&format!("issues/{}/timeline", pull.number));
        let mut left_at = None;
        for entry in self.list::<TimelineEvent>(&path, "")? {
            match entry.event.as_deref() {
                Some("added_to_merge_queue") => left_at = None,
                Some("removed_from_merge_queue") => left_at = entry.created_at,
                _ => {}
            }
        }
        Ok(left_at)
    }
}

impl From<PullReply> for PullRequest {
    fn from(pull: PullReply) -> PullRequest {
        let state = match (pull.merged_at, pull.merge_commit_sha) {
            (Some(_), commit) => PullRequestState::Merged(commit.unwrap_or(pull.head.sha.clone())),
            _ if pull.state == "open" => PullRequestState::Open,
            _ => PullRequestState::Closed,
        };
        let mergeability = match (pull.mergeable, pull.mergeable_state.as_deref()) {
            (Some(false), _) => Mergeability::Conflicting,
            (Some(true), Some("behind")) => Mergeability::Behind,
            (Some(true), Some("clean" | "unstable" | "has_hooks")) => Mergeability::Ready,
            (Some(true), Some("blocked" | "draft")) => Mergeability::Blocked,
            _ => Mergeability::Unknown,
        };
        PullRequest {
            number: pull.number,
            url: pull.html_url,
            body: pull.body.unwrap_or_default(),
            author: pull.user.map(|user| user.login),
            state,
            head: pull.head.sha,
            base: pull.base.branch,
            is_a_draft: pull.draft,
            mergeability,
        }
    }
}
