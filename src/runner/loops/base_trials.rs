//! Tries the board's commands on the base at the start, and again when that could give another
//! answer.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::model::protocol::{BaseTrial, TrialStatus};

use crate::runner::base_trial::{self, Answer, Question};
use crate::runner::job::Parts;

const LOOK_WHILE_CARDS_ARE_HELD_EVERY: Duration = Duration::from_millis(500);
const LOOK_OTHERWISE_EVERY: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_secs(10);
const PAUSE_MAX: Duration = Duration::from_secs(5 * 60);

pub(super) fn keep_trying(parts: &Parts) {
    let mut pause = FIRST_PAUSE;
    let mut earlier: Option<BaseTrial> = None;
    loop {
        if let Err(error) = parts.publisher.fetch_base() {
            log::debug!("The base is tried as it was last fetched. {error:#}");
        }
        let question = match Question::now(parts) {
            Ok(question) => question,
            Err(error) => {
                log::warn!("The base could not be tried. {error:#}");
                thread::sleep(PAUSE_MAX);
                continue;
            }
        };
        let answer = try_once(parts, &question, earlier.as_ref());
        earlier = Some(answer.trial.clone());
        let is_held = answer.trial.status == TrialStatus::CannotRun;
        if !is_held && let Err(error) = base_trial::warm_a_work_tree(parts, &question) {
            log::warn!("The first card's tree could not be set up ahead of it. {error:#}");
        }
        wait_for_a_change(parts, &question, &answer, pause);
        pause = if is_held { PAUSE_MAX.min(pause * 2) } else { FIRST_PAUSE };
    }
}

/// Cards that are held stay so while it runs. The same answer as before is not told again.
fn try_once(parts: &Parts, question: &Question, earlier: Option<&BaseTrial>) -> Answer {
    let was_held = earlier.is_some_and(|trial| trial.status == TrialStatus::CannotRun);
    if !was_held {
        let place = format!("{} at {}", parts.publisher.base, question.commit.short());
        let detail = format!("Trying set-up and the tests on {place}. Cards may start meanwhile.");
        log::info!("{detail}");
        tell_the_board(parts, &BaseTrial { status: TrialStatus::Running, detail, fix: None });
    }
    let answer = base_trial::run(parts, question, !was_held).unwrap_or_else(|error| {
        let detail = format!("No tree could be made of the base. {error:#}");
        Answer::new(TrialStatus::CannotRun, detail, Some("Mend that.".to_owned()))
    });
    let BaseTrial { status, detail, fix } = &answer.trial;
    let fix = fix.as_deref().unwrap_or_default();
    tell_the_board(parts, &answer.trial);
    if was_held && earlier.is_some_and(|earlier| earlier.fix == answer.trial.fix) {
        return answer;
    }
    match status {
        TrialStatus::Running | TrialStatus::Green => log::info!("{detail}"),
        TrialStatus::Red => log::warn!("{detail} {fix}"),
        TrialStatus::CannotRun => log::warn!("{detail} {fix} Cards wait until then."),
    }
    answer
}

fn tell_the_board(parts: &Parts, trial: &BaseTrial) {
    *parts.base_trial.lock() = Some(trial.clone());
    parts.link.beat_now();
}

/// A green base is not tried again for each new commit, since every card's gate shows as much.
fn wait_for_a_change(parts: &Parts, question: &Question, answer: &Answer, pause: Duration) {
    let status = answer.trial.status;
    let is_held = status == TrialStatus::CannotRun;
    let is_installed = || answer.missing_program.iter().any(|name| which::which(name).is_ok());
    let was_installed = is_installed();
    let has_changed = || -> Result<bool> {
        let now = Question::now(parts)?;
        let has_moved = status != TrialStatus::Green && now.commit != question.commit;
        Ok(has_moved || now.commands != question.commands)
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
