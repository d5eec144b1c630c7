//! Reads why a check has failed: its annotations, and the end of the failed step's log.

use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;

use super::api::GitHub;
use super::error::{Error, Result};
use crate::model::forge::{Annotation, Check, FailureDetails, StepLog};
use crate::model::time::Time;

const LOG_LINES: usize = 80;
/// The marks that a runner of Actions puts in a log.
const START_OF_A_STEP: &str = "##[group]Run ";
const ERROR: &str = "##[error]";
const FOLDS: [&str; 2] = ["##[group]", "##[endgroup]"];

#[derive(Deserialize)]
struct AnnotationReply {
    path: String,
    start_line: u64,
    annotation_level: Option<String>,
    title: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Job {
    #[serde(default)]
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    name: String,
    conclusion: Option<String>,
    /// Both are cut to whole seconds.
    started_at: Option<Time>,
    completed_at: Option<Time>,
}

/// A line of a log, with the time that GitHub has put before it.
struct Line<'a> {
    at: Time,
    text: &'a str,
}

impl GitHub {
    /// What GitHub has on a failed check. A part that cannot be read, such as a log that has expired,
    /// is noted and left out, since the agent can still reproduce the failure.
    pub fn details_of(&self, check: &Check) -> Result<FailureDetails> {
        let mut details = FailureDetails::default();
        if let Some(id) = check.annotations_id {
            match self.annotations(id) {
                Ok(annotations) => details.annotations = annotations,
                Err(error) => details.gaps.push(describe_a_gap("annotations", error)?),
            }
        }
        if let Some(id) = check.log_id {
            match self.log_of_the_failed_step(id) {
                Ok(log) => details.log = Some(log),
                Err(error) => details.gaps.push(describe_a_gap("log", error)?),
            }
        }
        Ok(details)
    }

    fn annotations(&self, id: u64) -> Result<Vec<Annotation>> {
        let path = self.path(&format!("check-runs/{id}/annotations?per_page=100"));
        let first_page: Vec<AnnotationReply> = self.get_once(&path)?.json()?;
        Ok(first_page.into_iter().map(Annotation::from).collect())
    }

    fn log_of_the_failed_step(&self, job_id: u64) -> Result<StepLog> {
        let job: Job = self.get_once(&self.path(&format!("actions/jobs/{job_id}")))?.json()?;
        let step = job.steps.iter().find(|step| step.conclusion.as_deref() == Some("failure"));
        let log = self.get_text(&self.path(&format!("actions/jobs/{job_id}/logs")))?;
        Ok(StepLog { step: step.map(|step| step.name.clone()), lines: end_of_a_step(&log, step) })
    }
}

/// A rate limit stays an error, since it is known to pass.
fn describe_a_gap(part: &str, error: Error) -> Result<String> {
    match error {
        Error::RateLimited { .. } => Err(error),
        _ => Ok(format!("Its {part} could not be read. {error}")),
    }
}

/// The last lines of a step, or with no step, those before the job's last error.
///
/// A log does not say where a step ends, and the steps on either side share a second with it. So the
/// times narrow it down, and the runner's marks give the exact lines.
fn end_of_a_step(log: &str, step: Option<&Step>) -> Vec<String> {
    let mut lines = timed_lines(log);
    if let Some(Step { started_at: Some(start), completed_at: Some(end), .. }) = step {
        let during = *start..*end + Duration::from_secs(1);
        if lines.iter().any(|line| during.contains(&line.at)) {
            lines.retain(|line| during.contains(&line.at));
        }
    }
    if let Some(last_error) = lines.iter().rposition(|line| line.text.starts_with(ERROR)) {
        lines.truncate(last_error + 1);
        let start = lines.iter().rposition(|line| line.text.starts_with(START_OF_A_STEP));
        lines.drain(..start.unwrap_or(0));
    }
    lines.drain(..lines.len().saturating_sub(LOG_LINES));
    lines.iter().filter_map(|line| plain(line.text)).collect()
}

/// A line that has no time of its own belongs to the one before it.
fn timed_lines(log: &str) -> Vec<Line<'_>> {
    let mut lines = Vec::new();
    let mut at = Time::default();
    for line in log.lines().map(|line| line.trim_start_matches('\u{feff}')) {
        let (first_word, rest) = line.split_once(' ').unwrap_or((line, ""));
        let mut text = line;
        if let Ok(time) = first_word.parse::<Timestamp>() {
            at = time.into();
            text = rest;
        }
        lines.push(Line { at, text });
    }
    lines
}

/// A line without its colours and folding marks, unless it was only such a mark.
fn plain(line: &str) -> Option<String> {
    let text = FOLDS.iter().find_map(|mark| line.strip_prefix(mark));
    if text == Some("") {
        return None;
    }
    Some(anstream::adapter::strip_str(text.unwrap_or(line)).to_string())
}

impl From<AnnotationReply> for Annotation {
    fn from(reply: AnnotationReply) -> Annotation {
        let mut parts: Vec<_> = [reply.title, reply.message].into_iter().flatten().collect();
        parts.retain(|part| !part.is_empty());
        Annotation {
            path: reply.path,
            line: reply.start_line,
            is_a_failure: reply.annotation_level.as_deref() == Some("failure"),
            message: anstream::adapter::strip_str(&parts.join(": ")).to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "\u{feff}\
2026-01-02T03:04:01.1000000Z ##[group]Run make lint
2026-01-02T03:04:05.1000000Z ##[error]This step may fail.
2026-01-02T03:04:05.2000000Z ##[group]Run make test
2026-01-02T03:04:05.3000000Z ##[endgroup]
2026-01-02T03:04:07.0000000Z \x1b[31mFAIL\x1b[0m cart
  at line 3
2026-01-02T03:04:08.1000000Z ##[error]Process completed with exit code 2.
2026-01-02T03:04:08.2000000Z ##[group]Run make report
2026-01-02T03:04:11.0000000Z ##[error]No report.
2026-01-02T03:04:12.0000000Z Post job cleanup.";

    fn step(from_second: u8, to_second: u8) -> Step {
        let at = |second| format!("2026-01-02T03:04:{second:02}Z").parse::<Timestamp>().unwrap();
        Step {
            name: String::new(),
            conclusion: None,
            started_at: Some(at(from_second).into()),
            completed_at: Some(at(to_second).into()),
        }
    }

    #[test]
    fn the_failed_step_is_cut_from_those_that_share_a_second_with_it() {
        assert_eq!(
            end_of_a_step(LOG, Some(&step(5, 8))).join("\n"),
            "Run make test\nFAIL cart\n  at line 3\n##[error]Process completed with exit code 2."
        );
    }

    #[test]
    fn with_no_step_or_wrong_times_the_last_error_ends_it() {
        let expected = ["Run make report", "##[error]No report."];
        assert_eq!(end_of_a_step(LOG, None), expected);
        assert_eq!(end_of_a_step(LOG, Some(&step(40, 41))), expected);
    }

    #[test]
    fn a_long_step_keeps_its_last_lines() {
        let log: Vec<_> = (1..=500).map(|number| number.to_string()).collect();
        assert_eq!(end_of_a_step(&log.join("\n"), None), log[500 - LOG_LINES..]);
    }
}
