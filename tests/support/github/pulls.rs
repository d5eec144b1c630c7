//! The stand-in's pull requests, with their reviews and their merge queue's events.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::shapes::{self, LONG_AGO, REPO_API, REPO_PAGE, merged};
use super::{Answer, Call, State, VIEWER};

/// The number of the first one. It is far from those of issues, with which it shares a series.
pub const FIRST_NUMBER: usize = 7001;

/// The repository's pull requests.
#[derive(Default)]
pub struct Pulls {
    pub all: Vec<Pull>,
    /// A bare repository, whose branches are the pull requests'.
    pub remote: Option<PathBuf>,
    /// How often anyone has pushed. As on GitHub, that changes the reply about every pull request.
    pub pushes: i64,
}

/// One pull request.
pub struct Pull {
    pub branch: String,
    pub base: String,
    pub title: String,
    pub body: String,
    /// Its commit, unless there is a remote.
    pub head: String,
    pub is_closed: bool,
    pub is_a_draft: bool,
    pub merged_as: Option<String>,
    /// Its `mergeable_state`. With `unknown`, `mergeable` is null, and with `dirty` it is false.
    pub merge_state: &'static str,
    /// Each is an author, a state and a body, and has one comment on `a.txt`.
    pub reviews: Vec<(&'static str, &'static str, &'static str)>,
    /// Each is an event's name and its time.
    pub queue_events: Vec<(&'static str, String)>,
}

impl Pull {
    pub fn new(branch: &str, head: &str) -> Pull {
        Pull {
            branch: branch.to_owned(),
            base: "main".to_owned(),
            title: branch.to_owned(),
            body: String::new(),
            head: head.to_owned(),
            is_closed: false,
            is_a_draft: false,
            merged_as: None,
            merge_state: "clean",
            reviews: Vec::new(),
            queue_events: Vec::new(),
        }
    }
}

pub(super) fn routes(state: &mut State, call: &Call) -> Option<Answer> {
    let pulls = &mut state.pulls;
    let (number, rest) = match (&*call.method, &call.route()?[..]) {
        ("GET", ["pulls"]) => return Some(pulls.list(call)),
        ("POST", ["pulls"]) => return Some(pulls.open(&call.body)),
        (_, ["pulls", number, rest @ ..]) => (number.parse::<usize>().ok()?, rest.join("/")),
        (_, ["issues", number, "timeline"]) => (number.parse().ok()?, "timeline".to_owned()),
        _ => return None,
    };
    let index = number.checked_sub(FIRST_NUMBER)?;
    let pull = pulls.all.get_mut(index)?;
    Some(match (&*call.method, &*rest) {
        ("GET", "") => Answer::ok(pulls.in_full(index)),
        ("PATCH", "") if call.body["state"] == "closed" => {
            pull.is_closed = true;
            Answer::ok(pulls.in_full(index))
        }
        ("PATCH", "") => {
            pull.body = call.body["body"].as_str()?.to_owned();
            Answer::ok(pulls.in_full(index))
        }
        ("GET", "reviews") => Answer::page(call, pulls.of_each_review(index, review)),
        ("GET", "comments") => Answer::page(call, pulls.of_each_review(index, line_comment)),
        ("GET", "timeline") => Answer::page(call, pull.queue_events.iter().map(event).collect()),
        _ => return None,
    })
}

impl Pulls {
    fn list(&self, call: &Call) -> Answer {
        let is_wanted = |index: &usize| {
            let pull = &self.all[*index];
            let is_open = !pull.is_closed && pull.merged_as.is_none();
            call.parameter("head").is_none_or(|head| head == format!("acme:{}", pull.branch))
                && (is_open || call.parameter("state") == Some("all"))
        };
        let newest_first = (0..self.all.len()).rev().filter(is_wanted);
        Answer::page(call, newest_first.map(|index| self.in_brief(index)).collect())
    }

    fn open(&mut self, request: &Value) -> Answer {
        let field = |name: &str| request[name].as_str().unwrap().to_owned();
        let pull = Pull::new(&field("head"), "");
        self.all.push(Pull {
            base: field("base"),
            title: field("title"),
            body: field("body"),
            ..pull
        });
        Answer::new(201, self.in_full(self.all.len() - 1))
    }

    fn head_of(&self, pull: &Pull) -> String {
        let Some(remote) = &self.remote else { return pull.head.clone() };
        let file = remote.join("refs/heads").join(&pull.branch);
        std::fs::read_to_string(file).unwrap().trim().to_owned()
    }

    fn in_brief(&self, index: usize) -> Value {
        let pull = &self.all[index];
        let number = FIRST_NUMBER + index;
        let url = format!("{REPO_API}/pulls/{number}");
        let is_open = !pull.is_closed && pull.merged_as.is_none();
        let side = |branch: &str, commit: &str| {
            json!({
                "label": format!("acme:{branch}"), "ref": branch, "sha": commit,
                "user": shapes::user("acme"), "repo": shapes::repository(self.pushes),
            })
        };
        let relations = "comments commits statuses html issue review_comments review_comment self";
        let fields = json!({
            "id": number, "node_id": format!("PR_{number}"), "number": number,
            "url": url, "html_url": format!("{REPO_PAGE}/pull/{number}"),
            "state": if is_open { "open" } else { "closed" },
            "locked": false, "draft": pull.is_a_draft,
            "title": pull.title, "body": pull.body,
            "user": shapes::user(VIEWER), "author_association": "OWNER",
            "labels": [], "milestone": null, "assignee": null, "auto_merge": null,
            "created_at": LONG_AGO, "updated_at": LONG_AGO,
            "closed_at": (!is_open).then_some(LONG_AGO),
            "merged_at": pull.merged_as.as_ref().map(|_| LONG_AGO),
            "merge_commit_sha": pull.merged_as.clone().unwrap_or("a".repeat(40)),
            "head": side(&pull.branch, &self.head_of(pull)),
            "base": side(&pull.base, &"b".repeat(40)),
            "_links": hrefs(&url, relations),
        });
        let links = "diff patch issue commits review_comments review_comment comments statuses";
        merged(fields, shapes::links(&url, links))
    }

    fn in_full(&self, index: usize) -> Value {
        let pull = &self.all[index];
        let fields = json!({
            "merged": pull.merged_as.is_some(),
            "merged_by": pull.merged_as.as_ref().map(|_| shapes::user(VIEWER)),
            "mergeable": (pull.merge_state != "unknown").then_some(pull.merge_state != "dirty"),
            "mergeable_state": pull.merge_state,
            "maintainer_can_modify": false,
            "comments": 0, "review_comments": pull.reviews.len(),
            "commits": 1, "additions": 1, "deletions": 0, "changed_files": 1,
        });
        merged(self.in_brief(index), fields)
    }

    /// One object for each review, of the fields that a review shares with its comment, and `more`.
    fn of_each_review(&self, index: usize, more: fn(&Value, &str, &str) -> Value) -> Vec<Value> {
        let pull = &self.all[index];
        let number = FIRST_NUMBER + index;
        let mut objects = Vec::new();
        for (id, (author, state, body)) in (1..).zip(&pull.reviews) {
            let page = format!("{REPO_PAGE}/pull/{number}#pullrequestreview-{id}");
            let shared = json!({
                "id": id, "node_id": format!("PRR_{id}"), "html_url": page,
                "pull_request_url": format!("{REPO_API}/pulls/{number}"),
                "user": shapes::user(author),
                // This is what a private member of the organisation is shown as.
                "author_association": if *author == VIEWER { "OWNER" } else { "CONTRIBUTOR" },
                "commit_id": self.head_of(pull),
            });
            objects.push(merged(more(&shared, state, body), shared));
        }
        objects
    }
}

fn review(_shared: &Value, state: &str, body: &str) -> Value {
    json!({"state": state, "body": body, "_links": hrefs(REPO_API, "html pull_request")})
}

fn line_comment(shared: &Value, _state: &str, _body: &str) -> Value {
    json!({
        "url": format!("{REPO_API}/pulls/comments/{}", shared["id"]),
        "pull_request_review_id": shared["id"],
        "original_commit_id": shared["commit_id"],
        "path": "a.txt", "diff_hunk": "@@ -0,0 +1 @@\n+line", "line": 1, "original_line": 1,
        "body": "Too short",
        "created_at": LONG_AGO, "updated_at": LONG_AGO,
        "_links": hrefs(REPO_API, "self html pull_request"),
    })
}

fn event((name, time): &(&str, String)) -> Value {
    json!({
        "id": 1, "node_id": "E_1", "url": format!("{REPO_API}/issues/events/1"),
        "actor": shapes::user(VIEWER), "event": name, "created_at": time,
        "commit_id": null, "commit_url": null, "performed_via_github_app": null,
    })
}

fn hrefs(url: &str, relations: &str) -> Value {
    Value::Object(
        relations.split(' ').map(|name| (name.to_owned(), json!({"href": url}))).collect(),
    )
}
