//! The parsers of commit ids, card refs and branch names.

use std::process::Command;

use fastrand::Rng;
use relay::model::ids::{BranchName, CardId, CardRef, CommitId};
use relay::model::protocol::{BranchStart, JobReport};
use serde_json::json;

const SEED: u64 = 17;
const PLAIN_PIECES: [&str; 10] = ["a", "b", "é", "/", ".", "-", "@", "{", ".lock", "HEAD"];
const FORBIDDEN_PIECES: [&str; 10] = [" ", "~", "^", ":", "?", "*", "[", "\\", "\t", "\x7f"];

fn random_name(random: &mut Rng) -> String {
    let mut name = String::new();
    for _ in 0..random.usize(1..=5) {
        let pieces = if random.u8(..10) == 0 { FORBIDDEN_PIECES } else { PLAIN_PIECES };
        name += pieces[random.usize(..pieces.len())];
    }
    name
}

#[test]
fn a_branch_name_is_whatever_git_takes_for_one() {
    let outside_a_repository = tempfile::tempdir().unwrap();
    let mut random = Rng::with_seed(SEED);
    let mut names = Vec::from(["", "HEAD", "a.lock/b", "a@{b", "a..b", "a."].map(String::from));
    names.extend((0..300).map(|_| random_name(&mut random)));
    let mut taken = 0;
    for name in &names {
        let mut git = Command::new("git");
        git.args(["check-ref-format", "--branch", name]).current_dir(&outside_a_repository);
        let git_takes_it = git.output().unwrap().status.success();
        assert_eq!(name.parse::<BranchName>().is_ok(), git_takes_it, "{name:?}");
        taken += usize::from(git_takes_it);
    }
    assert!((50..250).contains(&taken), "git took {taken} of {}", names.len());
}

#[test]
fn a_cards_branch_cannot_be_taken_for_another_ref() {
    let check = |name: &str| name.parse::<BranchName>().unwrap().check_for_a_card();
    assert_eq!(check("fix/login-2"), Ok(()));
    assert_eq!(check(&"a".repeat(200)), Ok(()));
    for name in ["@", "refs/heads/main", "origin/main", &"a".repeat(201)] {
        assert!(check(name).is_err(), "{name}");
    }
}

#[test]
fn the_default_branch_is_the_ref_and_a_short_slug() {
    let card_ref = "RLY-12".parse().unwrap();
    let check = |title: &str, expected: &str| {
        assert_eq!(Ok(BranchName::default_for(&card_ref, title)), expected.parse());
    };
    check("Fix: the $(login) page!", "rly-12-fix-the-login-page");
    check("日本語", "rly-12-card");
    check(&"abc ".repeat(20), &format!("rly-12{}", "-abc".repeat(10)));
}

#[test]
fn a_ref_is_read_in_each_of_its_spellings() {
    for text in ["RLY-12", "rly-12", "RLY12", "12", " 12 "] {
        assert_eq!(CardId::from_ref("RLY", text), Some(CardId(12)), "{text}");
    }
    for text in ["", "RLY-", "-12", "+12", "ABC-12", "RLY--12", "99999999999999999999"] {
        assert_eq!(CardId::from_ref("RLY", text), None, "{text}");
    }
}

#[test]
fn a_card_ref_is_only_the_boards_own_spelling() {
    for text in ["RLY-12", "A1-3"] {
        assert_eq!(text.parse::<CardRef>().unwrap().as_str(), text);
    }
    for text in ["", "12", "rly-12", "RLY12", "RLY-", "1A-3", "RLY-1-2", "../RLY-1"] {
        assert!(text.parse::<CardRef>().is_err(), "{text}");
    }
}

#[test]
fn a_commit_id_is_whole_and_is_a_plain_string_in_json() {
    for text in ["a".repeat(40), "F".repeat(64)] {
        let commit: CommitId = serde_json::from_value(json!(text)).unwrap();
        assert_eq!(json!(commit), json!(text));
    }
    for text in [String::new(), "HEAD".into(), "a".repeat(39), "a".repeat(41), "g".repeat(40)] {
        assert!(serde_json::from_value::<CommitId>(json!(text)).is_err(), "{text}");
    }
}

#[test]
fn a_bad_commit_id_does_not_lose_a_runners_result() {
    let read = |id: &str| {
        let report: JobReport = serde_json::from_value(json!({
            "git_sha": id, "landed_sha": id, "remote_sha": id,
            "base_check": {"base_sha": id, "passed": true},
        }))
        .unwrap();
        let start: BranchStart = serde_json::from_value(json!({
            "lease_token": "", "branch": "a", "git_sha": "a".repeat(40), "remote_sha": id,
        }))
        .unwrap();
        let base_sha = report.base_check.map(|check| check.base_sha);
        [report.git_sha, report.landed_sha, report.remote_sha, base_sha, start.remote_sha]
    };
    assert!(read(&"b".repeat(40)).iter().all(Option::is_some));
    assert!(read("b1b2b3b").iter().all(Option::is_none));
}
