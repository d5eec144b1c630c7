//! What people and their programs send to the API, and what it answers.

pub mod lenient;
pub mod requests;
pub mod views;
