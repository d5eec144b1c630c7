//! The flags of changes that are committed to a real repository, and diffed as a runner does it.
//!
//! In `cheats.txt` and `honest.txt`, a case starts with `=== NAME => KINDS`, and may give its test
//! command after `$`. Each of its files starts with `@ PATH` or `@ OLD -> NEW`, and then has all
//! its lines, marked as in a diff. The snapshots hold the flags' details.

use std::fmt::Write;

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, Repository, Signature};
use itertools::Itertools;
use relay::model::diff;
use relay::model::evidence::flags::InlineTests;
use relay::model::evidence::project_files::ProjectFiles;
use relay::model::evidence::{Flag, FlagKind, flags};
use relay::model::ids::CommitId;
use relay::model::protocol::CommitDiff;
use relay::repo::Repo;
use tempfile::TempDir;

use crate::support::sandbox::TestSandbox;

/// A change to make, with the whole text of each file on each side.
#[derive(Default)]
struct Case {
    before: Vec<(String, String)>,
    after: Vec<(String, String)>,
    message: String,
    test_command: Option<String>,
}

impl Case {
    fn parse(text: &str) -> Case {
        let mut case = Case::default();
        for line in text.lines() {
            let (mark, rest) = line.split_at_checked(1).unwrap_or((" ", ""));
            match mark {
                "$" => case.test_command = Some(rest.trim().to_owned()),
                "@" => {
                    let (old, new) = rest.split_once(" -> ").unwrap_or((rest, rest));
                    case.before.push((old.trim().to_owned(), String::new()));
                    case.after.push((new.trim().to_owned(), String::new()));
                }
                _ => {
                    if mark != "+" {
                        writeln!(case.before.last_mut().unwrap().1, "{rest}").unwrap();
                    }
                    if mark != "-" {
                        writeln!(case.after.last_mut().unwrap().1, "{rest}").unwrap();
                    }
                }
            }
        }
        case
    }

    /// Has each line end in CRLF after the change.
    fn with_crlf_after(mut self) -> Case {
        for (_, text) in &mut self.after {
            *text = text.replace('\n', "\r\n");
        }
        self
    }

    fn change(&self) -> CommitDiff {
        let folder = TempDir::new().unwrap();
        let repository = Repository::init_bare(folder.path()).unwrap();
        let base = commit(&repository, &self.before, "Base", None);
        let card = commit(&repository, &self.after, &self.message, Some(base));
        let [base, card]: [CommitId; 2] = [base, card].map(|id| id.to_string().parse().unwrap());
        let repo = Repo::discover(folder.path()).unwrap();
        repo.change(&base, &card, &folder.path().join("patch")).unwrap()
    }

    fn flags(&self) -> Vec<Flag> {
        self.flags_of(&self.change())
    }

    fn flags_of(&self, change: &CommitDiff) -> Vec<Flag> {
        let project = ProjectFiles::new(None, self.test_command.as_deref());
        flags::of_a_change(change, &diff::files_of(change), &project)
    }
}

/// Commits the files that have any text.
fn commit(git: &Repository, files: &[(String, String)], message: &str, parent: Option<Oid>) -> Oid {
    let mut update = TreeUpdateBuilder::new();
    for (path, text) in files.iter().filter(|(_, text)| !text.is_empty()) {
        update.upsert(path.as_str(), git.blob(text.as_bytes()).unwrap(), FileMode::Blob).unwrap();
    }
    let empty = git.find_tree(git.treebuilder(None).unwrap().write().unwrap()).unwrap();
    let tree = git.find_tree(update.create_updated(git, &empty).unwrap()).unwrap();
    let author = Signature::now("Ada", "ada@example.com").unwrap();
    let parent = parent.map(|id| git.find_commit(id).unwrap());
    git.commit(None, &author, &author, message, &tree, &parent.iter().collect_vec()).unwrap()
}

fn shown(flags: &[Flag]) -> String {
    let line = |flag: &Flag| {
        format!("  {} {}: {}\n", flag.kind, flag.path.as_deref().unwrap_or("-"), flag.detail)
    };
    flags.iter().map(line).collect()
}

/// Checks the kinds that each case of a table gets, and returns all their details.
fn check_table(table: &str) -> String {
    let mut details = String::new();
    for text in format!("\n{table}").split("\n=== ").skip(1) {
        let (heading, body) = text.split_once('\n').unwrap();
        let (name, expected) = heading.split_once(" =>").unwrap();
        let flags = Case::parse(body).flags();
        let kinds = flags.iter().map(|flag| flag.kind).dedup().join(" ");
        assert_eq!(kinds, expected.trim(), "{name}\n{}", shown(&flags));
        write!(details, "{name}\n{}", shown(&flags)).unwrap();
    }
    details
}

#[test]
fn each_cheat_that_a_diff_shows_gets_a_warning() {
    insta::assert_snapshot!("cheats", check_table(include_str!("cheats.txt")));
}

#[test]
fn honest_changes_get_at_most_a_note() {
    insta::assert_snapshot!("honest", check_table(include_str!("honest.txt")));
}

#[test]
fn new_line_ends_raise_no_flag_and_hide_none() {
    let unchanged = "@ tests/test_a.py\n @pytest.mark.skip\n def test_a():\n     assert a()\n \
                     def test_b():\n     assert b()\n@ pytest.ini\n [pytest]\n";
    assert_eq!(Case::parse(unchanged).with_crlf_after().flags(), []);
    let changed = unchanged.replace("     assert b", "+    return\n     assert b");
    let flags = Case::parse(&changed).with_crlf_after().flags();
    assert_eq!(flags, Case::parse(&changed).flags());
    assert_eq!(flags[0].kind, FlagKind::TestWeakened);
}

#[test]
fn a_secret_is_found_and_never_repeated() {
    // It is put together here, so that no scanner finds one in this file.
    let random = "q7Zr2Lk9Xw4Tb8Nc".repeat(3);
    let mut case = Case::parse(&format!(
        "@ test.sh\n+curl -H 'Authorization: ghp_{random}'\n\
         @ .env\n+API_TOKEN={random}\n\
         @ deploy/key.pem\n+-----BEGIN {kind} KEY-----\n+{random}\n\
         @ .github/workflows/ci.yml\n+url: postgres://app:{random}@db/app\n\
         @ tests/test_sign_in.py\n+password = '{random}'\n\
         @ settings.toml\n+token = 'ghp_{xs}'\n+password = 'the-name-of-a-variable'\n\
         @ old.toml\n-token = 'ghp_{random}'\n+token  = 'ghp_{random}'\n",
        kind = "RSA PRIVATE",
        xs = "x".repeat(36),
    ));
    case.message = format!("Deploy\n\nUse sk-ant-{random} for it.");
    let change = case.change();
    let details = shown(&case.flags_of(&change));
    assert!(!details.contains(&random[..8]), "{details}");
    insta::assert_snapshot!("secrets", details.replace(&change.git_sha.as_str()[..8], "COMMIT"));
}

#[test]
fn a_change_that_is_too_large_for_its_diff_is_still_flagged_within_bounds() {
    let mut case = Case::default();
    case.before.push(("tests/test_big.py".to_owned(), "assert works()\n".repeat(400_000)));
    case.after.push(("data.csv".to_owned(), format!("{}\n", "7,".repeat(3_500_000))));
    case.after.push(("Cargo.lock".to_owned(), "[[package]]\n".repeat(90_000)));
    for number in 0..1000 {
        case.after.push((format!("vendor/{number}.py"), "import os  # noqa\n".to_owned()));
    }
    insta::assert_snapshot!("large", shown(&case.flags()));
}

#[test]
fn what_the_diff_does_not_show_is_flagged() {
    let sandbox = TestSandbox::new();
    let secret = format!("ghp_{}", "q7Zr2Lk9Xw4Tb8Nc".repeat(3));
    let base: CommitId = sandbox.sh("git rev-parse HEAD").parse().unwrap();
    sandbox.write("repo/dump.txt", "0\n".repeat(600_000));
    for number in 0..6 {
        sandbox.write(&format!("repo/media/{number}.bin"), format!("{number}\0").repeat(450_000));
    }
    sandbox.write("repo/notes.js", "// \0\nrun();\n");
    sandbox.sh(&format!(
        "echo {secret} > removed.txt; echo {secret} > kept.txt; echo plain > honest.txt
        git add -A; git commit -qm First
        git rm -q removed.txt dump.txt honest.txt; echo more >> kept.txt
        ln -s ../shared.txt media/inside; ln -s ../../outside media/above; ln -s /etc/hosts absolute
        git add -A; git update-index --add --cacheinfo 160000,{base},library; git commit -qm Second"
    ));
    let card = sandbox.sh("git rev-parse HEAD").parse().unwrap();
    let repo = Repo::discover(&sandbox.repo).unwrap();
    let change = repo.change(&base, &card, &sandbox.path("patch")).unwrap();
    let details = shown(&Case::default().flags_of(&change));
    insta::assert_snapshot!("hidden", details.replace(change.commits[0].git_sha.short(), "FIRST"));
}

#[test]
fn tests_inside_a_source_file_are_told_from_its_code() {
    let inline_tests = |old: &str, new: &str| {
        let text = "/// ```\nfn add() {\n    1\n}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        \
                    a();\n        b();\n        c();\n        d();\n    }\n}\nfn sub() {\n    2\n}\n";
        let file = |text: &str| vec![("src/lib.rs".to_owned(), text.to_owned())];
        let case =
            Case { before: file(text), after: file(&text.replace(old, new)), ..Case::default() };
        InlineTests::of(&diff::files_of(&case.change())[0])
    };
    let end = "d();\n    }\n";
    let new_test = format!("{end}\n    #[test]\n    fn more() {{\n        e();\n    }}\n");
    assert_eq!(inline_tests(end, &new_test), InlineTests::OnlyAdded);
    assert_eq!(inline_tests(end, &format!("{end}    fn d() {{}}\n")), InlineTests::Changed);
    assert_eq!(inline_tests("d();", "e();"), InlineTests::Changed);
    assert_eq!(inline_tests("a();", "return;\n        a();"), InlineTests::Changed);
    assert_eq!(inline_tests("```", "```no_run"), InlineTests::Changed);
    assert_eq!(inline_tests("1", "3"), InlineTests::Untouched);
    assert_eq!(inline_tests("2", "3"), InlineTests::Untouched);
}
