//! An agent's attempt that a command judges, whatever the agent says of it.

use std::ffi::OsString;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::json;

use super::attempt::RunningAttempt;
use super::node_files::{self, NodeFiles};
use super::outcome::{NOT_YET, NodeResult};
use super::{agent, requests, set_up, shell_node, verify};
use crate::model::api::endpoints;
use crate::model::flow::NodeType;
use crate::model::input::limits;
use crate::model::protocol::{CardVariables, SuccessCheck};
use crate::model::run::Outcome;

use crate::model::text;
use crate::model::time::{HumanDuration, span};
use crate::runner::commands::{CommandResult, TreeCommands};
use crate::runner::link::JobLog;
use crate::runner::sandbox::HomeKind;
use crate::runner::supervisor::CommandEnding;

const NOTE_BYTES: usize = limits::SUMMARY_BYTES / 2;
/// The fields of the attempt file that an agent must not take instructions from.
const UNTRUSTED: [&str; 4] =
    ["card.title", "card.description", "prior_attempts[].summary", "prior_attempts[].artifact"];

static ARTIFACT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)\bartifact"?\s*:\s*"?(https?://[^\s"]+)"#).expect("a valid pattern")
});

/// What the check found.
struct CheckResult {
    passed: bool,
    /// Such as `exited with code 1`.
    how: String,
    output: String,
    /// What to allow, if it failed for want of something that the sandbox refuses.
    refusal: Option<String>,
}

/// Runs the agent, and then the check.
pub fn run(attempt: &mut RunningAttempt, check: &SuccessCheck) -> Result<NodeResult> {
    let job = attempt.job();
    let launcher = attempt.launcher;
    write_the_attempt_file(attempt, check)?;
    // A resumed session has work in hand, and what a person asks for is not the check's to refuse.
    let is_unprompted = job.agent().resume_session.is_none()
        && job.vars.guidance.is_none()
        && job.vars.findings.is_none();
    if check.before
        && is_unprompted
        && let Some(node_result) = check_before_the_agent(attempt, check)?
    {
        attempt.report.skipped_the_agent = true;
        return Ok(node_result);
    }
    attempt.report.check_exit = None;
    let began = Instant::now();
    let start = attempt.tree.head_position()?;
    let (own, ending) = agent::run(attempt)?;
    let took = span(began.elapsed());
    if own.outcome == Outcome::Blocked || has_asked(attempt) {
        return Ok(own);
    }
    let note = attempt.context.log.masker.mask(read_the_note(&launcher.files).trim());
    attempt.report.artifact = ARTIFACT.captures(&note).map(|found| found[1].to_owned());
    if attempt.has_the_tree_to_itself() {
        attempt.tree.tree.remove_stale_locks()?;
        attempt.tree.keep_dropped_commits(&start, attempt.context)?;
    }

    let CheckResult { passed, how, output, refusal } = judge(attempt, check)?;
    let agent = match ending {
        CommandEnding::Exited(code) => format!("exited with code {code}"),
        CommandEnding::TimedOut => "was stopped at its time limit".to_owned(),
        CommandEnding::FellSilent => "fell silent and was stopped".to_owned(),
    };
    let mut summary = format!(
        "Attempt {} of {}: the agent {agent} after {took}, and the check {how}.",
        check.attempt, check.max_attempts
    );
    if !note.is_empty() {
        summary += &format!("\n\nThe agent's note:\n{}", text::head(&note, NOTE_BYTES));
    }
    let mut end_of_output = None;
    if !output.is_empty() {
        summary += "\n\nThe check's output ends:\n";
        let room = limits::SUMMARY_BYTES.saturating_sub(summary.len());
        end_of_output = Some(text::tail(&output, room).to_owned());
    }
    let node_result = if passed {
        NodeResult::new(Outcome::Succeeded, summary)
    } else {
        shell_node::failure(launcher, refusal.as_deref(), summary)
    };
    Ok(NodeResult { no_changes: own.no_changes, output: end_of_output, ..node_result })
}

/// Runs the check first. Returns a verdict if that passes or is blocked, so that no agent is needed.
fn check_before_the_agent(
    attempt: &mut RunningAttempt,
    check: &SuccessCheck,
) -> Result<Option<NodeResult>> {
    let CheckResult { passed, output, refusal, .. } = judge(attempt, check)?;
    if passed {
        let detail = "Already satisfied: the check passes here, so no agent was started and nothing \
                      was mended.";
        return Ok(Some(NodeResult::new(Outcome::Succeeded, detail)));
    }
    let node_result = shell_node::failure(attempt.launcher, refusal.as_deref(), output);
    Ok(if node_result.outcome == Outcome::Blocked { Some(node_result) } else { None })
}

/// Writes `$RELAY_ATTEMPT_FILE`. A new session also starts without the last one's notes.
fn write_the_attempt_file(attempt: &RunningAttempt, check: &SuccessCheck) -> Result<()> {
    let job = attempt.job();
    let files = &attempt.launcher.files;
    let CardVariables { card_ref, title, description, .. } = &job.vars;
    let file = json!({
        "card": {"ref": card_ref, "title": title, "description": description},
        "attempt": check.attempt,
        "max_attempts": check.max_attempts,
        "success_check": check.argv,
        "prior_attempts": check.prior_attempts,
        "untrusted": UNTRUSTED,
    });
    if job.agent().resume_session.is_none() {
        files.remove(node_files::SUMMARY)?;
        files.remove(node_files::SCRATCH)?;
    }
    files.write(node_files::ATTEMPT, format!("{file:#}\n"))
}

/// The agent's note for the next attempt, or else the detail that it declared.
fn read_the_note(files: &NodeFiles) -> String {
    let note = match files.read(node_files::SUMMARY, limits::TEXT_BYTES) {
        Ok(bytes) => String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned(),
        Err(error) => return format!("It could not be read: {error:#}."),
    };
    if !note.trim().is_empty() {
        return note;
    }
    NodeResult::declared(files, NodeType::Agent)
        .and_then(|node_result| node_result.detail)
        .unwrap_or_default()
}

/// Whether the agent has asked a person. If the board cannot say, the check runs, and the question
/// outranks its verdict all the same.
fn has_asked(attempt: &mut RunningAttempt) -> bool {
    let job = attempt.job();
    let runs = match attempt.context.link.client.call(endpoints::LIST_RUNS.at(&job.card_ref)) {
        Ok(runs) => runs,
        Err(error) => {
            attempt.context.log.line(format!("[Could not look for a question. {error}]"));
            return false;
        }
    };
    let Some(latest_run) = runs.first() else { return false };
    latest_run.attempts.iter().any(|other| {
        other.asked && other.node_key == attempt.node.node_id && other.finished_at.is_none()
    })
}

/// Runs the check. Like a gate, it judges what would land, with the verdicts' home.
fn judge(attempt: &mut RunningAttempt, check: &SuccessCheck) -> Result<CheckResult> {
    let set_aside = attempt.clear_the_tree()?;
    let had_loose_files = set_aside.is_some();
    attempt.context.announce(set_aside);
    attempt.launcher.commands.empty_the_temporary_folder(requests::SOCKET)?;
    let mut result = if check.is_the_verify_command {
        judge_in_a_judging_tree(attempt, check)?
    } else {
        judge_in_its_own_tree(attempt, check)?
    };
    attempt.context.log.line(format!("[The check {}.]", result.how));
    if had_loose_files {
        result.how += ", with the files that were not committed set aside";
    }
    Ok(result)
}

fn judge_in_a_judging_tree(
    attempt: &mut RunningAttempt,
    check: &SuccessCheck,
) -> Result<CheckResult> {
    let tree = match verify::prepare(attempt)? {
        Ok(tree) => tree,
        Err(failure) => {
            let node_result = set_up::result_of(attempt, &failure)?;
            return Ok(CheckResult::could_not_run(node_result));
        }
    };
    let launcher = attempt.launcher;
    let run_tests = |commands: &TreeCommands, log: &mut JobLog| run_once(commands, check, log);
    let verify_command = check.argv.last().map_or("", String::as_str);
    let mut counts = None;
    let mut result = run_until_it_decides(attempt, check, |log| {
        let ran = tree.run(Some(&launcher.job.id), verify::RunPolicy::Usual, log, &run_tests)?;
        verify::refuse_a_doubtful_pass(&ran)?;
        counts = verify::report_counts(launcher, verify_command, &tree, &ran)?;
        Ok(ran)
    })?;
    attempt.report.tests = counts;
    let note = verify::note_on_ignored_files(attempt, &tree, &result.output)?;
    if !result.passed
        && let Some(note) = note
    {
        result.output += &format!("\n\n{note}");
    }
    Ok(result)
}

fn judge_in_its_own_tree(
    attempt: &mut RunningAttempt,
    check: &SuccessCheck,
) -> Result<CheckResult> {
    if attempt.has_the_tree_to_itself()
        && let Some(failure) = set_up::prepare(attempt, HomeKind::Judging)?
    {
        return Ok(CheckResult::could_not_run(failure));
    }
    let commands = attempt.launcher.commands_in(&attempt.launcher.layout).with_ci_set();
    let result = run_until_it_decides(attempt, check, |log| run_once(&commands, check, log))?;
    attempt.clear_away_a_commands_files()?;
    Ok(result)
}

fn run_once(
    commands: &TreeCommands,
    check: &SuccessCheck,
    log: &mut JobLog,
) -> Result<CommandResult> {
    ensure!(!check.argv.is_empty(), "The success_check names no program.");
    // `exec` finds the program as a shell would, on the job's own PATH, and reads no argument.
    let mut argv: Vec<OsString> =
        ["/bin/sh", "-c", "exec \"$@\"", "success_check"].map(Into::into).into();
    argv.extend(check.argv.iter().map(Into::into));
    log.line(format!("$ {}", check.argv.join(" ")));
    let limit = Duration::from_secs_f64(check.timeout_s.max(1.0));
    commands.run_inside(HomeKind::Judging, argv, limit, log)
}

/// Repeats the check for as long as it says "not yet", up to its time limit.
fn run_until_it_decides(
    attempt: &mut RunningAttempt,
    check: &SuccessCheck,
    mut run: impl FnMut(&mut JobLog) -> Result<CommandResult>,
) -> Result<CheckResult> {
    let launcher = attempt.launcher;
    let log = &mut *attempt.context.log;
    let began = Instant::now();
    let limit = Duration::from_secs_f64(check.timeout_s);
    loop {
        let ran = run(log)?;
        attempt.report.check_exit = ran.ending.exit_code();
        let says_not_yet = ran.ending == CommandEnding::Exited(NOT_YET.into());
        if says_not_yet && began.elapsed() < limit {
            log.line(format!(
                "[The check says \"not yet\", and has for {}.]",
                span(began.elapsed())
            ));
            let time_left = limit.saturating_sub(began.elapsed());
            let pause = Duration::from_secs_f64(check.interval_s).min(time_left);
            launcher.commands.control.sleep(pause)?;
            continue;
        }
        let how = if says_not_yet {
            format!("still said \"not yet\" after {}", HumanDuration(limit))
        } else {
            ran.describe_end()
        };
        return Ok(CheckResult {
            passed: ran.succeeded(),
            how,
            output: ran.output,
            refusal: ran.refusal,
        });
    }
}

impl CheckResult {
    fn could_not_run(set_up_failure: NodeResult) -> CheckResult {
        let output = set_up_failure.detail.unwrap_or_default();
        CheckResult { passed: false, how: "could not run".to_owned(), output, refusal: None }
    }
}
