//! What keeps one runner from working, whatever is in the queue.

use crate::engine::admit::{self, ClaimObstacle};
use crate::engine::allowance::BoardLimits;
use crate::engine::plan::BoardSnapshot;
use crate::model::harness::Harness;
use crate::model::protocol::{Capacity, TrialStatus};
use crate::model::remedy::{Message, Remedy};
use crate::model::runner::Runner;
use crate::model::runner::state::{RunnerProblem, RunnerState};

/// A runner's problems, the most serious first. `harnesses` are those that the enabled flows use.
pub fn runner_problems(
    runner: &Runner,
    harnesses: &[Harness],
    snapshot: &BoardSnapshot,
) -> Vec<RunnerProblem> {
    let allowance = &snapshot.allowance;
    let is_connected = runner.is_connected(&allowance.settings, allowance.now);
    let mut problems = Vec::new();
    if runner.is_outdated() {
        problems.push(problem(
            RunnerState::Outdated,
            "It gets no work until it has this board's version of Relay.",
            Remedy::UpdateRunner,
        ));
    }
    // The rest of what it last reported may no longer hold.
    if !is_connected {
        problems.push(absence(runner));
        return problems;
    }
    if runner.has_a_broken_sandbox()
        && let Some(sandbox) = &runner.sandbox
    {
        problems.push(problem(
            RunnerState::SandboxBroken,
            sandbox.describe(),
            Remedy::RunUnconfined,
        ));
    }
    if runner.repos.is_empty() {
        problems.push(problem(
            RunnerState::UnknownRepository,
            "It gets no work, since none of its clones is of one of the board's repositories.",
            "Start it in a clone of one of them, or have an admin run `relay repo add` in any clone of \
             its repository.",
        ));
    }
    for served in &runner.repos {
        let Some(trial) = served.failed_trial() else { continue };
        let mut jobs = "job".to_owned();
        if runner.repos.len() > 1 {
            jobs += &format!(" of {}", snapshot.name_of(served.repo_id));
        }
        problems.push(RunnerProblem {
            state: RunnerState::CannotRunTheTests,
            detail: format!("No {jobs} starts. {}", trial.detail).into(),
            fix: trial.fix.clone().map(Message::from),
        });
    }
    if let Some(shortage) = allowance.shortage(runner) {
        problems.push(problem(
            RunnerState::Short,
            format!("No job starts. It is short of {shortage}."),
            Remedy::FreeDiskOrMemory,
        ));
    }
    // A runner with one of those problems may offer no slot because of it.
    if problems.is_empty() && runner.capacity == Capacity::default() {
        problems.push(problem(
            RunnerState::NoSlots,
            "It offers no slot.",
            "If it is not stopping or updating, raise \"capacity\" in its .relay/runner.json.",
        ));
    }
    problems.extend(agent_problems(runner, harnesses, allowance));
    let trials = runner.repos.iter().filter_map(|served| served.base_trial.as_ref());
    for trial in trials.filter(|trial| trial.status == TrialStatus::Red) {
        problems.push(RunnerProblem {
            state: RunnerState::BaseIsRed,
            detail: trial.detail.clone().into(),
            fix: trial.fix.clone().map(Message::from),
        });
    }
    problems
}

fn absence(runner: &Runner) -> RunnerProblem {
    if runner.has_left {
        problem(
            RunnerState::Stopped,
            "It was stopped.",
            Remedy::StartRunner { runner: Some(runner.name.clone()) },
        )
    } else {
        problem(
            RunnerState::Silent,
            "It has stopped calling in.",
            "Check that machine, and its way to the board.",
        )
    }
}

fn agent_problems(
    runner: &Runner,
    harnesses: &[Harness],
    allowance: &BoardLimits,
) -> Vec<RunnerProblem> {
    let obstacle_to = |key: &str| admit::harness_obstacle(key, runner, allowance.now);
    let lacks_all = harnesses.iter().all(|harness| {
        matches!(
            obstacle_to(&harness.key),
            Some(ClaimObstacle::HarnessMissing | ClaimObstacle::SignedOut)
        )
    });
    let lack = if lacks_all { RunnerState::NoAgentCli } else { RunnerState::LacksAnAgentCli };
    let mut problems = Vec::new();
    for harness in harnesses {
        let key = &harness.key;
        problems.push(match obstacle_to(key) {
            Some(ClaimObstacle::HarnessMissing) => problem(
                lack,
                format!("The flows use {key}, which is not installed there."),
                with_a_command(
                    "Install it there, or give the flows another agent.",
                    &harness.install,
                ),
            ),
            Some(ClaimObstacle::SignedOut) => problem(
                lack,
                format!("The flows use {key}, which is signed out there."),
                with_a_command(
                    "Sign it in there. That is noticed within a minute.",
                    &harness.sign_in,
                ),
            ),
            Some(ClaimObstacle::RateLimited(until)) => problem(
                RunnerState::AtAUsageLimit,
                format!("{key} is at its usage limit."),
                Remedy::WaitForTheUsageLimit {
                    resets_at: allowance.settings.local(until).to_string(),
                },
            ),
            _ => continue,
        });
    }
    problems.sort_by_key(|problem| problem.state == RunnerState::AtAUsageLimit);
    problems
}

/// Some advice, and the command that carries it out, if the harness names one.
fn with_a_command(advice: &str, command: &Option<String>) -> Message {
    let message = Message::from(advice);
    match command {
        Some(command) => message.with(Remedy::RunInATerminal { command: command.clone() }),
        None => message,
    }
}

fn problem(
    state: RunnerState,
    detail: impl Into<Message>,
    fix: impl Into<Message>,
) -> RunnerProblem {
    RunnerProblem { state, detail: detail.into(), fix: Some(fix.into()) }
}
