//! The lines in which `relay up` and `relay repo add` say what a repository's cards will get.

use crate::model::api::views::RepoView;
use crate::ops::detect::DetectedCommands;
use crate::repo::BaseBranch;

/// A line for the base and for each command. `detected` has the gaps of a test command that was
/// guessed, and `how_to_set_up` says how to give a set-up command.
pub fn describe_commands(
    repo: &RepoView,
    base: &BaseBranch,
    detected: &DetectedCommands,
    how_to_set_up: &str,
) -> Vec<String> {
    let commands = &repo.commands;
    let landing = match &base.remote {
        Some(remote) => format!("approved work is pushed to {} on {remote}", base.branch),
        None => format!("there is no remote, so approved work lands on your local {base}"),
    };
    let mut lines = vec![format!("  Base     {base}; {landing}")];
    lines.push(format!("  Tests    {}", commands.verify_command.as_deref().unwrap_or("none")));
    if commands.verify_command == detected.verify {
        lines.extend(detected.gaps.iter().map(|gap| format!("           {gap}")));
    }
    match &commands.setup_command {
        Some(command) => lines.push(format!("  Set-up   {command}")),
        None => lines.push(format!("  Set-up   none; {how_to_set_up} if a fresh clone needs one")),
    }
    if let Some(command) = &commands.preview_command {
        lines.push(format!("  Preview  {command}"));
    }
    lines
}
