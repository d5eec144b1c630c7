//! Real daemons, runners, worktrees and commits.

mod crashes;
mod landing;
mod nodes;
mod real_agents;
mod templates;
mod up;
