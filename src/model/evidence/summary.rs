//! The part of the evidence that a commit's diff gives by itself.

use super::flags::InlineTests;
use super::project_files::{FileRole, ProjectFiles};
use super::{Experiment, Flag, flags};
use crate::model::diff::{FileDiff, FileStatus, files_of};
use crate::model::protocol::CommitDiff;

/// A change's size and flags, and what it touches.
#[derive(Debug, Default)]
pub struct ChangeSummary {
    pub files: usize,
    pub added: u64,
    pub removed: u64,
    pub flags: Vec<Flag>,
    /// The source files in which it adds or changes tests.
    pub inline_tests: Vec<String>,
    /// Those of them in which it changes tests that the base has.
    pub old_inline_tests: Vec<String>,
    /// It changes a test, or a file that may say how the tests run.
    pub may_change_the_suite: bool,
    /// It adds or changes a file of tests.
    pub writes_tests: bool,
    pub changes_code: bool,
}

impl ChangeSummary {
    pub fn of(change: &CommitDiff, project: &ProjectFiles) -> ChangeSummary {
        let files = files_of(change);
        let mut summary = ChangeSummary {
            files: files.len(),
            flags: flags::of_a_change(change, &files, project),
            ..ChangeSummary::default()
        };
        for file in &files {
            summary.add(file, project);
        }
        summary
    }

    fn add(&mut self, file: &FileDiff, project: &ProjectFiles) {
        self.added += u64::from(file.added);
        self.removed += u64::from(file.removed);
        let role = project.role_of(&file.path);
        if role == FileRole::Test && file.status != FileStatus::Deleted {
            self.writes_tests = true;
        }
        if role == FileRole::Code {
            let inline_tests = InlineTests::of(file);
            if inline_tests != InlineTests::Untouched {
                self.inline_tests.push(file.path.clone());
            }
            if inline_tests == InlineTests::Changed {
                self.old_inline_tests.push(file.path.clone());
            }
        }
        let old_role = file.old_path.as_ref().map(|path| project.role_of(path));
        for role in [role].into_iter().chain(old_role) {
            match role {
                FileRole::Test | FileRole::TestSettings | FileRole::Manifest => {
                    self.may_change_the_suite = true;
                }
                FileRole::Code => self.changes_code = true,
                FileRole::LockFile | FileRole::Other => {}
            }
        }
    }

    /// Whether an experiment could show something about this change that the gate has not.
    pub fn calls_for(&self, experiment: Experiment) -> bool {
        match experiment {
            Experiment::OldTestsPass => self.may_change_the_suite,
            Experiment::NewTestsFailWithoutChange => self.writes_tests && self.changes_code,
        }
    }
}
