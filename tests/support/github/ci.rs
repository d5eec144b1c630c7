//! The stand-in's workflow runs, checks and statuses, and what its branches require.

use serde_json::{Value, json};

use super::shapes::{self, API, LONG_AGO, REPO_API, REPO_PAGE, merged};
use super::{Answer, Call, State};

pub const ACTIONS_APP_ID: i64 = 15368;
/// A job's id is its run's times this, plus its place in the run.
const JOB_IDS_IN_A_RUN: usize = 1000;
/// The failed step of every job runs between these times.
const STEP_START: &str = "2026-01-02T03:04:10Z";
const STEP_END: &str = "2026-01-02T03:04:20Z";

/// All that has checked the repository's commits.
#[derive(Default)]
pub struct Ci {
    /// Oldest first. A run's id is its place here, from 1.
    pub runs: Vec<Run>,
    /// Each is a commit, a context and a state.
    pub statuses: Vec<(String, &'static str, &'static str)>,
    /// The checks that every branch's protection requires, each from an app or any.
    pub protected: Vec<(&'static str, Option<i64>)>,
    /// The checks that a ruleset requires.
    pub in_a_ruleset: Vec<&'static str>,
    pub has_a_merge_queue: bool,
}

/// One run of a workflow.
pub struct Run {
    pub commit: String,
    pub workflow: &'static str,
    /// A conclusion, or `queued` or `in_progress`. So is each job's.
    pub result: &'static str,
    pub jobs: Vec<(&'static str, &'static str)>,
    /// It has been started again since its jobs ended.
    pub is_run_again: bool,
    /// What the failed step of each job has printed.
    pub output: String,
}

impl Run {
    pub fn new(commit: &str, result: &'static str, jobs: &[(&'static str, &'static str)]) -> Run {
        Run {
            commit: commit.to_owned(),
            workflow: "CI",
            result,
            jobs: jobs.to_vec(),
            is_run_again: false,
            output: "Trailing space".to_owned(),
        }
    }
}

pub(super) fn routes(state: &mut State, call: &Call) -> Option<Answer> {
    let ci = &state.ci;
    if let Some(id) = call.path.strip_prefix("/job-logs/") {
        return Some(Answer::ok(json!(log(ci.job(id)?.run))).free_of_charge());
    }
    Some(match (&*call.method, &call.route()?[..]) {
        ("GET", ["commits", commit, "check-runs"]) => {
            let jobs = ci.jobs().filter(|job| job.run.commit == *commit);
            counted_page(call, "check_runs", jobs.map(|job| job.as_a_check_run()).collect())
        }
        ("GET", ["commits", commit, "status"]) => ci.combined_status(call, commit),
        ("GET", ["check-runs", id, "annotations"]) => {
            ci.job(id)?;
            Answer::page(call, vec![annotation()])
        }
        ("GET", ["actions", "runs"]) => {
            let runs = ci.runs.iter().enumerate().rev();
            let wanted = runs.filter(|(_, run)| call.parameter("head_sha") == Some(&run.commit));
            let objects = wanted.map(|(index, run)| workflow_run(index + 1, run));
            counted_page(call, "workflow_runs", objects.collect())
        }
        ("GET", ["actions", "runs", id, "jobs"]) => {
            let jobs = ci.jobs().filter(|job| job.run_id().to_string() == *id);
            counted_page(call, "jobs", jobs.map(|job| job.as_a_job()).collect())
        }
        ("GET", ["actions", "jobs", id]) => Answer::ok(ci.job(id)?.as_a_job()),
        ("GET", ["actions", "jobs", id, "logs"]) => {
            Answer::new(302, Value::Null).with_header("location", format!("{API}/job-logs/{id}"))
        }
        ("GET", ["branches", name]) => Answer::ok(ci.branch(name)),
        ("GET", ["rules", "branches", _]) => Answer::page(call, ci.rules()),
        _ => return None,
    })
}

/// A job with its run.
struct Job<'a> {
    id: usize,
    name: &'a str,
    result: &'a str,
    run: &'a Run,
}

impl Ci {
    fn jobs(&self) -> impl Iterator<Item = Job<'_>> {
        (1..).zip(&self.runs).flat_map(|(run_id, run)| {
            let ids = run_id * JOB_IDS_IN_A_RUN..;
            ids.zip(&run.jobs).map(move |(id, (name, result))| Job { id, name, result, run })
        })
    }

    fn job(&self, id: &str) -> Option<Job<'_>> {
        self.jobs().find(|job| job.id.to_string() == id)
    }

    fn combined_status(&self, call: &Call, commit: &str) -> Answer {
        let mut statuses = Vec::new();
        for (id, (_, context, state)) in (1..).zip(&self.statuses).filter(|it| it.1.0 == commit) {
            statuses.push(json!({
                "id": id, "node_id": format!("SC_{id}"), "url": format!("{REPO_API}/statuses/{commit}"),
                "context": context, "state": state, "description": format!("It is {state}."),
                "target_url": "https://ci.example/1", "avatar_url": null,
                "created_at": LONG_AGO, "updated_at": LONG_AGO,
            }));
        }
        let has = |state: &str| statuses.iter().any(|status| status["state"] == state);
        let state = match (has("failure") || has("error"), has("pending") || statuses.is_empty()) {
            (true, _) => "failure",
            (false, true) => "pending",
            (false, false) => "success",
        };
        let fields = json!({
            "state": state, "sha": commit, "total_count": statuses.len(),
            "repository": shapes::minimal_repository(),
            "commit_url": format!("{REPO_API}/commits/{commit}"),
            "url": format!("{REPO_API}/commits/{commit}/status"),
        });
        Answer::page(call, statuses).inside(fields, "statuses")
    }

    fn branch(&self, name: &str) -> Value {
        let is_protected = !self.protected.is_empty();
        let contexts: Vec<_> = self.protected.iter().map(|(context, _)| context).collect();
        let check =
            |(context, app): &(&str, Option<i64>)| json!({"context": context, "app_id": app});
        let id = "b".repeat(40);
        let url = format!("{REPO_API}/commits/{id}");
        json!({
            "name": name,
            "commit": {
                "sha": id, "node_id": "C_1", "url": url, "html_url": url, "comments_url": url,
                "author": null, "committer": null, "parents": [],
                "commit": {
                    "url": url, "author": null, "committer": null, "message": "First",
                    "comment_count": 0, "tree": {"sha": id, "url": url},
                },
            },
            "_links": {"self": REPO_API, "html": REPO_PAGE},
            "protected": is_protected,
            "protection": {
                "enabled": is_protected,
                "required_status_checks": {
                    "enforcement_level": if is_protected { "non_admins" } else { "off" },
                    "contexts": contexts,
                    "checks": self.protected.iter().map(check).collect::<Vec<_>>(),
                },
            },
            "protection_url": format!("{REPO_API}/branches/main/protection"),
        })
    }

    fn rules(&self) -> Vec<Value> {
        let mut rules = vec![json!({"type": "deletion"})];
        if !self.in_a_ruleset.is_empty() {
            let checks: Vec<_> =
                self.in_a_ruleset.iter().map(|it| json!({"context": it})).collect();
            let parameters = json!({"required_status_checks": checks, "strict_required_status_checks_policy": false});
            rules.push(json!({"type": "required_status_checks", "parameters": parameters}));
        }
        if self.has_a_merge_queue {
            let parameters = json!({
                "check_response_timeout_minutes": 60, "grouping_strategy": "ALLGREEN",
                "max_entries_to_build": 5, "max_entries_to_merge": 5, "merge_method": "SQUASH",
                "min_entries_to_merge": 1, "min_entries_to_merge_wait_minutes": 5,
            });
            rules.push(json!({"type": "merge_queue", "parameters": parameters}));
        }
        let source = json!({"ruleset_source_type": "Repository", "ruleset_source": "acme/shop", "ruleset_id": 1});
        rules.into_iter().map(|rule| merged(rule, source.clone())).collect()
    }
}

impl Job<'_> {
    fn run_id(&self) -> usize {
        self.id / JOB_IDS_IN_A_RUN
    }

    /// The fields that a job and its check run share.
    fn shared_fields(&self) -> Value {
        let Job { id, name, result, run } = self;
        let fields = json!({
            "id": id, "node_id": format!("CR_{id}"), "name": name, "head_sha": run.commit,
            "url": format!("{REPO_API}/check-runs/{id}"),
            "html_url": format!("{REPO_PAGE}/actions/runs/{}/job/{id}", self.run_id()),
            "started_at": LONG_AGO, "completed_at": (!is_running(result)).then_some(STEP_END),
        });
        merged(fields, status_and_conclusion(result))
    }

    fn as_a_check_run(&self) -> Value {
        let fields = json!({
            "external_id": null, "details_url": null, "pull_requests": [],
            "check_suite": {"id": self.run_id()},
            // Actions gives no title and no summary.
            "output": {
                "title": null, "summary": null, "text": null,
                "annotations_count": usize::from(self.result == "failure"),
                "annotations_url": format!("{REPO_API}/check-runs/{}/annotations", self.id),
            },
            "app": {
                "id": ACTIONS_APP_ID, "slug": "github-actions", "node_id": "A_1",
                "name": "GitHub Actions", "description": null, "owner": shapes::user("github"),
                "external_url": API, "html_url": API, "permissions": {}, "events": [],
                "created_at": LONG_AGO, "updated_at": LONG_AGO,
            },
        });
        merged(self.shared_fields(), fields)
    }

    fn as_a_job(&self) -> Value {
        let step = json!({
            "number": 2, "name": "Check it", "started_at": STEP_START, "completed_at": STEP_END,
        });
        let fields = json!({
            "run_id": self.run_id(), "run_url": format!("{REPO_API}/actions/runs/{}", self.run_id()),
            "check_run_url": format!("{REPO_API}/check-runs/{}", self.id),
            "created_at": LONG_AGO, "labels": [], "workflow_name": self.run.workflow,
            "head_branch": null, "runner_id": null, "runner_name": null,
            "runner_group_id": null, "runner_group_name": null,
            "steps": [merged(step, status_and_conclusion(self.result))],
        });
        merged(self.shared_fields(), fields)
    }
}

fn workflow_run(id: usize, run: &Run) -> Value {
    let url = format!("{REPO_API}/actions/runs/{id}");
    let fields = json!({
        "id": id, "node_id": format!("WFR_{id}"), "check_suite_id": id, "run_number": id,
        "name": run.workflow, "display_title": run.workflow,
        "workflow_id": shapes::user(run.workflow)["id"],
        "path": format!(".github/workflows/{}.yml", run.workflow.to_lowercase()),
        "event": "pull_request", "head_branch": null, "head_sha": run.commit, "head_commit": null,
        "url": url, "html_url": format!("{REPO_PAGE}/actions/runs/{id}"), "pull_requests": [],
        "created_at": LONG_AGO, "updated_at": LONG_AGO,
        "run_attempt": 1 + usize::from(run.is_run_again),
        "run_started_at": if run.is_run_again { "2026-01-02T04:00:00Z" } else { LONG_AGO },
        "repository": shapes::minimal_repository(), "head_repository": shapes::minimal_repository(),
    });
    let links = shapes::links(&url, "jobs logs check_suite artifacts cancel rerun workflow");
    merged(merged(fields, links), status_and_conclusion(run.result))
}

fn is_running(result: &str) -> bool {
    matches!(result, "queued" | "in_progress")
}

fn status_and_conclusion(result: &str) -> Value {
    if is_running(result) {
        return json!({"status": result, "conclusion": null});
    }
    json!({"status": "completed", "conclusion": result})
}

fn counted_page(call: &Call, field: &str, items: Vec<Value>) -> Answer {
    let count = json!({"total_count": items.len()});
    Answer::page(call, items).inside(count, field)
}

fn annotation() -> Value {
    json!({
        "path": "a.txt", "start_line": 1, "end_line": 1, "start_column": null, "end_column": null,
        "annotation_level": "failure", "title": "", "message": "A line ends in a space",
        "raw_details": null, "blob_href": format!("{REPO_PAGE}/blob/main/a.txt"),
    })
}

/// A job's log, in which the failed step lies between two others.
fn log(run: &Run) -> String {
    let mut log = "\u{feff}2026-01-02T03:04:06.0000000Z ##[group]Run actions/checkout@v4\n\
                   2026-01-02T03:04:10.1000000Z Checked out\n\
                   2026-01-02T03:04:10.2000000Z ##[group]Run make check\n\
                   2026-01-02T03:04:10.2000000Z \x1b[36;1mmake check\x1b[0m\n\
                   2026-01-02T03:04:10.3000000Z ##[endgroup]\n"
        .to_owned();
    for line in run.output.lines() {
        log += &format!("2026-01-02T03:04:15.0000000Z {line}\n");
    }
    log + "2026-01-02T03:04:20.1000000Z ##[error]Process completed with exit code 1.\n\
           2026-01-02T03:04:20.2000000Z Post job cleanup.\n"
}
