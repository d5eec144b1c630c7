//! What `relay up` tells the person as it starts.

use anyhow::Result;
use itertools::Itertools;

use crate::model::board::access::Caller;
use crate::model::text;
use crate::ops::detect::DetectedCommands;
use crate::ops::local_board::LocalBoard;
use crate::ops::process::say;
use crate::ops::repositories::{describe_commands, usual_base};
use crate::runner::{ReadyClone, RunnerSetup, check_sign_ins};

/// Prints the bases, the commands, the agents and the sandbox that cards will get.
pub fn say_what_was_found(
    local: &LocalBoard,
    clones: &[ReadyClone],
    detected: &DetectedCommands,
) -> Result<()> {
    let RunnerSetup { repo, config, .. } = &*local.setup;
    let harnesses = local.board.read(&Caller::Relay, |tx| tx.harnesses())?;
    let has_several = local.board.read(&Caller::Relay, |tx| tx.repositories())?.len() > 1;

    say(format!("Relay is up for {} at {}\n", repo.name(), local.address));
    for (index, clone) in clones.iter().enumerate() {
        let nothing = DetectedCommands::default();
        let detected = if index == 0 { detected } else { &nothing };
        say_what_a_clone_has(local, clone, detected, has_several)?;
    }
    for agent in check_sign_ins(repo, config, &harnesses)?.describe() {
        say(format!("  Agent    {agent}"));
    }
    let sandboxes = clones.iter().map(|clone| clone.executor.sandbox.state().clone());
    if let Some(sandbox) = sandboxes.reduce(|one, other| one.together_with(other)) {
        say(format!("  Sandbox  {}", sandbox.describe()));
    }
    if !has_several {
        say_which_ignored_files_are_copied(&local.setup)?;
    }
    Ok(())
}

/// Prints each of a clone's repositories, under its name if the board `has_several`.
fn say_what_a_clone_has(
    local: &LocalBoard,
    clone: &ReadyClone,
    detected: &DetectedCommands,
    has_several: bool,
) -> Result<()> {
    let setup = &clone.setup;
    for (index, repo) in local.repositories_of(&clone.description.identity)?.iter().enumerate() {
        let mut how_to_set_up = "pass --setup COMMAND".to_owned();
        if has_several {
            how_to_set_up = format!("run `relay repo edit {} --setup COMMAND`", repo.name);
            let mut place = setup.repo.root.clone();
            place.extend(&repo.folder);
            say(format!("{}, in {}", repo.name, place.display()));
        }
        let base = usual_base(repo, &setup.base)?;
        say(describe_commands(repo, &base, detected, &how_to_set_up).join("\n"));
        if has_several {
            if index == 0 {
                say_which_ignored_files_are_copied(setup)?;
            }
            say("");
        }
    }
    Ok(())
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
