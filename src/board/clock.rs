//! Keeps waits and leases at their length when the machine's clock is set back.
//!
//! Runners call every few seconds, so the sign of that is a call which lies in the future. It is
//! there after a restart too.

use std::time::Duration;

use super::{ReadTx, Result, WriteTx};
use crate::model::board::settings::BoardInfo;

/// A step that is smaller than this delays nothing by enough to matter.
const STEP_MIN: Duration = Duration::from_secs(2);
/// As with cron, a smaller step does not make a schedule fire a second time.
const STEP_THAT_RESETS_SCHEDULES: Duration = Duration::from_secs(3 * 60 * 60);

impl ReadTx<'_> {
    /// How far the clock has been set back, at the least, if it has.
    pub(super) fn step_back(&self) -> Result<Option<Duration>> {
        let step = self.db.latest_check_in()?.map(|latest| latest.since(self.now));
        Ok(step.filter(|step| *step >= STEP_MIN))
    }
}

impl WriteTx<'_> {
    /// If the clock has been set back, moves every deadline back with it.
    pub(super) fn follow_the_clock(&self) -> Result<()> {
        let Some(step) = self.step_back()? else { return Ok(()) };
        self.db.set_times_back(step, self.now)?;
        if let Some(until) = self.quiet_until() {
            let board = BoardInfo { quiet_until: Some(until - step), ..self.board.clone() };
            self.db.save_board(&board)?;
        }
        if step >= STEP_THAT_RESETS_SCHEDULES {
            self.move_schedules_to_the_boards_zone()?;
        }
        // A lease that was given since the step has just been moved too far.
        self.renew_every_lease()
    }
}
