//! Which folders of `src` may import which, and which may do each kind of I/O.

use super::{files, folder};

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

/// The parts of `src/runner`. Each may use only those before it.
const RUNNER_PARTS: [&str; 14] = [
    "secrets",
    "sandbox",
    "config",
    "supervisor",
    "publisher",
    "link",
    "commands",
    "harnesses",
    "trees",
    "job",
    "clones",
    "issues",
    "loops",
    "startup",
];

#[test]
fn imports_run_one_way() {
    let folders =
        folder("src").read_dir().unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir());
    assert_eq!(folders.count(), MAY_IMPORT.len(), "a folder of src/ has no rule");
    for (layer, allowed) in MAY_IMPORT {
        for (path, code) in files(&folder("src").join(layer), "rs") {
            // Either of these would get past the check below.
            let is_a_layers_root =
                path.parent().unwrap().ends_with(layer) && path.ends_with("mod.rs");
            assert!(!code.contains("super::super::"), "{path:?}");
            assert!(!(is_a_layers_root && code.contains("super::")), "{path:?}");
            for rest in code.split("crate::").skip(1) {
                let used = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(used == *layer || allowed.contains(&used), "{path:?} imports {used:?}");
            }
        }
    }
}

#[test]
fn the_runners_parts_use_each_other_one_way() {
    let root = folder("src/runner");
    let rank = |part: &str| RUNNER_PARTS.iter().position(|known| *known == part);
    let mut imports_seen = 0;
    for (path, code) in files(&root, "rs") {
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let part = relative.iter().next().unwrap().to_str().unwrap();
        if part == "mod" {
            continue;
        }
        let own_rank = rank(part).unwrap_or_else(|| panic!("{path:?} is in no part"));
        // At the top of a part, `super` would get past the check below.
        let is_a_parts_root = relative.ends_with(format!("{part}/mod")) || relative == *part;
        assert!(!(is_a_parts_root && code.contains("super::")), "{path:?} uses `super::`");
        for rest in code.split("crate::runner::").skip(1) {
            let used = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
            assert!(rank(used).is_some_and(|rank| rank <= own_rank), "{path:?} imports {used:?}");
            imports_seen += 1;
        }
    }
    assert!(imports_seen > 0, "imports are no longer recognised");
}

#[test]
fn each_kind_of_io_has_its_own_layers() {
    let owners: &[(&str, &[&str])] = &[
        ("rusqlite", &["store"]),
        ("tiny_http", &["server"]),
        ("ureq", &["client", "server"]),
        ("git2", &["repo"]),
        ("std::process", &["client", "repo", "runner", "ops", "cli"]),
        ("std::fs", &["store", "board", "server", "client", "repo", "runner", "ops", "cli"]),
        ("Timestamp::now", &["board", "client", "repo", "runner", "ops", "cli"]),
    ];
    let all_code = files(&folder("src"), "rs");
    for (name, _) in owners {
        assert!(all_code.iter().any(|(_, code)| code.contains(name)), "nothing uses {name} now");
    }
    for (layer, _) in MAY_IMPORT {
        for (path, code) in files(&folder("src").join(layer), "rs") {
            // A layer's tests may read their fixtures.
            if path.ends_with("tests.rs") {
                continue;
            }
            for (name, layers) in owners {
                assert!(!code.contains(name) || layers.contains(layer), "{path:?} uses {name}");
            }
        }
    }
}

#[test]
fn the_runner_names_no_agent_cli() {
    for (path, code) in files(&folder("src/runner"), "rs") {
        for harness in relay::model::board::builtin::harnesses() {
            assert!(!code.to_lowercase().contains(harness.command.program()), "{path:?}");
        }
    }
}
