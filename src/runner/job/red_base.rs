//! When the project's tests fail on a card, finds out whether they fail without the card too.

use anyhow::{Result, ensure};

use super::attempt::Attempt;
use super::outcome::Verdict;
use super::workplace::Workplace;
use super::{set_up, shell_node};
use crate::model::protocol::BaseCheck;
use crate::model::run::Outcome;
use crate::model::text;
use crate::runner::sandbox::{Home, Variables};
use crate::runner::supervisor::Stop;

/// Turns a failure of the board's test command into `blocked` if the base has it too. A card is told
/// once: after a person's retry, the failure is the card's to mend.
pub fn blame_if_red(attempt: &mut Attempt, failure: Verdict) -> Result<Verdict> {
    let Some(checks) = &attempt.job().base_checks else { return Ok(failure) };
    if !attempt.has_a_branch() {
        return Ok(failure);
    }
    let base = &attempt.place.parts.publisher.base;
    let base_sha = attempt.tree.tree.inside.fork_point(&base.full_ref())?;
    let known: Vec<_> = checks.iter().filter(|check| check.base_sha == base_sha).collect();
    if known.iter().any(|check| check.is_known_to_this_card) {
        return Ok(failure);
    }
    let tested = match known.first() {
        Some(check) => Ok(check.passed),
        None => test_the_base(attempt, &base_sha),
    };
    let passed = match tested {
        Ok(passed) => passed,
        Err(stop) if stop.is::<Stop>() => return Err(stop),
        Err(trouble) => {
            attempt.context.log.line(format!("[The base could not be tested: {trouble:#}]"));
            return Ok(failure);
        }
    };
    let short_sha = text::short_sha(&base_sha).to_owned();
    attempt.report.base_check = Some(BaseCheck { base_sha, passed, is_known_to_this_card: true });
    if passed {
        return Ok(failure);
    }
    let detail = format!(
        "The tests fail on {base} too, at {short_sha}, without this card. Mend the base and retry, or \
         just retry to have the agent mend it on this card.\n\n{}",
        failure.detail.unwrap_or_default()
    );
    Ok(Verdict::new(Outcome::Blocked, detail))
}

/// Runs the tests in a tree of their own, since what the card has built could sway the result.
fn test_the_base(attempt: &mut Attempt, commit: &str) -> Result<bool> {
    let Workplace { parts, job, commands, .. } = *attempt.place;
    parts.trees.once_on_the_base(commit, attempt.context, |in_use, context| {
        let log = &mut *context.log;
        log.line(format!("[Running the same on the base, at {}.]", text::short_sha(commit)));
        let tree = &in_use.tree;
        let place =
            Workplace::new(parts, job, commands, tree.layout.clone(), in_use.branch.clone())?;
        let setup_command = job.setup_command.as_deref();
        if let Some(line) = parts.trees.hooks.setup_line(setup_command)? {
            let ran =
                set_up::run(&place, &tree.inside, &line, Home::Verdicts, Variables::new(), log)?;
            ensure!(ran.succeeded(), set_up::explain(&ran, &line, setup_command));
        }
        let ran = shell_node::run_the_line(&place, tree, log)?;
        // That says nothing of the base, and would outlast the fix.
        ensure!(ran.refusal.is_none(), "the sandbox refuses something that its tests need.");
        Ok(ran.succeeded())
    })
}
