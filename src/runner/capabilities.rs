//! Finds the sub-agents, skills and slash commands that an agent CLI would find.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::config::place;
use crate::model::harness::Finds;
use crate::model::protocol::Capabilities;

pub fn find<'a>(rules: impl IntoIterator<Item = &'a Finds>, checkout: &Path) -> Capabilities {
    let names = |folders: &[String]| -> BTreeSet<String> {
        folders
            .iter()
            .flat_map(|folder| definitions(&place(folder.as_ref(), checkout)))
            .flat_map(|file| names_of(&file))
            .collect()
    };
    let mut found = Capabilities::default();
    for Finds { agents, skills, built_in_agents } in rules {
        found.agents.extend(names(agents).into_iter().chain(built_in_agents.clone()));
        found.skills.extend(names(skills));
    }
    found
}

/// The Markdown files in a folder, and in the folders directly under it.
fn definitions(folder: &Path) -> Vec<PathBuf> {
    let entries =
        |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let paths = entries(folder).flat_map(|path| entries(&path).chain([path]));
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// A definition goes by its file's name, or by the name in its front matter.
fn names_of(file: &Path) -> impl Iterator<Item = String> + use<> {
    let own = if file.ends_with("SKILL.md") {
        file.parent().and_then(Path::file_name)
    } else {
        file.file_stem()
    };
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let mut front_matter = text.lines().skip(1).take_while(|line| line.trim() != "---");
    let stated = front_matter.find_map(|line| {
        Some(line.strip_prefix("name:")?.trim().trim_matches(['"', '\'']).to_owned())
    });
    own.map(|name| name.to_string_lossy().into_owned()).into_iter().chain(stated)
}
