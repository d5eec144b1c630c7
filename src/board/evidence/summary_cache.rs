//! Remembers what checkpoints' diffs say, since the inbox wants that at each refresh.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::model::evidence::summary::ChangeSummary;

const REMEMBERED_MAX: usize = 500;

/// The summaries that have been worked out lately.
#[derive(Default)]
pub(in crate::board) struct SummaryCache(Mutex<HashMap<SummaryKey, Arc<CheckpointSummary>>>);

/// All that a summary depends on.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct SummaryKey {
    pub change_blob: String,
    pub folder: Option<String>,
    pub test_paths: Option<String>,
    pub verify_command: Option<String>,
}

/// What a checkpoint's diffs say.
pub(in crate::board) struct CheckpointSummary {
    pub change: ChangeSummary,
    /// The files in which the last reviewed commit conflicted with the base.
    pub conflicts: Vec<String>,
}

impl SummaryCache {
    pub(super) fn get(&self, key: &SummaryKey) -> Option<Arc<CheckpointSummary>> {
        self.0.lock().get(key).cloned()
    }

    pub(super) fn insert(&self, key: SummaryKey, summary: Arc<CheckpointSummary>) {
        let mut known = self.0.lock();
        if known.len() >= REMEMBERED_MAX {
            known.clear();
        }
        known.insert(key, summary);
    }
}
