//! Real daemons, runners, worktrees and commits.

mod accounts;
mod alarms;
mod base_trials;
mod bases;
mod careless_agents;
mod checked;
mod checkpoints;
mod contract;
mod crashes;
mod diffs;
mod evidence;
mod github_api;
mod github_issues;
mod harnesses;
mod histories;
mod landing;
mod landing_under_fire;
mod leases;
mod loose_files;
mod nodes;
mod ordinary_git;
mod outages;
mod overnight;
mod persons_commits;
mod planted;
mod previews;
mod private_git;
mod processes;
mod prompts;
mod pull_requests;
mod real_agents;
mod refusals;
mod repositories;
mod reverts;
mod reviews;
mod rewinds;
mod rules;
mod sandbox;
mod secrets;
mod shell_nodes;
mod sign_ins;
mod signing;
mod stacks;
mod steering;
mod stepping_in;
mod stopped_agents;
mod stored_trees;
mod supervisor;
mod templates;
mod tries;
mod up;
mod up_guesses;
mod verdicts;
mod warm_trees;
mod watching_pull_requests;
mod worktrees;

const AGENT: &str = "{type: 'agent', run: 'Work.'}";
const ADD_A_LINE: &str = "echo line >> count.txt; finish";

/// A flow whose only node is `a`.
fn one_node(node: &str) -> serde_json::Value {
    crate::support::flow(&format!("a: {node}"), "start>a a.succeeded>done")
}
