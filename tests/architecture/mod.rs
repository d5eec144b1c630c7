//! Holds the layout that `docs/architecture.md` describes.

mod circles;
mod endpoints;
mod layers;
mod wording;

use std::path::{Path, PathBuf};

/// A folder of this repository.
fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// Each file under a folder that has this extension, with its code less its unit tests.
fn files(folder: &Path, extension: &str) -> Vec<(PathBuf, String)> {
    let pattern = format!("{}/**/*.{extension}", glob::Pattern::escape(folder.to_str().unwrap()));
    let mut found = Vec::new();
    for path in glob::glob(&pattern).unwrap() {
        let path = path.unwrap();
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        found.push((path, code.to_owned()));
    }
    assert!(!found.is_empty(), "{pattern} matches nothing");
    found
}
