//! What `relay up` refuses or warns of, so that no card has to find it out.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use crate::board::{self, ReadTx};
use crate::model::board::access::Caller;
use crate::model::board::stage::same_name;
use crate::model::flow::{Node, NodeType};
use crate::model::harness::{Agent, how_to_install_one};
use crate::model::refusal::RefusalCode;
use crate::ops::clones;
use crate::ops::detect::{self, DetectedCommands};
use crate::ops::local_board::LocalBoard;
use crate::runner::sandbox::{Sandbox, find_program};
use crate::runner::{ReadyClone, harnesses};
use crate::store::Store;

/// Refuses a board whose flows need a test command or an agent CLI that there is not. That is better
/// said now than after an agent has been paid for work that cannot be tested.
pub fn check_that_a_card_could_finish(
    tx: &ReadTx,
    detected: &DetectedCommands,
) -> board::Result<()> {
    let mut nodes = Vec::new();
    for view in tx.flows()? {
        if view.flow.enabled == Some(true) {
            nodes.extend(view.flow.nodes);
        }
    }
    let mut problems = Vec::new();
    let needs_a_test_command = nodes.iter().any(Node::needs_the_verify_command);
    let repos = tx.repositories()?;
    if needs_a_test_command && repos.iter().all(|repo| repo.commands.verify_command.is_none()) {
        let mut problem = "Relay found no test command in this repository. Name it: \
                           `relay up --verify \"COMMAND\"`."
            .to_owned();
        if let Some(build) = &detected.build {
            problem += &format!(" To go by the build alone, name `{build}`.");
        }
        problems.push(problem);
        problems.extend_from_slice(&detected.gaps);
    }
    let known = tx.harnesses()?;
    let needs_an_agent = nodes.iter().any(|node| node.kind == NodeType::Agent);
    if needs_an_agent && !known.iter().any(harnesses::is_installed) {
        let programs = known.iter().map(|harness| harness.command.program()).join(", ");
        let install = how_to_install_one(&known);
        problems.push(format!(
            "Relay found no agent CLI on PATH ({programs}). Install one, as with `{install}`, or \
             try `relay demo`."
        ));
    }
    if problems.is_empty() {
        return Ok(());
    }
    Err(RefusalCode::Invalid.because(problems.join("\n")).into())
}

/// Warns of each agent in use whose CLI is not installed, or needs a folder that it is not allowed.
pub fn warn_of_missing_agent_clis(local: &LocalBoard, sandbox: &Sandbox) -> Result<()> {
    let known = local.board.read(&Caller::Relay, |tx| tx.harnesses())?;
    for Agent { name, harness: key, .. } in local.board.read(&Caller::Relay, agents_in_use)? {
        let installed =
            known.iter().find(|harness| harness.key == key && harnesses::is_installed(harness));
        let Some(harness) = installed else {
            log::warn!(
                "The agent {name:?} needs {key}, which is not installed here. Install it, or run \
                 `relay agent set {name:?} --harness KEY`."
            );
            continue;
        };
        if sandbox.is_on()
            && let Some(advice) = harnesses::missing_folder(harness, &sandbox.allowed_paths())
        {
            log::warn!("{advice}");
        }
    }
    Ok(())
}

/// Warns of each build tool that the commands of a clone's repositories need and this machine lacks.
pub fn warn_of_missing_programs(local: &LocalBoard, clone: &ReadyClone) -> Result<()> {
    let repos = local.repositories_of(&clone.description.identity)?;
    let mut commands = Vec::new();
    for repo in &repos {
        commands.extend(repo.commands.setup_command.as_deref());
        commands.extend(repo.commands.verify_command.as_deref());
    }
    let is_installed = |program: &str| find_program(program).is_some();
    for advice in detect::programs::missing(&commands, is_installed) {
        log::warn!("{advice}");
    }
    Ok(())
}

/// Names other clones' boards to someone who sees an empty one, and may have expected theirs.
pub fn mention_other_boards(local: &LocalBoard, data: &Path) -> Result<()> {
    if Store::name_and_cards(data)?.is_some_and(|(_, cards)| cards == 0) {
        for sentence in clones::other_boards(&local.setup)? {
            log::warn!("This board is empty. {sentence}");
        }
    }
    Ok(())
}

/// The default agent, and those that a node names.
fn agents_in_use(tx: &ReadTx) -> board::Result<Vec<Agent>> {
    let mut names = Vec::from_iter(tx.info().settings.default_agent.clone());
    for view in tx.flows()? {
        names.extend(view.flow.nodes.into_iter().filter_map(|node| node.llm));
    }
    let mut agents = tx.agents()?;
    agents.retain(|agent| names.iter().any(|name| same_name(name, &agent.name)));
    Ok(agents)
}
