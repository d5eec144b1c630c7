//! `relay pull-request`: ships a card through one pull request, in place of `relay land`.

mod body;
mod node;
mod open;
mod schedule_file;
mod watch;
mod watcher;

pub use self::open::open;
pub use self::watch::watch;
pub use self::watcher::{Finding, WatchedCard, Watcher};
