//! Lays the API's data out for a person to read. Nothing here prints or asks the board.

pub mod access;
pub mod board;
pub mod card;
pub mod diff;
pub mod evidence;
pub mod flows;
pub mod insights;
pub mod layout;
pub mod operations;
pub mod repositories;
pub mod rules;
pub mod runners;
pub mod runs;
pub mod setup;
pub mod style;
pub mod timeline;
pub mod tries;
pub mod webhooks;
pub mod why;
