//! When the project's tests fail on a card, finds out whether they fail without the card too.

use anyhow::{Result, bail, ensure};

use super::base_results::BaseResults;
use super::for_attempt;
use super::missing::{MissingRequirement, missing_requirement};
use super::port_conflicts::RunPolicy;
use super::ready_tree::RunTests;
use crate::model::ids::CommitId;
use crate::model::protocol::{BaseCheck, BoardCommands};
use crate::model::run::Outcome;

use crate::runner::job::attempt::RunningAttempt;
use crate::runner::job::outcome::NodeResult;
use crate::runner::supervisor::StopReason;
use crate::runner::trees::CommitToJudge;

/// What went wrong on the card's commit.
#[derive(Clone, Copy, PartialEq)]
pub enum CardFailureKind {
    SetUp,
    Tests,
    /// The tests lacked a program or a port.
    MissingRequirement,
}

/// What happened on the base.
enum BaseFinding {
    /// Set-up works, and that was all there was to find out.
    SetUpWorks,
    Tested {
        passed: bool,
    },
    /// The tests fail in a tree that has been used, and pass in a new one.
    RedOnlyWhenWarm,
    MissingRequirement(MissingRequirement),
    SetUpFailed(String),
}

/// Turns a failure into `blocked` if the base has it too. A card is told of a red base once: after a
/// person's retry, the failure is the card's to mend. There is no verdict if the judging tree was
/// at fault, and the card must be judged again.
pub fn blame_if_red(
    attempt: &mut RunningAttempt,
    failure: NodeResult,
    kind: CardFailureKind,
    run_tests: RunTests,
) -> Result<Option<NodeResult>> {
    if !attempt.has_a_branch() || (attempt.node.is_a_revert && kind == CardFailureKind::Tests) {
        return Ok(Some(failure));
    }
    let publisher = attempt.context.tools.publisher;
    let base_sha = publisher.start_of(&attempt.tree.tree.inside.head()?)?;
    let base = match publisher.parent.as_ref().and_then(|parent| parent.card_ref.as_ref()) {
        Some(parent) => parent.to_string(),
        None => publisher.base.to_string(),
    };
    let checks = attempt.node.base_checks.iter().flatten();
    let known: Vec<_> = checks.filter(|check| check.base_sha == base_sha).collect();
    let was_told = known.iter().any(|check| check.is_known_to_this_card);
    // What is remembered says nothing of the network or the ports today.
    let remembered = if kind == CardFailureKind::Tests { known.first() } else { None };
    if was_told && remembered.is_some() {
        return Ok(Some(failure));
    }

    let key = key_of(attempt, &base_sha)?;
    let found_here = attempt.launcher.parts.base_results.get(&key);
    let finding = match remembered {
        Some(check) => Ok(BaseFinding::Tested { passed: found_here.unwrap_or(check.passed) }),
        None => test_the_base(attempt, &base_sha, &key, kind, run_tests),
    };
    let detail = failure.detail.as_deref().unwrap_or_default();
    match finding {
        Ok(BaseFinding::Tested { passed }) => {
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
        Ok(BaseFinding::SetUpWorks) => {}
        Ok(BaseFinding::RedOnlyWhenWarm) => return Ok(None),
        Ok(BaseFinding::MissingRequirement(MissingRequirement { cause, fix, .. }))
            if kind == CardFailureKind::MissingRequirement =>
        {
            bail!("The tests cannot run, on {base} either: {cause}. {fix} Then retry.\n\n{detail}")
        }
        Ok(BaseFinding::SetUpFailed(explanation)) if kind == CardFailureKind::SetUp => {
            bail!(explanation)
        }
        Ok(BaseFinding::MissingRequirement(_) | BaseFinding::SetUpFailed(_)) => {
            attempt.context.log.line("[The base could not be tested.]");
        }
        Err(stop) if stop.is::<StopReason>() => return Err(stop),
        Err(error) => {
            attempt.context.log.line(format!("[The base could not be tested: {error:#}]"));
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
    BaseResults::key(attempt.trees(), &commands, commit, attempt.context.tools)
}

/// Runs the tests on the base, unless another job just has.
///
/// A red base is believed only after a second run, alone and in a tree with nothing left in it.
fn test_the_base(
    attempt: &mut RunningAttempt,
    commit: &CommitId,
    key: &str,
    kind: CardFailureKind,
    run_tests: RunTests,
) -> Result<BaseFinding> {
    let results = &attempt.launcher.parts.base_results;
    let _testing = results.begin_testing(&attempt.context.job.control)?;
    if kind == CardFailureKind::Tests
        && let Some(passed) = results.get(key)
    {
        return Ok(BaseFinding::Tested { passed });
    }
    let short_sha = commit.short();
    attempt.context.log.line(format!("[Running the same on the base, at {short_sha}.]"));
    let mut finding = run_on(attempt, commit, kind, false, run_tests)?;
    if let BaseFinding::Tested { passed: false } = finding {
        attempt.context.log.line("[Running it on the base again, alone and in a new tree.]");
        finding = run_on(attempt, commit, kind, true, run_tests)?;
        if let BaseFinding::Tested { passed: true } = finding {
            results.add(key, true);
            attempt.launcher.parts.trees.reset_judging_trees()?;
            return Ok(BaseFinding::RedOnlyWhenWarm);
        }
    }
    if let BaseFinding::Tested { passed } = finding {
        results.add(key, passed);
    }
    Ok(finding)
}

fn run_on(
    attempt: &mut RunningAttempt,
    commit: &CommitId,
    kind: CardFailureKind,
    is_cold: bool,
    run_tests: RunTests,
) -> Result<BaseFinding> {
    let launcher = attempt.launcher;
    let tools = attempt.context.tools;
    let log = &mut *attempt.context.log;
    let subject = CommitToJudge {
        card_ref: launcher.job.card_ref.as_str(),
        branch: Some(&launcher.branch),
        commit,
    };
    let tree = if is_cold {
        launcher.parts.trees.make_a_cold_tree(subject, tools, log)?
    } else {
        launcher.parts.trees.take_a_judging_tree(subject, tools, log)?
    };
    let tree = match for_attempt::set_up(launcher, attempt.node, tree, tools, log)? {
        Ok(tree) => tree,
        Err(failure) => return Ok(BaseFinding::SetUpFailed(failure.explain())),
    };
    if kind == CardFailureKind::SetUp {
        return Ok(BaseFinding::SetUpWorks);
    }
    let ran = tree.run(Some(&launcher.job.id), RunPolicy::Alone, log, run_tests)?;
    // That says nothing of the base, and would outlast the fix.
    ensure!(ran.refusal.is_none(), "the sandbox refuses something that its tests need.");
    match missing_requirement(&ran) {
        Some(missing) => Ok(BaseFinding::MissingRequirement(missing)),
        None => Ok(BaseFinding::Tested { passed: ran.succeeded() }),
    }
}
