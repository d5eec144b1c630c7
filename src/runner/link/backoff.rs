//! The pauses between tries of a call to the board.
//!
//! Jitter makes each up to twice as long, so that runners do not all come back to a board at once.

use std::time::Duration;

use backon::ExponentialBuilder;

/// For a call that can wait. The pauses grow to at most a second, and never end.
pub const WHILE_THE_BOARD_IS_DOWN: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(125))
    .with_max_delay(Duration::from_millis(500))
    .with_jitter()
    .without_max_times();

/// For a heartbeat or a result, which must arrive before a lease ends. No pause is longer than a
/// quarter of a second.
pub const WHILE_A_LEASE_RUNS: ExponentialBuilder =
    WHILE_THE_BOARD_IS_DOWN.with_max_delay(Duration::from_millis(125));

#[cfg(test)]
mod tests {
    use backon::BackoffBuilder;
    use itertools::Itertools;

    use super::*;

    #[test]
    fn pauses_vary_and_go_on_within_their_limit() {
        for (backoff, limit_ms) in [(WHILE_THE_BOARD_IS_DOWN, 1000), (WHILE_A_LEASE_RUNS, 250)] {
            let late_pauses: Vec<_> = backoff.build().skip(1000).take(100).collect();
            assert_eq!(late_pauses.len(), 100);
            assert!(!late_pauses.iter().all_equal());
            assert!(late_pauses.iter().all(|pause| pause.as_millis() <= limit_ms));
        }
    }
}
