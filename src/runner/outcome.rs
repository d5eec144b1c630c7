//! The file in which a node declares how it went: `$RELAY_NODE_OUTCOME`.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::model::flow::NodeType;
use crate::model::run::Outcome;
use crate::model::{document, limits};

/// The exit code with which a gate, or a shell node that waits, asks to be run again later.
pub const NOT_YET: u8 = 75;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    #[serde(default)]
    pub detail: Option<String>,
    #[serde(default)]
    pub no_changes: bool,
    #[serde(default)]
    pub landed_sha: Option<String>,
    #[serde(default)]
    pub remote_sha: Option<String>,
}

impl Verdict {
    pub fn new(outcome: Outcome, detail: impl Into<String>) -> Verdict {
        Verdict {
            outcome,
            detail: Some(detail.into()),
            no_changes: false,
            landed_sha: None,
            remote_sha: None,
        }
    }

    pub fn file_of_this_job(verb: &str) -> Result<PathBuf> {
        let path = std::env::var_os("RELAY_NODE_OUTCOME").filter(|path| !path.is_empty());
        path.map(PathBuf::from).with_context(|| {
            format!("`relay {verb}` works only inside a flow's node, which a runner starts.")
        })
    }

    pub fn declare(&self, path: &Path) -> Result<()> {
        std::fs::write(path, serde_json::to_vec(self)?)
            .with_context(|| format!("Could not write {}", path.display()))
    }

    /// Only a flow's own shell line may declare `blocked`: an agent could park its way round its
    /// retry budget.
    pub(super) fn declared(path: &Path, by: NodeType) -> Option<Verdict> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(limits::UPLOAD_BODY_BYTES as u64).read_to_end(&mut bytes));
        let parsed = match read {
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Err(error) => Err(error.to_string()),
            Ok(_) => document::parse_json(&bytes)
                .and_then(|value| document::from_value::<Verdict>(&value)),
        };
        let problem = match parsed {
            Ok(verdict) => match verdict.outcome {
                Outcome::Succeeded | Outcome::Failed | Outcome::Partial => return Some(verdict),
                Outcome::Blocked if by == NodeType::Shell => return Some(verdict),
                other => format!("a node cannot declare {other}"),
            },
            Err(reason) => reason,
        };
        let detail = format!(
            "The outcome file is not valid: {problem}. Use `relay outcome succeeded|failed|partial`."
        );
        Some(Verdict::new(Outcome::Failed, detail))
    }
}
