//! Says what a change does to tests that sit inside a source file, which no experiment can move.

use super::moves;
use super::source::Source;
use crate::model::diff::FileDiff;
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::FileRole;

/// A line of a Rust doc comment that opens an example, or checks something in one.
static DOC_TEST_LINE: Pattern = Pattern::new(&[r"^//[/!] *(```|(# )?assert\w*!)"]);

/// What becomes of the tests inside one source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineTests {
    Untouched,
    /// The old ones stay as they were.
    OnlyAdded,
    Changed,
}

impl InlineTests {
    pub fn of(file: &FileDiff) -> InlineTests {
        let mut sources = [Source::read(file, |_| FileRole::Code)];
        let mut removed = sources[0].old.lines.iter().filter(|line| line.is_changed());
        let has_doc_tests = file.path.ends_with(".rs");
        if has_doc_tests && removed.any(|line| DOC_TEST_LINE.is_match(line.text)) {
            return InlineTests::Changed;
        }
        if !sources[0].changes_test_code() {
            return InlineTests::Untouched;
        }
        moves::find(&mut sources);
        let [Source { old, new, .. }] = &sources;
        let removes_any = old.changed_code().any(|(_, line)| line.is_test_code);
        let had_any = old.lines.iter().any(|line| line.is_test_code);
        // A new helper or import may stand in for what an old test calls.
        let mut added = new.changed_code().filter(|(_, line)| line.is_test_code);
        let adds_only_tests = added.all(|(_, line)| {
            new.test_of(line).is_some_and(|test| {
                test.counterpart.is_none() && new.lines[test.header].is_changed()
            })
        });
        if removes_any || had_any && !adds_only_tests {
            InlineTests::Changed
        } else {
            InlineTests::OnlyAdded
        }
    }
}
