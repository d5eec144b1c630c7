//! One attempt at a node, from making its tree ready to its verdict.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::control::{Control, Stop};
use super::environment::Secrets;
use super::job_log::JobLog;
use super::outcome::Verdict;
use super::process::{Ending, Launch, Listener, Stream};
use super::trees::Visit;
use super::{Runner, shell};
use crate::model::flow::{Isolation, NodeType};
use crate::model::limits::{self, KIB};
use crate::model::protocol::{Assignment, Change, Report};
use crate::model::run::Outcome;
use crate::model::text;
use crate::model::time::Wait;
use crate::repo::{Salvage, Tree};

const OUTPUT_IN_A_DETAIL_BYTES: usize = 16 * KIB;
/// JSON may spend six bytes on one, and the whole report must fit in a request.
const DETAIL_BYTES: usize = limits::JSON_BODY_BYTES / 8;
const SETUP_TIME_MAX: Duration = Duration::from_secs(60 * 60);

pub(super) struct Attempt<'a> {
    pub runner: &'a Runner,
    pub job: &'a Assignment,
    pub control: &'a Control,
    pub log: &'a mut JobLog,
    pub tree: Tree,
    pub branch: String,
    pub slot: u32,
    pub files: NodeFiles,
    /// What is known of the result besides its verdict, such as the session and its cost.
    pub report: &'a mut Report,
}

#[derive(Serialize, Deserialize)]
pub struct Finished {
    pub report: Report,
    pub change: Option<Change>,
}

/// They are in the tree's own git folder: out of `git status`, and writable in an agent's sandbox.
pub(super) struct NodeFiles(PathBuf);

/// Trouble with the machine or the repository is `blocked`, which spends none of the node's tries.
pub fn run(
    runner: &Runner,
    job: &Assignment,
    control: &Control,
    log: &mut JobLog,
) -> Result<Finished, Stop> {
    let (mut report, mut change) = (Report::default(), None);
    let attempted = runner.enter_tree(job, control, log).and_then(|visit| {
        let files = NodeFiles::create(&visit.tree, job)?;
        let (tree, branch, slot) = (visit.tree.clone(), visit.branch.clone(), visit.slot);
        let mut attempt =
            Attempt { runner, job, control, log, tree, branch, slot, files, report: &mut report };
        let verdict = attempt.perform(visit)?;
        change = attempt.wrap_up()?;
        Ok(verdict)
    });
    let verdict = match attempted.map_err(|error| error.downcast::<Stop>()) {
        Ok(verdict) => verdict,
        Err(Ok(stop)) => return Err(stop),
        Err(Err(trouble)) => {
            log.line(format!("{trouble:#}"));
            Verdict::new(Outcome::Blocked, format!("{trouble:#}"))
        }
    };
    let report = Report {
        lease_token: job.lease_token.clone(),
        outcome: verdict.outcome.to_string(),
        detail: verdict
            .detail
            .map(|detail| text::head(&log.masker.mask(&detail), DETAIL_BYTES).to_owned()),
        no_changes: Some(verdict.no_changes),
        landed_sha: verdict.landed_sha,
        session_id: control.session_id(),
        ..report
    };
    Ok(Finished { report, change })
}

impl Attempt<'_> {
    fn perform(&mut self, mut visit: Visit) -> Result<Verdict> {
        let is_a_lone_gate = self.job.node_type == NodeType::Gate && self.has_the_tree_to_itself();
        let set_aside =
            if is_a_lone_gate { self.tree.salvage_loose_files(&self.job.card_ref)? } else { None };
        set_aside.iter().for_each(|salvage| self.announce(salvage));
        visit.prepare(|| self.set_up())?;
        let _presence = visit.let_others_in();

        let start = self.tree.head()?;
        let verdict = match self.job.node_type {
            NodeType::Agent => self.run_agent(),
            _ => self.run_shell_line(set_aside.as_ref()),
        };
        if self.has_the_tree_to_itself() {
            self.keep_dropped_commits(&start)?;
        }
        if is_a_lone_gate
            && let Some(leavings) = self.tree.salvage_loose_files(&self.job.card_ref)?
        {
            self.log.line(leavings);
        }
        verdict
    }

    /// Reports the branch's commit, and returns its diff if the board does not have that yet.
    fn wrap_up(&mut self) -> Result<Option<Change>> {
        if self.job.isolation != Isolation::Exclusive {
            return Ok(None);
        }
        let (repo, base) = (&self.runner.repo, &self.runner.base);
        let tip = repo.tip(&self.branch)?.context("The node deleted the card's branch.")?;
        let change = (Some(&tip) != self.job.git_sha.as_ref())
            .then(|| repo.change(base, &tip))
            .transpose()?;
        self.report.git_sha = Some(tip);
        Ok(change)
    }

    fn has_the_tree_to_itself(&self) -> bool {
        self.job.isolation == Isolation::Exclusive && !self.job.in_fan_out
    }

    fn keep_dropped_commits(&mut self, start: &str) -> Result<()> {
        self.tree.remove_stale_locks();
        for salvage in self.runner.return_to_branch(&self.tree, &self.branch, self.job, start)? {
            self.announce(&salvage);
        }
        if self.tree.head()? != start
            && let Some(salvage) = self.runner.repo.salvage_commit(&self.job.card_ref, start)?
        {
            // A rebase is a shell line's everyday work, and no news for the card.
            if self.job.node_type == NodeType::Shell {
                self.log.line(salvage)
            } else {
                self.announce(&salvage)
            }
        }
        Ok(())
    }

    fn announce(&mut self, salvage: &Salvage) {
        self.log.line(salvage);
        self.runner.announce(&self.job.card_ref, salvage);
    }

    fn set_up(&mut self) -> Result<()> {
        let Some(command) = &self.job.setup_command else { return Ok(()) };
        let before = self.tree.loose()?;
        if let Some(failure) =
            self.run_script(command, format!("{command}\n"), Secrets::Only(&[]), SETUP_TIME_MAX)?
        {
            bail!(
                "The set-up command failed. Mend it, or change it with `relay settings setup_command \"COMMAND\"`.\n\n{failure}"
            );
        }
        // What set-up leaves is not the card's work, and must not end up in an agent's commit.
        let made = self.tree.loose()?.into_iter().filter(|path| !before.contains(path));
        made.into_iter().try_for_each(|path| {
            if path.ends_with('/') {
                self.tree.ignore_folder(&path)
            } else {
                self.tree.restore_if_tracked(&path)
            }
        })
    }

    fn run_shell_line(&mut self, set_aside: Option<&Salvage>) -> Result<Verdict> {
        let job = self.job;
        let script = shell::script(&job.run, |name| self.placeholder(name));
        let secrets =
            if job.node_type == NodeType::Shell { Secrets::Kept } else { Secrets::Only(&[]) };
        let failure =
            self.run_script(&job.run, script, secrets, Duration::from_secs_f64(job.timeout_s))?;
        let mut verdict =
            Verdict::declared(&self.files.outcome(), job.node_type).unwrap_or(Verdict {
                outcome: if failure.is_some() { Outcome::Failed } else { Outcome::Succeeded },
                detail: failure,
                no_changes: false,
                landed_sha: None,
            });
        if let (Outcome::Failed, Some(salvage)) = (verdict.outcome, set_aside) {
            let detail = verdict.detail.unwrap_or_default();
            verdict.detail =
                Some(format!("{detail}\n\nThe gate judges only what is committed. {salvage}"));
        }
        Ok(verdict)
    }

    /// Returns an account of the failure, if it fails.
    fn run_script(
        &mut self,
        shown: &str,
        script: String,
        secrets: Secrets,
        limit: Duration,
    ) -> Result<Option<String>> {
        let path = self.files.0.join("script.sh");
        std::fs::write(&path, script)?;
        std::fs::remove_file(self.files.outcome()).ok();
        self.log.line(format!("$ {shown}"));
        let launch = Launch {
            argv: vec!["/bin/sh".into(), path.into()],
            variables: self.variables(secrets)?,
            directory: &self.tree.path,
            input: None,
            time_limit: limit,
            reads_events: false,
            masker: self.log.masker.clone(),
        };
        let mut output = Output { log: self.log, end: String::new() };
        let how = match self.runner.launch(launch, self.control, &mut output)? {
            Ending::Exited(0) => return Ok(None),
            Ending::Exited(code) => format!("exited with code {code}"),
            Ending::TimedOut | Ending::FellSilent => {
                format!("was stopped at its time limit of {}", Wait(limit))
            }
        };
        let end = text::tail(&output.end, OUTPUT_IN_A_DETAIL_BYTES).trim_end().to_owned();
        self.log.line(format!("[The command {how}.]"));
        Ok(Some(format!("`{shown}` {how}.\n\n{end}").trim_end().to_owned()))
    }

    pub(super) fn placeholder(&self, name: &str) -> Option<String> {
        let vars = &self.job.vars;
        let or_blank = |value: &Option<String>| value.clone().unwrap_or_default();
        Some(match name {
            "ref" => self.job.card_ref.clone(),
            "branch" => self.branch.clone(),
            "base" => self.runner.base.to_string(),
            "relay" => "relay".to_owned(),
            "url" => self.runner.client.address().to_string(),
            "title" => vars.title.clone(),
            "task" => or_blank(&vars.task),
            "task_id" => or_blank(&vars.task_id),
            "findings" => or_blank(&vars.findings),
            "prior_detail" => or_blank(&vars.prior_detail),
            "guidance" => or_blank(&vars.guidance),
            _ => return None,
        })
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

impl NodeFiles {
    /// The same place for each attempt at a node, so that its scratch file is there for the next.
    fn create(tree: &Tree, job: &Assignment) -> Result<NodeFiles> {
        let files = NodeFiles(tree.git_dir.join("relay").join(&job.card_ref).join(&job.node_id));
        std::fs::create_dir_all(&files.0)?;
        std::fs::write(files.plan(), job.vars.plan.as_deref().unwrap_or_default())?;
        Ok(files)
    }

    pub fn outcome(&self) -> PathBuf {
        self.0.join("outcome.json")
    }

    pub fn scratch(&self) -> PathBuf {
        self.0.join("scratch.md")
    }

    pub fn plan(&self) -> PathBuf {
        self.0.join("plan.md")
    }

    pub fn prompt(&self) -> PathBuf {
        self.0.join("prompt.md")
    }
}
