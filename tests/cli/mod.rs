//! The command line, as a person or a script meets it.
//!
//! Most tests here type the commands of one story, and compare the transcript with the file in
//! `snapshots` that has the test's name. `INSTA_UPDATE=always scripts/test cli::` rewrites those.

mod admin;
mod cards;
mod choosing;
mod confirmations;
mod coverage;
mod first_steps;
mod flows;
mod hand_over;
mod import;
mod import_exports;
mod other_versions;
mod rewinds;
mod rules;
mod runners;
mod set_up;
mod sign_in;
mod stacks;
mod tries;
mod verbs;
mod why;
