//! The files through which a node and the runner talk. They lie beside the tree, and only that node
//! can write them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::protocol::Assignment;
use crate::repo::JobFolder;
use crate::repo::job_tree::TreeLayout;

pub const OUTCOME: &str = "outcome.json";
pub const SCRIPT: &str = "script.sh";
pub const SCRATCH: &str = "scratch.md";
pub const PLAN: &str = "plan.md";
pub const ATTEMPT: &str = "attempt.json";
pub const SUMMARY: &str = "summary.md";
pub const PROMPT: &str = "prompt.md";

/// One node's folder. It is the same for each attempt, so that the scratch file is there for the next.
pub struct NodeFiles(JobFolder);

impl NodeFiles {
    pub fn create(layout: &TreeLayout, job: &Assignment) -> Result<NodeFiles> {
        let name = match job.node() {
            Some(node) => node.node_id.clone(),
            None => format!(".{}", job.kind()),
        };
        let folder = JobFolder::open(&layout.node_files().join(job.card_ref.as_str()).join(name))?;
        // A node of this name in another flow may have left a link, which a shell node would follow.
        for name in [OUTCOME, SCRATCH, SUMMARY] {
            if folder.metadata(name)?.is_some_and(|metadata| !metadata.is_file()) {
                folder.remove(name)?;
            }
        }
        folder.write(PLAN, job.vars.plan.as_deref().unwrap_or_default())?;
        Ok(NodeFiles(folder))
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }
}

impl std::ops::Deref for NodeFiles {
    type Target = JobFolder;

    fn deref(&self) -> &JobFolder {
        &self.0
    }
}
