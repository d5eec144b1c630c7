//! The `pull-request` template, with the real `gh`. The stand-in's replies hold those fields of
//! GitHub's REST description (`@octokit/openapi` 24) that Relay reads.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::sandbox::{Process, TestSandbox};
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, wait_until, web};

const URL: &str = "https://github.example/acme/shop/pull/7";

/// The state of the stand-in for GitHub, which has at most one pull request.
#[derive(Default)]
struct GitHub {
    opened: Vec<Value>,
    body: Value,
    base: String,
    is_closed: bool,
    is_down: bool,
    merged_as: Option<String>,
    red_commits: Vec<String>,
    reviews: Vec<Value>,
    polls: usize,
}

/// A board with one card, which ships through the stand-in.
struct Project {
    _runner: Process,
    team: Team,
    github: Arc<Mutex<GitHub>>,
    card: String,
}

impl GitHub {
    fn answer(&mut self, method: &str, path: &str, body: &[u8], head: &str) -> (u16, Value) {
        let is_open = !self.is_closed && self.merged_as.is_none();
        let pull = json!({
            "number": 7,
            "html_url": URL,
            "body": self.body,
            "state": if is_open { "open" } else { "closed" },
            "head": {"sha": head},
            "base": {"ref": self.base},
            "merged_at": self.merged_as.as_ref().map(|_| "2026-01-02T03:04:05Z"),
            "merge_commit_sha": self.merged_as.clone().unwrap_or("a".repeat(40)),
        });
        let (route, query) = path.split_once('?').unwrap_or((path, ""));
        self.polls += usize::from(route == "pulls");
        match (method, route.split('/').collect::<Vec<_>>().as_slice()) {
            _ if self.is_down => (502, json!({"message": "Server Error"})),
            ("GET", ["pulls"]) => {
                let is_asked_for = query.replace("%3A", ":").contains("head=acme:rly-1-add-a")
                    && query.contains("state=all");
                let found = if is_asked_for { self.opened.len() } else { 0 };
                (200, json!(vec![pull; found]))
            }
            ("POST", ["pulls"]) => {
                self.opened.push(serde_json::from_slice(body).unwrap());
                self.body = self.opened.last().unwrap()["body"].clone();
                self.base = self.opened.last().unwrap()["base"].as_str().unwrap().to_owned();
                (201, pull)
            }
            ("PATCH", ["pulls", "7"]) => {
                self.body = serde_json::from_slice::<Value>(body).unwrap()["body"].clone();
                (200, pull)
            }
            ("GET", ["pulls", "7", "reviews"]) => (200, json!(self.reviews)),
            ("GET", ["pulls", "7", "reviews", _, "comments"]) => (
                200,
                json!([{"path": "a.txt", "line": null, "original_line": 1, "body": "Too short"}]),
            ),
            ("GET", ["commits", commit, "check-runs"]) => {
                let conclusion = if self.red_commits.iter().any(|red| red == commit) {
                    "failure"
                } else {
                    "success"
                };
                let check = json!({
                    "name": "lint",
                    "status": "completed",
                    "conclusion": conclusion,
                    "html_url": null,
                    "output": {"title": null, "summary": "Trailing space"},
                });
                (200, json!({"total_count": 1, "check_runs": [check]}))
            }
            ("GET", ["commits", _, "status"]) => (200, json!({"state": "pending", "statuses": []})),
            _ => (404, json!({"message": "Not Found"})),
        }
    }
}

impl Project {
    fn start(max_rounds: u32) -> Project {
        Project::start_in(TestSandbox::new().with_a_remote(), max_rounds, "")
    }

    fn start_in(mut sandbox: TestSandbox, max_rounds: u32, base: &str) -> Project {
        let github = Arc::<Mutex<GitHub>>::default();
        let head_file = sandbox.path("remote.git/refs/heads/rly-1-add-a");
        let state = Arc::clone(&github);
        let proxy = web::serve(move |request, body| {
            let path = request
                .url()
                .strip_prefix("http://api.github.localhost/repos/acme/shop/")
                .unwrap_or_default();
            let head = std::fs::read_to_string(&head_file).unwrap_or_default();
            let (status, reply) =
                state.lock().unwrap().answer(request.method().as_str(), path, &body, head.trim());
            Some((status, reply.to_string().into_bytes()))
        });
        sandbox.add_tool("gh");
        for (name, value) in [
            ("HTTP_PROXY", &*proxy),
            ("HTTPS_PROXY", &proxy),
            ("GH_HOST", "github.localhost"),
            ("GH_REPO", "acme/shop"),
            ("GH_TOKEN", "dummy-token"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
        ] {
            sandbox.set(name, value);
        }
        let mut template = built_in("pull-request");
        let watch = &mut template["flows"][1]["nodes"][3];
        watch["success_check_interval"] = json!("1s");
        watch["run"] = json!(watch["run"].as_str().unwrap().replace('5', &max_rounds.to_string()));
        let team = Team::serve(sandbox, template);
        team.write("repo/.git/info/exclude", ".relay");
        team.write("repo/.relay/runner.json", r#"{"capacity": {"exclusive": 1}}"#);
        let card = team.card("Add a", "echo line >> a.txt; finish");
        team.ok(&["base", &card, base]);
        let project = Project { _runner: team.runner(), team, github, card };
        project.approve();
        project
    }

    /// Approves the card, and returns the commit that the pull request then waits with.
    fn approve(&self) -> String {
        self.team.rests(&self.card, "Code:Review in_review");
        self.team.ok(&["approve", &self.card]);
        wait_until("it waits for the merge", || {
            self.team.ok(&["why", &self.card]).contains("to be merged")
        });
        self.head()
    }

    fn head(&self) -> String {
        self.team.sh("git -C ../remote.git rev-parse rly-1-add-a")
    }

    fn change(&self, change: impl FnOnce(&mut GitHub)) {
        change(&mut self.github.lock().unwrap());
    }

    fn wait_for_two_polls(&self) {
        let polls = || self.github.lock().unwrap().polls;
        let before = polls();
        wait_until("it has polled twice", || polls() >= before + 2);
    }

    fn wait_until_the_agent_is_told(&self, words: &str) {
        wait_until("the agent has been told", || {
            self.team.read("shared/prompts/RLY-1-implement").contains(words)
        });
    }
}

fn review(association: &str, commit: &str, body: &str) -> Value {
    json!({
        "id": body.len(),
        "user": {"login": association.to_lowercase()},
        "state": "CHANGES_REQUESTED",
        "body": body,
        "commit_id": commit,
        "author_association": association,
    })
}

#[test]
fn one_pull_request_goes_through_red_ci_a_requested_change_and_a_merge() {
    let project = Project::start(5);
    let team = &project.team;
    let card = &project.card;
    let first = project.head();
    team.rests(&team.card("Meanwhile", "touch b.txt; finish"), "Code:Review in_review");
    project.change(|github| github.reviews.push(review("NONE", &first, "A stranger's wish")));
    project.wait_for_two_polls();
    project.change(|github| github.is_down = true);
    project.wait_for_two_polls();
    assert!(team.history(card).ends_with("open:succeeded watch:none"));

    team.sh("touch theirs.txt; git add -A; git commit -qm Theirs; git push -q origin main");
    project.change(|github| {
        github.is_down = false;
        github.red_commits = vec![first];
    });
    project.wait_until_the_agent_is_told("This check failed: lint\nTrailing space");
    let second = project.approve();
    project.change(|github| github.reviews.push(review("MEMBER", &second, "Say more")));
    project.wait_until_the_agent_is_told("member asks for changes: Say more\n- a.txt:1: Too short");
    project.approve();

    let merged = team.sh("
        git fetch -q origin
        git merge -q --squash origin/rly-1-add-a > /dev/null
        git commit -qm Merged
        git push -q origin main
        git rev-parse HEAD");
    project.change(|github| github.merged_as = Some(merged.clone()));
    let done = team.rests(card, "Done ready");
    assert_eq!(done["landed_sha"], merged);
    assert_eq!(done["pr_url"], URL);
    assert_eq!(team.sh("cat a.txt"), "line\nline\nline");
    let opened = json!([{
        "head": "rly-1-add-a",
        "base": "main",
        "title": "RLY-1 Add a",
        "body": "echo line >> a.txt; finish",
    }]);
    let mut sent = json!(project.github.lock().unwrap().opened);
    let (_evidence, description) = sent[0]["body"].as_str().unwrap().rsplit_once("\n\n").unwrap();
    sent[0]["body"] = json!(description);
    assert_eq!(sent, opened);
}

#[test]
fn a_closed_pull_request_and_too_many_rounds_each_ask_a_person() {
    let project = Project::start(1);
    let team = &project.team;
    let card = &project.card;
    project.change(|github| github.red_commits.push(project.head()));
    let second = project.approve();
    project.change(|github| github.red_commits.push(second));
    team.rests(card, "Ship needs_input");
    assert_has(&team.last_detail(card), "has come back 1 time");
    team.ok(&["retry", card]);
    project.approve();

    project.change(|github| github.is_closed = true);
    team.rests(card, "Ship needs_input");
    assert_has(&team.last_detail(card), "was closed without a merge");
}

#[test]
fn a_reviewers_own_commit_is_taken_in_and_never_overwritten() {
    let project = Project::start(5);
    let team = &project.team;
    team.sh("
        git clone -q -b rly-1-add-a ../remote.git ../theirs
        cd ../theirs
        touch theirs.txt
        git add -A; git commit -qm Theirs --author 'Person <person@example.com>'
        git push -q");
    project.wait_until_the_agent_is_told("Someone added commits");
    project.approve();
    assert_has(&team.sh("git -C ../remote.git ls-tree rly-1-add-a"), "theirs.txt");
}

#[test]
fn the_body_has_the_evidence_of_the_latest_round_and_keeps_what_people_wrote() {
    let project = Project::start(5);
    let body = || project.github.lock().unwrap().body.as_str().unwrap().to_owned();
    let first = body();
    assert_has(&first, "### Evidence: no warnings");
    assert_has(&first, "1 file, +1 −0");
    assert!(first.ends_with("\n\necho line >> a.txt; finish"), "{first}");

    let head = project.head();
    project.change(|github| {
        github.body = json!(format!("Ready soon.\r\n{first}"));
        github.red_commits.push(head);
    });
    project.wait_until_the_agent_is_told("Trailing space");
    project.approve();
    let second = body();
    assert_has(&second, "1 file, +2 −0");
    assert!(second.starts_with("Ready soon.\n") && second.ends_with("; finish"), "{second}");
    assert_eq!(second.matches("### Evidence").count(), 1);
}

#[test]
fn a_hotfix_goes_by_a_pull_request_to_its_release_branch_alone() {
    let sandbox = TestSandbox::new().with_a_remote().with_a_release_branch();
    let project = Project::start_in(sandbox, 5, "release/2.2");
    let Project { team, card, .. } = &project;
    assert_eq!(project.github.lock().unwrap().opened[0]["base"], "release/2.2");
    let own = team.sh("git -C ../remote.git log --format=%s release/2.2..rly-1-add-a");
    assert_eq!(own, "Work of implement");

    project.change(|github| github.base = "main".to_owned());
    team.rests(card, "Ship needs_input");
    assert_has(&team.ok(&["why", card]), "is for main, and the card's base is release/2.2");

    let head = project.head();
    team.sh(&format!("git -C ../remote.git update-ref refs/heads/release/2.2 {head}"));
    project.change(|github| {
        github.base = "release/2.2".to_owned();
        github.merged_as = Some(head.clone());
    });
    team.ok(&["retry", card]);
    assert_eq!(team.rests(card, "Done ready")["landed_sha"], head);
    assert_eq!(team.files_on_the_remote(), "newer.txt\nshared.txt\ntest.sh");
}
