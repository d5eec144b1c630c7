//! Holds the layout that `docs/architecture.md` describes.

use std::path::{Path, PathBuf};

const MAY_IMPORT: &[(&str, &[&str])] = &[
    ("model", &[]),
    ("engine", &["model"]),
    ("store", &["model"]),
    ("board", &["model", "engine", "store"]),
    ("web", &["model", "engine", "board"]),
    ("server", &["model", "engine", "store", "board", "web"]),
    ("client", &["model"]),
    ("repo", &["model"]),
    ("runner", &["model", "client", "repo"]),
    ("ops", &["model", "engine", "store", "board", "server", "client", "repo", "runner"]),
    ("cli", &["model", "client", "repo", "runner", "ops"]),
];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Each Rust file under a folder, with its code less its unit tests.
fn files(folder: &Path) -> Vec<(PathBuf, String)> {
    let each = |path: PathBuf| match path.extension().and_then(|extension| extension.to_str()) {
        None => files(&path),
        Some("rs") => {
            let code = std::fs::read_to_string(&path).unwrap();
            vec![(path, code.split("#[cfg(test)]\nmod tests").next().unwrap().to_owned())]
        }
        Some(_) => Vec::new(),
    };
    folder.read_dir().unwrap().flat_map(|entry| each(entry.unwrap().path())).collect()
}

#[test]
fn imports_run_one_way() {
    let folders =
        source().read_dir().unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir());
    assert_eq!(folders.count(), MAY_IMPORT.len(), "a folder of src/ has no rule");
    for (layer, allowed) in MAY_IMPORT {
        for (path, code) in files(&source().join(layer)) {
            // Either of these would get past the check below.
            let is_a_layers_root =
                path.parent().unwrap().ends_with(layer) && path.ends_with("mod.rs");
            assert!(
                !(code.contains("super::super::")
                    || (is_a_layers_root && code.contains("super::"))),
                "{path:?}"
            );
            for rest in code.split("crate::").skip(1) {
                let used = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(used == *layer || allowed.contains(&used), "{path:?} imports {used:?}");
            }
        }
    }
}

#[test]
fn each_kind_of_io_has_its_own_layers() {
    let owners: &[(&str, &[&str])] = &[
        ("rusqlite", &["store"]),
        ("tiny_http", &["server"]),
        ("ureq", &["client", "server"]),
        ("git2::Repository", &["repo"]),
        ("std::process", &["repo", "runner", "ops", "cli"]),
        ("std::fs", &["store", "board", "server", "client", "repo", "runner", "ops", "cli"]),
        ("Timestamp::now", &["board", "repo", "runner", "ops", "cli"]),
    ];
    for (layer, _) in MAY_IMPORT {
        for (path, code) in files(&source().join(layer)) {
            for (name, layers) in owners {
                assert!(!code.contains(name) || layers.contains(layer), "{path:?} uses {name}");
            }
        }
    }
}

#[test]
fn the_runner_names_no_agent_cli() {
    for (path, code) in files(&source().join("runner")) {
        for harness in relay::model::builtin::harnesses() {
            assert!(!code.to_lowercase().contains(harness.command.program()), "{path:?}");
        }
    }
}
