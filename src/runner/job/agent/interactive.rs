//! An agent's CLI as a person uses it.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::AgentRun;
use crate::model::harness::interactive::InteractiveForm;
use crate::runner::commands::Confinement;
use crate::runner::harnesses::CliAccess;
use crate::runner::job::launcher::JobLauncher;
use crate::runner::supervisor::CommandEnding;

const SHELL_LINE_TIME_MAX: Duration = Duration::from_secs(60);

/// A CLI that is ready to be opened for a person. Its sign-in is kept in step until this is dropped.
pub struct InteractiveCli<'a> {
    launcher: &'a JobLauncher<'a>,
    form: InteractiveForm,
    confinement: Confinement,
    argv: Vec<OsString>,
    _access: Option<CliAccess>,
}

impl<'a> InteractiveCli<'a> {
    pub fn new(launcher: &'a JobLauncher<'a>, session: Option<&str>) -> Result<Self> {
        let (agent, access) = AgentRun::new(launcher)?;
        let form = agent.harness.interactive.clone();
        let form = form.context("The harness has no \"interactive\" field.")?;
        let mut confinement = agent.confinement.clone();
        let argv = agent.argv(&form.command, "", session, &mut confinement)?;
        Ok(InteractiveCli { launcher, form, confinement, argv, _access: access })
    }

    /// Returns the job's session, if it has one. One that was begun in another tree is moved first.
    pub fn bring_the_session_here(launcher: &'a JobLauncher<'a>) -> Result<Option<&'a str>> {
        let session = launcher.job.agent().resume_session.as_deref();
        let (Some(id), None) = (session, launcher.session_to_resume()?) else { return Ok(session) };
        let moved = "Another card has the tree in which it was begun.";
        let cli = InteractiveCli::new(launcher, session)?;
        cli.run_line(cli.form.move_session.as_deref().context(moved)?, id)?;
        launcher.note_a_session(Some(id.to_owned()))?;
        Ok(session)
    }

    /// The command that opens it, and that command's place in the sandbox.
    pub fn command(&self) -> (Confinement, Vec<OsString>) {
        let mut argv = Vec::new();
        if let Some(line) = &self.form.before {
            let script = format!("{line}\nexec \"$@\"");
            argv.extend(["/bin/sh", "-c", &script, "sh"].map(OsString::from));
        }
        argv.extend_from_slice(&self.argv);
        (self.confinement.clone(), argv)
    }

    /// The session that was last used in this tree, if the harness can tell.
    pub fn latest_session(&self) -> Result<Option<String>> {
        let Some(line) = &self.form.latest_session else { return Ok(None) };
        let output = self.run_line(line, "")?;
        let id = output.lines().next_back().unwrap_or_default().trim();
        Ok((!id.is_empty() && is_plain(id)).then(|| id.to_owned()))
    }

    /// Runs one of the harness's shell lines, and returns its output.
    fn run_line(&self, line: &str, session: &str) -> Result<String> {
        ensure!(is_plain(session), "Its id has more than letters, digits, `-` and `_`.");
        let argv = ["/bin/sh", "-c", line, "sh", session].map(OsString::from).to_vec();
        let launch = self.launcher.launch(&self.confinement, argv, SHELL_LINE_TIME_MAX);
        let captured = self.launcher.commands.capture(launch)?;
        ensure!(
            captured.ending == CommandEnding::Exited(0),
            "The harness's command for the CLI's sessions failed. {}",
            captured.errors.trim()
        );
        Ok(captured.output)
    }
}

/// Whether an id can stand in a path, in a query and among a command's options.
fn is_plain(id: &str) -> bool {
    !id.starts_with('-') && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}
