//! The stand-in's issues: the REST routes that list and write them, and the one GraphQL query.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::shapes::{self, REPO_API, REPO_PAGE, merged};
use super::{Answer, Call, State, VIEWER};

/// The stand-in's clock starts here, and goes on by a second for each thing that is done.
const EPOCH_S: i64 = 1_767_323_045;
/// GitHub's ids for comments no longer fit 32 bits.
const FIRST_COMMENT_ID: i64 = 3_000_000_000;

/// The repository's issues, and its pull requests in the same list.
#[derive(Default)]
pub struct Issues {
    pub all: BTreeMap<u32, Issue>,
    /// A bare repository, whose commits on `main` close the issues that they name.
    pub remote: Option<PathBuf>,
    /// Issues that are closed as soon as the first page of a list has been served.
    pub closed_between_pages: Vec<u32>,
    /// The next new comment is stored, and answered with a 502.
    pub loses_a_reply: bool,
    /// While this holds, GraphQL answers as it does when its points are used up.
    pub is_out_of_points: bool,
    seconds: i64,
    seen_commit: String,
}

/// An issue. Each time is in seconds on the stand-in's clock.
#[derive(Default)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub author: String,
    pub labels: Vec<String>,
    pub comments: Vec<Comment>,
    pub is_closed: bool,
    pub is_a_pull_request: bool,
    pub is_transferred: bool,
    /// Only people with write access can comment on it.
    pub is_locked: bool,
    /// The commit or the pull request that closed it, as GraphQL gives that.
    pub closer: Value,
    updated_at: i64,
    labellings: Vec<(i64, String, String)>,
    edit: Option<(i64, String)>,
    renaming: Option<(i64, String)>,
    closing: Option<(i64, String)>,
}

/// A comment on an issue.
pub struct Comment {
    pub id: i64,
    pub author: String,
    pub body: String,
}

impl Issues {
    /// Opens an issue, and returns its number.
    pub fn open(&mut self, author: &str, title: &str, body: &str) -> u32 {
        let number = self.all.keys().next_back().map_or(1, |last| last + 1);
        let issue = Issue {
            title: title.to_owned(),
            body: body.to_owned(),
            author: author.to_owned(),
            ..Issue::default()
        };
        self.all.insert(number, issue);
        self.touch(number);
        number
    }

    pub fn label(&mut self, number: u32, by: &str, label: &str) {
        let issue = self.touch(number);
        issue.labels.push(label.to_owned());
        issue.labellings.push((issue.updated_at, by.to_owned(), label.to_owned()));
    }

    pub fn unlabel(&mut self, number: u32) {
        self.touch(number).labels.clear();
    }

    pub fn edit(&mut self, number: u32, by: &str, body: &str) {
        let issue = self.touch(number);
        issue.body = body.to_owned();
        issue.edit = Some((issue.updated_at, by.to_owned()));
    }

    pub fn rename(&mut self, number: u32, by: &str, title: &str) {
        let issue = self.touch(number);
        issue.title = title.to_owned();
        issue.renaming = Some((issue.updated_at, by.to_owned()));
    }

    pub fn comment(&mut self, number: u32, by: &str, body: &str) -> i64 {
        let issue = self.touch(number);
        let id = FIRST_COMMENT_ID + issue.updated_at;
        issue.comments.push(Comment { id, author: by.to_owned(), body: body.to_owned() });
        id
    }

    pub fn close(&mut self, number: u32, by: &str) {
        let issue = self.touch(number);
        issue.is_closed = true;
        issue.closer = Value::Null;
        issue.closing = Some((issue.updated_at, by.to_owned()));
    }

    pub fn close_by_a_merge(&mut self, number: u32, branch: &str, commit: &str) {
        self.close(number, "ada");
        self.touch(number).closer = json!({"headRefName": branch, "isCrossRepository": false, "mergeCommit": {"oid": commit}});
    }

    /// What each of the signed-in account's comments on an issue says.
    pub fn comments_of_relay(&self, number: u32) -> Vec<String> {
        let own = self.all[&number].comments.iter().filter(|comment| comment.author == VIEWER);
        own.map(|comment| comment.body.clone()).collect()
    }

    /// The body of the webhook's delivery for the last label that an issue was given.
    pub fn labelled_delivery(&self, number: u32) -> String {
        let issue = &self.all[&number];
        let (_, sender, label) = issue.labellings.last().unwrap();
        let body = json!({
            "action": "labeled",
            "label": {"name": label},
            "issue": issue.as_rest(number),
            "repository": {"full_name": "acme/shop", "owner": {"login": "acme"}},
            "sender": shapes::user(sender),
        });
        body.to_string()
    }

    fn touch(&mut self, number: u32) -> &mut Issue {
        self.seconds += 1;
        let issue = self.all.get_mut(&number).unwrap();
        issue.updated_at = self.seconds;
        issue
    }

    fn close_what_new_commits_name(&mut self) {
        let Some(remote) = self.remote.clone() else { return };
        let mut log = Command::new("git");
        log.arg("--git-dir").arg(remote).args(["log", "-1", "--format=%H %B", "main"]);
        let output = String::from_utf8(log.output().unwrap().stdout).unwrap();
        // The remote goes as its test ends, when a runner may still be calling.
        let Some((commit, message)) = output.split_once(' ') else { return };
        if std::mem::replace(&mut self.seen_commit, commit.to_owned()) == commit {
            return;
        }
        for number in message.lines().filter_map(|line| line.strip_prefix("Closes: acme/shop#")) {
            let number = number.parse().unwrap();
            self.close(number, VIEWER);
            self.touch(number).closer = json!({"oid": commit, "message": message});
        }
    }

    fn list(&mut self, call: &Call) -> Answer {
        assert_eq!(call.parameter("state"), Some("open"));
        assert_eq!(call.parameter("sort"), Some("created"));
        assert_eq!(call.parameter("direction"), Some("asc"));
        let label = call.parameter("labels").unwrap();
        let mut listed = Vec::new();
        for (number, issue) in &self.all {
            let has_the_label = issue.labels.iter().any(|name| name.eq_ignore_ascii_case(label));
            if has_the_label && !issue.is_closed && !issue.is_transferred {
                listed.push((*number, issue));
            }
        }
        // Only the page that is asked for is worth writing out.
        let page: usize = call.parameter("page").unwrap_or("1").parse().unwrap();
        let size: usize = call.parameter("per_page").unwrap().parse().unwrap();
        let items = listed.iter().enumerate().map(|(index, (number, issue))| {
            if index / size + 1 == page { issue.as_rest(*number) } else { Value::Null }
        });
        let answer = Answer::page(call, items.collect());
        for number in std::mem::take(&mut self.closed_between_pages) {
            self.close(number, "ada");
        }
        answer
    }

    fn query(&self, call: &Call) -> Answer {
        if self.is_out_of_points {
            let error = json!({"type": "RATE_LIMITED", "message": "API rate limit exceeded"});
            return Answer::ok(json!({"errors": [error]}))
                .with_header("x-ratelimit-remaining", 0)
                .with_header("x-ratelimit-reset", jiff::Timestamp::now().as_second() + 600)
                .with_header("x-ratelimit-resource", "graphql");
        }
        let variables = &call.body["variables"];
        let before = variables["before"].as_str().map(|cursor| cursor.parse().unwrap());
        let mut nodes = Vec::new();
        let mut errors = Vec::new();
        for (index, id) in variables["ids"].as_array().unwrap().iter().enumerate() {
            let id = id.as_str().unwrap();
            let number = id.strip_prefix("I_").unwrap().parse().unwrap();
            let issue = self.all.get(&number);
            nodes.push(issue.map(|issue| issue.as_node(number, before)));
            if issue.is_none() {
                let message = format!("Could not resolve to a node with the global id of '{id}'.");
                errors.push(
                    json!({"type": "NOT_FOUND", "path": ["nodes", index], "message": message}),
                );
            }
        }
        let mut reply = json!({"data": {"repository": {"id": "R_1"}, "nodes": nodes}});
        if !errors.is_empty() {
            reply["errors"] = json!(errors);
        }
        Answer::ok(reply).with_header("x-ratelimit-resource", "graphql")
    }

    fn add_comment(&mut self, number: u32, call: &Call, can_write: bool) -> Answer {
        match self.all.get(&number) {
            None => return Answer::error(410, "This issue was deleted"),
            Some(issue) if issue.is_locked && !can_write => {
                return Answer::error(403, "Unable to create comment because issue is locked.");
            }
            Some(_) => {}
        }
        self.comment(number, VIEWER, call.body["body"].as_str().unwrap());
        if std::mem::take(&mut self.loses_a_reply) {
            return Answer::error(502, "Server Error");
        }
        Answer::new(201, self.all[&number].comments.last().unwrap().as_rest(number))
    }

    /// Replaces a comment's text, or with none, deletes the comment.
    fn change_comment(&mut self, id: i64, body: Option<&str>) -> Answer {
        let place_in = |issue: &Issue| issue.comments.iter().position(|comment| comment.id == id);
        let found = self.all.iter().find_map(|(number, issue)| Some((*number, place_in(issue)?)));
        let Some((number, index)) = found else { return Answer::not_found() };
        let comments = &mut self.touch(number).comments;
        let Some(body) = body else {
            comments.remove(index);
            return Answer::new(204, Value::Null);
        };
        comments[index].body = body.to_owned();
        Answer::ok(comments[index].as_rest(number))
    }

    fn set_state(&mut self, number: u32, call: &Call) -> Answer {
        if !self.all.contains_key(&number) {
            return Answer::error(410, "This issue was deleted");
        }
        if call.body["state"] == "closed" {
            self.close(number, VIEWER);
        } else {
            self.touch(number).is_closed = false;
        }
        Answer::ok(self.all[&number].as_rest(number))
    }
}

impl Issue {
    fn as_rest(&self, number: u32) -> Value {
        let url = format!("{REPO_API}/issues/{number}");
        let labels: Vec<_> = self.labels.iter().map(|name| json!({"name": name})).collect();
        let closed_at = self.closing.as_ref().filter(|_| self.is_closed).map(|(at, _)| time(*at));
        let kind = if self.is_a_pull_request { "PR" } else { "I" };
        let mut fields = json!({
            "id": number, "node_id": format!("{kind}_{number}"), "number": number,
            "url": url, "html_url": format!("{REPO_PAGE}/issues/{number}"), "repository_url": REPO_API,
            "state": if self.is_closed { "closed" } else { "open" },
            "title": self.title,
            "body": if self.body.is_empty() { None } else { Some(&self.body) },
            "user": shapes::user(&self.author),
            "labels": labels, "assignee": null, "milestone": null, "locked": self.is_locked,
            "comments": self.comments.len(),
            "created_at": time(0), "updated_at": time(self.updated_at), "closed_at": closed_at,
        });
        if self.is_a_pull_request {
            let page = format!("{REPO_PAGE}/pull/{number}");
            fields["html_url"] = json!(page);
            fields["pull_request"] = json!({
                "url": format!("{REPO_API}/pulls/{number}"), "html_url": page,
                "diff_url": format!("{page}.diff"), "patch_url": format!("{page}.patch"),
            });
        }
        merged(fields, shapes::links(&url, "comments events labels"))
    }

    /// The fields that Relay's query asks for. A cursor is a comment's place in the list.
    fn as_node(&self, number: u32, before: Option<usize>) -> Value {
        let event = |at: i64, by: &str| json!({"createdAt": time(at), "actor": actor(by)});
        let labellings = self
            .labellings
            .iter()
            .map(|(at, by, label)| merged(event(*at, by), json!({"label": {"name": label}})));
        let renamings = self.renaming.iter().map(|(at, by)| event(*at, by));
        let closings = self
            .closing
            .iter()
            .map(|(at, by)| merged(event(*at, by), json!({"closer": self.closer})));
        let end = before.unwrap_or(self.comments.len());
        let start = end.saturating_sub(100);
        let comments = self.comments[start..end].iter().map(|comment| {
            json!({
                "fullDatabaseId": comment.id.to_string(),
                "body": comment.body,
                "viewerDidAuthor": comment.author == VIEWER,
                "author": actor(&comment.author),
            })
        });
        let cursor = (start < end).then(|| start.to_string());
        json!({
            "id": format!("I_{number}"),
            "number": number,
            "url": format!("{REPO_PAGE}/issues/{number}"),
            "title": self.title,
            "body": self.body,
            "closed": self.is_closed,
            "updatedAt": time(self.updated_at),
            "lastEditedAt": self.edit.as_ref().map(|(at, _)| time(*at)),
            "repository": {"id": if self.is_transferred { "R_2" } else { "R_1" }},
            "author": actor(&self.author),
            "editor": self.edit.as_ref().map(|(_, by)| actor(by)),
            "labels": nodes(self.labels.iter().map(|name| json!({"name": name}))),
            "labellings": nodes(labellings),
            "renamings": nodes(renamings),
            "closings": nodes(closings),
            "comments": merged(
                nodes(comments),
                json!({"pageInfo": {"hasPreviousPage": start > 0, "startCursor": cursor}}),
            ),
        })
    }
}

impl Comment {
    fn as_rest(&self, number: u32) -> Value {
        let id = self.id;
        json!({
            "id": id, "node_id": format!("IC_{id}"), "body": self.body, "user": shapes::user(&self.author),
            "url": format!("{REPO_API}/issues/comments/{id}"),
            "html_url": format!("{REPO_PAGE}/issues/{number}#issuecomment-{id}"),
            "issue_url": format!("{REPO_API}/issues/{number}"),
            "created_at": shapes::LONG_AGO, "updated_at": shapes::LONG_AGO,
        })
    }
}

pub(super) fn routes(state: &mut State, call: &Call) -> Option<Answer> {
    let can_write = matches!(state.roles.get(VIEWER), Some(&("admin" | "maintain" | "write")));
    let issues = &mut state.issues;
    issues.close_what_new_commits_name();
    if call.path == "/graphql" {
        return Some(issues.query(call));
    }
    Some(match (&*call.method, &call.route()?[..]) {
        ("GET", ["issues"]) => issues.list(call),
        ("PATCH", ["issues", "comments", id]) => {
            issues.change_comment(id.parse().ok()?, call.body["body"].as_str())
        }
        ("DELETE", ["issues", "comments", id]) => issues.change_comment(id.parse().ok()?, None),
        ("POST", ["issues", number, "comments"]) => {
            issues.add_comment(number.parse().ok()?, call, can_write)
        }
        ("PATCH", ["issues", number]) => issues.set_state(number.parse().ok()?, call),
        _ => return None,
    })
}

fn time(seconds: i64) -> String {
    jiff::Timestamp::from_second(EPOCH_S + seconds).unwrap().to_string()
}

/// An account as GraphQL names it, which is without an app's `[bot]`.
fn actor(login: &str) -> Value {
    match login.strip_suffix("[bot]") {
        Some(app) => json!({"__typename": "Bot", "login": app}),
        None if login == "ghost" => Value::Null,
        None => json!({"__typename": "User", "login": login}),
    }
}

fn nodes(items: impl Iterator<Item = Value>) -> Value {
    json!({"nodes": items.collect::<Vec<_>>()})
}
