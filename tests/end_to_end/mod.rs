//! Real daemons, runners, worktrees and commits.

mod checked;
mod checkpoints;
mod confinement;
mod contract;
mod crashes;
mod diffs;
mod harnesses;
mod landing;
mod landing_under_fire;
mod leases;
mod nodes;
mod overnight;
mod persons_commits;
mod processes;
mod pull_requests;
mod real_agents;
mod steering;
mod templates;
mod up;
mod worktrees;

const AGENT: &str = "{type: 'agent', run: 'Work.'}";
const ADD_A_LINE: &str = "echo line >> count.txt; finish";

fn one_node(node: &str) -> serde_json::Value {
    crate::support::flow(&format!("a: {node}"), "start>a a.succeeded>done")
}
