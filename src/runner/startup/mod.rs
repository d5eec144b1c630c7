//! Gets a runner going: reads a clone's settings, tries its sandbox, and wires the other parts
//! together. It also tells other verbs what a runner in a clone would find, or has left.

mod clone;
mod left_on_disk;
mod run;

pub use self::clone::{RunnerSetup, check_sign_ins, try_the_sandbox};
pub use self::left_on_disk::{LeftOnDisk, left_on_disk};
pub use self::run::run;
