//! Relay: a board where a small team and its coding agents pass work back and forth.
//! `docs/architecture.md` is the map of these modules. The library exists for the binary and its
//! tests, and is not a public interface.

pub mod board;
pub mod cli;
pub mod client;
pub mod engine;
pub mod model;
pub mod ops;
pub mod repo;
pub mod runner;
pub mod server;
pub mod store;
pub mod web;
