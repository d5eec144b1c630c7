//! Each verb and each of `relay why`'s verdicts is in a snapshot.

use std::path::Path;

use relay::model::card::diagnosis::Verdict;

use crate::support::verbs;

/// The verbs that no snapshot shows at work, and why. Their usual errors are in snapshots.
const WITHOUT_A_SNAPSHOT: [(&str, &str); 6] = [
    ("demo", "Its two cards run at once, so its log has no fixed order. See end_to_end/up.rs."),
    ("shell", "It needs a terminal and a runner. See end_to_end/stepping_in.rs."),
    ("preview", "It runs until it is stopped, on a random port. See end_to_end/previews.rs."),
    ("land", "Only a shell node may run it. Its words are in a_real_runner_lands_a_card's log."),
    ("pull-request open", "It needs a shell node and GitHub. See end_to_end/pull_requests.rs."),
    ("pull-request watch", "It needs a shell node and GitHub. See end_to_end/pull_requests.rs."),
];

/// The name and the text of each file in a folder under `tests/cli` that has this extension.
fn files(folder: &str, extension: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli").join(folder);
    let mut files = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension() == Some(extension.as_ref()) {
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            files.push((name, std::fs::read_to_string(path).unwrap()));
        }
    }
    assert!(!files.is_empty(), "{folder:?} has no .{extension} file");
    files
}

/// Whether a transcript has a command with this verb that did its work.
fn shows(transcript: &str, verb: &str) -> bool {
    transcript.split("\n$ ").skip(1).any(|entry| {
        let command = format!("{} ", entry.lines().next().unwrap());
        command.contains(&format!("relay {verb} "))
            && !command.contains("--help")
            && !entry.contains("[stderr] error:")
    })
}

#[test]
fn every_verb_is_in_a_snapshot() {
    let snapshots = files("snapshots", "snap");
    let mut missing = Vec::new();
    for (verb, _) in verbs() {
        if !snapshots.iter().any(|(_, transcript)| shows(transcript, &verb)) {
            missing.push(verb);
        }
    }
    assert_eq!(missing, WITHOUT_A_SNAPSHOT.map(|(verb, _reason)| verb));
}

#[test]
fn every_verdict_is_in_a_snapshot() {
    let snapshots = files("snapshots", "snap");
    for verdict in Verdict::WORDS {
        let line = format!("\n{verdict}: ");
        let is_shown = snapshots.iter().any(|(_, transcript)| transcript.contains(&line));
        assert!(is_shown, "no snapshot has `relay why` saying {verdict}");
    }
}

#[test]
fn every_snapshot_has_its_test() {
    let sources = files(".", "rs");
    for (name, _) in files("snapshots", "snap") {
        let has_a_test = sources.iter().any(|(_, code)| code.contains(&format!("fn {name}()")));
        assert!(has_a_test, "delete tests/cli/snapshots/{name}.snap, which no test checks");
    }
}
