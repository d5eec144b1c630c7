//! Reads a commit's checks, which GitHub keeps in three places: check runs, workflow runs and statuses.

use itertools::Itertools;
use serde::Deserialize;

use super::api::GitHub;
use super::error::{Result, unless_hidden};
use crate::model::forge::{Check, CheckState, CommitChecks, Stop};
use crate::model::time::Time;

const ACTIONS_APP: &str = "github-actions";

/// A check run, or a workflow's job, which has the same id and most of the same fields.
#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    status: String,
    conclusion: Option<String>,
    completed_at: Option<Time>,
    html_url: Option<String>,
    output: Option<CheckOutput>,
    check_suite: Option<CheckSuite>,
    app: Option<App>,
}

#[derive(Default, Deserialize)]
struct CheckOutput {
    title: Option<String>,
    summary: Option<String>,
    annotations_count: u64,
}

#[derive(Deserialize)]
struct CheckSuite {
    id: u64,
}

#[derive(Deserialize)]
struct App {
    id: i64,
    slug: Option<String>,
}

/// One run of a workflow. Its jobs are the check runs of its suite.
#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    name: Option<String>,
    path: String,
    workflow_id: u64,
    event: String,
    status: Option<String>,
    conclusion: Option<String>,
    check_suite_id: Option<u64>,
    /// When its latest attempt began.
    run_started_at: Option<Time>,
    html_url: String,
}

/// The latest status of one context.
#[derive(Deserialize)]
struct Status {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl GitHub {
    /// The latest result of each of a commit's checks.
    ///
    /// A fine-grained token may not read check runs. The jobs of workflow runs are then read instead.
    pub fn checks_of(&self, commit: &str) -> Result<CommitChecks> {
        let path = self.path(&format!("commits/{commit}/check-runs"));
        let check_runs = unless_hidden(self.list::<CheckRun>(&path, "/check_runs"))?;
        let path = format!("actions/runs?head_sha={commit}&exclude_pull_requests=true");
        let workflows = self.list::<WorkflowRun>(&self.path(&path), "/workflow_runs");
        let mut is_incomplete = check_runs.is_none();
        let mut checks = match check_runs {
            Some(runs) => from_check_runs(runs, &unless_hidden(workflows)?.unwrap_or_default()),
            None => self.read_the_jobs(&workflows?)?,
        };
        let path = self.path(&format!("commits/{commit}/status"));
        match unless_hidden(self.list::<Status>(&path, "/statuses"))? {
            Some(statuses) => checks.extend(statuses.into_iter().map(Check::from)),
            None => is_incomplete = true,
        }
        Ok(CommitChecks { checks, is_incomplete })
    }

    fn read_the_jobs(&self, workflows: &[WorkflowRun]) -> Result<Vec<Check>> {
        let mut checks = Vec::new();
        for workflow in workflows.iter().filter(|one| !one.is_replaced_in(workflows)) {
            let path = self.path(&format!("actions/runs/{}/jobs", workflow.id));
            checks.extend(workflow.checks(self.list(&path, "/jobs")?));
        }
        Ok(checks)
    }
}

fn from_check_runs(runs: Vec<CheckRun>, workflows: &[WorkflowRun]) -> Vec<Check> {
    let mut by_suite = runs.into_iter().into_group_map_by(CheckRun::suite);
    let mut checks = Vec::new();
    for workflow in workflows {
        let jobs = by_suite.remove(&workflow.check_suite_id).unwrap_or_default();
        if !workflow.is_replaced_in(workflows) {
            checks.extend(workflow.checks(jobs));
        }
    }
    let newest_first = by_suite.into_values().flatten().sorted_by_key(|run| run.id).rev();
    let latest =
        newest_first.unique_by(|run| (run.name.clone(), run.app.as_ref().map(|app| app.id)));
    checks.extend(latest.map(Check::from));
    checks
}

impl WorkflowRun {
    /// Whether the same workflow has been started again for the same event. That often cancels this run.
    fn is_replaced_in(&self, all: &[WorkflowRun]) -> bool {
        all.iter().any(|other| {
            other.id > self.id && other.workflow_id == self.workflow_id && other.event == self.event
        })
    }

    /// A check for each of its jobs, and one for itself if they do not show its state. It has no jobs
    /// while it waits for approval or if its file is invalid, and some come only when others have ended.
    fn checks(&self, jobs: Vec<CheckRun>) -> Vec<Check> {
        let own_state = state_of(self.status.as_deref(), self.conclusion.as_deref());
        let mut checks = Vec::new();
        for job in jobs {
            let is_of_an_earlier_attempt =
                job.completed_at.is_some() && job.completed_at < self.run_started_at;
            let log_id = Some(job.id);
            let mut check = Check { log_id, ..Check::from(job) };
            if is_of_an_earlier_attempt
                && own_state == CheckState::Running
                && check.state != CheckState::Passed
            {
                check.state = CheckState::Running;
            }
            checks.push(check);
        }
        let has_passed = |state| state == CheckState::Passed;
        if !has_passed(own_state) && checks.iter().all(|check| has_passed(check.state)) {
            let name = self.name.as_ref().unwrap_or(&self.path);
            let summary = format!("It is the workflow in {}, and not one of its jobs.", self.path);
            checks.push(Check {
                url: Some(self.html_url.clone()),
                is_a_workflow: true,
                summary,
                ..Check::new(format!("{name} (workflow)"), own_state)
            });
        }
        checks
    }
}

impl CheckRun {
    fn suite(&self) -> Option<u64> {
        self.check_suite.as_ref().map(|suite| suite.id)
    }
}

impl From<CheckRun> for Check {
    fn from(run: CheckRun) -> Check {
        let output = run.output.unwrap_or_default();
        let is_a_job = run.app.as_ref().is_some_and(|app| app.slug.as_deref() == Some(ACTIONS_APP));
        Check {
            name: run.name,
            state: state_of(Some(&run.status), run.conclusion.as_deref()),
            url: run.html_url,
            is_a_workflow: false,
            summary: [output.title, output.summary].into_iter().flatten().join("\n"),
            app: run.app.map(|app| app.id),
            annotations_id: (output.annotations_count > 0).then_some(run.id),
            log_id: is_a_job.then_some(run.id),
        }
    }
}

impl From<Status> for Check {
    fn from(status: Status) -> Check {
        let state = match status.state.as_str() {
            "pending" => CheckState::Running,
            "success" => CheckState::Passed,
            "failure" | "error" => CheckState::Failed,
            _ => CheckState::Stopped(Stop::Unknown),
        };
        let summary = status.description.unwrap_or_default();
        Check { url: status.target_url, summary, ..Check::new(status.context, state) }
    }
}

fn state_of(status: Option<&str>, conclusion: Option<&str>) -> CheckState {
    match (status, conclusion) {
        (Some("action_required"), _) | (Some("completed"), Some("action_required")) => {
            CheckState::Stopped(Stop::NeedsAction)
        }
        (Some("completed"), Some("success" | "neutral" | "skipped")) => CheckState::Passed,
        (Some("completed"), Some("failure" | "timed_out" | "startup_failure")) => {
            CheckState::Failed
        }
        (Some("completed"), Some("cancelled")) => CheckState::Stopped(Stop::Cancelled),
        (Some("completed"), Some("stale")) => CheckState::Stopped(Stop::Stale),
        (Some("completed"), _) => CheckState::Stopped(Stop::Unknown),
        _ => CheckState::Running,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_conclusion_passes_fails_or_stops() {
        for (conclusion, expected) in [
            ("success", CheckState::Passed),
            ("neutral", CheckState::Passed),
            ("skipped", CheckState::Passed),
            ("failure", CheckState::Failed),
            ("timed_out", CheckState::Failed),
            ("startup_failure", CheckState::Failed),
            ("cancelled", CheckState::Stopped(Stop::Cancelled)),
            ("action_required", CheckState::Stopped(Stop::NeedsAction)),
            ("stale", CheckState::Stopped(Stop::Stale)),
            ("something_new", CheckState::Stopped(Stop::Unknown)),
        ] {
            assert_eq!(state_of(Some("completed"), Some(conclusion)), expected, "{conclusion}");
        }
        for status in ["queued", "in_progress", "waiting", "requested", "pending"] {
            assert_eq!(state_of(Some(status), None), CheckState::Running, "{status}");
        }
    }
}
