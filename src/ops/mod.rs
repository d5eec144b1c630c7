//! Commands that do more than call the API: they start the parts, or work on a clone or on files.

pub mod audit;
pub mod backup;
pub mod checkout;
mod ci_files;
mod clones;
mod default_branch;
pub mod demo;
mod detect;
pub mod doctor;
pub mod export;
pub mod import;
pub mod init;
pub mod land;
mod local_board;
pub mod login;
pub mod mcp;
mod process;
pub mod pull_request;
pub mod sandbox;
pub mod serve;
mod ship_node;
pub mod start;
pub mod templates;
pub mod up;
mod up_options;
pub mod update;
mod warnings;
