//! What counts as loose in a tree, and how much of it is kept.

use relay::repo::{Repo, WorkingTree};

use crate::support::assert_has;
use crate::support::sandbox::TestSandbox;

fn salvage(sandbox: &TestSandbox, card: &str) -> String {
    let repo = Repo::discover(&sandbox.repo).unwrap();
    let tree = WorkingTree::open(&sandbox.repo).unwrap();
    let salvage = tree.salvage_loose_files(&repo, card, |_| Ok(())).unwrap();
    assert_eq!(tree.loose().unwrap(), [""; 0]);
    salvage.map(|salvage| salvage.to_string()).unwrap_or_default()
}

fn kept_for(sandbox: &TestSandbox, card: &str) -> String {
    sandbox.sh(&format!(
        "git for-each-ref --format='%(refname)' refs/relay/salvage/{card} |
        git diff-tree -r --name-only --no-commit-id $(cat)"
    ))
}

#[test]
fn files_that_git_calls_modified_after_a_checkout_are_not_loose_until_they_are_edited() {
    let sandbox = TestSandbox::new();
    sandbox.sh(r#"
        git config core.safecrlf true; git config filter.shout.clean 'tr a-z A-Z'
        old_files() {
            printf 'a\r\n' > build.bat; printf 'a\r\nb\n' > mixed.bat; printf 'a\r\n' > "$(printf 'caf\351\n.bat')"
            echo quiet > notes.loud; git add -A; git commit -qm Files
            printf '*.bat text eol=crlf\n*.loud filter=shout\n' > .gitattributes
            git add .gitattributes; git commit -qm Attributes
        }
        git init -q ../library; (cd ../library; old_files)
        git -c protocol.file.allow=always submodule add -q ../library
        old_files; rm *.bat; git checkout -q .; touch -d tomorrow *.bat *.loud library/*.bat"#);
    assert_eq!(sandbox.sh("git status --porcelain | grep -c '^ M'"), "5");
    assert_eq!(salvage(&sandbox, "RLY-1"), "");

    sandbox.sh("echo edit >> build.bat; echo new > new.bat");
    assert_has(&salvage(&sandbox, "RLY-1"), "set aside (build.bat, new.bat)");
    assert_eq!(kept_for(&sandbox, "RLY-1"), "build.bat\nnew.bat");

    sandbox.sh("git config --global status.showUntrackedFiles no; touch library/work");
    assert_eq!(WorkingTree::open(&sandbox.repo).unwrap().loose().unwrap(), ["library"]);
}

#[test]
fn large_salvage_says_its_size_and_how_to_drop_it() {
    let sandbox = TestSandbox::new();
    sandbox.write("repo/out/dump [1].bin", vec![1; 11_000_000]);
    let news = salvage(&sandbox, "RLY-1");
    assert_has(&news, "Loose files of 11.0 MB are now kept in this runner's clone");
    assert_eq!(kept_for(&sandbox, "RLY-1"), "out/dump [1].bin");

    sandbox.sh(news.split('`').nth(1).unwrap());
    assert_eq!(sandbox.sh("git for-each-ref refs/relay/salvage/RLY-1"), "");
}
