//! A tree's own git folder, in every kind of repository.

use std::net::TcpListener;

use crate::support::sandbox::{TestSandbox, loopback};
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, eventually, wait_until};

const CHANGE: &str = "echo two >> shared.txt; finish";

/// Makes a board for a clone. `make` turns the sandbox's repository into `remote.git` and the clone
/// `kind`, in which `check` must pass. Jobs cannot read the remote.git` and the clone `kind`, in which `check`
/// must pass. Jobs cannot read the remote.
fn team_with(make: &str, check: &str) -> Team {
    let sandbox = TestSandbox::new();
    sandbox.add_tool("git-lfs");
    sandbox.sh("
        git config --global protocol.file.allow always
        git config --global uploadpack.allowFilter true");
    sandbox.sh(&format!(
        "publish() {{ git add -A; git commit -qm More; git clone -q --bare . ../remote.git; }}
        remote=file://$SANDBOX/remote.git
        {make}"
    ));
    let team = Team::serve(sandbox, built_in("simple"));
    team.ok(&["settings", "verify_command", check]);
    team
}

fn lands_from(make: &str, kind: &str, check: &str) -> Team {
    let team = team_with(make, check);
    let _runner = team.runner_in(kind);
    team.approve_and_land(&team.card("Change", CHANGE));
    assert_eq!(team.sh("git -C ../remote.git show main:shared.txt"), "one\ntwo");
    team
}

#[test]
fn shallow_partial_bare_borrowing_and_oddly_named_clones_work() {
    for (options, kind) in [
        ("--depth 1", "shallow"),
        ("--filter blob:none --no-checkout", "partial"),
        ("--filter tree:0 --no-checkout", "treeless"),
        ("--bare", "bare"),
        ("--reference .", "borrowing"),
        ("", "it's $odd \"ü\" -x"),
    ] {
        let folder = shlex::try_quote(kind).unwrap();
        let make = format!(
            "mkdir deep
            echo content > deep/file
            publish
            git clone -q {options} $remote ../{folder}"
        );
        lands_from(&make, kind, "grep content deep/file");
    }
}

#[test]
fn a_sparse_checkouts_patterns_hold_in_its_trees_and_what_they_leave_out_is_not_lost() {
    let make = "mkdir in out; echo a > in/file; echo b > out/file; publish
        git clone -q --sparse --filter blob:none $remote ../clone; git -C ../clone sparse-checkout set in";
    let team = lands_from(make, "clone", "test -e in/file && test ! -e out");
    assert_eq!(team.sh("git -C ../remote.git show main:out/file"), "b");
}

#[test]
fn submodules_are_filled_from_outside_but_only_from_addresses_that_the_base_names() {
    let make = "
        for name in core library private; do
            git init -q ../$name
            echo the $name content > ../$name/file
            git -C ../$name add -A
            git -C ../$name commit -qm One
        done
        git -C ../library submodule -q add $SANDBOX/core core; git -C ../library commit -qm Core
        git remote add origin $remote; git submodule -q add ../library vendor
        publish; git clone -q $remote ../clone";
    let team = team_with(make, "grep library vendor/file && grep core vendor/core/file");
    let _runner = team.runner_in("clone");
    let card = team.card("Change", CHANGE);
    team.rests(&card, "Code:Review in_review");
    team.sh("echo newer library > ../library/file; git -C ../library commit -qam Two
        git -C vendor pull -q; git commit -qam Newer; git push -q origin main");
    team.ok(&[
        "settings",
        "verify_command",
        "grep 'newer library' vendor/file && grep core vendor/core/file",
    ]);
    team.approve_and_land(&card);

    let private = team.sh("git -C ../private rev-parse HEAD");
    let script = format!(
        "git config -f .gitmodules submodule.vendor.url $SANDBOX/private; git add .gitmodules
        git update-index --cacheinfo 160000,{private},vendor; git commit -qm Redirect; relay outcome succeeded"
    );
    let card = team.card("Redirect", &script);
    team.rests(&card, "Code needs_input");
    team.assert_not_stored("clone-data", "the private content", "the core content");
}

const WITH_LFS: &str =
    "git lfs install > /dev/null; git lfs track '*.bin'; echo content > big.bin; publish
    cp -r .git/lfs ../remote.git; GIT_LFS_SKIP_SMUDGE=1 git clone -q $remote ../clone";

#[test]
fn lfs_files_are_fetched_and_uploaded_from_outside() {
    let team = team_with(WITH_LFS, "grep content big.bin && grep fresh new.bin");
    let _runner = team.runner_in("clone");
    team.approve_and_land(&team.card("Add", "echo fresh > new.bin; finish"));
    assert_has(&team.sh("git -C ../remote.git show main:new.bin"), "oid sha256:");
    assert_eq!(
        team.sh("git clone -q file://$SANDBOX/remote.git ../again; cat ../again/new.bin"),
        "fresh"
    );
}

#[test]
fn a_card_waits_for_an_lfs_server_that_is_out_of_reach() {
    let team = team_with(WITH_LFS, "true");
    let closed = TcpListener::bind(loopback()).unwrap().local_addr().unwrap();
    team.sh(&format!("git config --global lfs.pushurl http://{closed}/lfs"));
    team.sh("git config --global lfs.transfer.maxretries 1");
    let _runner = team.runner_in("clone");
    let card = team.card("Add", "echo fresh > new.bin; finish");
    team.rests(&card, "Code:Review in_review");
    team.ok(&["approve", &card]);
    let why = eventually("the card waits", || {
        let why = team.json(&["why", &card]);
        (why["verdict"] == "waiting_to_retry").then_some(why)
    });
    assert_has(why["detail"].as_str().unwrap(), "origin is out of reach");
}

#[test]
fn a_runner_without_lfs_says_so() {
    let team = team_with(WITH_LFS, "true");
    team.sh("git config --global --remove-section filter.lfs");
    let _runner = team.runner_in("clone");
    let card = team.card("Change", CHANGE);
    team.rests(&card, "Code needs_input");
    assert_has(&team.last_detail(&card), "run `git lfs install`");
}

#[test]
fn files_under_git_crypt_are_plain_in_a_tree_and_encrypted_on_the_base() {
    let sandbox = TestSandbox::new();
    sandbox.add_tool("git-crypt");
    sandbox.sh(
        "git crypt init > /dev/null; echo '*.key filter=git-crypt diff=git-crypt' > .gitattributes
        echo plain > a.key; git add -A; git commit -qm Encrypt",
    );
    let team = Team::serve(sandbox.with_a_remote(), built_in("simple"));
    team.ok(&["settings", "verify_command", "grep -x plain a.key && grep -x more a.key"]);
    let _runner = team.runner();
    team.approve_and_land(&team.card("Change", "echo more >> a.key; finish"));
    assert_has(&team.sh("git -C ../remote.git show main:a.key"), "GITCRYPT");
}

#[test]
fn a_tree_has_the_base_the_tags_and_the_settings_that_shape_a_commit_but_no_credential() {
    let team = Team::simple_with_a_remote();
    team.sh("git tag -a v1 -m One; git config core.autocrlf input; git config user.name Local
        echo '*.log' >> .git/info/exclude
        git config credential.helper '!echo password=dummy-password'
        git config http.extraHeader 'Authorization: dummy-password'
        git config url.https://dummy-password@example.com/.insteadOf https://example.com/");
    let _runner = team.runner();
    let script = r"
        git describe origin/main > seen.txt
        git config --list | grep -c dummy-password >> seen.txt
        printf 'line\r\n' >> seen.txt; touch debug.log; finish";
    let card = team.card("Look", script);
    let commit = team.rests(&card, "Code:Review in_review")["git_sha"].as_str().unwrap().to_owned();
    assert_eq!(
        team.sh(&format!(
            "git show --format=%an --name-only {commit}
        git show {commit}:seen.txt | tr '\\r' R"
        )),
        "Local\n\nseen.txt\nv1\n0\nline"
    );
}

#[test]
fn the_persons_gc_does_not_break_a_tree() {
    let team = Team::simple_with_a_remote();
    team.sh("touch old.txt; git add -A; git commit -qm Old; git push -q origin main");
    let _runner = team.runner();
    let script = "
        touch a.txt
        git add -A; git commit -qm One
        hold gc
        git fsck && touch b.txt && finish";
    let card = team.card("Wait", script);
    team.wait_for_file("shared/gc.reached");
    team.sh("git reset -q --hard HEAD^; git push -qf origin main
        git reflog expire --expire=now --all; git gc -q --prune=now; touch $SHARED/gc.go");
    team.rests(&card, "Code:Review in_review");
    assert_eq!(team.history(&card), "implement:succeeded tests:succeeded");
}

#[test]
fn an_agents_stash_and_side_branch_outlast_its_tree() {
    let team = Team::simple();
    let _runner = team.runner();
    let script = "echo stashed >> shared.txt; git stash -q
        git branch side $(git commit-tree -p HEAD -m Side HEAD^{tree}); touch a.txt; finish";
    team.rests(&team.card("Stash", script), "Code:Review in_review");
    team.wait_until_no_tree_is_left();
    let kept = team.sh("git for-each-ref --format='%(subject)' refs/relay/salvage; git stash list");
    assert_eq!(kept.lines().count(), 2, "{kept}");
    assert_has(&kept, "WIP on rly-1-stash");
    assert_has(&kept, "Side");
}

#[test]
fn a_tree_whose_git_folder_was_wrecked_keeps_its_files_and_goes_on() {
    let team = Team::simple();
    let _runner = team.runner();
    let wreck = "
        echo kept > a.txt
        echo garbage > $(git rev-parse --git-common-dir)/config
        relay needs-input $RELAY_REF Well?";
    let card = team.card("Wreck", &format!("if told ANSWER; then finish; else {wreck}; fi"));
    wait_until("its job has ended", || team.history(&card).starts_with("implement:needs_input"));
    team.ok(&["answer", &card, "Go on"]);
    team.approve_and_land(&card);
    assert_eq!(team.sh("cat a.txt"), "kept");
}

#[test]
fn a_person_may_commit_in_a_waiting_cards_tree() {
    let team = Team::simple();
    let _runner = team.runner();
    let ask = "touch loose.txt; pwd > $SHARED/tree; relay needs-input $RELAY_REF Well?";
    let card = team
        .card("Ask", &format!("if told ANSWER; then cp mine.txt copy.txt; finish; else {ask}; fi"));
    wait_until("its job has ended", || team.history(&card) == "implement:needs_input");
    team.sh("
        cd $(cat $SHARED/tree)
        echo mine > mine.txt
        git add mine.txt
        git commit -qm Mine");
    team.ok(&["answer", &card, "Go on"]);
    team.approve_and_land(&card);
    assert_eq!(team.sh("ls *.txt"), "copy.txt\nloose.txt\nmine.txt\nshared.txt");
    assert_has(&team.ok(&["card", &card]), "Took in commits");
}
