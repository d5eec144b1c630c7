//! Starts a job's commands, with its tree, its files and its variables.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::node_files::{self, NodeFiles};
use super::{RunnerParts, requests};
use crate::model::flow::NodeType;
use crate::model::ids::BranchName;
use crate::model::protocol::{Assignment, JobKind};
use crate::repo::job_tree::TreeLayout;
use crate::runner::commands::TreeCommands;
use crate::runner::commands::variables;
use crate::runner::commands::{Confinement, JobCommands};
use crate::runner::sandbox::{HomeKind, Variables};
use crate::runner::supervisor::LaunchSpec;
use crate::runner::trees::TreeTools;

/// Makes the commands of one job, each with the job's tree, files and variables.
pub struct JobLauncher<'a> {
    pub parts: &'a RunnerParts,
    pub job: &'a Assignment,
    pub commands: &'a JobCommands<'a>,
    pub tools: TreeTools<'a>,
    pub layout: TreeLayout,
    pub branch: BranchName,
    pub files: NodeFiles,
}

impl<'a> JobLauncher<'a> {
    pub fn new(
        parts: &'a RunnerParts,
        job: &'a Assignment,
        tools: TreeTools<'a>,
        layout: TreeLayout,
        branch: BranchName,
    ) -> Result<JobLauncher<'a>> {
        let files = NodeFiles::create(&layout, job)?;
        Ok(JobLauncher { parts, job, commands: tools.commands, tools, layout, branch, files })
    }

    /// The node's commands in its own tree, or in a judging tree.
    pub fn commands_in(&self, layout: &TreeLayout) -> TreeCommands<'a> {
        let job = self.job;
        let trees = &self.parts.trees;
        let mut commands =
            trees.commands_in(layout, job.card_ref.as_str(), self.branch.as_str(), self.tools);
        let access = &mut commands.access;
        if !job.kind().may_write_its_tree() {
            access.read.append(&mut access.write);
        }
        access.read.push(self.layout.node_files().join(job.card_ref.as_str()));
        // A shell node runs its script from there, outside the sandbox.
        if !job.is_a_node_of_type(NodeType::Shell) {
            access.write.push(self.files.folder().to_owned());
        }
        commands.variables.extend(self.variables());
        commands.socket = Some((requests::VARIABLE, requests::SOCKET));
        commands
    }

    /// Puts one of the node's commands in the sandbox, in its own tree.
    pub fn confine(&self, home: HomeKind) -> Result<Confinement> {
        self.commands_in(&self.layout).confine(home)
    }

    /// The session to go on with. CLIs tie a session to its folder, so one that was begun in another
    /// tree is left.
    pub fn session_to_resume(&self) -> Result<Option<&'a str>> {
        let Some(session) = self.job.agent().resume_session.as_deref() else { return Ok(None) };
        let notes = self.parts.trees.notes.of(self.job.card_ref.as_str())?;
        let has_moved = notes.sessions.get(session).is_some_and(|tree| *tree != self.layout.key);
        Ok(if has_moved { None } else { Some(session) })
    }

    /// Remembers that a session was begun in this tree.
    pub fn note_a_session(&self, session: Option<String>) -> Result<()> {
        let Some(session) = session else { return Ok(()) };
        self.parts.trees.notes.edit(self.job.card_ref.as_str(), |notes| {
            notes.sessions.insert(session, self.layout.key.clone());
        })
    }

    /// Where an agent starts: in the repository's folder, or at the top if it must put that back.
    pub fn agents_folder(&self) -> PathBuf {
        self.layout.start_folder().unwrap_or_else(|_| self.layout.tree.clone())
    }

    /// An agent's command, inside the sandbox, with the runner's `wrap` in front of it.
    pub fn launch(
        &self,
        confinement: &Confinement,
        argv: Vec<OsString>,
        limit: Duration,
    ) -> LaunchSpec {
        self.parts.executor.wrapped(confinement, &self.layout, &self.agents_folder(), argv, limit)
    }

    /// A command outside the sandbox, with the runner's secrets.
    pub fn launch_outside(&self, argv: Vec<OsString>, time_limit: Duration) -> Result<LaunchSpec> {
        let directory = self.layout.start_folder()?;
        let executor = &self.parts.executor;
        let mut all = executor.environment.outside.clone();
        all.extend(self.commands_in(&self.layout).variables);
        all.extend(variables([
            ("PWD", directory.clone().into()),
            ("RELAY_CACHE_DIR", executor.sandbox.cache(HomeKind::Judging).into()),
            (requests::VARIABLE, self.commands.temporary_folder().join(requests::SOCKET).into()),
        ]));
        Ok(LaunchSpec { argv, variables: all, directory, input: None, policy: None, time_limit })
    }

    /// The value of a `{placeholder}` in a prompt or a shell line.
    pub fn placeholder(&self, name: &str) -> Option<String> {
        self.parts.placeholder(self.job, &self.branch, name)
    }

    /// The variables that describe the job.
    fn variables(&self) -> Variables {
        let job = self.job;
        let address = self.parts.link.client.address();
        let mut own = variables([
            ("RELAY_URL", address.to_string().into()),
            ("RELAY_API_KEY", job.job_token.clone().into()),
            ("RELAY_NODE_OUTCOME", self.files.path_of(node_files::OUTCOME).into()),
            ("RELAY_NODE_SCRATCH", self.files.path_of(node_files::SCRATCH).into()),
            ("RELAY_PLAN", self.files.path_of(node_files::PLAN).into()),
        ]);
        if address.is_exposed() {
            own.insert("RELAY_ALLOW_HTTP".into(), "1".into());
        }
        if job.kind() == JobKind::Talk {
            // While no node is at work, the tree's `.git` names a folder that is out of reach.
            own.insert("GIT_DIR".into(), self.layout.git_dir().into());
            own.insert("GIT_WORK_TREE".into(), self.layout.tree.clone().into());
        }
        if let Some(node) = job.node()
            && let Some(check) = &node.success_check
        {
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
