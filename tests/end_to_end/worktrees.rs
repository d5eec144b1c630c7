//! Trees in every kind of repository, and what becomes of the work in them.

use super::{AGENT, one_node};
use crate::support::sandbox::{Process, TestSandbox};
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, command_in, wait_for_text, wait_until};

const MAKE_A_MESS: &str = "
    echo committed > a.txt
    git add -A
    git commit -qm Kept
    git update-index --assume-unchanged shared.txt
    git update-index --skip-worktree a.txt
    echo hidden >> a.txt
    echo edited >> shared.txt
    rm test.sh
    echo staged > staged
    git add staged
    mkdir -p 'new dir'
    echo untracked > 'new dir/ü file'
";

/// Runs the commands that the card shows, in the person's clone, from the card's branch.
fn assert_the_mess_comes_back(team: &Team, card: &str) {
    let page = wait_for_text("git cherry-pick", || team.ok(&["card", card]));
    let command = command_in(&page, "git cherry-pick");
    let branch = team.ok(&["card", card, "--field", "branch"]);
    let files = team.sh(&format!(
        "git switch -q --detach {branch}
        {command}
        cat a.txt shared.txt staged 'new dir/ü file'
        test ! -e test.sh"
    ));
    assert_eq!(files, "committed\nhidden\none\nedited\nstaged\nuntracked");
    assert_eq!(team.sh("git stash list"), "");
}

fn a_messy_agent(ending: &str, config: &str) -> (Team, Process, String) {
    let team = Team::with_flow(one_node(AGENT));
    team.write("repo/.relay/runner.json", config);
    let runner = team.runner();
    let card = team.card("Mess", &format!("{MAKE_A_MESS}{ending}"));
    (team, runner, card)
}

#[test]
fn no_way_of_giving_up_a_tree_loses_work() {
    for (ending, place, verb) in [
        ("relay outcome succeeded", "Work:Review in_review", None),
        ("exit 1", "Work failed", Some("release-worktree")),
        ("relay needs-input RLY-1 Well?", "Work needs_input", Some("release-worktree")),
        ("relay needs-input RLY-1 Well?", "Work needs_input", Some("cancel")),
        ("relay needs-input RLY-1 Well?", "Work needs_input", Some("archive")),
    ] {
        let (team, _runner, card) = a_messy_agent(ending, r#"{"heartbeat_interval": 1}"#);
        team.rests(&card, place);
        if let Some(verb) = verb {
            wait_until("the board lists the tree", || {
                team.ok(&["runners"]).contains("Worktree: RLY-1")
            });
            wait_until("its job has ended", || team.history(&card) != "a:none");
            team.ok(&[verb, &card]);
        }
        team.wait_until_no_tree_is_left();
        assert_the_mess_comes_back(&team, &card);
    }
}

#[test]
fn the_oldest_failed_tree_makes_way_and_loses_nothing() {
    let (team, _runner, card) = a_messy_agent("exit 1", r#"{"max_retained_failed": 1}"#);
    team.rests(&card, "Work failed");
    team.rests(&team.card("Another", "exit 1"), "Work failed");
    assert_the_mess_comes_back(&team, &card);
    assert_has(&team.sh("git worktree list"), "[rly-2-another]");
}

#[test]
fn commits_that_a_node_drops_are_kept() {
    let team = Team::with_flow(one_node(AGENT));
    let _runner = team.runner();
    let script = "
        if told Drop; then
            git reset -q --hard HEAD^
            relay outcome succeeded
        else
            echo kept > a.txt
            finish
        fi";
    let card = team.card("Drop", script);
    team.rests(&card, "Work:Review in_review");
    team.ok(&["reject", &card, "Drop it"]);
    let page = team.rests(&card, "Work:Review in_review").to_string();
    let command = command_in(&page, "git switch");
    assert_eq!(team.sh(&format!("{command}; cat a.txt")), "kept");
}

#[test]
fn a_commit_made_and_dropped_in_one_node_is_kept_and_an_amend_is_no_news() {
    let team = Team::with_flow(one_node("{type: 'shell', run: 'eval {title}'}"));
    let _runner = team.runner();
    let commit = "echo kept > a.txt; git add -A; git commit -qm $RELAY_REF";
    for script in [
        format!("{commit}; git reset -q --hard HEAD^"),
        format!("git switch -q --detach; {commit}; git switch -q $RELAY_BRANCH"),
        format!("git reflog expire --expire=now --all; {commit}; git reset -q --hard HEAD^"),
    ] {
        let page = team.rests(&team.card(&script, ""), "Work:Review in_review").to_string();
        let command = command_in(&page, "git switch --detach refs/relay/salvage");
        assert_eq!(team.sh(&format!("{command}; cat a.txt")), "kept");
    }
    let card =
        team.card(&format!("{commit}; echo more >> a.txt; git commit -qa --amend --no-edit"), "");
    assert!(!team.rests(&card, "Work:Review in_review").to_string().contains("refs/relay/salvage"));
    assert_has(&team.sh("git for-each-ref refs/relay/salvage"), &card);
}

#[test]
fn a_node_may_prune_its_start_or_leave_an_unborn_branch() {
    let team = Team::simple();
    let _runner = team.runner();
    let prune = "
        git commit -q --amend -m Again
        git reflog expire --expire=now --all
        git gc -q --prune=now";
    let script = format!(
        "if told Tidy; then
            {prune}
            relay outcome succeeded
        else
            touch a.txt
            finish
            git checkout -q --orphan none
        fi"
    );
    let card = team.card("Odd", &script);
    team.rests(&card, "Code:Review in_review");
    team.ok(&["reject", &card, "Tidy"]);
    team.approve_and_land(&card);
    assert_has(&team.sh("git ls-tree --name-only main"), "a.txt");
}

#[test]
fn a_tree_whose_work_cannot_be_saved_stays() {
    let (team, _runner, card) =
        a_messy_agent("git init -q inner; touch inner/work; relay outcome succeeded", "{}");
    wait_until("the card says so", || {
        team.ok(&["card", &card]).contains("inner/ is a repository with work of its own")
    });
    assert_eq!(team.sh("cat $HOME/.local/share/relay/worktrees/*/work-1/staged"), "staged");
}

#[test]
fn eight_cards_start_at_once_and_none_meets_a_lock() {
    let mut template = built_in("simple");
    template["stages"][2]["wip_limit"] = 8.into();
    let team = Team::serve(TestSandbox::new().with_a_remote(), template);
    team.write("repo/.relay/runner.json", r#"{"capacity": {"exclusive": 8}}"#);
    let script = "
        echo $RELAY_SLOT $RELAY_PORT >> $SHARED/slots
        hold all
        relay git-fetch && touch $RELAY_REF.txt && finish";
    let cards: Vec<_> = (0..8).map(|_| team.card("Together", script)).collect();
    let _runner = team.runner();
    wait_until("all eight are at work", || team.read_so_far("shared/slots").lines().count() == 8);
    team.sh("
        git commit -q --allow-empty -m Moved
        git push -q ../remote.git main
        touch $SHARED/all.go");
    for card in &cards {
        team.rests(card, "Code:Review in_review");
        assert_eq!(team.history(card), "implement:succeeded tests:succeeded");
    }
    assert_eq!(team.sh("sort -u $SHARED/slots | wc -l"), "8");
}

#[test]
fn the_hooks_come_from_the_checkout_and_a_failing_one_blocks_before_any_agent() {
    let team = Team::simple();
    let prepare = r#"#!/bin/sh
        echo "prepare $2 $3 $4 ${5#$SANDBOX/home}" >> $SHARED/hooks
        [ "$1" = "$PWD" ] && cat $SHARED/mended"#;
    team.write("repo/.relay/prepare-worktree.sh", prepare);
    team.write(
        "repo/.relay/cleanup-worktree.sh",
        "#!/bin/sh\necho \"cleanup $2 $3\" >> $SHARED/hooks; exit 1",
    );
    team.write(
        "repo/.relay/runner.json",
        "// The hooks have their usual names.\n{\"namespace\": \"shop\"}",
    );
    team.sh("chmod +x .relay/*.sh");
    team.ok(&["settings", "setup_command", "false"]);
    let _runner = team.runner();
    let card = team.card("Hooks", "touch a.txt; finish");
    team.rests(&card, "Code needs_input");
    assert_has(&team.last_detail(&card), "The prepare hook failed");
    assert!(!team.has_run_an_agent());

    team.write("shared/mended", "");
    team.ok(&["retry", &card]);
    team.rests(&card, "Code:Review in_review");
    team.wait_until_no_tree_is_left();
    assert_eq!(
        team.read("shared/hooks"),
        "prepare RLY-1 rly-1-hooks main /.cache/relay/shop/agents\n".repeat(2)
            + "prepare RLY-1 rly-1-hooks main /.cache/relay/shop/verdicts\n"
            + &"cleanup RLY-1 rly-1-hooks\n".repeat(2)
    );
}
