//! The file in which a node declares how it went: `$RELAY_NODE_OUTCOME`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::node_files::{self, NodeFiles};
use crate::model::api::lenient;
use crate::model::flow::NodeType;
use crate::model::ids::CommitId;
use crate::model::input::document;
use crate::model::input::limits;
use crate::model::run::Outcome;
use crate::repo::RemoteOutage;

/// The exit code with which a gate, or a shell node that waits, asks to be run again later.
pub const NOT_YET: u8 = 75;

/// The file, beside the outcome's, that shows that the node has asked a person.
pub(super) const ASKED_FILE: &str = "asked";

/// Inside a job on this card, tells its runner that the job has asked a person, and so should end.
pub fn note_a_question(card_ref: &str) {
    if std::env::var("RELAY_REF").is_ok_and(|own| own == card_ref)
        && let Ok(outcome) = NodeResult::file_of_this_job("needs-input")
        && let Err(error) = std::fs::write(outcome.with_file_name(ASKED_FILE), "")
    {
        log::warn!("The runner could not be told of the question: {error}");
    }
}

/// How a node went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeResult {
    pub outcome: Outcome,
    #[serde(default)]
    pub detail: Option<String>,
    /// What a program printed, which follows the detail and is never read as Markdown.
    #[serde(skip)]
    pub output: Option<String>,
    #[serde(default)]
    pub no_changes: bool,
    #[serde(default, deserialize_with = "lenient::commit_id")]
    pub landed_sha: Option<CommitId>,
    #[serde(default, deserialize_with = "lenient::commit_id")]
    pub remote_sha: Option<CommitId>,
    /// With `blocked`: a remote was out of reach.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outage: bool,
}

impl NodeResult {
    pub fn new(outcome: Outcome, detail: impl Into<String>) -> NodeResult {
        NodeResult {
            outcome,
            detail: Some(detail.into()),
            output: None,
            no_changes: false,
            landed_sha: None,
            remote_sha: None,
            outage: false,
        }
    }

    /// The verdict on an error that is not the card's fault.
    pub fn blocked_by(error: &anyhow::Error) -> NodeResult {
        match error.downcast_ref::<RemoteOutage>() {
            Some(outage) => {
                NodeResult { outage: true, ..NodeResult::new(Outcome::Blocked, outage.to_string()) }
            }
            None => NodeResult::new(Outcome::Blocked, format!("{error:#}")),
        }
    }

    /// A success with nothing to say.
    pub fn succeeded() -> NodeResult {
        NodeResult { detail: None, ..NodeResult::new(Outcome::Succeeded, "") }
    }

    /// Adds a paragraph to the detail, if there is one to add.
    pub fn with_a_note(mut self, note: Option<String>) -> NodeResult {
        if let Some(note) = note {
            let end = self.output.as_mut().unwrap_or(self.detail.get_or_insert_default());
            *end += &format!("\n\n{note}");
        }
        self
    }

    /// The path in `$RELAY_NODE_OUTCOME`. Outside a job it is an error, which names this verb.
    pub fn file_of_this_job(verb: &str) -> Result<PathBuf> {
        let path = std::env::var_os("RELAY_NODE_OUTCOME").filter(|path| !path.is_empty());
        path.map(PathBuf::from).with_context(|| {
            format!("`relay {verb}` works only inside a flow's node, which a runner starts.")
        })
    }

    /// Writes it to a node's outcome file.
    pub fn declare(&self, path: &Path) -> Result<()> {
        std::fs::write(path, serde_json::to_vec(self)?)
            .with_context(|| format!("Could not write {}", path.display()))
    }

    /// What a node has declared, if anything. Only a flow's own shell line may declare `blocked`:
    /// an agent could use it to get round its limit of retries.
    pub(super) fn declared(files: &NodeFiles, by: NodeType) -> Option<NodeResult> {
        let parsed = match files.read(node_files::OUTCOME, limits::UPLOAD_BODY_BYTES) {
            Ok(None) => return None,
            Ok(Some(bytes)) => document::parse_json(&bytes)
                .and_then(|value| document::from_value::<NodeResult>(&value)),
            Err(error) => Err(format!("{error:#}")),
        };
        let problem = match parsed {
            Ok(node_result) => match node_result.outcome {
                Outcome::Succeeded | Outcome::Failed | Outcome::Partial => {
                    return Some(node_result);
                }
                Outcome::Blocked if by == NodeType::Shell => return Some(node_result),
                other => format!("a node cannot declare {other}"),
            },
            Err(reason) => reason,
        };
        let detail = format!(
            "The outcome file is not valid: {problem}. Use `relay outcome succeeded|failed|partial`."
        );
        Some(NodeResult::new(Outcome::Failed, detail))
    }
}
