//! What reaches the base, and what does not.

use super::{ADD_A_LINE, one_node};
use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, assert_null, loose_json, wait_until};

#[test]
fn with_no_remote_the_trunk_advances_around_the_persons_own_work() {
    let team = Team::simple();
    team.sh("
        echo stashed >> shared.txt
        git stash -q
        git branch mine
        echo staged > staged
        git add staged
        echo edited >> shared.txt
        touch untracked
        echo ignored > .git/info/exclude
        echo secret > ignored");
    let state = || {
        team.sh("
            git status --short
            git stash list
            git branch --format='%(refname)'
            cat shared.txt ignored")
    };
    let before = state();
    let _runner = team.runner();
    let card = team.card(
        "Add $(it) & 'more'",
        "echo 1 > a.txt; git add -A; git commit -qm '# One'; echo 2 > b.txt; finish",
    );
    let approved = team.approve_and_land(&card)["approved_sha"].clone();

    let message = format!(
        "Tester\nRLY-1 Add $(it) & 'more'\n\n* # One\n\n* Work of implement\n\nRelay-Card: RLY-1 {}",
        approved.as_str().unwrap()
    );
    assert_eq!(team.sh("git log -1 --format='%an%n%B'"), message);
    assert_eq!(team.sh("git rev-list --count main; cat a.txt b.txt"), "2\n1\n2");
    wait_until("only the person's own things are left", || state() == before);
    team.wait_until_no_tree_is_left();
}

#[test]
fn a_file_in_the_way_blocks_the_landing_and_keeps_the_approval() {
    let team = Team::simple();
    let _runner = team.runner();
    team.sh("git switch -qc side; git switch -q main; echo mine > a.txt");
    let card = team.card("Add a", "echo theirs > a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    team.ok(&["approve", &card]);
    assert!(team.rests(&card, "Ship needs_input")["approved_sha"].is_string());
    assert_has(&team.last_detail(&card), "are in the way of main");

    team.sh("git switch -q side");
    team.ok(&["retry", &card]);
    team.rests(&card, "Done ready");
    assert_eq!(
        team.sh("cat a.txt; git show main:a.txt; git branch --show-current"),
        "mine\ntheirs\nside"
    );
}

#[test]
fn a_base_that_moves_during_the_tests_is_tested_again() {
    let team = Team::simple_with_a_remote();
    let tests = "
        ls >> $SHARED/tested
        if [ -e $SHARED/race ]; then
            rm $SHARED/race
            touch $SHARED/racing
            until [ -e $SHARED/raced ]; do sleep 0.02; done
        fi";
    team.ok(&["settings", "verify_command", tests]);
    let _runner = team.runner();
    let card = team.card("Add a", "touch a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    team.sh("touch early.txt; git add -A; git commit -qm Early; git push -q origin main");
    team.sh("touch theirs.txt $SHARED/race; git add -A; git commit -qm Theirs");
    team.ok(&["approve", &card]);
    team.wait_for_file("shared/racing");
    team.sh("git push -q origin main; touch $SHARED/raced");
    team.rests(&card, "Done ready");
    assert!(
        team.history(&card)
            .ends_with("land:partial rebase:succeeded tests:succeeded land:succeeded")
    );
    assert_eq!(
        team.sh("git -C ../remote.git log --format=%s main"),
        "RLY-1 Add a\nTheirs\nEarly\nFirst"
    );
    assert!(
        team.read("shared/tested").ends_with("a.txt\nearly.txt\nshared.txt\ntest.sh\ntheirs.txt\n")
    );
}

#[test]
fn a_conflict_goes_back_is_resolved_and_is_reviewed_again() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner();
    let script = "
        if told 'conflicts with origin/main in: shared.txt'; then
            relay git-fetch
            git rebase origin/main
            echo both > shared.txt
            git add -A
            git rebase --continue
            relay outcome succeeded
        else
            echo card > shared.txt
            finish
        fi";
    let card = team.card("Change it", script);
    team.rests(&card, "Code:Review in_review");
    team.sh("echo theirs > shared.txt; git commit -qam Theirs; git push -q origin main");
    team.ok(&["approve", &card]);
    assert_null(&team.rests(&card, "Code:Review in_review"), "approved_sha");
    assert_has(&team.ok(&["diff", &card]), "-theirs\n+both");
    team.approve_and_land(&card);
    assert_eq!(team.sh("git -C ../remote.git show main:shared.txt"), "both");
}

#[test]
fn what_nobody_approved_does_not_land() {
    let team = Team::simple();
    let _runner = team.runner();
    let script = "
        if told CHANGES; then
            relay outcome succeeded --no-changes
        else
            touch a.txt
            finish
            relay land --unreviewed 2> $SHARED/refusal
            relay approve $RELAY_REF 2>> $SHARED/refusal
        fi";
    let card = team.card("Sneak", script);
    team.rests(&card, "Code:Review in_review");
    assert_has(&team.read("shared/refusal"), "Only a shell node");
    assert_has(&team.read("shared/refusal"), "Only a person may do that");

    team.ok(&["move", &card, "Code:Done"]);
    team.rests(&card, "Code:Review in_review");
    assert_has(&team.ok(&["card", &card]), "Nobody has approved a commit");

    team.wait_until_no_tree_is_left();
    team.ok(&["pause"]);
    team.ok(&["approve", &card]);
    team.sh("
        git switch -q rly-1-sneak
        touch extra.txt
        git add -A; git commit -qm Extra
        git switch -q main");
    team.ok(&["resume"]);
    team.rests(&card, "Code:Review in_review");
    assert_has(&team.ok(&["diff", &card, "--stat"]), "extra.txt");
    assert_eq!(team.sh("git log --format=%s main"), "First");
}

#[test]
fn a_remote_that_refuses_is_quoted_and_a_repeat_lands_once() {
    let team = Team::simple_with_a_remote();
    team.write("remote.git/hooks/pre-receive", "#!/bin/sh\necho Protected branch; exit 1");
    team.sh("chmod +x ../remote.git/hooks/*");
    let _runner = team.runner();
    let card = team.card("Add a", "touch a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    team.ok(&["approve", &card]);
    let approved =
        team.rests(&card, "Ship needs_input")["approved_sha"].as_str().unwrap().to_owned();
    assert_has(&team.last_detail(&card), "remote: Protected branch");
    assert_has(&team.ok(&["why", &card]), "relay template apply pull-request");

    team.sh(&format!(
        "rm ../remote.git/hooks/pre-receive
        git merge -q --squash {approved}
        git commit -qm 'By hand' --trailer 'Relay-Card: RLY-1 {approved}'
        git push -q origin main"
    ));
    team.ok(&["retry", &card, "--at", "rebase"]);
    team.rests(&card, "Done ready");
    assert!(team.history(&card).ends_with("land:blocked rebase:partial land:succeeded"));
    assert_eq!(team.sh("git -C ../remote.git log --format=%s main"), "By hand\nFirst");
}

#[test]
fn a_reopened_card_starts_from_the_base() {
    let team = Team::simple();
    let _runner = team.runner();
    let card = team.card("Count", ADD_A_LINE);
    team.approve_and_land(&card);
    team.ok(&["move", &card, "Next up"]);
    team.rests(&card, "Code:Review in_review");
    assert_has(&team.ok(&["diff", &card]), " line\n+line");
    team.approve_and_land(&card);
    assert_eq!(team.sh("git rev-list --count main"), "3");
}

#[test]
fn with_a_remote_the_persons_checkout_is_not_touched_at_all() {
    let team = Team::simple_with_a_remote();
    team.sh("
        echo stashed >> shared.txt
        git stash -q
        git switch -qc mine
        echo staged > staged
        git add staged
        echo edited >> shared.txt
        touch a.txt
        echo ignored > .git/info/exclude
        echo secret > ignored");
    let state = || {
        team.sh("
            git status --short --branch --ignored
            git stash list
            git for-each-ref refs/heads
            git diff HEAD
            cat ignored a.txt")
    };
    let _runner = team.runner();
    let before = state();
    team.approve_and_land(&team.card("Add a", "echo theirs > a.txt; finish"));
    wait_until("only the person's own things are left", || state() == before);
}

#[test]
fn a_red_base_is_tested_twice_in_all_and_blocks_each_card_until_a_person_retries() {
    let team = Team::simple();
    team.sh("echo BUG > old.txt; git add -A; git commit -qm Broken");
    team.ok(&[
        "settings",
        "verify_command",
        "git log -1 --format=%s >> $SHARED/tested; sh test.sh",
    ]);
    let _runner = team.runner();
    let script = "if [ $node = fix ]; then rm old.txt; else touch $RELAY_REF.txt; fi; finish";
    let cards = [team.card("One", script), team.card("Two", script)];
    for card in &cards {
        team.rests(card, "Code needs_input");
        assert_eq!(team.history(card), "implement:succeeded tests:blocked");
        assert_has(&team.ok(&["why", card]), "The tests fail on main too");
    }
    team.ok(&["retry", &cards[0]]);
    team.rests(&cards[0], "Code:Review in_review");
    assert_eq!(team.read("shared/tested").matches("Broken").count(), 2);
}

#[test]
fn a_card_that_a_red_base_blocked_passes_once_the_base_is_mended() {
    let team = Team::simple_with_a_remote();
    team.sh("echo BUG > old.txt; git add -A; git commit -qm Broken; git push -q origin main");
    let _runner = team.runner();
    let card = team.card("One", "touch a.txt; finish");
    team.rests(&card, "Code needs_input");
    team.sh("git rm -q old.txt; git commit -qm Mended; git push -q origin main");
    team.ok(&["retry", &card]);
    team.approve_and_land(&card);
    assert!(!team.history(&card).contains("fix"));
}

#[test]
fn a_blockers_commits_are_in_the_base_before_work_starts() {
    let team = Team::simple_with_a_remote();
    team.sh("git clone -q $SANDBOX/remote.git ../two");
    let mut first = team.runner_in("one");
    let blocker = team.card("First", "touch a.txt; finish");
    let script = "cp a.txt b.txt && finish";
    let waiting = team.ok(&["create", "Second", "--description", script, "--field", "ref"]);
    team.ok(&["depends", &waiting, &blocker]);
    team.approve_and_land(&blocker);
    first.stop();
    let _second = team.runner_in("two");
    team.ok(&["move", &waiting, "Next up"]);
    team.rests(&waiting, "Code:Review in_review");
    assert_eq!(team.history(&waiting), "implement:succeeded tests:succeeded");
}

#[test]
fn commits_that_were_taken_off_the_base_do_not_return_with_a_card() {
    let team = Team::simple_with_a_remote();
    team.sh("touch leak.txt; git add -A; git commit -qm Leak; git push -q origin main");
    let _runner = team.runner_in("one");
    let card = team.card("Add a", "touch a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    team.sh("git push -qf origin HEAD^:main");
    team.approve_and_land(&card);
    assert_eq!(team.files_on_the_remote(), "a.txt\nshared.txt\ntest.sh");
    let messages = team.sh("git -C ../remote.git log --format=%B main");
    assert!(!messages.contains("Leak"), "{messages}");
}

#[test]
fn a_trunk_that_is_being_rebased_blocks_the_landing() {
    let team = Team::simple();
    let _runner = team.runner();
    let card = team.card("Add a", "touch a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    team.sh("GIT_SEQUENCE_EDITOR='echo break >' git rebase -q -i HEAD");
    team.ok(&["approve", &card]);
    team.rests(&card, "Ship needs_input");
    assert_has(&team.last_detail(&card), "main is being rebased");
}

#[test]
fn a_shared_job_waits_for_the_tree_to_get_its_blockers_commits() {
    let mut template = built_in("simple");
    let first_stages = loose_json(
        "[{name: 'Ideas', type: 'queue'}, {name: 'Work', type: 'planning', sublanes: ['review']}]",
    );
    template["stages"]
        .as_array_mut()
        .unwrap()
        .splice(..0, first_stages.as_array().unwrap().clone());
    let mut shared = one_node("{type: 'agent', run: 'Read.'}");
    shared["isolation"] = "shared_clean".into();
    template["flows"].as_array_mut().unwrap().push(shared);
    let team = Team::serve(TestSandbox::new(), template);
    let mut runner = team.runner();
    let idea = |script: &str, blockers: &[&str]| {
        let card =
            serde_json::json!({"title": "Read", "description": script, "depends_on": blockers});
        team.api().post("/api/cards", card).data()
    };
    idea("hold first; relay outcome succeeded", &[]);
    team.wait_for_file("shared/first.reached");
    team.approve_and_land(&team.card("Add a", "touch a.txt; finish"));
    idea("cat a.txt && relay outcome succeeded", &["RLY-2"]);
    runner.wait_for("RLY-3 a: started");
    team.write("shared/first.go", "");
    team.rests("RLY-3", "Work:Review in_review");
    assert_eq!(team.history("RLY-3"), "a:succeeded");
}

#[test]
fn a_runner_deletes_the_branches_of_cards_that_landed_elsewhere_unless_a_person_added_to_them() {
    let team = Team::serve(TestSandbox::new().with_a_remote(), built_in("simple"));
    let mut first = team.runner_in("one");
    let cards =
        ["Plain", "Added", "Open"].map(|title| team.card(title, "touch $RELAY_REF; finish"));
    for card in &cards {
        team.rests(card, "Code:Review in_review");
    }
    wait_until("its trees are back", || team.sh("git -C ../one worktree list | wc -l") == "1");
    first.stop();
    team.sh("cd ../one; git switch -q rly-2-added; git commit -qm Mine --allow-empty; git switch -q main");
    let _second = team.runner_in("two");
    team.approve_and_land(&cards[0]);
    team.approve_and_land(&cards[1]);

    let _first = team.runner_in("one");
    let notes = || team.sh("ls ../one-data/relay/runners/*/*/cards");
    wait_until("it has forgotten the landed cards", || notes() == "RLY-3.json");
    let branches = team.sh("git -C ../one branch --format='%(refname:short)'");
    assert_eq!(branches, "main\nrly-2-added\nrly-3-open");
}

#[test]
fn a_reverted_card_can_move_to_a_runner_that_still_has_its_old_branch() {
    let team = Team::serve(TestSandbox::new().with_a_remote(), built_in("simple"));
    let mut first = team.runner_in("one");
    let card = team.card("Add", "echo line >> a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    wait_until("its tree is back", || team.sh("git -C ../one worktree list | wc -l") == "1");
    first.stop();

    let mut second = team.runner_in("two");
    team.approve_and_land(&card);
    team.ok(&["revert", &card, "Not yet"]);
    team.rests("RLY-2", "Done ready");
    team.ok(&["move", &card, "Next up"]);
    assert_eq!(team.rests(&card, "Code:Review in_review")["branch"], "rly-1-add");
    second.stop();

    let _first = team.runner_in("one");
    team.approve_and_land(&card);
    assert_eq!(team.sh("git -C ../remote.git show main:a.txt"), "line\nline");
}
