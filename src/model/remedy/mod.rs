//! What would get a card moving or a request accepted, and the messages that carry that advice.
//!
//! A [`Remedy`] is data. `wording` turns it into a command for a terminal, and
//! `web::pages::remedy` draws it as a button or a link.

mod kinds;
mod message;
mod wording;

pub use self::kinds::{Remedy, ReviewTarget, ShowTarget};
pub use self::message::Message;
