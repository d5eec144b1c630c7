//! Ids, vocabularies, cards, flow documents and wire types. Nothing here does I/O.

pub mod access;
pub mod builtin;
pub mod card;
pub mod diagnosis;
pub mod document;
pub mod flow;
pub mod harness;
pub mod ids;
pub mod json_path;
pub mod limits;
pub mod protocol;
pub mod refusal;
pub mod requests;
pub mod run;
pub mod settings;
pub mod stage;
pub mod talk;
pub mod template;
pub mod text;
pub mod time;
pub mod timeline;
pub mod usage;
pub mod views;
mod vocabulary;
