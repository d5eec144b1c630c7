//! A card goes back to an earlier attempt, and what it leaves behind stays out of its work.

use serde_json::json;

use super::{ADD_A_LINE, AGENT};
use crate::support::sandbox::{RELAY, TestSandbox};
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, assert_null, flow, wait_until};

const IN_REVIEW: &str = "Code:Review in_review";

/// The template `simple`, with three agents in place of its first flow's nodes.
fn three_agents() -> Team {
    let three = flow(
        &format!("a: {AGENT}, b: {AGENT}, c: {AGENT}"),
        "start>a a.succeeded>b b.succeeded>c c.succeeded>done",
    );
    let mut template = built_in("simple");
    template["flows"][0]["nodes"] = three["nodes"].clone();
    template["flows"][0]["edges"] = three["edges"].clone();
    template["settings"]["lease_exclusive_s"] = json!(6);
    Team::serve(TestSandbox::new().with_a_remote(), template)
}

#[test]
fn a_card_is_rewound_two_steps_on_a_runner_that_never_had_its_tree() {
    let team = three_agents();
    let mut first = team.runner_in("one");
    let card = team.card("Steps", "told Better && touch better-$node || touch $node; finish");
    let left = team.rests(&card, IN_REVIEW)["git_sha"].as_str().unwrap().to_owned();
    first.stop();
    // The old branch is now on the remote too, with a person's commit on it.
    team.ok(&["checkout", &card, "--branch"]);
    team.sh(
        "touch mine; git add -A; git commit -qm Mine; git push -q origin HEAD; git switch -q main",
    );

    team.ok(&["rewind", &card, "--to", "2", "Better"]);
    let mut second = team.runner_in("two");
    team.rests(&card, IN_REVIEW);
    assert_eq!(
        team.ok(&["diff", &card, "--stat"]),
        "a         +0  -0\nbetter-b  +0  -0\nbetter-c  +0  -0"
    );
    assert_eq!(team.ok(&["diff", &card, "--step", "a", "--stat"]), "a  +0  -0");
    let prompt = team.read("shared/prompts/RLY-1-b");
    assert_has(&prompt, "Did a.");
    assert_eq!(prompt.matches("The step `").count(), 1, "{prompt}");

    // It lands from the clone that has the old branch.
    second.stop();
    let _first = team.runner_in("one");
    team.approve_and_land(&card);
    assert_eq!(team.files_on_the_remote(), "a\nbetter-b\nbetter-c\nshared.txt\ntest.sh");

    team.sh("git clone -q --no-local --single-branch ../remote.git ../fresh");
    team.sh(&format!("cd ../fresh; '{RELAY}' checkout {card} --commit {}", &left[..8]));
    assert_eq!(
        team.sh("git -C ../fresh log --format=%s"),
        "Work of c\nWork of b\nWork of a\nFirst"
    );
}

#[test]
fn an_agent_at_work_is_stopped_and_its_commits_and_loose_files_are_kept_out() {
    let team = three_agents();
    let _runner = team.runner_in("one");
    let script = "
        touch $node
        if [ $node = b ] && ! told Better; then
            touch half; git add -A; git commit -qm Half
            git branch idea; touch loose
            hold b
        fi
        git log --all --format=%s > $SHARED/seen-by-$node
        finish";
    let card = team.card("Steps", script);
    team.wait_for_file("shared/b.reached");
    team.ok(&["rewind", &card, "--to", "2", "Better"]);
    team.rests(&card, IN_REVIEW);
    assert_eq!(team.ok(&["diff", &card, "--stat"]), "a  +0  -0\nb  +0  -0\nc  +0  -0");
    assert_eq!(team.read("shared/seen-by-b"), "Work of a\nFirst\n");

    let timeline = team.ok(&["card", &card]);
    assert_has(&timeline, "in that runner's clone: `git switch rly-1-steps`");
    let command = timeline.split('`').find(|part| part.starts_with("git cherry-pick")).unwrap();
    let kept = team.sh(&format!("cd ../one; git switch -q rly-1-steps; {command}; ls"));
    assert_eq!(kept, "a\nb\nhalf\nloose\nshared.txt\ntest.sh");
}

#[test]
fn another_runner_can_go_on_from_a_persons_commit_that_had_no_checkpoint() {
    let team = Team::simple_with_a_remote();
    let mut first = team.runner_in("one");
    let card = team.card("Count", ADD_A_LINE);
    team.rests(&card, IN_REVIEW);
    wait_until("its branch is free", || {
        team.sh("git -C ../one worktree list").lines().count() == 1
    });
    team.sh("cd ../one; git switch -q rly-1-count; touch mine; git add -A; git commit -qm Mine; git switch -q main");
    team.ok(&["reject", &card, "More"]);
    team.rests(&card, IN_REVIEW);
    first.stop();

    team.ok(&["rewind", &card, "--to", "3"]);
    let _second = team.runner_in("two");
    team.approve_and_land(&card);
    assert_eq!(team.sh("git -C ../remote.git show main:count.txt main:mine"), "line\nline");
}

#[test]
fn a_stack_lands_without_what_its_parent_or_its_child_left_behind() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner_in("one");
    let parent = team.card("Below", "told Extra && touch extra || touch below; finish");
    team.rests(&parent, IN_REVIEW);
    team.ok(&["reject", &parent, "Extra"]);
    team.rests(&parent, IN_REVIEW);
    let script = "told More && touch more || touch above; finish";
    let create =
        ["create", "Above", "--stage", "Next up", "--on", &parent, "--description", script];
    let child = team.ok(&[&create[..], &["--field", "ref"]].concat());
    team.rests(&child, IN_REVIEW);
    team.ok(&["reject", &child, "More"]);
    team.rests(&child, IN_REVIEW);

    // The parent comes back to review with an earlier commit, and no new one.
    team.ok(&["rewind", &parent, "--to", "2"]);
    team.rests(&parent, IN_REVIEW);
    team.ok(&["rewind", &child, "--to", "6"]);
    assert_null(&team.rests(&child, IN_REVIEW), "approved_sha");
    assert_eq!(team.ok(&["diff", &child, "--stat"]), "above  +0  -0");
    team.approve_and_land(&parent);
    team.approve_and_land(&child);
    assert_eq!(team.files_on_the_remote(), "above\nbelow\nshared.txt\ntest.sh");
}
