//! A node's tree and files, and how its commands are started there.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;

use super::node_files::{self, NodeFiles};
use super::{Parts, requests};
use crate::model::flow::NodeType;
use crate::model::limits::KIB;
use crate::model::protocol::{Assignment, JobKind};
use crate::model::text;
use crate::model::time::Wait;
use crate::repo::job_tree::Layout;
use crate::runner::commands::{Commands, Confinement};
use crate::runner::environment::variables;
use crate::runner::link::JobLog;
use crate::runner::sandbox::{Access, Home, Variables};
use crate::runner::supervisor::{Ending, Launch, Listener, Output, Stream};

const OUTPUT_IN_A_DETAIL_BYTES: usize = 16 * KIB;

/// Where a node works.
pub struct Workplace<'a> {
    pub parts: &'a Parts,
    pub job: &'a Assignment,
    pub commands: &'a Commands<'a>,
    pub layout: Layout,
    pub branch: String,
    pub files: NodeFiles,
}

/// How a command went.
pub struct Ran {
    pub ending: Ending,
    /// The end of what it printed.
    pub output: String,
    /// What to allow, if it failed for want of something that the sandbox refuses.
    pub refusal: Option<String>,
    time_limit: Duration,
}

impl<'a> Workplace<'a> {
    pub fn new(
        parts: &'a Parts,
        job: &'a Assignment,
        commands: &'a Commands<'a>,
        layout: Layout,
        branch: String,
    ) -> Result<Workplace<'a>> {
        let files = NodeFiles::create(&layout, job)?;
        Ok(Workplace { parts, job, commands, layout, branch, files })
    }

    /// What the node's commands may reach inside the sandbox.
    pub fn access(&self) -> Access {
        let mut access = self.parts.trees.access(&self.layout);
        if self.job.kind == JobKind::Talk {
            access.read.append(&mut access.write);
        }
        access.read.push(self.layout.node_files().join(&self.job.card_ref));
        // A shell node runs its script from there, outside the sandbox.
        if self.job.node_type != NodeType::Shell {
            access.write.push(self.files.folder().to_owned());
        }
        access
    }

    /// Puts one of the node's commands in the sandbox.
    pub fn confine(&self, home: Home, access: Access) -> Result<Confinement> {
        let confinement = self.commands.confine(home, access)?;
        let socket = confinement.enclosure.temporary_folder().join(requests::SOCKET);
        let mut own = self.variables();
        own.insert(requests::VARIABLE.into(), socket.into());
        Ok(confinement.with_variables(own))
    }

    /// A command inside the sandbox, with the runner's `wrap` in front of it.
    pub fn launch(
        &self,
        confinement: &Confinement,
        argv: Vec<OsString>,
        limit: Duration,
    ) -> Launch {
        self.parts.executor.wrapped(confinement, &self.layout, argv, limit)
    }

    /// A command outside the sandbox, with the runner's secrets.
    pub fn launch_outside(&self, argv: Vec<OsString>, time_limit: Duration) -> Launch {
        let executor = &self.parts.executor;
        let mut all = executor.environment.outside.clone();
        all.extend(self.variables());
        all.extend(variables([
            ("PWD", self.layout.tree.clone().into()),
            ("RELAY_CACHE_DIR", executor.sandbox.cache(Home::Verdicts).into()),
            (requests::VARIABLE, self.commands.temporary_folder().join(requests::SOCKET).into()),
        ]));
        let directory = self.layout.tree.clone();
        Launch { argv, variables: all, directory, input: None, policy: None, time_limit }
    }

    /// Runs a command inside the sandbox, with its output in the log.
    pub fn run_inside(
        &self,
        confinement: &Confinement,
        argv: Vec<OsString>,
        limit: Duration,
        log: &mut JobLog,
    ) -> Result<Ran> {
        let mut ran = self.run(self.launch(confinement, argv, limit), log)?;
        if !ran.succeeded() {
            ran.refusal = confinement.explain(&self.layout.tree, &ran.output);
        }
        Ok(ran)
    }

    /// Runs a command, with its output in the log.
    pub fn run(&self, launch: Launch, log: &mut JobLog) -> Result<Ran> {
        let time_limit = launch.time_limit;
        let output = Output { reads_events: false, masker: log.masker.clone() };
        let mut logged = Logged { log, end: String::new() };
        let supervisor = &self.parts.executor.supervisor;
        let ending = supervisor.run(launch, &self.commands.control, output, &mut logged)?;
        let output = text::tail(&logged.end, OUTPUT_IN_A_DETAIL_BYTES).trim_end().to_owned();
        Ok(Ran { ending, output, refusal: None, time_limit })
    }

    /// The value of a `{placeholder}` in a prompt or a shell line.
    pub fn placeholder(&self, name: &str) -> Option<String> {
        let vars = &self.job.vars;
        let or_blank = |value: &Option<String>| value.clone().unwrap_or_default();
        Some(match name {
            "ref" => self.job.card_ref.clone(),
            "branch" => self.branch.clone(),
            "base" => self.parts.publisher.base.to_string(),
            "relay" => "relay".to_owned(),
            "url" => self.parts.link.client.address().to_string(),
            "title" => vars.title.clone(),
            "task" => or_blank(&vars.task),
            "task_id" => or_blank(&vars.task_id),
            "findings" => or_blank(&vars.findings),
            "prior_detail" => or_blank(&vars.prior_detail),
            "guidance" => or_blank(&vars.guidance),
            _ => return None,
        })
    }

    /// The variables that describe the job.
    fn variables(&self) -> Variables {
        let job = self.job;
        let address = self.parts.link.client.address();
        let (slot, port) = self.parts.trees.slot_and_port(&self.layout.key);
        let mut own = variables([
            ("RELAY_URL", address.to_string().into()),
            ("RELAY_API_KEY", job.job_token.clone().into()),
            ("RELAY_REF", job.card_ref.clone().into()),
            ("RELAY_BRANCH", self.branch.clone().into()),
            ("RELAY_BASE", self.parts.publisher.base.to_string().into()),
            ("RELAY_WORKTREE", self.layout.tree.clone().into()),
            ("RELAY_NODE_OUTCOME", self.files.path_of(node_files::OUTCOME).into()),
            ("RELAY_NODE_SCRATCH", self.files.path_of(node_files::SCRATCH).into()),
            ("RELAY_PLAN", self.files.path_of(node_files::PLAN).into()),
            ("RELAY_SLOT", slot.to_string().into()),
            ("RELAY_PORT", port.to_string().into()),
        ]);
        if address.is_exposed() {
            own.insert("RELAY_ALLOW_HTTP".into(), "1".into());
        }
        if job.kind == JobKind::Talk {
            // While no node is at work, the tree's `.git` names a folder that is out of reach.
            own.insert("GIT_DIR".into(), self.layout.git_dir().into());
            own.insert("GIT_WORK_TREE".into(), self.layout.tree.clone().into());
        }
        if let Some(check) = &job.success_check {
            own.extend(variables([
                ("RELAY_ATTEMPT", check.attempt.to_string().into()),
                ("RELAY_MAX_ATTEMPTS", check.max_attempts.to_string().into()),
                ("RELAY_ATTEMPT_FILE", self.files.path_of(node_files::ATTEMPT).into()),
                ("RELAY_ATTEMPT_SUMMARY_FILE", self.files.path_of(node_files::SUMMARY).into()),
            ]));
        }
        own
    }
}

impl Ran {
    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    /// How it ended, such as `exited with code 1`.
    pub fn how(&self) -> String {
        match self.ending {
            Ending::Exited(code) => format!("exited with code {code}"),
            Ending::TimedOut | Ending::FellSilent => {
                format!("was stopped at its time limit of {}", Wait(self.time_limit))
            }
        }
    }

    /// Describes a failure of this shell line, with the end of its output.
    pub fn account(&self, line: &str) -> String {
        format!("`{line}` {}.\n\n{}", self.how(), self.output).trim_end().to_owned()
    }
}

/// Writes output to the log, and keeps its end.
struct Logged<'a> {
    log: &'a mut JobLog,
    end: String,
}

impl Listener for Logged<'_> {
    fn on_output(&mut self, _: Stream, output: &str) {
        self.end += &self.log.write(output);
        if self.end.len() > 2 * OUTPUT_IN_A_DETAIL_BYTES {
            self.end = text::tail(&self.end, OUTPUT_IN_A_DETAIL_BYTES).to_owned();
        }
    }
}
