//! Gets a runner going: reaches the board, and wires the other parts together. It also tells other
//! verbs what a clone's runners have left.

mod left_on_disk;
mod run;

pub use self::left_on_disk::{LeftOnDisk, left_on_disk};
pub use self::run::{RunnerClones, run};
