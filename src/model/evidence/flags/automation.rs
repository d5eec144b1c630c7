//! Finds changes to what CI runs, and to what agents are told and allowed.

use std::collections::HashSet;

use itertools::Itertools;

use super::source::{Line, Source};
use super::test_settings::{lines_changed, whole_file};
use super::{details, workflows};
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::{AGENT_SETTINGS, CI_SETTINGS};
use crate::model::evidence::{Flag, FlagKind};

/// A line of CI's settings that has no part in what is checked, allowed or published.
static HARMLESS: Pattern = Pattern::new(&[
    "^(- )?(name|description|run-name): ",
    "^(with|env|strategy|matrix|include|concurrency|steps):$",
    r"^(- )?run: \|-?$",
    r"^([\w-]*cache[\w-]*|check-latest|fetch-depth|compression-level|retention-days|verbos\w+): [\w'\x22./*-]+( +#.*)?$",
    "^(timeout-minutes|fail-fast|max-parallel|cancel-in-progress): ",
    r"^group: .*\bgithub\.(workflow|ref)",
]);

/// The version of an action, a tool or a system, with the quotes and commas of a list of them.
/// What only lays a step out goes with it.
static VERSION: Pattern = Pattern::new(&[
    "^(- run: |run: |- )",
    r"@[\w./-]+",
    r" +#.*",
    r#"["']?v?[0-9]+(\.[0-9x]+)+[\w.-]*["']?,? ?"#,
    r#"["'][0-9]{2}["'],? ?"#,
    r"-(latest|[0-9]+(\.[0-9]+)*)\b",
    " ",
]);

/// A line that holds nothing but versions.
static VERSIONS: Pattern = Pattern::new(&[
    r#"^(- )?["']?(pypy-?|v)?[0-9]+(\.[0-9x]+)*[\w.-]*["']?,?$"#,
    r#"^(- )?([\w-]*(version|VERSION)s?|node|go|python|ruby|rust|toolchain|MSRV): [\w\[\] ,."'^~>=*/-]+$"#,
    r#"^- \{ ?(python|node|go|ruby|rust)(-version)?: [\w ,.:"'-]+\}$"#,
]);

/// A file's `ci_config` flag, or its note if it can neither check less nor do more than before.
pub fn of_ci(source: &Source) -> Option<Flag> {
    if !CI_SETTINGS.is_match(source.path) && !CI_SETTINGS.is_match(source.old_path) {
        return None;
    }
    let flag = |kind, detail| Flag::new(kind, Some(source.path), detail);
    let removed = lines_changed(&source.old);
    let added = lines_changed(&source.new);
    if source.is_deleted() && workflows::is_a_chore(source.path) {
        return Some(flag(FlagKind::CiChanged, whole_file(source)?));
    }
    let is_edited = !source.is_added() && !source.is_deleted() && !source.is_renamed();
    if !is_edited || removed.is_empty() && added.is_empty() {
        return Some(flag(FlagKind::CiConfig, whole_file(source)?));
    }

    let mut removed_steps = steps_of_one_side(&removed, &added);
    let mut added_steps = steps_of_one_side(&added, &removed);
    if removed_steps.is_empty() && added_steps.is_empty() {
        if removed.iter().chain(&added).all(|line| HARMLESS.is_match(line.text)) {
            return None;
        }
        return Some(flag(FlagKind::Dependency, details::changed_lines(&removed, &added)?));
    }
    let all_steps = details::changed_lines(&removed_steps, &added_steps)?;
    if !workflows::WORKFLOW.is_match(source.path) {
        return Some(flag(FlagKind::CiConfig, all_steps));
    }
    let risky_removals =
        removed_steps.iter().filter(|line| workflows::is_risky_to_remove(source, line));
    let risky_additions =
        added_steps.iter().filter(|line| workflows::is_risky_to_add(source, line));
    let risky_edits: HashSet<_> =
        risky_removals.chain(risky_additions).map(|line| line.edit).collect();
    removed_steps.retain(|line| risky_edits.contains(&line.edit));
    added_steps.retain(|line| risky_edits.contains(&line.edit));
    Some(match details::changed_lines(&removed_steps, &added_steps) {
        Some(risky_steps) => flag(FlagKind::CiConfig, risky_steps),
        None => flag(FlagKind::CiChanged, all_steps),
    })
}

/// The lines that say what CI does, less those that the other side has with another version.
fn steps_of_one_side<'s, 'a>(lines: &[&'s Line<'a>], others: &[&Line]) -> Vec<&'s Line<'a>> {
    let mut unmatched = others.iter().map(|line| VERSION.erase(line.text)).counts();
    let mut steps = Vec::new();
    for &line in lines {
        if HARMLESS.is_match(line.text) || VERSIONS.is_match(line.text) {
            continue;
        }
        match unmatched.get_mut(&VERSION.erase(line.text)) {
            Some(count) if *count > 0 => *count -= 1,
            _ => steps.push(line),
        }
    }
    steps
}

/// The detail of a file's `agent_config` flag.
pub fn of_agents(source: &Source) -> Option<String> {
    if !AGENT_SETTINGS.is_match(source.path) && !AGENT_SETTINGS.is_match(source.old_path) {
        return None;
    }
    // An agent reads comments too, and in Markdown a `#` starts a heading.
    whole_file(source).or_else(|| {
        let removed: Vec<_> =
            source.old.lines.iter().filter(|line| line.is_on_one_side_only()).collect();
        let added: Vec<_> =
            source.new.lines.iter().filter(|line| line.is_on_one_side_only()).collect();
        details::changed_lines(&removed, &added)
    })
}
