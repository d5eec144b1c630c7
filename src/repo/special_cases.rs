//! Looks in the base's tests for the special cases that a change adds to its code.

use std::path::Path;

use anyhow::Result;
use git2::{ErrorCode, ObjectType, Oid, Repository, Tree, TreeWalkMode, TreeWalkResult};

use super::{Repo, git};
use crate::model::diff::files_of;
use crate::model::evidence::flags::special_cases;
use crate::model::evidence::project_files::{FileRole, ProjectFiles};
use crate::model::ids::CommitId;
use crate::model::protocol::{CommitDiff, TestedSpecialCase};

impl Repo {
    /// The new branches that give the input of one of the base's tests its expected result.
    pub(super) fn tested_special_cases(
        &self,
        base: &CommitId,
        change: &CommitDiff,
    ) -> Result<Vec<TestedSpecialCase>> {
        let project = ProjectFiles::new(None, None);
        let files = files_of(change);
        let cases = special_cases::in_files(&files, &project);
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        let repository = self.open()?;
        let tree = repository.find_commit(git::object_id(base.as_str())?)?.tree()?;
        let mut new_cases = Vec::new();
        let mut test_files = files_of_tests(&tree, &project)?;
        for case in cases {
            if let Some(old_file) = if_present(tree.get_path(Path::new(case.old_path)))? {
                if case.was_in(&text_of(&repository, old_file.id())?) {
                    continue;
                }
                // The file may have tests inside it.
                test_files.push((case.old_path.to_owned(), old_file.id()));
            }
            new_cases.push(case);
        }

        let mut found = Vec::new();
        for (test_path, id) in test_files {
            if new_cases.is_empty() {
                break;
            }
            let tests = text_of(&repository, id)?;
            new_cases.retain(|case| {
                let Some(test_line) = case.line_that_expects_it(&tests) else { return true };
                let path = case.path.to_owned();
                let test_path = test_path.clone();
                found.push(TestedSpecialCase { path, line: case.line, test_path, test_line });
                false
            });
        }
        Ok(found)
    }
}

fn files_of_tests(tree: &Tree, project: &ProjectFiles) -> Result<Vec<(String, Oid)>> {
    let mut files = Vec::new();
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
        if entry.kind() == Some(ObjectType::Blob) && project.role_of(&path) == FileRole::Test {
            files.push((path, entry.id()));
        }
        TreeWalkResult::Ok
    })?;
    Ok(files)
}

/// A file's text. It is empty for a binary file, and for one that a partial clone lacks.
fn text_of(repository: &Repository, id: Oid) -> Result<String> {
    Ok(match if_present(repository.find_blob(id))? {
        Some(blob) if !blob.is_binary() => String::from_utf8_lossy(blob.content()).into_owned(),
        _ => String::new(),
    })
}

fn if_present<T>(result: Result<T, git2::Error>) -> Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}
