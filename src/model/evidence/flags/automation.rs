//! Finds changes to what CI runs, and to what agents are told and allowed.

use super::details;
use super::source::{Line, Source};
use super::test_settings::{lines_changed, whole_file};
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::{AGENT_SETTINGS, CI_SETTINGS};
use crate::model::evidence::{Flag, FlagKind};

/// A line of CI's settings that has no part in what is checked, allowed or published.
static HARMLESS: Pattern = Pattern::new(&[
    "^(- )?(name|description|run-name): ",
    "^(with|env|strategy|matrix|include|concurrency|steps):$",
    r"^([\w-]*cache[\w-]*|check-latest|fetch-depth|compression-level|retention-days|verbos\w+): [\w'\x22./*-]+( +#.*)?$",
    "^(timeout-minutes|fail-fast|max-parallel|cancel-in-progress): ",
    r"^group: .*\bgithub\.(workflow|ref)",
]);

/// The version of an action, a tool or a system, with the quotes and commas of a list of them.
static VERSION: Pattern = Pattern::new(&[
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

/// A file's `ci_config` flag. If only versions change, it is a `dependency` note.
pub fn of_ci(source: &Source) -> Option<Flag> {
    if !CI_SETTINGS.is_match(source.path) && !CI_SETTINGS.is_match(source.old_path) {
        return None;
    }
    let flag = |kind, detail| Flag::new(kind, Some(source.path), detail);
    let removed = lines_changed(&source.old);
    let added = lines_changed(&source.new);
    let is_edited = !source.is_added() && !source.is_deleted() && !source.is_renamed();
    if !is_edited || removed.is_empty() && added.is_empty() {
        return whole_file(source).map(|detail| flag(FlagKind::CiConfig, detail));
    }
    let (removed_steps, added_steps) = (steps(&removed), steps(&added));
    let without_versions = |line: &&Line| VERSION.erase(line.text);
    if !removed_steps.iter().map(without_versions).eq(added_steps.iter().map(without_versions)) {
        let detail = details::changed_lines(&removed_steps, &added_steps)?;
        return Some(flag(FlagKind::CiConfig, detail));
    }
    if removed.iter().chain(&added).all(|line| HARMLESS.is_match(line.text)) {
        return None;
    }
    Some(flag(FlagKind::Dependency, details::changed_lines(&removed, &added)?))
}

/// The lines that say what CI does.
fn steps<'s, 'a>(lines: &[&'s Line<'a>]) -> Vec<&'s Line<'a>> {
    let is_a_step = |line: &&Line| !HARMLESS.is_match(line.text) && !VERSIONS.is_match(line.text);
    lines.iter().copied().filter(is_a_step).collect()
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
