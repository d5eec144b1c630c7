//! Flags what one of a card's commits adds and a later one takes out. The diff does not show it, but
//! it is pushed wherever the commits are.

use itertools::Itertools;

use super::secrets;
pub use super::sizes::LARGE_BYTES;
use crate::model::diff;
use crate::model::evidence::project_files::FileRole;
use crate::model::evidence::{Flag, FlagKind};
use crate::model::protocol::EarlierVersion;
use crate::model::text;

/// Whether one file's patch adds what looks like a secret.
pub fn adds_a_secret(patch: &str, role: FileRole) -> bool {
    diff::parse(patch).iter().any(|file| !secrets::in_a_file(file, role).is_empty())
}

/// The flags for these versions, but for any that the file's last version has too.
pub(super) fn find(versions: &[EarlierVersion], found: &[Flag]) -> Vec<Flag> {
    let mut flags = Vec::new();
    for version in versions {
        let flag = |kind, what: &str| {
            let detail = format!(
                "Commit {} adds {what}. A later one takes it out, but a pull request or \
                 `--keep-commits` would push it.",
                version.git_sha.short()
            );
            Flag::new(kind, Some(&version.path), detail)
        };
        if version.has_a_secret {
            flags.push(flag(FlagKind::Secret, "what looks like a secret"));
        }
        if version.added_bytes >= LARGE_BYTES {
            flags.push(flag(FlagKind::LargeFile, &text::size(version.added_bytes)));
        }
    }
    let is_new =
        |flag: &Flag| !found.iter().any(|old| old.kind == flag.kind && old.path == flag.path);
    flags.into_iter().filter(is_new).unique_by(|flag| (flag.kind, flag.path.clone())).collect()
}
