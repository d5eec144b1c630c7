//! Any history whose merge with the base is clean goes on top of it, with the merge's files.

use relay::repo::{RebaseOutcome, WorkingTree};

use crate::support::assert_has;
use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;

/// `put FILE TEXT` commits that file. The card's branch begins at the tag `start`.
const HELPERS: &str = r#"
    put() { echo "$2" > "$1"; git add "$1"; git commit -qm "Put $2 in $1"; }
    on() { git switch -qf "$1"; }
"#;

/// Makes a history, and rebases `card` on `main`. Returns the card's commits, newest first, and what
/// its text files then say. With `is_rewritten`, the commits up to `start` are left behind.
#[track_caller]
fn rebased(history: &str, is_rewritten: bool) -> String {
    let sandbox = TestSandbox::new();
    sandbox.sh(&format!(
        "{HELPERS}
        git config user.name Tester; git config user.email tester@example.com
        git config rerere.enabled true; git config rerere.autoUpdate true
        git config rebase.autoSquash true; git config rebase.backend apply
        put old.txt old; git tag start; git switch -qc card
        {history}
        on card"
    ));
    let tree = WorkingTree::open(&sandbox.repo).unwrap();

    let branch = "card".parse().unwrap();
    let start = is_rewritten.then(|| sandbox.sh("git rev-parse start").parse().unwrap());
    let base = tree.tip(&"main".parse().unwrap()).unwrap().unwrap();
    match tree.rebase_from(&branch, start.as_ref(), &base).unwrap() {
        RebaseOutcome::Done => {}
        RebaseOutcome::Conflicts(files) => return format!("conflicts in {}", files.join(" ")),
        RebaseOutcome::Failed(failure) => return failure.to_string(),
    }
    assert_eq!(tree.branch().unwrap(), Some(branch));
    assert_eq!(tree.loose().unwrap(), [""; 0]);
    let show = "git merge-base --is-ancestor main card
        git log --first-parent --format=%s main..card; echo :; cat *.txt";
    sandbox.sh(show).replace('\n', "; ").replace("; :;", ":").replace(":;", ":")
}

#[test]
fn a_history_that_git_can_replay_stays_straight() {
    for (history, expected) in [
        (
            "put a.txt a; git commit -qm Empty --allow-empty; on main; put b.txt b",
            "Empty; Put a in a.txt: a; b; old; one",
        ),
        (
            "put a.txt a; put b.txt b; on main; put c.txt c; git cherry-pick card^",
            "Put b in b.txt: a; b; c; old; one",
        ),
        (
            "put a.txt a; on main; put b.txt b; on card; git merge -q --no-edit main; on main; put c.txt c",
            "Put a in a.txt: a; b; c; old; one",
        ),
        (
            "put a.txt a; echo A > a.txt; git commit -qa --fixup HEAD; on main; put b.txt b",
            "fixup! Put a in a.txt; Put a in a.txt: A; b; old; one",
        ),
    ] {
        assert_eq!(rebased(history, false), expected, "{history}");
    }
}

#[test]
fn a_history_that_a_rebase_would_stop_on_or_change_is_merged() {
    for (history, files) in [
        // A change that the card took back.
        ("put old.txt try; put old.txt old; put a.txt a; on main; put old.txt new", "a; new; one"),
        // A conflict that the card has resolved in a merge.
        (
            "put old.txt mine; on main; put old.txt theirs; on card
            git merge -q main || put old.txt both; on main; put b.txt b",
            "b; both; one",
        ),
        // A change that only a merge commit holds.
        (
            "put a.txt a; on main; put b.txt b; on card
            git merge -q --no-commit main; put old.txt mended; on main; put c.txt c",
            "a; b; c; mended; one",
        ),
        // A commit that the base took, and then reverted.
        (
            "put a.txt a; on main; put b.txt b; git cherry-pick card; git revert --no-edit HEAD",
            "a; b; old; one",
        ),
        // Commits that the base has as one.
        (
            "put old.txt two; put old.txt three; put a.txt a; on main; put old.txt three",
            "a; three; one",
        ),
    ] {
        assert_eq!(rebased(history, false), format!("Merge branch 'card': {files}"), "{history}");
    }
    let history = "put old.txt mine; on main; put old.txt theirs";
    assert_eq!(rebased(history, false), "conflicts in old.txt");
}

#[test]
fn commits_that_a_rewritten_base_has_lost_are_left_behind() {
    for (history, expected) in [
        ("put a.txt a; on main; git reset -q --hard HEAD^", "Put a in a.txt: a; one"),
        (
            "put a.txt a; git switch -q --orphan new; put b.txt b; git branch -f main",
            "Put a in a.txt: a; b",
        ),
        (
            "put old.txt try; put old.txt old; put a.txt a
            on main; git reset -q --hard HEAD^; put old.txt new",
            "Put try in old.txt: a; new; one",
        ),
        ("put old.txt mine; on main; git reset -q --hard HEAD^", "conflicts in old.txt"),
    ] {
        assert_eq!(rebased(history, true), expected, "{history}");
    }
}

#[test]
fn a_file_that_git_calls_modified_after_a_checkout_stops_no_rebase() {
    let on_both = r"on main; printf 'a\r\n' > build.bat; git add -A; git commit -qm Script
        put .gitattributes '*.bat text eol=crlf'; git branch -f card; on card";
    for (history, expected) in [
        ("put a.txt a; on main; put b.txt b", "Put a in a.txt: a; b; old; one"),
        ("put a.txt a; on main; put build.bat b", "Merge branch 'card': a; old; one"),
    ] {
        assert_eq!(rebased(&format!("{on_both}; {history}"), false), expected, "{history}");
    }
}

#[test]
fn a_hook_can_refuse_a_rebase() {
    let history =
        "put a.txt a; on main; put b.txt b; ln -s $SANDBOX/bin/false .git/hooks/pre-rebase";
    assert_has(&rebased(history, false), "pre-rebase hook refused");
}

#[test]
fn a_base_that_is_amended_under_a_working_card_is_in_neither_its_review_nor_its_landing() {
    let team = Team::simple_with_a_remote();
    team.sh("echo leak > shared.txt; git commit -qam Leak; git push -q origin main");
    let mut first = team.runner_in("one");
    let card = team.card("Add a", "hold work; touch a.txt; finish");
    team.wait_for_file("shared/work.reached");
    team.sh("echo mended > shared.txt; git commit -qa --amend -m Mended; git push -qf origin main");
    team.write("shared/work.go", "");
    team.rests(&card, "Code:Review in_review");
    let diff = team.ok(&["diff", &card]);
    assert!(diff.contains("a.txt"), "{diff}");
    assert!(!diff.contains("leak"), "{diff}");

    // A clone that never had the lost commit.
    first.stop();
    team.sh("git clone -q file://$SANDBOX/remote.git ../two");
    let _second = team.runner_in("two");
    team.approve_and_land(&card);
    assert_eq!(team.sh("git -C ../remote.git log --format=%s main"), "RLY-1 Add a\nMended\nFirst");
    assert_eq!(team.sh("git -C ../remote.git show main:shared.txt"), "mended");
}

#[test]
fn a_card_whose_commits_conflict_one_by_one_lands_when_its_merge_is_clean() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner();
    let script =
        "echo try > shared.txt; git commit -qam Try; echo one > shared.txt; touch a.txt; finish";
    let card = team.card("Add a", script);
    team.rests(&card, "Code:Review in_review");
    team.sh("echo theirs > shared.txt; git commit -qam Theirs; git push -q origin main");
    team.approve_and_land(&card);
    assert_eq!(team.sh("git -C ../remote.git log --format=%s main"), "RLY-1 Add a\nTheirs\nFirst");
    assert_eq!(team.files_on_the_remote(), "a.txt\nshared.txt\ntest.sh");
    assert!(!team.ok(&["card", &card]).contains("refs/relay/salvage"));
}
