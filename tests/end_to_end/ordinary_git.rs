//! Cards land from any ordinary layout of a clone, whatever the person's git settings.

use std::io::Write;

use crate::support::assert_has;
use crate::support::sandbox::{RELAY, TestSandbox};
use crate::support::team::{Team, built_in};

/// What the agent does. It also adds files with odd names, and leaves one loose.
const CHANGE: &str = r#"
    echo two >> shared.txt; echo a > 'a b.txt'; echo b > "$(printf 'caf\351.txt')"
    git add shared.txt a*.txt caf*.txt; git commit -qm '# Add café' --cleanup=whitespace
    echo c > "$(printf 'loos\351')"; relay outcome succeeded"#;

/// Settings that change what git's commands do or print.
const SETTINGS: &str = "
    branch.autoSetupMerge=always branch.autoSetupRebase=always branch.sort=-committerdate
    checkout.defaultRemote=none color.ui=always color.diff=always color.status=always column.ui=always
    commit.cleanup=strip commit.verbose=true core.abbrev=5 core.autocrlf=true core.commentChar=R
    core.fsmonitor=false-monitor core.pager=false core.quotePath=true core.safecrlf=warn
    core.splitIndex=true core.untrackedCache=true diff.external=false diff.mnemonicPrefix=true
    diff.noprefix=true diff.relative=true diff.renames=copies index.version=4
    fetch.prune=true fetch.pruneTags=true fetch.writeCommitGraph=true format.pretty=oneline
    grep.patternType=fixed i18n.logOutputEncoding=ISO-8859-1 log.abbrevCommit=true log.date=relative
    log.decorate=full log.follow=true log.showSignature=true merge.autoStash=true
    merge.conflictStyle=zdiff3 merge.ff=false merge.verifySignatures=true pull.rebase=true
    push.default=nothing push.followTags=true push.recurseSubmodules=check rebase.autoSquash=true
    rebase.autoStash=true rebase.backend=apply rebase.forkPoint=true rebase.updateRefs=true
    rerere.autoUpdate=true rerere.enabled=true status.branch=true status.short=true
    status.showStash=true status.showUntrackedFiles=no submodule.recurse=true
    transfer.fsckObjects=true";

/// Lands a card from a clone, on a base that has moved since its review.
///
/// `make` turns the repository into `remote.git` and a runner's `clone`. `base` is where the card lands:
/// `../remote.git` or `../clone`.
fn lands(make: &str, base: &str) -> Team {
    let sandbox = TestSandbox::new();
    sandbox.sh(&format!("publish() {{ git clone -q --bare . ../remote.git; }}\n{make}"));
    let team = Team::serve(sandbox, built_in("simple"));
    let _runner = team.runner_in("clone");
    let card = team.card("Change é", CHANGE);
    team.rests(&card, "Code:Review in_review");
    assert_has(&team.ok(&["diff", &card]), "+++ b/shared.txt\n@@ -1 +1,2 @@\n one\n+two");
    assert_has(&team.ok(&["card", &card]), "set aside (loos");
    team.sh(&format!(
        "cd {base}
        git update-ref refs/heads/main $(git commit-tree -p main -m Theirs main^{{tree}})"
    ));
    team.approve_and_land(&card);
    assert_eq!(team.history(&card).matches("implement").count(), 1);
    let git = format!("GIT_CONFIG_GLOBAL=/dev/null git -C {base}");
    assert_eq!(team.sh(&format!("{git} show main:shared.txt")), "one\ntwo");
    let message = team.sh(&format!("{git} log -2 --format=%B main"));
    assert!(
        message.starts_with("RLY-1 Change é\n\n* # Add café\n\nRelay-Card: RLY-1 "),
        "{message}"
    );
    assert_has(&message, "Theirs");
    team
}

#[test]
fn the_persons_settings_and_files_that_git_calls_modified_change_nothing() {
    let make = format!(
        r"printf 'a\r\n' > build.bat; git add -A; git commit -qm Script
        echo '*.bat text eol=crlf' > .gitattributes; git add .gitattributes; git commit -qm Attributes
        publish; git clone -q --origin upstream ../remote.git ../clone; git -C ../clone tag mine
        echo '*.sh -text' > ../clone/.git/info/attributes
        for setting in {}; do git config --global ${{setting%%=*}} ${{setting#*=}}; done",
        SETTINGS.replace('\n', " ")
    );
    let team = lands(&make, "../remote.git");
    assert_eq!(team.sh("git -C ../clone tag --no-column"), "mine");
    assert_eq!(
        team.sh("git -C ../remote.git tag; git -C ../remote.git cat-file -s main:build.bat"),
        "3"
    );
}

#[test]
fn a_checkout_may_be_a_worktree_of_a_bare_mirror_with_a_relative_remote() {
    let make = "publish; mkdir ../deep; git clone -q --mirror ../remote.git ../deep/bare.git
        git -C ../deep/bare.git worktree add -q ../../clone main
        git -C ../clone remote set-url origin ../remote.git";
    lands(make, "../remote.git");
}

#[test]
fn a_checkout_with_a_separate_git_folder_and_no_remote_is_advanced() {
    let make = "git clone -q --separate-git-dir '../git folder' . ../clone; cd ../clone
        git remote remove origin; git config merge.ff false; git config merge.verifySignatures true";
    let team = lands(make, "../clone");
    assert_eq!(team.sh("cd ../clone; git diff HEAD; cat shared.txt"), "one\ntwo");
}

#[test]
fn a_clone_may_name_its_objects_with_sha_256_and_be_sparse_around_odd_names() {
    let make = r#"rm -rf .git; git init -q --object-format sha256 --initial-branch main
        mkdir out; touch "$(printf 'out/caf\351')"; git add -A; git commit -qm First
        publish; git clone -q --sparse ../remote.git ../clone"#;
    let team = lands(make, "../remote.git");
    assert_has(&team.files_on_the_remote(), "out");
}

#[test]
fn a_clone_may_keep_its_refs_in_tables() {
    let make = "publish; GIT_DEFAULT_REF_FORMAT=reftable git clone -q ../remote.git ../clone";
    let team = lands(make, "../remote.git");
    if !team.path("clone/.git/reftable").exists() {
        // Git has had that format since 2.45. An older one ignores the variable.
        let version = team.sh("git --version");
        let minor: u32 = version.split('.').nth(1).unwrap().parse().unwrap();
        assert!(minor < 45, "{version} made a plain clone");
        // Written past the test's capture, so that it is seen.
        writeln!(std::io::stderr(), "{version} has no reftables, so a plain clone was tried.")
            .unwrap();
    }
}

#[test]
fn a_checkout_whose_path_is_not_utf_8_is_refused_by_name() {
    let sandbox = TestSandbox::new();
    let said = sandbox.sh(&format!(
        r#"odd=../$(printf 'caf\351'); git clone -q . "$odd"; cd "$odd"
        ! '{RELAY}' up 2>&1"#
    ));
    assert_has(&said, "is not UTF-8");
}

#[test]
fn a_hook_that_refuses_the_cards_name_as_a_subject_gets_its_plain_title() {
    let team = Team::simple_with_a_remote();
    team.write("repo/.git/hooks/commit-msg", "#!/bin/sh\nhead -1 \"$1\" | grep -q '^feat: '");
    team.sh("chmod +x .git/hooks/commit-msg");
    let _runner = team.runner();
    let script = "touch a.txt; git add -A; git commit -qm 'feat: begin'; relay outcome succeeded";
    team.approve_and_land(&team.card("feat: add a file", script));
    let message = team.sh("git -C ../remote.git log -1 --format=%B main");
    assert!(
        message.starts_with("feat: add a file\n\n* feat: begin\n\nRelay-Card: RLY-1 "),
        "{message}"
    );
}
