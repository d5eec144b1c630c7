//! An agent's attempt that a command judges, whatever the agent says of it.

use std::ffi::OsString;
use std::io::Read;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::json;

use super::attempt::Attempt;
use super::environment::Secrets;
use super::outcome::{NOT_YET, Verdict};
use super::process::Ending;
use crate::client::home;
use crate::model::flow::NodeType;
use crate::model::protocol::{SuccessCheck, Vars};
use crate::model::run::Outcome;
use crate::model::time::{Wait, span};
use crate::model::views::RunView;
use crate::model::{limits, text};
use crate::repo::Salvage;

const NOTE_BYTES: usize = limits::SUMMARY_BYTES / 2;
const LOOK_FOR_A_STOP_EVERY: Duration = Duration::from_millis(50);
const UNTRUSTED: [&str; 4] =
    ["card.title", "card.description", "prior_attempts[].summary", "prior_attempts[].artifact"];

static ARTIFACT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)\bartifact"?\s*:\s*"?(https?://[^\s"]+)"#).expect("a valid pattern")
});

struct Judgement {
    passed: bool,
    /// Such as `exited with code 1`.
    how: String,
    output: String,
}

impl Attempt<'_> {
    pub(super) fn run_checked(&mut self, check: &SuccessCheck) -> Result<Verdict> {
        self.write_the_attempt_file(check)?;
        // A resumed session has work in hand, and what a person asks for is not the check's to refuse.
        let is_unprompted = self.job.resume_session.is_none()
            && self.job.vars.guidance.is_none()
            && self.job.vars.findings.is_none();
        if check.before && is_unprompted && self.judge_by(check)?.passed {
            self.report.skipped_the_agent = true;
            return Ok(Verdict::new(
                Outcome::Succeeded,
                "Already satisfied: the check passes here, so no agent was started and nothing was mended.",
            ));
        }
        self.report.check_exit = None;
        let (began, start) = (Instant::now(), self.place()?);
        let (own, ending) = self.run_agent()?;
        let took = span(began.elapsed());
        if own.outcome == Outcome::Blocked || self.has_asked() {
            return Ok(own);
        }
        let note =
            self.read_the_note().or(Verdict::declared(&self.files.outcome(), NodeType::Agent)
                .and_then(|verdict| verdict.detail));
        let note = self.log.masker.mask(note.as_deref().unwrap_or_default().trim());
        self.report.artifact = ARTIFACT.captures(&note).map(|found| found[1].to_owned());
        if self.has_the_tree_to_itself() {
            self.keep_dropped_commits(&start)?;
        }
        let Judgement { passed, how, output } = self.judge_by(check)?;
        let agent = match ending {
            Ending::Exited(code) => format!("exited with code {code}"),
            Ending::TimedOut => "was stopped at its time limit".to_owned(),
            Ending::FellSilent => "fell silent and was stopped".to_owned(),
        };
        let mut summary = format!(
            "Attempt {} of {}: the agent {agent} after {took}, and the check {how}.",
            check.attempt, check.max_attempts
        );
        if !note.is_empty() {
            summary += &format!("\n\nThe agent's note:\n{}", text::head(&note, NOTE_BYTES));
        }
        if !output.is_empty() {
            summary += "\n\nThe check's output ends:\n";
            summary += text::tail(&output, limits::SUMMARY_BYTES.saturating_sub(summary.len()));
        }
        Ok(Verdict {
            no_changes: own.no_changes,
            ..Verdict::new(if passed { Outcome::Succeeded } else { Outcome::Failed }, summary)
        })
    }

    fn write_the_attempt_file(&self, check: &SuccessCheck) -> Result<()> {
        let Vars { card_ref, title, description, .. } = &self.job.vars;
        let file = json!({
            "card": {"ref": card_ref, "title": title, "description": description},
            "attempt": check.attempt,
            "max_attempts": check.max_attempts,
            "success_check": check.argv,
            "prior_attempts": check.prior_attempts,
            "untrusted": UNTRUSTED,
        });
        if self.job.resume_session.is_none() {
            std::fs::remove_file(self.files.summary()).ok();
            std::fs::remove_file(self.files.scratch()).ok();
        }
        home::write_private(&self.files.attempt(), format!("{file:#}\n").as_bytes())
    }

    fn read_the_note(&self) -> Option<String> {
        let path = Some(self.files.summary()).filter(|path| path.is_file())?;
        let (file, mut bytes) = (std::fs::File::open(path).ok()?, Vec::new());
        file.take(limits::TEXT_BYTES as u64).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned()).filter(|note| !note.trim().is_empty())
    }

    /// If the board cannot say, the check runs. The question outranks its verdict all the same.
    fn has_asked(&self) -> bool {
        let runs: Vec<RunView> = self
            .runner
            .client
            .get(&format!("/cards/{}/runs", self.job.card_ref))
            .unwrap_or_default();
        let mut attempts = runs.iter().take(1).flat_map(|view| &view.node_executions);
        attempts.any(|attempt| {
            attempt.asked && attempt.node_key == self.job.node_id && attempt.finished_at.is_none()
        })
    }

    /// Like a gate, it judges what would land.
    fn judge_by(&mut self, check: &SuccessCheck) -> Result<Judgement> {
        let set_aside = self.clear_the_tree()?;
        set_aside.iter().for_each(|salvage| self.announce(salvage));
        let mut judgement = self.run_until_it_decides(check)?;
        self.log.line(format!("[The check {}.]", judgement.how));
        self.clear_the_tree()?.into_iter().for_each(|leavings| self.log.line(leavings));
        if set_aside.is_some() {
            judgement.how += ", with the files that were not committed set aside";
        }
        Ok(judgement)
    }

    fn clear_the_tree(&self) -> Result<Option<Salvage>> {
        if self.has_the_tree_to_itself() {
            self.tree.salvage_loose_files(&self.job.card_ref)
        } else {
            Ok(None)
        }
    }

    fn run_until_it_decides(&mut self, check: &SuccessCheck) -> Result<Judgement> {
        let (began, limit) = (Instant::now(), Duration::from_secs_f64(check.timeout_s));
        ensure!(!check.argv.is_empty(), "The success_check names no program.");
        // `exec` finds the program as a shell would, on the job's own PATH, and reads no argument.
        let argv: Vec<OsString> = ["/bin/sh", "-c", "exec \"$@\"", "success_check"]
            .into_iter()
            .chain(check.argv.iter().map(String::as_str))
            .map(Into::into)
            .collect();
        loop {
            self.log.line(format!("$ {}", check.argv.join(" ")));
            let (ending, output) = self.run_command(
                argv.clone(),
                Secrets::Only(&[]),
                limit.max(Duration::from_secs(1)),
            )?;
            self.report.check_exit =
                if let Ending::Exited(code) = ending { Some(code) } else { None };
            let how = match self.report.check_exit {
                Some(code) if code != i32::from(NOT_YET) => format!("exited with code {code}"),
                None => format!("was stopped at its time limit of {}", Wait(limit)),
                Some(_) if began.elapsed() >= limit => {
                    format!("still said \"not yet\" after {}", Wait(limit))
                }
                Some(_) => {
                    self.log.line(format!(
                        "[The check says \"not yet\", and has for {}.]",
                        span(began.elapsed())
                    ));
                    self.pause(
                        Duration::from_secs_f64(check.interval_s)
                            .min(limit.saturating_sub(began.elapsed())),
                    )?;
                    continue;
                }
            };
            return Ok(Judgement { passed: ending == Ending::Exited(0), how, output });
        }
    }

    fn pause(&self, length: Duration) -> Result<()> {
        let began = Instant::now();
        while began.elapsed() < length {
            self.control.check()?;
            std::thread::sleep(LOOK_FOR_A_STOP_EVERY);
        }
        Ok(())
    }
}
