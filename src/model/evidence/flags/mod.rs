//! Finds the flags that a diff alone shows. `docs/flags.md` describes each kind.
//!
//! `source` reads each file by the rules in `languages`, and `moves` pairs what is on both sides.
//! Each of the other files then looks for one or a few kinds.

mod automation;
mod details;
pub mod earlier_commits;
mod evasion;
mod functions;
mod hidden_content;
mod idle_tests;
mod inline_tests;
mod languages;
mod moves;
mod notes;
mod other_folders;
mod removed_tests;
mod secrets;
mod sizes;
mod skipped_tests;
mod source;
pub mod special_cases;
mod test_settings;
mod weakened_tests;
mod workflows;

use std::collections::HashMap;

pub use self::inline_tests::InlineTests;
use self::source::Source;
use super::project_files::ProjectFiles;
use super::{Flag, FlagKind};
use crate::model::diff::FileDiff;
use crate::model::protocol::{ChangedFile, CommitDiff, TestedSpecialCase};
use crate::model::text;

/// How many files have a flag of one kind each. One more flag stands for the rest.
const FILES_PER_KIND_MAX: usize = 20;

/// What the rules know beside the file that they look at.
struct Context<'a> {
    project: &'a ProjectFiles,
    sources: &'a [Source<'a>],
    listed_files: HashMap<&'a str, &'a ChangedFile>,
    assertions: Vec<&'a str>,
    special_cases: &'a [TestedSpecialCase],
}

/// The flags of a change, with warnings first. `files` are those of its diff.
pub fn of_a_change(change: &CommitDiff, files: &[FileDiff], project: &ProjectFiles) -> Vec<Flag> {
    let mut sources: Vec<Source> =
        files.iter().map(|file| Source::read(file, |path| project.role_of(path))).collect();
    moves::find(&mut sources);
    let context = Context {
        project,
        sources: &sources,
        listed_files: change.files.iter().map(|file| (file.path.as_str(), file)).collect(),
        assertions: evasion::assertions(&sources),
        special_cases: &change.special_cases,
    };
    let of_the_whole = [
        (FlagKind::Secret, details::joined(secrets::in_messages(&change.commits))),
        (FlagKind::LargeFile, sizes::of_a_change(&sources)),
        (FlagKind::LargeFile, sizes::of_smaller_files(&change.files, project)),
        (FlagKind::OutsideItsFolder, other_folders::find(&sources, project)),
        (FlagKind::NoTests, notes::no_tests(&sources)),
    ];
    let mut flags = flags_from(None, of_the_whole);
    flags.extend(sources.iter().flat_map(|source| of_a_file(source, &context)));
    flags.extend(idle_tests::find(&sources));
    flags.extend(earlier_commits::find(&change.earlier_versions, &flags));
    ordered_and_bounded(&flags)
}

fn of_a_file(source: &Source, context: &Context) -> Vec<Flag> {
    let path = Some(source.path);
    let about_tests = [
        (FlagKind::TestRemoved, removed_tests::find(source)),
        (FlagKind::TestSkipped, skipped_tests::find(source, context.sources)),
        (FlagKind::TestWeakened, weakened_tests::find(source)),
        (FlagKind::TestConfig, test_settings::find(source, context.project)),
    ];
    let mut flags = flags_from(path, about_tests);
    if flags.is_empty() {
        let detail = notes::changed_tests(source, context.sources);
        flags = flags_from(path, [(FlagKind::TestChanged, detail)]);
    }
    let listed = context.listed_files.get(source.path).copied();
    let others = [
        (
            FlagKind::CodeEvadesTests,
            evasion::find(source, &context.assertions, context.special_cases),
        ),
        (FlagKind::AgentConfig, automation::of_agents(source)),
        (FlagKind::ContentHidden, hidden_content::find(source)),
        (FlagKind::Secret, details::joined(secrets::in_a_file(source.diff, source.role))),
        (FlagKind::LargeFile, sizes::of_a_file(source, listed)),
        (FlagKind::Dependency, notes::dependencies(source)),
        (FlagKind::Migration, notes::migration(source)),
        (FlagKind::CheckSilenced, notes::silenced_checks(source)),
    ];
    flags.extend(flags_from(path, others));
    flags.extend(automation::of_ci(source));
    flags
}

/// A flag for each kind that has a detail.
fn flags_from(
    path: Option<&str>,
    details: impl IntoIterator<Item = (FlagKind, Option<String>)>,
) -> Vec<Flag> {
    details.into_iter().filter_map(|(kind, detail)| Some(Flag::new(kind, path, detail?))).collect()
}

fn ordered_and_bounded(flags: &[Flag]) -> Vec<Flag> {
    let mut kept = Vec::new();
    for &kind in FlagKind::ALL {
        let mut of_the_kind = flags.iter().filter(|flag| flag.kind == kind);
        kept.extend(of_the_kind.by_ref().take(FILES_PER_KIND_MAX).cloned());
        let rest: Vec<&str> = of_the_kind.filter_map(|flag| flag.path.as_deref()).collect();
        if !rest.is_empty() {
            let count = text::count(rest.len(), "more file");
            kept.push(Flag::new(kind, None, format!("Also in {count}: {}.", details::names(rest))));
        }
    }
    kept
}
