//! The command line, as a person or a script meets it.

mod confirmations;
mod first_steps;
mod flows;
mod import;
mod sign_in;
mod verbs;
