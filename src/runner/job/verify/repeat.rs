//! Repeats something on another thread for as long as some work takes.

use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;

/// Does `work`, and calls `repeat` after each `interval` until that has ended.
pub fn repeat_during<T>(
    interval: Duration,
    mut repeat: impl FnMut() + Send,
    work: impl FnOnce() -> T,
) -> T {
    std::thread::scope(|scope| {
        let (_at_work, ended) = crossbeam_channel::bounded::<()>(0);
        scope.spawn(move || {
            while ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                repeat();
            }
        });
        work()
    })
}
