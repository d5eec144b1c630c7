//! Lets in the toolchains that `toolchains.json` lists, read-only, at their usual place in `$HOME`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;

use super::home_files::HomeFiles;
use super::layout::SandboxLayout;
use super::paths::{entries, matching};
use super::{Variables, variables};

static TOOLCHAINS: LazyLock<Vec<Toolchain>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("toolchains.json")).expect("a valid list of toolchains")
});

/// One folder of a toolchain. With no `parts`, it is linked whole.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Toolchain {
    name: String,
    /// Its usual place, from the home.
    path: Option<PathBuf>,
    /// The variable that names another place.
    variable: Option<String>,
    /// What in it is linked. A `*` stands for each child, so that more can be installed beside them.
    parts: Vec<PathBuf>,
    /// How the names of those parts begin.
    prefix: String,
    /// The files in it that are copied, since the tool rewrites them.
    copies: Vec<PathBuf>,
    /// The variables that it needs inside, where `~` is the home, and `$REAL_HOME` the person's.
    sets: BTreeMap<String, String>,
    /// The files that it needs in the home.
    files: BTreeMap<PathBuf, String>,
}

/// Adds the toolchains that this machine has to a home. Returns the paths to be read.
pub fn add(
    layout: &SandboxLayout,
    variables: &mut Variables,
    home: &mut HomeFiles,
) -> Vec<PathBuf> {
    let mut readable = Vec::new();
    for toolchain in TOOLCHAINS.iter() {
        let root = toolchain.root(layout, variables);
        if let Some(variable) = &toolchain.variable
            && !toolchain.is_linked_whole()
            && variables::path(variables, variable).is_some()
        {
            // The tool is to use the folder in `$HOME`, which it can add to.
            variables::remove(variables, variable);
        }
        let Some(root) = root else { continue };
        log::debug!("Letting in {} at {}.", toolchain.name, root.display());
        for (name, value) in &toolchain.sets {
            variables::set(variables, name, fill_in(value, layout, home));
        }
        for (name, content) in &toolchain.files {
            home.write(name, content.as_str());
        }
        readable.extend(toolchain.add(&root, home));
    }
    readable.extend(add_python_user_sites(layout, home));
    readable
}

impl Toolchain {
    /// Where the person has this toolchain, if they have it.
    fn root(&self, layout: &SandboxLayout, variables: &Variables) -> Option<PathBuf> {
        let named = self.variable.as_ref().and_then(|name| variables::path(variables, name));
        let root = match named {
            Some(root) => root,
            None => layout.in_real_home(self.path.as_ref()?, variables)?,
        };
        root.is_dir().then_some(root)
    }

    fn is_linked_whole(&self) -> bool {
        self.parts.is_empty()
    }

    /// Adds its links and copies to a home. Returns the paths that the links lead to.
    fn add(&self, root: &Path, home: &mut HomeFiles) -> Vec<PathBuf> {
        let Some(place) = &self.path else { return vec![root.to_owned()] };
        if self.is_linked_whole() {
            home.link(place, root);
            return vec![root.to_owned()];
        }
        let mut linked = Vec::new();
        for part in self.parts.iter().flat_map(|pattern| matching(root, pattern)) {
            if self.is_worth_linking(&part) {
                home.link(&place.join(&part), &root.join(&part));
                linked.push(root.join(part));
            }
        }
        for file in &self.copies {
            home.copy(&place.join(file), &root.join(file));
        }
        linked
    }

    /// Whether a part has the prefix, and is not one of the tool's own locks and drafts.
    fn is_worth_linking(&self, part: &Path) -> bool {
        part.iter().all(|name| {
            let name = name.to_string_lossy();
            name.starts_with(&self.prefix) && !name.starts_with(['.', '_'])
        })
    }
}

/// The value of one of a toolchain's variables.
fn fill_in(value: &str, layout: &SandboxLayout, home: &HomeFiles) -> PathBuf {
    if let Some(name) = value.strip_prefix("~/") {
        return home.folder().join(name);
    }
    match (value.strip_prefix("$REAL_HOME/"), &layout.real_home) {
        (Some(name), Some(real_home)) => real_home.join(name),
        _ => value.into(),
    }
}

/// Has Python find what the person installed with `pip install --user`, after what jobs install so.
fn add_python_user_sites(layout: &SandboxLayout, home: &mut HomeFiles) -> Vec<PathBuf> {
    let Some(real_home) = &layout.real_home else { return Vec::new() };
    let mut sites = Vec::new();
    for site in python_user_sites(real_home) {
        home.write(&Path::new(".local").join(site.list_file), site.list);
        sites.push(site.folder);
    }
    sites
}

/// A folder of what the person has installed with `pip install --user`.
pub struct PythonUserSite {
    folder: PathBuf,
    /// The file that leads Python there, from the top of another user base, and its text.
    pub list_file: PathBuf,
    pub list: String,
}

/// The person's `pip install --user` folders, of which each version of Python has one.
pub fn python_user_sites(real_home: &Path) -> Vec<PythonUserSite> {
    let user_base = real_home.join(".local");
    let mut sites = Vec::new();
    for version in entries(&user_base.join("lib")) {
        let name = Path::new("lib").join(version.file_name()).join("site-packages");
        let folder = user_base.join(&name);
        if folder.is_dir() {
            let list = format!("{}\n", folder.display());
            sites.push(PythonUserSite { folder, list_file: name.join("relay.pth"), list });
        }
    }
    sites
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_toolchain_can_be_found_and_has_a_place_for_its_parts() {
        for toolchain in TOOLCHAINS.iter() {
            let is_named_alone = toolchain.variable.is_some() && toolchain.is_linked_whole();
            assert!(toolchain.path.is_some() || is_named_alone, "{}", toolchain.name);
        }
    }
}
