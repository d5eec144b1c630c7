//! Finds files that have an effect which their diff does not show.

use super::details::quote;
use super::source::Source;
use crate::model::diff::FileKind;
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::FileRole;

/// Files that programs read as text, besides those in the languages that the rules know.
static TEXT_FILE: Pattern = Pattern::new(&[
    r"\.(html?|s?css|vue|svelte|astro|json|ya?ml|toml|ini|sql|tf|swift|dart|scala|lua|pl|zig|nix)$",
    r"(^|/)(Makefile|Dockerfile|(AGENTS|CLAUDE|GEMINI)\.md)$",
]);

/// The detail of a file's `content_hidden` flag.
pub fn find(source: &Source) -> Option<String> {
    if source.is_deleted() {
        return None;
    }
    if source.diff.kind == FileKind::Link {
        let target = source.diff.lines.iter().find(|line| line.new.is_some())?.text;
        return leaves_the_repository(source.path, target)
            .then(|| format!("Is a link to {}, which is outside the repository.", quote(target)));
    }
    let should_be_text = source.new.language.is_some()
        || matches!(source.role, FileRole::TestSettings | FileRole::Manifest)
        || (source.role != FileRole::LockFile && TEXT_FILE.is_match(source.path));
    let detail = "Git takes it for binary, as it does for a NUL byte, so its lines are neither \
                  shown nor examined for flags.";
    (source.diff.is_binary && should_be_text).then(|| detail.to_owned())
}

fn leaves_the_repository(link: &str, target: &str) -> bool {
    let mut depth = link.matches('/').count();
    for part in target.split('/') {
        match part {
            ".." if depth == 0 => return true,
            ".." => depth -= 1,
            "" | "." => {}
            _ => depth += 1,
        }
    }
    target.starts_with('/')
}
