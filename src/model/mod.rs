//! Ids, vocabularies, cards, flow documents and wire types. Nothing here does I/O.

pub mod api;
pub mod board;
pub mod card;
pub mod diff;
mod embedded;
pub mod evidence;
pub mod flow;
pub mod forge;
pub mod harness;
pub mod ids;
pub mod input;
pub mod preview;
pub mod protocol;
pub mod refusal;
pub mod remedy;
pub mod repository;
pub mod revert;
pub mod rewind;
pub mod run;
pub mod runner;
pub mod stack;
pub mod text;
pub mod time;
mod view_structs;
mod vocabulary;
pub mod webhooks;
pub mod workspace;
