//! What set-up installs from: the files that it has been seen to open, and every manifest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use parking_lot::Mutex;
use regex::Regex;

use crate::client::home;
use crate::repo::job_tree::TreeLayout;
use crate::repo::{ChangedPath, TrackedPaths};
use crate::runner::sandbox;

/// The names that package managers look for. Looking for a file that is not there leaves no trace.
static MANIFEST: LazyLock<Regex> = LazyLock::new(|| {
    let names = concat!(
        r"^(.*[.-]lock(b|file|\.json|\.yaml|\.hcl)?|\.\w+rc(\.ya?ml)?|\.[\w-]+-versions?",
        r"|package\.json|npm-shrinkwrap\.json|pnpm-workspace\.yaml|\.pnpmfile\.cjs|bunfig\.toml",
        r"|binding\.gyp|deno\.jsonc?|pyproject\.toml|uv\.toml|setup\.(py|cfg)|Pipfile",
        r"|.*(requirements|constraints).*\.txt|environment\.ya?ml|\.?mise\.toml",
        r"|Cargo\.toml|rust-toolchain(\.toml)?|go\.(mod|sum|work)|pom\.xml|.*\.gradle(\.kts)?",
        r"|Gemfile|.*\.gemspec|mix\.exs|composer\.json|Package\.(swift|resolved))$",
    );
    Regex::new(names).expect("a valid pattern")
});

/// What set-up has opened in any of this runner's trees. Nothing is ever taken out, since a tool
/// with a cache opens a file only the first time.
pub struct SetUpInputs {
    file: PathBuf,
    /// Tracked files, and tracked folders that were listed.
    opened: Mutex<BTreeSet<String>>,
}

impl SetUpInputs {
    pub fn open(state: &Path) -> Result<SetUpInputs> {
        let file = state.join("set-up-inputs.json");
        let opened = home::read_json(&file)?.unwrap_or_default();
        Ok(SetUpInputs { file, opened: Mutex::new(opened) })
    }

    /// Runs set-up, and notes which of the tree's tracked files it opens. Also says whether it
    /// could tell.
    pub fn watch<T>(
        &self,
        layout: &TreeLayout,
        tracked: &TrackedPaths,
        set_up: impl FnOnce() -> T,
    ) -> Result<(T, bool)> {
        let git_dir = layout.git_dir();
        let folders: Vec<_> = tracked.folders().chain([&git_dir]).collect();
        let (done, paths) = sandbox::opened_during(&layout.tree, &folders, set_up);
        let mut paths = match paths {
            Ok(paths) => paths,
            Err(error) => {
                log::info!("Set-up will run for each commit, as its files are unknown. {error:#}");
                return Ok((done, false));
            }
        };
        // git's index lists every folder.
        if paths.contains(&git_dir.join("index")) {
            paths.extend(tracked.folders().cloned());
        }
        let mut opened = self.opened.lock();
        for path in paths {
            if tracked.has_file(&path) || tracked.has_folder(&path) {
                opened.insert(path.display().to_string());
            }
        }
        home::write_private(&self.file, &serde_json::to_vec(&*opened)?)?;
        Ok((done, true))
    }

    /// Whether any of these changes could alter what the set-up line does, which runs in `folder`.
    pub fn are_among(&self, changes: &[ChangedPath], line: &str, folder: &str) -> bool {
        let opened = self.opened.lock();
        let was_opened = |path: &Path| opened.contains(&*path.to_string_lossy());
        changes.iter().any(|change| {
            let path = &change.path;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if change.points_elsewhere || MANIFEST.is_match(&name) {
                return true;
            }
            if !change.is_added_or_removed {
                return !change.is_a_folder && was_opened(path);
            }
            let as_the_line_names_it = path.strip_prefix(folder).unwrap_or(path);
            was_opened(path)
                || path.parent().is_some_and(was_opened)
                || line.contains(&*as_the_line_names_it.to_string_lossy())
        })
    }
}
