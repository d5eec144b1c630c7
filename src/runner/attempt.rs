//! One attempt at a node, from making its tree ready to its verdict.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Runner;
use super::control::{Control, Stop};
use super::environment;
use super::job_log::JobLog;
use super::outcome::Verdict;
use super::trees::Visit;
use crate::model::command_template::fill;
use crate::model::flow::{Isolation, NodeType};
use crate::model::protocol::{Assignment, CheckpointUpload, JobKind, Report};
use crate::model::run::Outcome;
use crate::model::{limits, text};
use crate::repo::{Salvage, Tree};

/// JSON may spend six bytes on one, and the whole report must fit in a request.
const DETAIL_BYTES: usize = limits::JSON_BODY_BYTES / 8;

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
    pub checkpoint: Option<CheckpointUpload>,
}

/// They are in the tree's own git folder: out of `git status`, and writable in an agent's sandbox.
pub(super) struct NodeFiles(PathBuf);

/// Where a tree's HEAD is, and where it has been.
pub(super) struct Place {
    commit: String,
    moves: Vec<String>,
}

/// Trouble with the machine or the repository is `blocked`, which spends none of the node's tries.
pub fn run(
    runner: &Runner,
    job: &Assignment,
    control: &Control,
    log: &mut JobLog,
    bundle: &Path,
) -> Result<Finished, Stop> {
    let (mut report, mut checkpoint) = (Report::default(), None);
    let attempted = runner.enter_tree(job, control, log).and_then(|visit| {
        let mut attempt = Attempt::new(runner, job, control, log, &visit, &mut report)?;
        if job.kind == JobKind::Talk {
            drop(visit);
            return attempt.talk();
        }
        let verdict = attempt.perform(visit)?;
        checkpoint = attempt.wrap_up(bundle)?;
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
        remote_sha: verdict.remote_sha,
        session_id: control.session_id(),
        ..report
    };
    Ok(Finished { report, checkpoint })
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        runner: &'a Runner,
        job: &'a Assignment,
        control: &'a Control,
        log: &'a mut JobLog,
        visit: &Visit,
        report: &'a mut Report,
    ) -> Result<Self> {
        let (tree, branch, slot) = (visit.tree.clone(), visit.branch.clone(), visit.slot);
        Ok(Attempt {
            runner,
            job,
            control,
            log,
            files: NodeFiles::create(&tree, job)?,
            tree,
            branch,
            slot,
            report,
        })
    }

    fn perform(&mut self, mut visit: Visit) -> Result<Verdict> {
        let is_a_lone_gate = self.job.node_type == NodeType::Gate && self.has_the_tree_to_itself();
        let set_aside =
            if is_a_lone_gate { self.tree.salvage_loose_files(&self.job.card_ref)? } else { None };
        set_aside.iter().for_each(|salvage| self.announce(salvage));
        visit.prepare(|line| self.set_up(line))?;
        let _presence = visit.let_others_in();

        let start = self.place()?;
        let verdict = match self.job.node_type {
            NodeType::Agent => match &self.job.success_check {
                Some(check) => self.run_checked(check),
                None => self.run_agent().map(|(verdict, _)| verdict),
            },
            _ => self.run_shell_node(set_aside.as_ref()),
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

    /// Reports the branch's commit, and returns its checkpoint if the board does not have that yet.
    fn wrap_up(&mut self, bundle: &Path) -> Result<Option<CheckpointUpload>> {
        if !self.has_a_branch() {
            return Ok(None);
        }
        let tip =
            self.runner.repo.tip(&self.branch)?.context("The node deleted the card's branch.")?;
        let has_moved = Some(&tip) != self.job.git_sha.as_ref();
        let checkpoint = has_moved.then(|| self.runner.pack(self.job, &tip, bundle)).transpose()?;
        self.report.git_sha = Some(tip);
        Ok(checkpoint)
    }

    pub(super) fn has_a_branch(&self) -> bool {
        self.job.isolation == Isolation::Exclusive
    }

    pub(super) fn has_the_tree_to_itself(&self) -> bool {
        self.has_a_branch() && !self.job.in_fan_out
    }

    pub(super) fn place(&self) -> Result<Place> {
        Ok(Place { commit: self.tree.head()?, moves: self.tree.moves()? })
    }

    pub(super) fn keep_dropped_commits(&mut self, start: &Place) -> Result<()> {
        self.tree.remove_stale_locks();
        let mut kept =
            self.runner.return_to_branch(&self.tree, &self.branch, self.job, &start.commit)?;
        let moves = self.tree.moves()?;
        // All of them are new if the node has cleared the reflog.
        let since = moves.strip_prefix(start.moves.as_slice()).unwrap_or(&moves);
        let visited = [since, std::slice::from_ref(&start.commit)].concat();
        kept.extend(self.tree.salvage_dropped_commits(&self.job.card_ref, &visited)?);
        kept.iter().for_each(|salvage| self.announce(salvage));
        Ok(())
    }

    pub(super) fn announce(&mut self, salvage: &Salvage) {
        self.runner.announce_in(self.log, self.job, salvage);
    }

    /// For an agent, and for code that one may have written.
    pub(super) fn confined(&self, argv: Vec<OsString>) -> Result<Vec<OsString>> {
        let Runner { confinement, config, repo, executable, trees, cache, .. } = self.runner;
        let (home, bin) =
            (std::env::home_dir().unwrap_or_default(), environment::bin(&trees.folder));
        let value = |name: &str| {
            let path = match name {
                "worktree" => &self.tree.path,
                "git_dir" => &self.tree.git_dir,
                "git_common_dir" => &repo.common_dir,
                "checkout" => &repo.root,
                "home" => &home,
                "relay" => executable,
                "relay_path" => &bin,
                "cache_dir" => cache,
                _ => return None,
            };
            Some(path.to_string_lossy().into_owned())
        };
        let wrap = config.wrap()?.into_iter().map(|word| fill(&word, value).into());
        Ok(confinement.iter().cloned().chain(wrap).chain(argv).collect())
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

impl NodeFiles {
    /// The same place for each attempt at a node, so that its scratch file is there for the next.
    fn create(tree: &Tree, job: &Assignment) -> Result<NodeFiles> {
        let name = if job.kind == JobKind::Talk { ".talk" } else { &job.node_id };
        let files = NodeFiles(tree.git_dir.join("relay").join(&job.card_ref).join(name));
        std::fs::create_dir_all(&files.0)?;
        std::fs::write(files.plan(), job.vars.plan.as_deref().unwrap_or_default())?;
        Ok(files)
    }

    pub fn outcome(&self) -> PathBuf {
        self.0.join("outcome.json")
    }

    pub fn script(&self) -> PathBuf {
        self.0.join("script.sh")
    }

    pub fn scratch(&self) -> PathBuf {
        self.0.join("scratch.md")
    }

    pub fn plan(&self) -> PathBuf {
        self.0.join("plan.md")
    }

    pub fn attempt(&self) -> PathBuf {
        self.0.join("attempt.json")
    }

    pub fn summary(&self) -> PathBuf {
        self.0.join("summary.md")
    }

    pub fn prompt(&self) -> PathBuf {
        self.0.join("prompt.md")
    }
}
