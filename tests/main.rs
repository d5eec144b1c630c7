//! The one integration-test binary. Only the model is stood in for.

mod api;
mod architecture;
mod cli;
mod end_to_end;
mod flags;
mod generated;
mod limits;
mod operations;
mod rules;
mod simulation;
mod support;
