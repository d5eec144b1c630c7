//! What people and their programs send to the API, and what it answers.

pub mod description;
pub mod endpoints;
pub mod lenient;
pub mod queries;
pub mod requests;
pub mod views;
