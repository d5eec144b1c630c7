//! Sums and differences of paths, where each stands for all that is below it.

use std::path::{Component, Path, PathBuf};

/// Whether a path is one of these, or below one.
pub fn is_within(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

/// Whether the way to a path leads through one of these canonical folders.
///
/// If a job can write that folder, it could have put a link to anywhere in the path's place.
pub fn leads_through(path: &Path, folders: &[PathBuf]) -> bool {
    !folders.is_empty() && path.ancestors().skip(1).any(|above| is_within(&resolve(above), folders))
}

/// A path without links, as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(canonical) = path.canonicalize() {
        return canonical;
    }
    let mut parts = path.components();
    match parts.next_back() {
        Some(Component::Normal(name)) => resolve(parts.as_path()).join(name),
        Some(Component::ParentDir) => {
            let mut folder = resolve(parts.as_path());
            folder.pop();
            folder
        }
        _ => path.to_owned(),
    }
}

/// The canonical forms of those paths that exist.
pub fn existing(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect()
}

/// The same paths in order, less each that is below another.
pub fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}

/// The paths that cover all of `path` but the hidden ones in it.
///
/// The kernel's rules can only allow. So a folder that holds a hidden path gives way to its other
/// children. Links among those are left out, since they may lead anywhere.
pub fn without(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let inside: Vec<_> = hidden.iter().filter(|hidden| hidden.starts_with(path)).cloned().collect();
    if inside.is_empty() {
        return vec![path.to_owned()];
    }
    if inside.iter().any(|hidden| hidden == path) {
        return Vec::new();
    }
    let mut parts = Vec::new();
    for entry in entries(path) {
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            parts.extend(without(&entry.path(), &inside));
        }
    }
    parts
}

/// What a folder holds. One that is missing or cannot be read holds nothing that could be allowed.
pub fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

/// The paths from `root` that exist and match a pattern, in which a part `*` stands for each child.
pub fn matching(root: &Path, pattern: &Path) -> Vec<PathBuf> {
    let mut names = vec![PathBuf::new()];
    for part in pattern {
        let mut longer = Vec::new();
        for name in names {
            if part == "*" {
                longer.extend(entries(&root.join(&name)).map(|entry| name.join(entry.file_name())));
            } else if root.join(&name).join(part).exists() {
                longer.push(name.join(part));
            }
        }
        names = longer;
    }
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_holds_a_hidden_path_gives_way_to_its_other_children() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path();
        for name in ["lib/x", "src/app/.git", "src/linux"] {
            std::fs::create_dir_all(top.join(name)).unwrap();
        }
        std::os::unix::fs::symlink(top.join("src/app"), top.join("link")).unwrap();
        let hidden = [top.join("src/app"), "/elsewhere".into()];

        assert_eq!(outermost(without(top, &hidden)), [top.join("lib"), top.join("src/linux")]);
        assert_eq!(without(&top.join("src/app"), &hidden), Vec::<PathBuf>::new());
        assert_eq!(without(&top.join("lib"), &hidden), [top.join("lib")]);
    }

    #[test]
    fn a_path_below_another_is_left_out() {
        let paths = ["/a/b", "/a-b", "/a", "/a/c/d", "/a"].map(PathBuf::from);
        assert_eq!(outermost(paths.into()), ["/a", "/a-b"].map(PathBuf::from));
    }
}
