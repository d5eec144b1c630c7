//! When the project's tests fail on a card, finds out whether they fail without the card too.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use parking_lot::Mutex;

use super::RunTests;
use super::lacks::{Lack, lack_in};
use crate::model::ids::CommitId;
use crate::model::protocol::{BaseCheck, BoardCommands};
use crate::model::run::Outcome;

use crate::runner::job::attempt::RunningAttempt;
use crate::runner::job::outcome::NodeResult;
use crate::runner::supervisor::{LOOK_FOR_A_STOP_EVERY, Stop};
use crate::runner::trees::{Subject, Tools, Trees};

/// What this runner has found of the base. The board remembers that too, but cards that fail together
/// were claimed before it heard.
#[derive(Default)]
pub struct BaseResults {
    /// Whether the tests have passed, by [`BaseResults::key`].
    passed: Mutex<BTreeMap<String, bool>>,
    /// Held by the one job that is testing the base.
    testing: Mutex<()>,
}

impl BaseResults {
    /// Names all that a result on the base depends on.
    pub fn key(
        trees: &Trees,
        commands: &BoardCommands,
        commit: &CommitId,
        tools: Tools,
    ) -> Result<String> {
        let set_up = trees.digest_of_set_up(commands.setup_command.as_deref(), tools)?;
        Ok(format!("{commit} {set_up} {}", commands.verify_command.as_deref().unwrap_or_default()))
    }

    pub fn add(&self, key: &str, passed: bool) {
        self.passed.lock().insert(key.to_owned(), passed);
    }

    fn get(&self, key: &str) -> Option<bool> {
        self.passed.lock().get(key).copied()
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
    /// Set-up works, and that was all there was to find out.
    SetUpWorks,
    Tested {
        passed: bool,
    },
    RedOnlyWhenWarm,
    Lack(Lack),
    SetUpFailed(String),
}

/// Turns a failure into `blocked` if the base has it too. A card is told of a red base once: after a
/// person's retry, the failure is the card's to mend. There is no verdict if the judging tree was
/// at fault, and the card must be judged again.
pub fn blame_if_red(
    attempt: &mut RunningAttempt,
    failure: NodeResult,
    kind: CardsFailure,
    run_tests: RunTests,
) -> Result<Option<NodeResult>> {
    if !attempt.has_a_branch() {
        return Ok(Some(failure));
    }
    let base = &attempt.place.parts.publisher.base;
    let base_sha = attempt.tree.tree.inside.fork_point(base)?;
    let checks = attempt.node.base_checks.iter().flatten();
    let known: Vec<_> = checks.filter(|check| check.base_sha == base_sha).collect();
    let was_told = known.iter().any(|check| check.is_known_to_this_card);
    // What is remembered says nothing of the network or the ports today.
    let remembered = if kind == CardsFailure::Tests { known.first() } else { None };
    if was_told && remembered.is_some() {
        return Ok(Some(failure));
    }

    let key = key_of(attempt, &base_sha)?;
    let found_here = attempt.place.parts.base_results.get(&key);
    let finding = match remembered {
        Some(check) => Ok(Finding::Tested { passed: found_here.unwrap_or(check.passed) }),
        None => test_the_base(attempt, &base_sha, &key, kind, run_tests),
    };
    let detail = failure.detail.as_deref().unwrap_or_default();
    match finding {
        Ok(Finding::Tested { passed }) => {
            let short_sha = base_sha.short().to_owned();
            attempt.report.base_check =
                Some(BaseCheck { base_sha, passed, is_known_to_this_card: true });
            if !passed && !was_told {
                let detail = format!(
                    "The tests fail on {base} too, at {short_sha}, without this card. Mend the base and \
                     retry, or just retry to have the agent mend it on this card.\n\n{detail}"
                );
                return Ok(Some(NodeResult::new(Outcome::Blocked, detail)));
            }
        }
        Ok(Finding::SetUpWorks) => {}
        Ok(Finding::RedOnlyWhenWarm) => return Ok(None),
        Ok(Finding::Lack(Lack { cause, fix, .. })) if kind == CardsFailure::Lack => {
            bail!("The tests cannot run, on {base} either: {cause}. {fix} Then retry.\n\n{detail}")
        }
        Ok(Finding::SetUpFailed(explanation)) if kind == CardsFailure::SetUp => bail!(explanation),
        Ok(Finding::Lack(_) | Finding::SetUpFailed(_)) => {
            attempt.context.log.line("[The base could not be tested.]");
        }
        Err(stop) if stop.is::<Stop>() => return Err(stop),
        Err(trouble) => {
            attempt.context.log.line(format!("[The base could not be tested: {trouble:#}]"));
        }
    }
    Ok(Some(failure))
}

fn key_of(attempt: &RunningAttempt, commit: &CommitId) -> Result<String> {
    let job = attempt.job();
    let commands = BoardCommands {
        setup_command: attempt.node.setup_command.clone(),
        verify_command: Some(job.run.clone()),
    };
    BaseResults::key(&attempt.place.parts.trees, &commands, commit, attempt.context.tools)
}

/// A red base is believed only after a second run, alone and in a tree with nothing left in it.
fn test_the_base(
    attempt: &mut RunningAttempt,
    commit: &CommitId,
    key: &str,
    kind: CardsFailure,
    run_tests: RunTests,
) -> Result<Finding> {
    let results = &attempt.place.parts.base_results;
    let _testing = loop {
        attempt.context.job.control.check()?;
        if let Some(lock) = results.testing.try_lock_for(LOOK_FOR_A_STOP_EVERY) {
            break lock;
        }
    };
    if kind == CardsFailure::Tests
        && let Some(passed) = results.get(key)
    {
        return Ok(Finding::Tested { passed });
    }
    let short_sha = commit.short();
    attempt.context.log.line(format!("[Running the same on the base, at {short_sha}.]"));
    let mut finding = run_on(attempt, commit, kind, false, run_tests)?;
    if let Finding::Tested { passed: false } = finding {
        attempt.context.log.line("[Running it on the base again, alone and in a new tree.]");
        finding = run_on(attempt, commit, kind, true, run_tests)?;
        if let Finding::Tested { passed: true } = finding {
            results.add(key, true);
            attempt.place.parts.trees.distrust_the_judging_trees()?;
            return Ok(Finding::RedOnlyWhenWarm);
        }
    }
    if let Finding::Tested { passed } = finding {
        results.add(key, passed);
    }
    Ok(finding)
}

fn run_on(
    attempt: &mut RunningAttempt,
    commit: &CommitId,
    kind: CardsFailure,
    is_cold: bool,
    run_tests: RunTests,
) -> Result<Finding> {
    let place = attempt.place;
    let tools = attempt.context.tools;
    let log = &mut *attempt.context.log;
    let subject =
        Subject { card_ref: place.job.card_ref.as_str(), branch: Some(&place.branch), commit };
    let tree = if is_cold {
        place.parts.trees.make_a_cold_tree(subject, tools, log)?
    } else {
        place.parts.trees.take_a_judging_tree(subject, tools, log)?
    };
    let tree = match super::set_up(place, attempt.node, tree, tools, log)? {
        Ok(tree) => tree,
        Err(failure) => return Ok(Finding::SetUpFailed(failure.explain())),
    };
    if kind == CardsFailure::SetUp {
        return Ok(Finding::SetUpWorks);
    }
    let ran = tree.run(Some(&place.job.id), true, log, run_tests)?;
    // That says nothing of the base, and would outlast the fix.
    ensure!(ran.refusal.is_none(), "the sandbox refuses something that its tests need.");
    Ok(lack_in(&ran).map_or(Finding::Tested { passed: ran.succeeded() }, Finding::Lack))
}
