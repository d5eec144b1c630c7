//! Tries a repository's commands on its base when the runner begins to serve it, and again when that
//! could give another answer.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBuilder};

use super::runner::ActiveRunner;
use crate::model::protocol::{AssignedRepo, BaseTrial, TrialStatus};
use crate::runner::clones::ServedClone;
use crate::runner::job::RunnerParts;
use crate::runner::job::verify::base_trial::{self, TrialInput, TrialResult};
use crate::runner::supervisor::{LeaseControl, StopReason};

const LOOK_WHILE_CARDS_ARE_HELD_EVERY: Duration = Duration::from_millis(500);
const LOOK_OTHERWISE_EVERY: Duration = Duration::from_secs(15);
const PAUSE_MAX: Duration = Duration::from_secs(5 * 60);
/// The pauses between trials that cannot run. With their jitter they reach `PAUSE_MAX`.
const WHILE_IT_CANNOT_RUN: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(5))
    .with_max_delay(Duration::from_secs(PAUSE_MAX.as_secs() / 2))
    .with_jitter()
    .without_max_times();

/// The thread that tries one repository's base.
pub(super) struct BaseTrials {
    control: Arc<LeaseControl>,
    thread: JoinHandle<()>,
}

/// One repository, as that thread has it.
struct TriedRepo<'a> {
    runner: &'a ActiveRunner,
    parts: &'a RunnerParts,
    repo: &'a AssignedRepo,
    control: &'a Arc<LeaseControl>,
}

impl BaseTrials {
    /// Starts the thread. It takes over from the `earlier` one of the same repository.
    pub fn start(
        runner: &Arc<ActiveRunner>,
        clone: Arc<ServedClone>,
        repo: AssignedRepo,
        earlier: Option<BaseTrials>,
    ) -> BaseTrials {
        let runner = Arc::clone(runner);
        let control = Arc::new(LeaseControl::lasting(Duration::MAX));
        let its_control = Arc::clone(&control);
        let thread = thread::spawn(move || {
            if let Some(earlier) = earlier {
                earlier.stop_and_wait();
            }
            if let Err(error) = try_until_stopped(&runner, &clone, &repo, &its_control) {
                log::warn!("The base of {} could not be tried. {error:#}", repo.name);
            }
        });
        BaseTrials { control, thread }
    }

    /// Stops any trial that is under way, and has the thread end.
    pub fn stop(&self) {
        self.control.stop(StopReason::Revoked);
        self.thread.thread().unpark();
    }

    fn stop_and_wait(self) {
        self.stop();
        if self.thread.join().is_err() {
            log::warn!("The last trial of a base met a bug.");
        }
    }
}

/// Does the thread's work, and then clears up after it.
fn try_until_stopped(
    runner: &ActiveRunner,
    clone: &ServedClone,
    repo: &AssignedRepo,
    control: &Arc<LeaseControl>,
) -> Result<()> {
    let parts = clone.parts_for(repo)?;
    keep_trying(&TriedRepo { runner, parts: &parts, repo, control });
    runner.clones.base_trials.lock().remove(&repo.id);
    // Maintenance no longer sees a clone that has been removed.
    if runner.clones.clone_for(repo).is_none() {
        parts.trees.delete_idle_trees()?;
    }
    Ok(())
}

impl TriedRepo<'_> {
    /// Waits for up to this long, and says whether the trials are to go on.
    fn pause(&self, time: Duration) -> bool {
        if !self.is_stopped() {
            thread::park_timeout(time);
        }
        !self.is_stopped()
    }

    fn is_stopped(&self) -> bool {
        self.control.check().is_err()
    }

    fn input(&self) -> Result<TrialInput> {
        let has_several = self.runner.clones.repos.lock().iter().flatten().count() > 1;
        TrialInput::now(self.parts, self.repo, has_several)
    }
}

/// Tries the base again and again, for as long as the runner has the repository.
fn keep_trying(tried: &TriedRepo) {
    let TriedRepo { parts, repo, control, .. } = *tried;
    let mut pauses = WHILE_IT_CANNOT_RUN.build();
    let mut earlier: Option<BaseTrial> = None;
    while !tried.is_stopped() {
        if let Err(error) = base_trial::publisher_for(parts, repo).fetch_base() {
            log::debug!("The base is tried as it was last fetched. {error:#}");
        }
        let input = match tried.input() {
            Ok(input) => input,
            Err(error) => {
                log::warn!("The base of {} could not be tried. {error:#}", repo.name);
                tried.pause(PAUSE_MAX);
                continue;
            }
        };
        let Some(result) = try_once(tried, &input, earlier.as_ref()) else { return };
        earlier = Some(result.trial.clone());
        let is_held = result.trial.status == TrialStatus::CannotRun;
        if !is_held
            && let Err(error) = base_trial::warm_a_work_tree(parts, &input, control)
            && !tried.is_stopped()
        {
            log::warn!("The first card's tree could not be set up ahead of it. {error:#}");
        }
        wait_for_a_change(tried, &input, &result, pauses.next().unwrap_or(PAUSE_MAX));
        if !is_held {
            pauses = WHILE_IT_CANNOT_RUN.build();
        }
    }
}

/// Runs one trial, and tells the board and the log of its result.
///
/// Cards that are held back stay so while it runs. The same result as before is not logged again. One
/// that is stopped has no result.
fn try_once(
    tried: &TriedRepo,
    input: &TrialInput,
    earlier: Option<&BaseTrial>,
) -> Option<TrialResult> {
    let was_held = earlier.is_some_and(|trial| trial.status == TrialStatus::CannotRun);
    if !was_held {
        let place = &input.subject;
        let detail = format!("Trying set-up and the tests on {place}. Cards may start meanwhile.");
        log::info!("{detail}");
        tell_the_board(tried, &BaseTrial { status: TrialStatus::Running, detail, fix: None });
    }
    let result = base_trial::run(tried.parts, input, tried.control, !was_held);
    if tried.is_stopped() {
        return None;
    }
    let result = result.unwrap_or_else(|error| {
        let detail = format!("No tree could be made of the base. {error:#}");
        TrialResult::new(TrialStatus::CannotRun, detail, Some("Mend that.".to_owned()))
    });
    let BaseTrial { status, detail, fix } = &result.trial;
    let fix = fix.as_deref().unwrap_or_default();
    tell_the_board(tried, &result.trial);
    if was_held && earlier.is_some_and(|earlier| earlier.fix == result.trial.fix) {
        return Some(result);
    }
    match status {
        TrialStatus::Running | TrialStatus::Green => log::info!("{detail}"),
        TrialStatus::Red => log::warn!("{detail} {fix}"),
        TrialStatus::CannotRun => log::warn!("{detail} {fix} Cards wait until then."),
    }
    Some(result)
}

fn tell_the_board(tried: &TriedRepo, trial: &BaseTrial) {
    tried.runner.clones.base_trials.lock().insert(tried.repo.id, trial.clone());
    tried.parts.link.beat_now();
}

/// Waits until another trial could give another result, or for `pause` if this one could not run.
///
/// A green base is not tried again for each new commit, since every card's gate shows as much.
fn wait_for_a_change(tried: &TriedRepo, input: &TrialInput, result: &TrialResult, pause: Duration) {
    let status = result.trial.status;
    let is_held = status == TrialStatus::CannotRun;
    let missing_program = result.missing_program.as_ref();
    let is_installed = || missing_program.is_some_and(|name| which::which(name).is_ok());
    let was_installed = is_installed();
    let has_changed = || -> Result<bool> {
        let now = tried.input()?;
        let has_moved = status != TrialStatus::Green && now.commit != input.commit;
        Ok(has_moved || now.commands != input.commands)
    };
    let began = Instant::now();
    let interval = if is_held { LOOK_WHILE_CARDS_ARE_HELD_EVERY } else { LOOK_OTHERWISE_EVERY };
    while tried.pause(interval) {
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
