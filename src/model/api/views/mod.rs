//! What the API answers with, and the command line reads back.

mod access;
mod board;
mod cards;
mod flows;
mod repositories;
mod rules;
mod runners;
mod runs;
mod tries;

pub use self::access::*;
pub use self::board::*;
pub use self::cards::*;
pub use self::flows::*;
pub use self::repositories::*;
pub use self::rules::*;
pub use self::runners::*;
pub use self::runs::*;
pub use self::tries::*;
