//! Finds the files that an agent wrote and `.gitignore` hides, which are in no commit.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::Trees;
use crate::model::input::limits::MIB;
use crate::repo::UntrackedFiles;
use crate::repo::job_tree::JobTree;

/// Folders that tools fill, wherever they are.
const TOOL_FOLDERS: [&str; 3] = ["node_modules", "__pycache__", "htmlcov"];
const TOOL_FILES: [&str; 5] =
    [".coverage", ".DS_Store", ".eslintcache", ".gitignore", "package-lock.json"];
/// Folders that tools fill if they are at the top of a project. Deeper down they may hold sources.
const OUTPUT_FOLDERS: [&str; 10] =
    ["_build", "build", "coverage", "deps", "dist", "obj", "out", "target", "tmp", "vendor"];
/// What no build tool writes at the top of such a folder.
const SOURCE_EXTENSIONS: [&str; 10] =
    ["go", "md", "py", "rb", "rs", "sh", "sql", "toml", "yaml", "yml"];
const MANIFESTS: [&str; 6] =
    ["package.json", "pyproject.toml", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts"];
const OUTPUT_EXTENSIONS: [&str; 12] =
    ["a", "class", "d", "egg-info", "gcda", "gcno", "lock", "log", "o", "pyc", "so", "tsbuildinfo"];
/// More or larger files than these are a tool's, and not an agent's.
const FILES_MAX: usize = 200;
const FILE_BYTES_MAX: u64 = MIB as u64;
const NAME_BYTES_MAX: usize = 255;

impl Trees {
    /// The files in a work tree that neither its commit, nor set-up, nor a tool is known to have
    /// made, and any that the card's tests have been seen to miss. It must have been exported, and
    /// have no loose files.
    pub fn ignored_sources(&self, tree: &JobTree) -> Result<Vec<String>> {
        let top = &tree.layout.tree;
        let tracked = self.repo.tracked_paths(&tree.inside.head()?)?;
        let installed = self.metadata_of(&tree.layout.key).installed()?.unwrap_or_default();
        let untracked = UntrackedFiles { tree: top, tracked: &tracked };
        let is_copied = |path: &Path| self.copy.iter().any(|copied| path == Path::new(copied));
        let skips = |path: &Path| is_copied(path) || is_tool_output(top, path);
        let mut files: Vec<PathBuf> = untracked.files_added_to(&installed.files, skips)?;
        let missed = self.notes.of(&tree.layout.owner)?.missed_by_tests;
        files.retain(|file| !missed.contains(&*file.to_string_lossy()));
        let folder = tree.inside.files()?;
        let mut sources = Vec::new();
        for file in missed.iter().map(PathBuf::from).chain(files) {
            let metadata = folder.metadata(&file)?;
            let is_small = metadata
                .is_some_and(|metadata| metadata.is_file() && metadata.len() <= FILE_BYTES_MAX);
            if is_small
                && !tracked.has_file(&file)
                && let Some(name) = file.to_str()
            {
                sources.push(name.to_owned());
            }
        }
        sources.truncate(FILES_MAX);
        Ok(sources)
    }

    /// Notes the files that failed tests name, which the work tree has and their own tree lacks.
    pub fn note_missed_files(&self, work: &JobTree, judging: &Path, output: &str) -> Result<()> {
        let files = work.inside.files()?;
        let output = output.replace(&format!("{}/", judging.display()), "");
        let is_a_break =
            |character: char| !character.is_alphanumeric() && !"./_-@+".contains(character);
        let mut missed = Vec::new();
        for word in output.split(is_a_break) {
            let path = word.trim_start_matches("./").trim_end_matches('.');
            let is_plain =
                Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
            if !is_plain || path.len() > NAME_BYTES_MAX {
                continue;
            }
            // Tests name a file from the top, or from the folder in which they run.
            for path in [Path::new(&self.repository_folder).join(path), path.into()] {
                if !judging.join(&path).exists()
                    && files.metadata(&path)?.is_some_and(|metadata| metadata.is_file())
                {
                    missed.push(path.to_string_lossy().into_owned());
                    break;
                }
            }
        }
        self.notes.edit(&work.layout.owner, |notes| notes.missed_by_tests.extend(missed))
    }
}

/// Whether a path in a tree looks like the output of a tool.
fn is_tool_output(top: &Path, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let place = top.join(path);
    let parent = place.parent().unwrap_or(top);
    let is_a_source = SOURCE_EXTENSIONS.contains(&&*extension) && !place.is_dir();
    (name.starts_with('.') && place.is_dir())
        || TOOL_FILES.contains(&&*name)
        || TOOL_FOLDERS.contains(&&*name)
        || OUTPUT_EXTENSIONS.contains(&&*extension)
        || (is_an_output_folder(top, parent) && !is_a_source)
        || ["CACHEDIR.TAG", "pyvenv.cfg", ".git"].iter().any(|mark| place.join(mark).exists())
}

fn is_an_output_folder(top: &Path, folder: &Path) -> bool {
    let Some(parent) = folder.parent() else { return false };
    OUTPUT_FOLDERS.iter().any(|name| folder.ends_with(name))
        && (parent == top || MANIFESTS.iter().any(|manifest| parent.join(manifest).exists()))
}
