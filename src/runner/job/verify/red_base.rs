//! When the project's tests fail on a card, finds out whether they fail without the card too.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;

use super::RunTests;
use super::lacks::{Lack, lack_in};
use crate::model::protocol::BaseCheck;
use crate::model::run::Outcome;
use crate::model::text;
use crate::runner::job::attempt::Attempt;
use crate::runner::job::outcome::Verdict;
use crate::runner::supervisor::Stop;
use crate::runner::trees::Subject;

/// Each test command and commit of the base that this runner has found red. The board remembers
/// those too, but cards that fail together were claimed before it heard.
#[derive(Default)]
pub struct BaseResults {
    red: Mutex<BTreeSet<(String, String)>>,
}

impl BaseResults {
    pub fn add_red(&self, command: &str, commit: &str) {
        self.red.lock().insert((command.to_owned(), commit.to_owned()));
    }

    fn is_red(&self, command: &str, commit: &str) -> bool {
        self.red.lock().contains(&(command.to_owned(), commit.to_owned()))
    }
}

/// What went wrong on the card's commit.
#[derive(Clone, Copy, PartialEq)]
pub enum CardsFailure {
    SetUp,
    Tests,
    /// The tests lacked a program or a port.
    Lack,
}

/// What happened on the base.
enum Finding {
    Green,
    Red,
    Lack(Lack),
    SetUpFailed(String),
}

/// Turns a failure into `blocked` if the base has it too. A card is told of a red base once: after a
/// person's retry, the failure is the card's to mend.
pub fn blame_if_red(
    attempt: &mut Attempt,
    failure: Verdict,
    kind: CardsFailure,
    run_tests: RunTests,
) -> Result<Verdict> {
    if !attempt.has_a_branch() {
        return Ok(failure);
    }
    let base = &attempt.place.parts.publisher.base;
    let base_sha = attempt.tree.tree.inside.fork_point(&base.full_ref())?;
    let checks = attempt.job().base_checks.iter().flatten();
    // What is remembered says nothing of the network or the ports today.
    let known: Vec<_> =
        checks.filter(|check| check.base_sha == base_sha && kind == CardsFailure::Tests).collect();
    if known.iter().any(|check| check.is_known_to_this_card) {
        return Ok(failure);
    }
    let finding = match known.first() {
        Some(check) if check.passed => Ok(Finding::Green),
        Some(_) => Ok(Finding::Red),
        None => test_the_base(attempt, &base_sha, kind, run_tests),
    };
    let detail = failure.detail.clone().unwrap_or_default();
    let passed = match finding {
        Ok(Finding::Green) if kind == CardsFailure::SetUp => return Ok(failure),
        Ok(Finding::Green) => true,
        Ok(Finding::Red) => false,
        Ok(Finding::Lack(Lack { cause, fix, .. })) if kind == CardsFailure::Lack => {
            bail!("The tests cannot run, on {base} either: {cause}. {fix} Then retry.\n\n{detail}")
        }
        Ok(Finding::SetUpFailed(explanation)) if kind == CardsFailure::SetUp => bail!(explanation),
        Ok(Finding::Lack(_) | Finding::SetUpFailed(_)) => {
            attempt.context.log.line("[The base could not be tested.]");
            return Ok(failure);
        }
        Err(stop) if stop.is::<Stop>() => return Err(stop),
        Err(trouble) => {
            attempt.context.log.line(format!("[The base could not be tested: {trouble:#}]"));
            return Ok(failure);
        }
    };
    let short_sha = text::short_sha(&base_sha).to_owned();
    let mut checks = attempt.job().base_checks.iter().flatten();
    let was_told = checks.any(|check| check.base_sha == base_sha && check.is_known_to_this_card);
    attempt.report.base_check = Some(BaseCheck { base_sha, passed, is_known_to_this_card: true });
    if passed || was_told {
        return Ok(failure);
    }
    let detail = format!(
        "The tests fail on {base} too, at {short_sha}, without this card. Mend the base and retry, or \
         just retry to have the agent mend it on this card.\n\n{detail}"
    );
    Ok(Verdict::new(Outcome::Blocked, detail))
}

/// A red base is believed only after a second run, alone and in a tree with nothing left in it.
fn test_the_base(
    attempt: &mut Attempt,
    commit: &str,
    kind: CardsFailure,
    run_tests: RunTests,
) -> Result<Finding> {
    let results = &attempt.place.parts.base_results;
    let command = &attempt.job().run;
    let is_known_to_be_red = || kind == CardsFailure::Tests && results.is_red(command, commit);
    if is_known_to_be_red() {
        return Ok(Finding::Red);
    }
    let short_sha = text::short_sha(commit);
    attempt.context.log.line(format!("[Running the same on the base, at {short_sha}.]"));
    let finding = run_on(attempt, commit, kind, false, run_tests)?;
    if !matches!(finding, Finding::Red) || is_known_to_be_red() {
        return Ok(finding);
    }
    attempt.context.log.line("[Running it on the base again, alone and in a new tree.]");
    let finding = run_on(attempt, commit, kind, true, run_tests)?;
    if matches!(finding, Finding::Red) {
        results.add_red(command, commit);
    }
    Ok(finding)
}

fn run_on(
    attempt: &mut Attempt,
    commit: &str,
    kind: CardsFailure,
    is_cold: bool,
    run_tests: RunTests,
) -> Result<Finding> {
    let place = attempt.place;
    let tools = attempt.context.tools;
    let log = &mut *attempt.context.log;
    let subject = Subject { card_ref: &place.job.card_ref, branch: Some(&place.branch), commit };
    let tree = if is_cold {
        place.parts.trees.make_a_cold_tree(subject, tools, log)?
    } else {
        place.parts.trees.take_a_judging_tree(subject, tools, log)?
    };
    let tree = match super::set_up(place, tree, tools, log)? {
        Ok(tree) => tree,
        Err(failure) => return Ok(Finding::SetUpFailed(failure.explain())),
    };
    if kind == CardsFailure::SetUp {
        return Ok(Finding::Green);
    }
    let ran = tree.run(place, is_cold, log, run_tests)?;
    // That says nothing of the base, and would outlast the fix.
    ensure!(ran.refusal.is_none(), "the sandbox refuses something that its tests need.");
    if ran.succeeded() {
        return Ok(Finding::Green);
    }
    Ok(lack_in(&ran).map_or(Finding::Red, Finding::Lack))
}
