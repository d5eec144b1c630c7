//! Keeps cards in step with a forge's issues, and the issues with their cards.
//!
//! The board never calls a forge. It lends each trigger's sync to one runner at a time, and decides
//! what that runner's findings mean and what it is to write.

mod deliveries;
mod intake;
mod remarks;
mod syncs;
mod views;
mod withdrawals;
mod writes;

pub(super) use self::deliveries::{Firing, delivered_item, source_in};
