//! Runs the shell line of a shell or gate node, or the line that makes a tree ready.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, bail};

use super::attempt::Attempt;
use super::environment::Secrets;
use super::job_log::JobLog;
use super::outcome::{NOT_YET, Verdict};
use super::process::{Ending, Launch, Listener, Stream};
use super::shell;
use crate::model::flow::NodeType;
use crate::model::limits::KIB;
use crate::model::run::Outcome;
use crate::model::text;
use crate::model::time::Wait;
use crate::repo::Salvage;

const OUTPUT_IN_A_DETAIL_BYTES: usize = 16 * KIB;
const SETUP_TIME_MAX: Duration = Duration::from_secs(60 * 60);

pub struct Failure {
    ending: Ending,
    account: String,
    last_line: Option<String>,
}

impl Attempt<'_> {
    pub(super) fn set_up(&mut self, line: &str) -> Result<()> {
        let before = self.tree.loose()?;
        if let Some(Failure { account, .. }) =
            self.run_script(line, format!("{line}\n"), Secrets::Only(&[]), SETUP_TIME_MAX)?
        {
            if self.job.setup_command.as_deref() != Some(line) {
                bail!(
                    "The prepare hook failed. Mend it in the runner's checkout, or the board's setup_command if it runs that.\n\n{account}"
                );
            }
            bail!(
                "The set-up command failed. Mend it, or change it with `relay settings setup_command \"COMMAND\"`.\n\n{account}"
            );
        }
        // What set-up leaves is not the card's work, and must not end up in an agent's commit.
        let made = self.tree.loose()?.into_iter().filter(|path| !before.contains(path));
        made.into_iter().try_for_each(|path| {
            if path.ends_with('/') {
                self.tree.ignore_what_is_in(&path)
            } else {
                self.tree.restore_if_tracked(&path)
            }
        })
    }

    pub(super) fn run_shell_node(&mut self, set_aside: Option<&Salvage>) -> Result<Verdict> {
        let (job, failure) = (self.job, self.run_the_nodes_line()?);
        let mut verdict = match (Verdict::declared(&self.files.outcome(), job.node_type), failure) {
            (Some(declared), _) => declared,
            (None, None) => Verdict { detail: None, ..Verdict::new(Outcome::Succeeded, "") },
            (None, Some(Failure { ending, account, last_line }))
                if job.may_say_not_yet && ending == Ending::Exited(NOT_YET.into()) =>
            {
                self.report.not_yet = true;
                Verdict::new(Outcome::Blocked, last_line.unwrap_or(account))
            }
            (None, Some(Failure { account, .. })) => Verdict::new(Outcome::Failed, account),
        };
        if let (Outcome::Failed, Some(salvage)) = (verdict.outcome, set_aside) {
            let detail = verdict.detail.unwrap_or_default();
            verdict.detail =
                Some(format!("{detail}\n\nThe gate judges only what is committed. {salvage}"));
        }
        match &job.base_checks {
            Some(known) if verdict.outcome == Outcome::Failed && self.has_a_branch() => {
                self.blame_a_red_base(verdict, known)
            }
            _ => Ok(verdict),
        }
    }

    pub(super) fn run_the_nodes_line(&mut self) -> Result<Option<Failure>> {
        let job = self.job;
        let script = shell::script(&job.run, |name| self.placeholder(name));
        let secrets =
            if job.node_type == NodeType::Shell { Secrets::Kept } else { Secrets::Only(&[]) };
        self.run_script(&job.run, script, secrets, Duration::from_secs_f64(job.timeout_s))
    }

    /// Returns the end of its output too.
    pub(super) fn run_command(
        &mut self,
        argv: Vec<OsString>,
        secrets: Secrets,
        limit: Duration,
    ) -> Result<(Ending, String)> {
        let launch = Launch {
            argv: if matches!(secrets, Secrets::Kept) { argv } else { self.confined(argv)? },
            variables: self.variables(secrets)?,
            directory: &self.tree.path,
            input: None,
            time_limit: limit,
            reads_events: false,
            masker: self.log.masker.clone(),
        };
        let mut output = Output { log: self.log, end: String::new() };
        let ending = self.runner.launch(launch, self.control, &mut output)?;
        Ok((ending, text::tail(&output.end, OUTPUT_IN_A_DETAIL_BYTES).trim_end().to_owned()))
    }

    fn run_script(
        &mut self,
        shown: &str,
        script: String,
        secrets: Secrets,
        limit: Duration,
    ) -> Result<Option<Failure>> {
        std::fs::write(self.files.script(), script)?;
        std::fs::remove_file(self.files.outcome()).ok();
        self.log.line(format!("$ {shown}"));
        let argv = vec!["/bin/sh".into(), self.files.script().into()];
        let (ending, end) = self.run_command(argv, secrets, limit)?;
        let how = match ending {
            Ending::Exited(0) => return Ok(None),
            Ending::Exited(code) => format!("exited with code {code}"),
            Ending::TimedOut | Ending::FellSilent => {
                format!("was stopped at its time limit of {}", Wait(limit))
            }
        };

        self.log.line(format!("[The command {how}.]"));
        Ok(Some(Failure {
            ending,
            last_line: end.lines().last().map(str::to_owned),
            account: format!("`{shown}` {how}.\n\n{end}").trim_end().to_owned(),
        }))
    }
}

struct Output<'a> {
    log: &'a mut JobLog,
    end: String,
}

impl Listener for Output<'_> {
    fn hear(&mut self, _: Stream, output: &str) {
        self.end += &self.log.write(output);
        if self.end.len() > 2 * OUTPUT_IN_A_DETAIL_BYTES {
            self.end = text::tail(&self.end, OUTPUT_IN_A_DETAIL_BYTES).to_owned();
        }
    }
}
