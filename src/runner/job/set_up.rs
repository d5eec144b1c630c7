//! Makes a tree ready with the project's set-up command, for the home that is about to use it.

use std::time::Duration;

use anyhow::{Result, bail};

use super::attempt::Attempt;
use super::outcome::Verdict;
use super::workplace::{Ran, Workplace};
use crate::model::flow::NodeType;
use crate::model::run::Outcome;
use crate::repo::Tree;
use crate::runner::link::JobLog;
use crate::runner::sandbox::{Home, Variables};

const TIME_MAX: Duration = Duration::from_secs(60 * 60);

/// Runs set-up if the tree is not ready for this home. If it fails, that is an error, which blocks
/// the card. But where the card's own changes broke it, the failure is returned as a verdict.
pub fn prepare(attempt: &mut Attempt, home: Home) -> Result<Option<Verdict>> {
    let job = attempt.job();
    let parts = attempt.place.parts;
    let tree = &attempt.tree.tree;
    let Some(line) = parts.trees.hooks.setup_line(job.setup_command.as_deref())? else {
        return Ok(None);
    };
    if tree.inside.is_rebasing()? {
        return Ok(None);
    }
    // A newer base may have newer dependencies.
    let fork = tree.inside.fork_point(&parts.publisher.base.full_ref())?;
    let readiness = Some(format!("{fork} {line}"));
    // What was installed may point into the other home, as pnpm's store and uv's Python do.
    let follows_the_other_home = attempt.tree.last_set_up_with().is_some_and(|last| last != home);
    let was_ready = attempt.tree.prepared_for(home) == readiness;
    if was_ready && !follows_the_other_home {
        return Ok(None);
    }
    if home == Home::Verdicts {
        attempt.tree.set_prepared(home, None)?;
    }
    attempt.tree.note_set_up_with(home)?;
    let mut more = Variables::new();
    if follows_the_other_home {
        // Or pnpm would ask whether to replace what it installed. The first run goes without this,
        // since tools such as husky then install no hooks.
        more.insert("CI".into(), "true".into());
    }
    let ran = run(attempt.place, &tree.inside, &line, home, more, attempt.context.log)?;
    if ran.succeeded() {
        attempt.tree.set_prepared(home, readiness)?;
        return Ok(None);
    }
    if was_ready && home == Home::Agents {
        // It worked before the card's changes, and the agent is here to mend those.
        return Ok(None);
    }
    let worked_for_the_agent = attempt.tree.prepared_for(Home::Agents) == readiness;
    if worked_for_the_agent && ran.refusal.is_none() && job.node_type != NodeType::Shell {
        let detail = format!("Set-up fails with the card's changes. {}", ran.account(&line));
        return Ok(Some(Verdict::new(Outcome::Failed, detail)));
    }
    bail!(explain(&ran, &line, job.setup_command.as_deref()))
}

/// Runs the set-up line, and keeps what it leaves out of the card's work.
pub fn run(
    place: &Workplace,
    tree: &Tree,
    line: &str,
    home: Home,
    variables: Variables,
    log: &mut JobLog,
) -> Result<Ran> {
    let before = tree.loose()?;
    let mut access = place.access();
    access.read.extend(place.parts.trees.hooks.readable());
    let confinement = place.confine(home, access)?.with_variables(variables);
    log.line(format!("$ {line}"));
    let argv = vec!["/bin/sh".into(), "-c".into(), line.into()];
    let ran = place.run_inside(&confinement, argv, TIME_MAX, log)?;
    if !ran.succeeded() {
        log.line(format!("[The command {}.]", ran.how()));
        return Ok(ran);
    }
    for path in tree.loose()?.into_iter().filter(|path| !before.contains(path)) {
        if path.ends_with('/') {
            tree.ignore_what_is_in(&path)?;
        } else {
            tree.restore_if_tracked(&path)?;
        }
    }
    Ok(ran)
}

/// Says that set-up failed, and what to do about it.
pub fn explain(ran: &Ran, line: &str, setup_command: Option<&str>) -> String {
    let (what, advice) = if setup_command == Some(line) {
        ("set-up command", "Mend it, or change it with `relay settings setup_command \"COMMAND\"`.")
    } else {
        (
            "prepare hook",
            "Mend it in the runner's checkout, or the board's setup_command if it runs that.",
        )
    };
    let advice = ran.refusal.as_deref().unwrap_or(advice);
    format!("The {what} failed. {advice}\n\n{}", ran.account(line))
}
