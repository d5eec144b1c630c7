//! The stored times that must follow a clock which is set back.

use std::time::Duration;

use crate::model::time::Time;
use crate::store::db::sql;
use crate::store::{ReadDb, Result, WriteDb};

impl ReadDb<'_> {
    /// When a runner last called, if any ever has.
    pub fn latest_check_in(self) -> Result<Option<Time>> {
        self.value(sql!(clock / latest_check_in), [])
    }
}

impl WriteDb<'_> {
    /// Makes the times of all that is under way earlier by `step`.
    pub fn set_times_back(self, step: Duration, now: Time) -> Result<()> {
        let step_ms = step.as_millis() as i64;
        self.execute(sql!(clock / set_back_runners), [step_ms])?;
        self.execute(sql!(clock / set_back_deadlines), [step_ms])?;
        self.execute(sql!(clock / set_back_notifications), [step_ms])?;
        self.execute(sql!(clock / set_back_runs), (step_ms, now))?;
        self.execute(sql!(clock / set_back_attempts), (step_ms, now))?;
        self.execute(sql!(clock / end_future_claims), [now])
    }
}
