//! Reads what a session has used from the CLI's own records. Its output leaves out sub-agents, or
//! says nothing of this when it is stopped.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::model::harness::{Harness, SessionRecords};
use crate::runner::commands::Confinement;
use crate::runner::harnesses::{SpendMeter, Transcript};
use crate::runner::secrets::Masker;
use crate::runner::supervisor::{
    CommandEnding, LeaseControl, OutputKind, OutputListener, OutputOptions,
};

const TIME_MAX: Duration = Duration::from_secs(20);

/// Adds up the events that a harness's `session_records` command prints.
struct RecordsListener<'a> {
    rules: &'a SessionRecords,
    meter: SpendMeter,
}

/// Reads the session's totals. There are none if its harness has no need to read them.
pub fn read(
    harness: &Harness,
    transcript: &Transcript,
    confinement: &Confinement,
) -> Result<SpendMeter> {
    let (Some(rules), Some(session)) = (&harness.session_records, &transcript.session_id) else {
        return Ok(SpendMeter::default());
    };
    let is_needed =
        rules.only_after.is_none() || transcript.needs_records || !transcript.has_finished;
    if !is_needed {
        return Ok(SpendMeter::default());
    }
    // The command may put the id in a path or a query.
    let is_plain = session.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    ensure!(is_plain, "the session's id has more than letters, digits, `-` and `_`");

    let argv = ["/bin/sh", "-c", &rules.command, "sh", session].map(Into::into).to_vec();
    let launch = confinement.launch(argv, "/".as_ref(), TIME_MAX);
    // The job's own lease may be over.
    let control = LeaseControl::lasting(TIME_MAX * 2);
    let output = OutputOptions { reads_events: true, masker: Masker::default() };
    let mut reader = RecordsListener { rules, meter: SpendMeter::default() };
    let ending = confinement.supervisor.run(launch, &control, output, &mut reader)?;
    ensure!(matches!(ending, CommandEnding::Exited(_)), "its command took too long");
    Ok(reader.meter)
}

impl OutputListener for RecordsListener<'_> {
    fn on_output(&mut self, stream: OutputKind, output: &str) {
        if stream == OutputKind::Text {
            log::debug!("While a session's records were read: {}", output.trim_end());
        } else if let Ok(event) = serde_json::from_str(output) {
            self.meter.read(self.rules.cost.as_ref(), self.rules.tokens.as_ref(), &event);
        }
    }
}
