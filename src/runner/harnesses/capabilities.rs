//! Finds the sub-agents, skills and slash commands that an agent CLI would find.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::harness::SkillFolders;
use crate::model::input::limits::KIB;
use crate::model::protocol::Capabilities;
use crate::repo::JobFolder;

const FRONT_MATTER_BYTES_MAX: usize = 16 * KIB;
const DEFINITIONS_MAX: usize = 10_000;

/// What the CLIs find in the person's checkout and home folder.
pub fn find<'a>(
    rules: impl IntoIterator<Item = &'a SkillFolders>,
    checkout: &Path,
) -> Capabilities {
    let mut found = Capabilities::default();
    for finds in rules {
        found.agents.extend(finds.built_in_agents.iter().cloned());
        for folder in &finds.agents {
            found.agents.extend(names_in_own_folder(&checkout.join(with_home(folder))));
        }
        for folder in &finds.skills {
            found.skills.extend(names_in_own_folder(&checkout.join(with_home(folder))));
        }
    }
    found
}

/// Whether a CLI that works in this tree would find the sub-agent.
pub fn has_subagent(finds: &SkillFolders, tree: &JobFolder, name: &str) -> Result<bool> {
    let mut found = Capabilities::default();
    found.agents.extend(finds.built_in_agents.iter().cloned());
    for folder in &finds.agents {
        let folder = with_home(folder);
        if folder.is_absolute() {
            found.agents.extend(names_in_own_folder(&folder));
        } else {
            found.agents.extend(names_in_tree(tree, &folder)?);
        }
    }
    Ok(found.has_agent(name))
}

fn with_home(folder: &str) -> PathBuf {
    match Path::new(folder).strip_prefix("~") {
        Ok(rest) => std::env::home_dir().unwrap_or_default().join(rest),
        Err(_) => PathBuf::from(folder),
    }
}

/// The names defined in a folder of the person's, which no job can write, and in the folders
/// directly under it. What cannot be read defines nothing, for the CLI as for Relay.
fn names_in_own_folder(folder: &Path) -> BTreeSet<String> {
    let entries = |folder: &Path| -> Vec<PathBuf> {
        let Ok(entries) = folder.read_dir() else { return Vec::new() };
        entries.flatten().map(|entry| entry.path()).collect()
    };
    let mut paths = entries(folder);
    for path in paths.clone() {
        paths.extend(entries(&path));
    }
    let mut names = BTreeSet::new();
    for path in paths.iter().filter(|path| is_markdown(path) && path.is_file()) {
        let mut start = Vec::new();
        let read = File::open(path)
            .and_then(|file| file.take(FRONT_MATTER_BYTES_MAX as u64).read_to_end(&mut start));
        if read.is_ok() {
            names.extend(names_of(path, &start));
        }
    }
    names
}

/// The names defined in a folder of a tree, and in the folders directly under it.
fn names_in_tree(tree: &JobFolder, folder: &Path) -> Result<BTreeSet<String>> {
    // With a `.` at its end, a path may be a link to a folder elsewhere in the tree.
    let mut paths = tree.entries(folder.join("."))?;
    paths.truncate(DEFINITIONS_MAX);
    for path in paths.clone() {
        if paths.len() < DEFINITIONS_MAX {
            paths.extend(tree.entries(&path)?);
        }
    }
    let mut names = BTreeSet::new();
    for path in paths.iter().filter(|path| is_markdown(path)).take(DEFINITIONS_MAX) {
        let Some(metadata) = tree.metadata(path)? else { continue };
        if metadata.is_file() {
            let start = tree.read(path, FRONT_MATTER_BYTES_MAX)?.unwrap_or_default();
            names.extend(names_of(path, &start));
        } else if metadata.is_symlink() {
            names.extend(names_of(path, b""));
        }
    }
    Ok(names)
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "md")
}

/// The names that a definition goes by: its file's, and the one in its front matter.
fn names_of(file: &Path, start: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    let own = if file.ends_with("SKILL.md") {
        file.parent().and_then(Path::file_name)
    } else {
        file.file_stem()
    };
    if let Some(own) = own {
        names.push(own.to_string_lossy().into_owned());
    }
    let text = String::from_utf8_lossy(start);
    let mut front_matter = text.lines().skip(1).take_while(|line| line.trim() != "---");
    if let Some(stated) = front_matter.find_map(|line| line.strip_prefix("name:")) {
        names.push(stated.trim().trim_matches(['"', '\'']).to_owned());
    }
    names
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_sub_agent_is_found_in_the_tree_and_not_through_a_link_out_of_it() {
        let top = tempfile::tempdir().unwrap();
        let tree = JobFolder::open(&top.path().join("tree")).unwrap();
        let outside = JobFolder::open(&top.path().join("outside")).unwrap();
        outside.write("hidden.md", "---\nname: private\n---\n").unwrap();
        tree.write("agents/team/review.md", "---\nname: \"critic\"\n---\n").unwrap();
        tree.write("shared/helper.md", "").unwrap();
        symlink("shared", tree.path().join("linked")).unwrap();
        symlink(outside.path(), tree.path().join("out")).unwrap();
        symlink(outside.path().join("hidden.md"), tree.path().join("agents/link.md")).unwrap();
        let made =
            std::process::Command::new("mkfifo").arg(tree.path().join("agents/pipe.md")).status();
        assert!(made.unwrap().success());

        let agents = ["agents", "linked", "out", "absent"].map(str::to_owned).into();
        let finds = SkillFolders { agents, ..SkillFolders::default() };
        for name in ["review", "critic", "helper", "plugin:any"] {
            assert!(has_subagent(&finds, &tree, name).unwrap(), "{name}");
        }
        for name in ["hidden", "private", "pipe"] {
            assert!(!has_subagent(&finds, &tree, name).unwrap(), "{name}");
        }
        assert!(find([&finds], tree.path()).has_agent("private"));
    }
}
