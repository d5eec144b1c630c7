//! What other systems send to the board, and what it sends to them.

pub mod notification;
pub mod signing;
pub mod trigger;
