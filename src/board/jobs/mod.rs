//! The board's side of the runner protocol: claims, leases, results, and what jobs send back.
//!
//! Every kind of job takes the same path through these files. Where the kinds differ, a `match` on
//! [`Work`](crate::model::run::job::Work) calls into the file of that kind.

mod check_in;
mod claim;
mod evidence;
mod heartbeats;
mod instructions;
mod leases;
mod live;
mod node;
mod preview;
mod reaper;
mod restack;
mod results;
mod retries;
mod revert;
mod talk;
mod terminal;
mod uploads;
mod views;
