//! A short command that the runner needs for itself, outside any job.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::{Ending, Launch, Listener, Stream};
use crate::model::limits::KIB;
use crate::model::text;
use crate::runner::Runner;
use crate::runner::control::Control;
use crate::runner::environment::Secrets;

const OUTPUT_KEPT_BYTES: usize = 256 * KIB;

impl Runner {
    /// It is confined, as it may run a card's code. Returns how it ended, and the end of its output.
    pub(in crate::runner) fn run_errand<const N: usize>(
        &self,
        argv: Vec<OsString>,
        directory: &Path,
        secrets: &[String],
        own_variables: [(&str, OsString); N],
        time_limit: Duration,
    ) -> Result<(Ending, String)> {
        let mut variables = self.variables(Secrets::Only(secrets), directory)?;
        variables.extend(own_variables.map(|(name, value)| (name.into(), value)));
        let masker = self.masker(&[]);
        let launch = Launch {
            argv: [self.confinement.clone(), argv].concat(),
            variables,
            directory,
            input: None,
            time_limit,
            reads_events: false,
            masker,
        };
        let mut printed = String::new();
        let ending = self.launch(launch, &Control::lasting(time_limit * 2), &mut printed)?;
        Ok((ending, printed))
    }
}

impl Listener for String {
    fn hear(&mut self, _: Stream, output: &str) {
        *self = text::tail(&format!("{self}{output}"), OUTPUT_KEPT_BYTES).to_owned();
    }
}
