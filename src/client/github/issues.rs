//! GitHub's issues, as an [`IssueTracker`].
//!
//! A poll lists all of the labelled issues, and not only those changed since some time. GitHub does
//! not count a page that is as it was, and only the whole list shows that an issue has been deleted.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::GitHub;
use super::error::{Error, Result};
use super::issue_query::{self, Actor, CommentNode, Event, IssueNode};
use crate::client::issue_tracker::{IssueTracker, TrackerError, TrackerResult};
use crate::model::forge::issue::{Act, Closure, Issue, IssueComment, IssueVersion, Person};
use crate::model::input::limits;
use crate::model::protocol::SyncTrouble;
use crate::model::text::{self, segment};
use crate::model::time::Time;

/// For this long after a change, an issue's timeline may not have caught up with its labels.
const TIMELINE_LAG_MAX: Duration = Duration::from_secs(5 * 60);
/// Trailers are at a message's end.
const MESSAGE_BYTES: usize = 4 * limits::KIB;
/// How many of strangers' comments on one issue are passed on, and how much of each. The board shows
/// less, and says that it does.
const STRANGERS_COMMENTS_MAX: usize = 200;
const STRANGERS_COMMENT_BYTES: usize = 5 * limits::KIB;

/// One repository's issues. It asks for each person's access once, so make one for each sync.
pub struct GitHubIssues {
    github: GitHub,
    can_write: RefCell<BTreeMap<String, bool>>,
}

/// An entry of the REST API's list of issues.
#[derive(Deserialize)]
struct Listed {
    node_id: String,
    html_url: String,
    title: String,
    body: Option<String>,
    comments: u64,
    updated_at: Time,
    /// The list has pull requests too, and only they have this.
    pull_request: Option<IgnoredAny>,
}

/// The reply to a new comment.
#[derive(Deserialize)]
struct NewComment {
    id: u64,
}

impl IssueTracker for GitHubIssues {
    fn list(&self, label: &str) -> TrackerResult<Vec<IssueVersion>> {
        // In this order a change to one issue changes one page.
        let query =
            format!("issues?state=open&labels={}&sort=created&direction=asc", segment(label));
        let listed: Vec<Listed> = self.github.list(&self.github.path(&query), "")?;
        let issues = listed.into_iter().filter(|entry| entry.pull_request.is_none());
        Ok(issues.map(Listed::into_version).collect())
    }

    fn read(&self, issues: &[IssueVersion], label: &str) -> TrackerResult<Vec<Option<Issue>>> {
        let ids: Vec<_> = issues.iter().map(|issue| issue.id.as_str()).collect();
        let mut found = Vec::new();
        for (listed, node) in issues.iter().zip(issue_query::read(&self.github, &ids)?) {
            found.push(node.map(|node| self.issue(listed, node, label)).transpose()?);
        }
        Ok(found)
    }

    fn can_write(&self, login: &str) -> TrackerResult<bool> {
        Ok(self.has_write_access(login)?)
    }

    fn add_comment(&self, number: u32, body: &str) -> TrackerResult<String> {
        let path = self.github.path(&format!("issues/{number}/comments"));
        let added: NewComment = self.github.post(&path, &json!({"body": body}))?.json()?;
        Ok(added.id.to_string())
    }

    fn edit_comment(&self, id: &str, body: &str) -> TrackerResult<bool> {
        match self.github.patch(&self.comment_path(id), &json!({"body": body})) {
            Ok(_) => Ok(true),
            Err(Error::NotFound { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    fn delete_comment(&self, id: &str) -> TrackerResult<()> {
        match self.github.delete(&self.comment_path(id)) {
            Ok(_) | Err(Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    fn set_open(&self, number: u32, is_open: bool) -> TrackerResult<()> {
        let (state, reason) = if is_open { ("open", "reopened") } else { ("closed", "completed") };
        let path = self.github.path(&format!("issues/{number}"));
        self.github.patch(&path, &json!({"state": state, "state_reason": reason}))?;
        Ok(())
    }
}

impl GitHubIssues {
    pub fn new(github: GitHub) -> GitHubIssues {
        GitHubIssues { github, can_write: RefCell::default() }
    }

    fn comment_path(&self, id: &str) -> String {
        self.github.path(&format!("issues/comments/{}", segment(id)))
    }

    fn issue(&self, listed: &IssueVersion, node: IssueNode, label: &str) -> Result<Issue> {
        let is_the_label = |name: &str| name.to_lowercase() == label.to_lowercase();
        let mut labels = node.labels.iter().flat_map(|labels| labels.items());
        let has_the_label = labels.any(|label| is_the_label(&label.name));
        let gives_it =
            |event: &&Event| event.label.as_ref().is_some_and(|it| is_the_label(&it.name));
        let labelling = node.labellings.items().rfind(gives_it);
        let mut edits = Vec::new();
        if let Some(at) = node.last_edited_at {
            edits.push(Act { by: self.person(node.editor.as_ref())?, at });
        }
        for renaming in node.renamings.items() {
            edits.push(self.act(renaming)?);
        }
        let age = Time::from(jiff::Timestamp::now()).since(node.updated_at);
        let lacks_an_event = has_the_label && labelling.is_none() && age < TIMELINE_LAG_MAX;
        // GitHub's copies of its data may lag behind each other. A blank version has it read again.
        let is_as_new = time_of(listed).is_some_and(|listed_at| node.updated_at >= listed_at);
        let is_settled = is_as_new && !lacks_an_event;
        let closure = node.closings.items().next_back().map(closure);
        Ok(Issue {
            id: listed.id.clone(),
            version: if is_settled { listed.version.clone() } else { String::new() },
            number: node.number,
            author: self.person(node.author.as_ref())?,
            is_open: !node.closed,
            has_the_label,
            labelling: labelling.map(|event| self.act(event)).transpose()?,
            edits,
            closure,
            comments: self.comments(node.comments.items())?,
            url: node.url,
            title: node.title,
            body: node.body,
        })
    }

    fn comments<'a>(
        &self,
        nodes: impl Iterator<Item = &'a CommentNode>,
    ) -> Result<Vec<IssueComment>> {
        let mut comments = Vec::new();
        let mut by_strangers = 0;
        for node in nodes {
            let mut author = self.person(node.author.as_ref())?;
            // An app has no access of its own to look up, and must still find its own comment.
            author.can_write |= node.viewer_did_author;
            let mut body = node.body.replace("\r\n", "\n");
            if !author.can_write {
                by_strangers += 1;
                body.truncate(body.floor_char_boundary(STRANGERS_COMMENT_BYTES));
            }
            if author.can_write || by_strangers <= STRANGERS_COMMENTS_MAX {
                comments.push(IssueComment { id: node.full_database_id.clone(), author, body });
            }
        }
        Ok(comments)
    }

    fn act(&self, event: &Event) -> Result<Act> {
        Ok(Act { by: self.person(event.actor.as_ref())?, at: event.created_at })
    }

    fn person(&self, actor: Option<&Actor>) -> Result<Person> {
        let can_write = match actor {
            // An app's name may be some person's too, and it may act on a stranger's words.
            Some(actor) if actor.kind == "User" => self.has_write_access(&actor.login)?,
            _ => false,
        };
        Ok(Person { login: login_of(actor), can_write })
    }

    fn has_write_access(&self, login: &str) -> Result<bool> {
        if let Some(known) = self.can_write.borrow().get(login) {
            return Ok(*known);
        }
        let can_write = self.github.permission_of(login)?.can_write();
        self.can_write.borrow_mut().insert(login.to_owned(), can_write);
        Ok(can_write)
    }
}

impl Listed {
    /// The time is in whole seconds, so the text is part of the version too. So is the address, since
    /// a repository's new name changes no issue's time.
    fn into_version(self) -> IssueVersion {
        let parts = json!([self.title, self.body, self.comments, self.html_url]);
        let digest = text::digest(parts.to_string());
        IssueVersion {
            id: self.node_id,
            version: format!("{}:{}", self.updated_at.0, &digest[..12]),
        }
    }
}

impl From<Error> for TrackerError {
    fn from(error: Error) -> TrackerError {
        let (detail, fix) = detail_and_fix(&error);
        let wait_s = match &error {
            Error::RateLimited { retry_after, .. } => {
                Some(u32::try_from(retry_after.as_secs() + 1).unwrap_or(u32::MAX))
            }
            _ => None,
        };
        let is_a_refusal = error.is_hidden() || matches!(error, Error::Refused { .. });
        TrackerError { trouble: SyncTrouble { detail, fix, wait_s }, is_a_refusal }
    }
}

/// Words an error for the board, where it is read away from the runner's machine.
fn detail_and_fix(error: &Error) -> (String, String) {
    const NEEDS_ACCESS: &str = "The account of that runner's `gh` needs write access to the \
                                repository, and a token that can read and write issues.";
    let sign_in = |host: &str| {
        format!("Run `gh auth login --hostname {host}` on that machine, or on another runner's.")
    };
    match error {
        Error::GhMissing => (
            "`gh` is not installed.".to_owned(),
            "Install it on that machine or on another runner's, and run `gh auth login`.".to_owned(),
        ),
        Error::SignedOut { host } => ("`gh` is not signed in.".to_owned(), sign_in(host)),
        Error::SignInExpired { host } => (
            "GitHub refuses the sign-in of `gh`, which may have expired.".to_owned(),
            sign_in(host) + " If the token is in the runner's environment, replace it there.",
        ),
        Error::RateLimited { limit, .. } => (
            limit.describe().to_owned(),
            "Wait. If it happens often, sign that runner's `gh` in as an account that nothing else \
             uses."
                .to_owned(),
        ),
        Error::ServerError { .. } | Error::Unreachable(_) | Error::Unreadable { .. } => (
            error.to_string(),
            "Wait. If it lasts, check that machine's network, and GitHub's status page.".to_owned(),
        ),
        Error::Forbidden { path, message, .. } | Error::Refused { path, message, .. } => {
            (format!("GitHub refuses {path}: {message}."), NEEDS_ACCESS.to_owned())
        }
        Error::NotFound { path } => {
            (format!("GitHub has no {path}, or hides it."), NEEDS_ACCESS.to_owned())
        }
        _ => (
            error.to_string(),
            "Mend that on the runner's machine, or start a runner on another.".to_owned(),
        ),
    }
}

/// When the list said that an issue was last changed.
fn time_of(listed: &IssueVersion) -> Option<Time> {
    listed.version.split_once(':')?.0.parse().ok().map(Time)
}

fn login_of(actor: Option<&Actor>) -> String {
    match actor {
        Some(actor) if actor.kind == "Bot" => format!("{}[bot]", actor.login),
        Some(actor) => actor.login.clone(),
        // That is what GitHub's pages call a deleted account.
        None => "ghost".to_owned(),
    }
}

fn closure(event: &Event) -> Closure {
    let login = login_of(event.actor.as_ref());
    let Some(closer) = &event.closer else { return Closure { login, ..Closure::default() } };
    let commit = closer.merge_commit.as_deref().unwrap_or(closer);
    Closure {
        login,
        commit: commit.oid.clone(),
        message: closer.message.as_ref().map(|text| text::tail(text, MESSAGE_BYTES).to_owned()),
        branch: closer.head_ref_name.clone().filter(|_| !closer.is_cross_repository),
    }
}
