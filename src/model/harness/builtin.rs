//! The built-in harnesses and agents, and what another harness for the same CLI takes from them.

use std::sync::LazyLock;

use crate::model::embedded::{self, AGENTS, HARNESSES, RELEASED_HARNESSES};
use crate::model::flow::command_template::CommandTemplate;
use crate::model::harness::sandbox::{FlagChange, HarnessSandbox};
use crate::model::harness::{Agent, Harness};

pub fn harnesses() -> &'static [Harness] {
    static ALL: LazyLock<Vec<Harness>> = LazyLock::new(|| parse_each(HARNESSES));
    &ALL
}

/// The harnesses as release 0.1.0 had them, which boards may hold copies of.
pub(super) fn released_harnesses() -> &'static [Harness] {
    static ALL: LazyLock<Vec<Harness>> = LazyLock::new(|| parse_each(RELEASED_HARNESSES));
    &ALL
}

pub fn agents() -> &'static [Agent] {
    static ALL: LazyLock<Vec<Agent>> = LazyLock::new(|| embedded::parse(AGENTS));
    &ALL
}

impl Harness {
    /// The harness as it runs inside Relay's sandbox, with its flags changed for that.
    pub fn inside_the_sandbox(&self) -> Result<Harness, String> {
        let Some(sandbox) = self.sandbox_needs() else { return Ok(self.clone()) };
        let change_with = |command: &CommandTemplate, more: &[FlagChange]| {
            let mut source = String::from(command.clone());
            for flag in sandbox.flags.iter().chain(more) {
                source = flag.apply(&source);
            }
            CommandTemplate::try_from(source).map_err(|reason| {
                format!("With the sandbox flags of the harness {}, {reason}.", self.key)
            })
        };
        let change = |command: &CommandTemplate| change_with(command, &[]);
        let mut interactive = self.interactive.clone();
        if let Some(form) = &mut interactive {
            form.command = change_with(&form.command, &std::mem::take(&mut form.flags))?;
        }
        Ok(Harness {
            interactive,
            command: change(&self.command)?,
            resume_command: self.resume_command.as_ref().map(change).transpose()?,
            talk_command: self.talk_command.as_ref().map(change).transpose()?,
            // With no flags left to change, a second call changes nothing.
            sandbox: Some(HarnessSandbox { flags: Vec::new(), ..sandbox.clone() }),
            ..self.clone()
        })
    }

    /// Its own `sandbox`, or else that of the built-in harness for the same program.
    pub fn sandbox_needs(&self) -> Option<&HarnessSandbox> {
        if self.sandbox.is_some() {
            return self.sandbox.as_ref();
        }
        let name = self.command.cli_name();
        let built_in = harnesses().iter().find(|other| other.command.cli_name() == name)?;
        built_in.sandbox.as_ref()
    }
}

fn parse_each(files: &[(&str, &str)]) -> Vec<Harness> {
    files.iter().map(|(_, source)| embedded::parse(source)).collect()
}
