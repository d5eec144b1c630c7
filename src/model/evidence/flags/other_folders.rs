//! Finds what a card in a folder of a monorepo changes outside that folder.

use super::details;
use super::source::Source;
use crate::model::evidence::project_files::{FileRole, ProjectFiles};

/// A workspace's lock file is left out, since it changes with any member's dependencies.
pub fn find(sources: &[Source], project: &ProjectFiles) -> Option<String> {
    let mut paths = Vec::new();
    for source in sources {
        if !matches!(source.role, FileRole::LockFile | FileRole::Other) {
            let both = [source.path, source.old_path];
            paths.extend(both.into_iter().find(|path| !project.holds(path)));
        }
    }
    if paths.is_empty() {
        return None;
    }
    Some(format!(
        "It changes {}, outside its repository's folder. Only that folder's tests were run.",
        details::names(paths)
    ))
}
