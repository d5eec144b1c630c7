//! What `relay up` tells the person as it starts.

use anyhow::Result;
use itertools::Itertools;

use crate::model::board::access::Caller;
use crate::model::protocol::SandboxState;
use crate::model::text;
use crate::ops::detect::DetectedCommands;
use crate::ops::local_board::LocalBoard;
use crate::ops::process::say;
use crate::runner::{RunnerSetup, check_sign_ins};

const NO_SETUP: &str = "none; pass --setup COMMAND if a fresh clone needs one";

/// Prints the base, the commands, the agents and the sandbox that cards will get.
pub fn say_what_was_found(
    local: &LocalBoard,
    sandbox: &SandboxState,
    detected: &DetectedCommands,
) -> Result<()> {
    let RunnerSetup { repo, base, config, .. } = &local.setup;
    let settings = local.board.read(&Caller::Relay, |tx| Ok(tx.info().settings.clone()))?;
    let harnesses = local.board.read(&Caller::Relay, |tx| tx.harnesses())?;
    let landing = match &base.remote {
        Some(remote) => format!("approved work is pushed to {} on {remote}", base.branch),
        None => format!("there is no remote, so approved work lands on your local {base}"),
    };

    say(format!("Relay is up for {} at {}\n", repo.name(), local.address));
    say(format!("  Base     {base}; {landing}"));
    say(format!("  Tests    {}", settings.verify_command.as_deref().unwrap_or("none")));
    if settings.verify_command == detected.verify {
        for gap in &detected.gaps {
            say(format!("           {gap}"));
        }
    }
    say(format!("  Set-up   {}", settings.setup_command.as_deref().unwrap_or(NO_SETUP)));
    if let Some(command) = &settings.preview_command {
        say(format!("  Preview  {command}"));
    }
    for agent in check_sign_ins(repo, config, &harnesses)?.describe() {
        say(format!("  Agent    {agent}"));
    }
    say(format!("  Sandbox  {}", sandbox.describe()));
    say_which_ignored_files_are_copied(&local.setup)
}

/// Prints the link to the board, and the command that writes a first card.
pub fn say_what_to_do_next(local: &LocalBoard, name: &str, link: &str) -> Result<()> {
    say(format!("\nThis machine is signed in as {name}. This link opens the board, once:"));
    say(format!("  {link}"));
    let mut create = "relay create \"What you want done\"".to_owned();
    if let Some(stage) = first_stage_that_a_flow_pulls_from(local)? {
        create += &format!(" --stage {stage:?}");
    }
    say(format!("\nWrite a card there, or in another terminal:\n  {create}\n"));
    Ok(())
}

fn say_which_ignored_files_are_copied(setup: &RunnerSetup) -> Result<()> {
    let RunnerSetup { repo, config, .. } = setup;
    if !config.copy.is_empty() {
        let describe = |path: &String| {
            if repo.root.join(path).exists() {
                path.clone()
            } else {
                format!("{path} (which is missing)")
            }
        };
        say(format!("  Copies   {}", config.copy.iter().map(describe).join(", ")));
    }
    let mut not_copied = repo.ignored_files()?;
    not_copied.retain(|file| !file.contains('/') && !config.copy.contains(file));
    if !not_copied.is_empty() {
        say(format!(
            "  Lacking  new worktrees will not have {}; pass --copy PATH for any they need",
            text::some_of(&not_copied)
        ));
    }
    Ok(())
}

fn first_stage_that_a_flow_pulls_from(local: &LocalBoard) -> Result<Option<String>> {
    let flows = local.board.read(&Caller::Relay, |tx| tx.flows())?;
    let stages = local.board.read(&Caller::Relay, |tx| Ok(tx.stages().to_vec()))?;
    let is_pulled_from =
        |name: &String| flows.iter().any(|flow| flow.derived.pulls_from.as_ref() == Some(name));
    Ok(stages.into_iter().map(|stage| stage.name).find(is_pulled_from))
}
