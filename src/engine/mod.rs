//! Relay's decisions, as pure functions. Nothing here does I/O, and time is an argument.

pub mod admit;
pub mod allowance;
pub mod audit;
pub mod choose;
pub mod ci_parity;
pub mod dependencies;
pub mod evidence;
pub mod explain;
pub mod guards;
pub mod guidance;
pub mod issues;
pub mod join;
pub mod metrics;
pub mod plan;
pub mod plan_tasks;
pub mod pull_request;
pub mod route;
pub mod shape;
pub mod signature;
pub mod template_changes;
