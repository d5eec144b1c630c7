//! Tries the board's commands on the base at the start, and again when that could give another
//! answer.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBuilder};

use crate::model::protocol::{BaseTrial, TrialStatus};

use crate::runner::job::RunnerParts;
use crate::runner::job::verify::base_trial::{self, TrialInput, TrialResult};

const LOOK_WHILE_CARDS_ARE_HELD_EVERY: Duration = Duration::from_millis(500);
const LOOK_OTHERWISE_EVERY: Duration = Duration::from_secs(15);
const PAUSE_MAX: Duration = Duration::from_secs(5 * 60);
/// The pauses between trials that cannot run. With their jitter they reach `PAUSE_MAX`.
const WHILE_IT_CANNOT_RUN: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(5))
    .with_max_delay(Duration::from_secs(PAUSE_MAX.as_secs() / 2))
    .with_jitter()
    .without_max_times();

/// Tries the base again and again, for as long as the runner lasts.
pub(super) fn keep_trying(parts: &RunnerParts) {
    let mut pauses = WHILE_IT_CANNOT_RUN.build();
    let mut earlier: Option<BaseTrial> = None;
    loop {
        if let Err(error) = parts.publisher.fetch_base() {
            log::debug!("The base is tried as it was last fetched. {error:#}");
        }
        let input = match TrialInput::now(parts) {
            Ok(input) => input,
            Err(error) => {
                log::warn!("The base could not be tried. {error:#}");
                thread::sleep(PAUSE_MAX);
                continue;
            }
        };
        let result = try_once(parts, &input, earlier.as_ref());
        earlier = Some(result.trial.clone());
        let is_held = result.trial.status == TrialStatus::CannotRun;
        if !is_held && let Err(error) = base_trial::warm_a_work_tree(parts, &input) {
            log::warn!("The first card's tree could not be set up ahead of it. {error:#}");
        }
        wait_for_a_change(parts, &input, &result, pauses.next().unwrap_or(PAUSE_MAX));
        if !is_held {
            pauses = WHILE_IT_CANNOT_RUN.build();
        }
    }
}

/// Runs one trial, and tells the board and the log of its result.
///
/// Cards that are held back stay so while it runs. The same result as before is not logged again.
fn try_once(parts: &RunnerParts, input: &TrialInput, earlier: Option<&BaseTrial>) -> TrialResult {
    let was_held = earlier.is_some_and(|trial| trial.status == TrialStatus::CannotRun);
    if !was_held {
        let place = format!("{} at {}", parts.publisher.base, input.commit.short());
        let detail = format!("Trying set-up and the tests on {place}. Cards may start meanwhile.");
        log::info!("{detail}");
        tell_the_board(parts, &BaseTrial { status: TrialStatus::Running, detail, fix: None });
    }
    let result = base_trial::run(parts, input, !was_held).unwrap_or_else(|error| {
        let detail = format!("No tree could be made of the base. {error:#}");
        TrialResult::new(TrialStatus::CannotRun, detail, Some("Mend that.".to_owned()))
    });
    let BaseTrial { status, detail, fix } = &result.trial;
    let fix = fix.as_deref().unwrap_or_default();
    tell_the_board(parts, &result.trial);
    if was_held && earlier.is_some_and(|earlier| earlier.fix == result.trial.fix) {
        return result;
    }
    match status {
        TrialStatus::Running | TrialStatus::Green => log::info!("{detail}"),
        TrialStatus::Red => log::warn!("{detail} {fix}"),
        TrialStatus::CannotRun => log::warn!("{detail} {fix} Cards wait until then."),
    }
    result
}

fn tell_the_board(parts: &RunnerParts, trial: &BaseTrial) {
    *parts.base_trial.lock() = Some(trial.clone());
    parts.link.beat_now();
}

/// Waits until another trial could give another result, or for `pause` if this one could not run.
///
/// A green base is not tried again for each new commit, since every card's gate shows as much.
fn wait_for_a_change(
    parts: &RunnerParts,
    input: &TrialInput,
    result: &TrialResult,
    pause: Duration,
) {
    let status = result.trial.status;
    let is_held = status == TrialStatus::CannotRun;
    let missing_program = result.missing_program.as_ref();
    let is_installed = || missing_program.is_some_and(|name| which::which(name).is_ok());
    let was_installed = is_installed();
    let has_changed = || -> Result<bool> {
        let now = TrialInput::now(parts)?;
        let has_moved = status != TrialStatus::Green && now.commit != input.commit;
        Ok(has_moved || now.commands != input.commands)
    };
    let began = Instant::now();
    loop {
        thread::sleep(if is_held { LOOK_WHILE_CARDS_ARE_HELD_EVERY } else { LOOK_OTHERWISE_EVERY });
        if is_held && (began.elapsed() >= pause || is_installed() != was_installed) {
            return;
        }
        match has_changed() {
            Ok(true) => return,
            Ok(false) => {}
            Err(error) => log::debug!("Could not ask for the board's commands. {error:#}"),
        }
    }
}
