//! Cards that build on one another: restacking them, and landing them in order.

use serde_json::json;

use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, built_in, simple_landing_with};
use crate::support::{assert_has, wait_for_text, wait_until};

/// Writes a file that is named after the card. After a rejection, it has another name.
const ADD_A_FILE: &str = "
    if told Rename; then git mv $RELAY_REF.txt $RELAY_REF-renamed.txt
    elif told More; then echo more >> $RELAY_REF.txt
    else ls RLY-* > $SHARED/$RELAY_REF.saw; echo $RELAY_REF > $RELAY_REF.txt; fi
    finish";

/// Runs the commands between backticks that a note about a conflict gives, and keeps both sides.
const RESOLVE: &str = r#"
    if told conflicts; then
        relay git-fetch
        eval "$(printf '%s' "$prompt" | sed '/^# Card /,/^# Where you work/d' |
            grep -o 'git rebase --onto [^`]*' | tail -1)"
        echo both > shared.txt
        git add -A
        git rebase --continue
        relay outcome succeeded
        exit
    fi"#;

impl Team {
    fn card_on(&self, parent: &str, script: &str) -> String {
        let flags = ["--stage", "Next up", "--description", script, "--field", "ref"];
        self.ok(&[&["create", "Next", "--on", parent], &flags[..]].concat())
    }

    /// Makes a chain of cards that each add a file, and waits until all are in review.
    fn stack_of(&self, height: usize) -> Vec<String> {
        let mut cards = vec![self.card("First", ADD_A_FILE)];
        while cards.len() < height {
            cards.push(self.card_on(cards.last().unwrap(), ADD_A_FILE));
        }
        for card in &cards {
            self.rests(card, "Code:Review in_review");
        }
        cards
    }

    fn wait_until_on_its_parent(&self, card: &str, parent: &str) {
        wait_until(&format!("{card} is on the commit of {parent}"), || {
            self.json(&["card", card])["parent_sha"] == self.json(&["card", parent])["git_sha"]
        });
    }

    fn changed_files(&self, card: &str) -> String {
        let diff = self.json(&["diff", card]);
        let paths =
            diff["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap());
        paths.collect::<Vec<_>>().join(" ")
    }

    /// The card and the files of each commit on the remote's main after the first, oldest first.
    fn landings(&self) -> String {
        let log = self.sh("git -C ../remote.git log --reverse --name-only --format=%s main");
        let lines = log.lines().skip(4).filter(|line| !line.is_empty());
        lines.map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn a_stack_of_five_follows_a_change_to_its_second_and_lands_in_order() {
    let team = Team::simple_with_a_remote();
    let _runners = ["one", "two"].map(|clone| team.runner_in(clone));
    let cards = team.stack_of(5);
    assert_eq!(team.read("shared/RLY-5.saw"), "RLY-1.txt\nRLY-2.txt\nRLY-3.txt\nRLY-4.txt\n");
    assert_has(&team.read("shared/prompts/RLY-5-implement"), "This card builds on RLY-4");
    assert_eq!(team.changed_files("RLY-5"), "RLY-5.txt");

    // The third is approved before its parent changes, and the fourth as it was read before that.
    team.ok(&["approve", "RLY-3"]);
    let as_read = team.ok(&["card", "RLY-4", "--field", "git_sha"]);
    team.ok(&["reject", "RLY-2", "Rename it."]);
    team.rests("RLY-2", "Code:Review in_review");
    for pair in cards[1..].windows(2) {
        team.wait_until_on_its_parent(&pair[1], &pair[0]);
    }
    assert_ne!(team.ok(&["card", "RLY-4", "--field", "git_sha"]), as_read);
    assert_eq!(team.changed_files("RLY-4"), "RLY-4.txt");
    team.ok(&["approve", "RLY-4", "--sha", &as_read]);
    team.ok(&["approve", "RLY-5"]);
    team.ok(&["approve", "RLY-2"]);
    assert_has(&team.ok(&["why", "RLY-2"]), "stays out of Ship until that has landed");
    assert_has(&team.fails(&["move", "RLY-2", "Ship"]), "builds on RLY-1");
    assert_eq!(team.landings(), "");

    team.ok(&["approve", "RLY-1"]);
    team.rests("RLY-5", "Done ready");
    assert_eq!(
        team.landings(),
        "RLY-1 RLY-1.txt RLY-2 RLY-2-renamed.txt RLY-3 RLY-3.txt RLY-4 RLY-4.txt RLY-5 RLY-5.txt"
    );
    for card in &cards[2..] {
        assert_eq!(team.history(card).matches("implement").count(), 1, "{card}");
        assert!(!team.ok(&["card", card]).contains("salvage"), "{card}");
    }
}

#[test]
fn a_conflict_or_red_tests_after_a_restack_go_to_the_cards_agent() {
    let team = Team::serve(TestSandbox::new().with_a_remote(), {
        let mut template = built_in("simple");
        let fails_with_both = "! { [ -e new-rule ] && [ -e breaks-the-rule ]; }";
        template["settings"] = json!({"verify_command": fails_with_both});
        template
    });
    let _runner = team.runner();
    let parent = team.card(
        "Parent",
        "if told Again; then echo again > shared.txt; touch new-rule; else echo two > shared.txt; fi
        finish",
    );
    let clashes = team.card_on(&parent, &format!("{RESOLVE}\necho three > shared.txt; finish"));
    let breaks = team.card_on(
        &parent,
        "if told 'fail with them'; then git mv breaks-the-rule keeps-it; else touch breaks-the-rule; fi
        finish",
    );
    for card in [&clashes, &breaks] {
        team.rests(card, "Code:Review in_review");
        team.ok(&["approve", card]);
    }

    team.ok(&["reject", &parent, "Again."]);
    for card in [&clashes, &breaks] {
        wait_until("its agent has run again", || {
            team.history(card).matches("implement").count() == 2
        });
        let view = team.rests(card, "Code:Review in_review");
        assert_eq!(view["approved_sha"], json!(null));
        team.wait_until_on_its_parent(card, &parent);
        team.ok(&["approve", card]);
    }
    assert_eq!(team.changed_files(&clashes), "shared.txt");
    team.approve_and_land(&parent);
    team.rests(&clashes, "Done ready");
    team.rests(&breaks, "Done ready");
    assert_eq!(team.files_on_the_remote(), "keeps-it\nnew-rule\nshared.txt\ntest.sh");
    assert_eq!(team.sh("git -C ../remote.git show main:shared.txt"), "both");
}

#[test]
fn a_conflict_with_the_base_after_the_parent_has_landed_goes_to_the_agent() {
    let template = simple_landing_with("{relay} land --keep-commits");
    let team = Team::serve(TestSandbox::new().with_a_remote(), template);
    let _runner = team.runner();
    let parent = team.card("Parent", ADD_A_FILE);
    let child = team.card_on(&parent, &format!("{RESOLVE}\necho mine > shared.txt; finish"));
    team.rests(&child, "Code:Review in_review");
    team.sh("echo theirs > shared.txt; git commit -qam Theirs; git push -q origin main");
    team.approve_and_land(&parent);

    wait_until("its agent has run again", || {
        team.history(&child).matches("implement").count() == 2
    });
    team.approve_and_land(&child);
    assert_eq!(team.landings(), "Theirs shared.txt Work RLY-1.txt Work shared.txt");
}

#[test]
fn the_runner_is_killed_at_each_step_of_a_restack_and_nothing_is_lost_or_doubled() {
    let team = Team::simple_with_a_remote();
    let shared = team.path("shared");
    let shared = shared.display();
    // The first command of a restack that has the words in `armed` stalls. Each begins with
    // `commit-tree`, which the parent's own steps do not run.
    team.write(
        "shared/stall.sh",
        format!(
            r#"[ -e {shared}/armed ] || exit 0
            case "$*" in *commit-tree* | *"the tests"*) touch {shared}/restacking;; esac
            [ -e {shared}/restacking ] || exit 0
            case "$*" in *"$(cat {shared}/armed)"*) mv {shared}/armed {shared}/reached;; *) exit 0;; esac
            while [ -e {shared}/reached ]; do sleep 0.02; done
            exit 1"#
        ),
    );
    team.sh(&format!(
        r#"mkdir $SANDBOX/bin/real; mv $SANDBOX/bin/git $SANDBOX/bin/real
        echo '#!/bin/sh
        [ ! -e {shared}/armed ] || sh {shared}/stall.sh "$@" || exit 1
        exec '$SANDBOX'/bin/real/git "$@"' > $SANDBOX/bin/git
        chmod +x $SANDBOX/bin/git"#
    ));
    let verify = "[ ! -e RLY-2.txt ] || sh $SHARED/stall.sh the tests";
    team.ok(&["settings", "verify_command", verify]);
    let mut runner = team.runner_in("one");
    team.stack_of(3);
    team.ok(&["approve", "RLY-2"]);

    let mut kill_at = |step: &str, cause: &[&str]| {
        team.write("shared/armed", step);
        team.ok(cause);
        wait_until("the step is reached", || {
            let card = team.json(&["card", "RLY-1"]);
            assert_ne!(card["status"], "needs_input", "{}", team.last_detail("RLY-1"));
            team.path("shared/reached").exists()
        });
        runner.kill();
        team.sh("rm $SHARED/reached $SHARED/restacking");
        runner = team.runner_in("one");
    };
    // In order: merging, copying a commit, its checkpoint, its tests, and moving the
    // branch once the board has the result.
    let steps = [
        "merge-tree",
        "commit-tree --no-gpg-sign -p",
        "bundle create",
        "the tests",
        "-m relay refs/heads/rly-2",
    ];
    for step in steps {
        let before = team.ok(&["card", "RLY-1", "--field", "git_sha"]);
        kill_at(step, &["reject", "RLY-1", "More."]);
        wait_until("the parent has changed", || {
            let parent = team.json(&["card", "RLY-1"]);
            parent["status"] == "in_review" && parent["git_sha"] != before
        });
        team.wait_until_on_its_parent("RLY-2", "RLY-1");
        team.wait_until_on_its_parent("RLY-3", "RLY-2");
        assert_eq!(team.changed_files("RLY-2"), "RLY-2.txt", "{step}");
    }
    team.ok(&["approve", "RLY-3"]);
    kill_at("the tests", &["approve", "RLY-1"]);

    team.rests("RLY-3", "Done ready");
    assert_eq!(team.landings(), "RLY-1 RLY-1.txt RLY-2 RLY-2.txt RLY-3 RLY-3.txt");
    assert_eq!(team.history("RLY-2").matches("implement").count(), 1);
}

#[test]
fn a_card_waits_for_a_parent_that_is_archived_and_can_go_on_without_it() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner();
    team.stack_of(2);
    team.ok(&["archive", "RLY-1"]);
    assert_has(&team.ok(&["why", "RLY-2"]), "RLY-1, which it builds on, is archived");
    team.ok(&["approve", "RLY-2"]);
    assert_has(&team.ok(&["why", "RLY-2"]), "relay stack RLY-2 --off");

    team.ok(&["stack", "RLY-2", "--off"]);
    team.rests("RLY-2", "Done ready");
    assert_eq!(team.landings(), "RLY-2 RLY-2.txt");
}

#[test]
fn a_persons_commit_on_the_branch_outlasts_a_restack() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner();
    team.stack_of(2);
    team.wait_until_no_tree_is_left();
    team.sh("git switch -q rly-2-next; touch theirs; git add -A; git commit -qm Theirs; git switch -q main");
    team.ok(&["reject", "RLY-1", "Rename it."]);
    team.rests("RLY-1", "Code:Review in_review");
    team.wait_until_on_its_parent("RLY-2", "RLY-1");

    team.ok(&["reject", "RLY-2", "More."]);
    wait_for_text("Took in", || team.ok(&["card", "RLY-2"]));
    team.rests("RLY-2", "Code:Review in_review");
    assert_eq!(team.changed_files("RLY-2"), "RLY-2.txt theirs");
}

#[test]
fn an_agent_that_skips_the_move_is_asked_again_and_its_card_never_enters_ship() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner();
    let parent = team.card("First", "echo more >> shared.txt; finish");
    let skips = "if told conflicts; then relay outcome succeeded --no-changes; exit; fi
                 echo child > shared.txt; finish";
    let child = team.card_on(&parent, skips);
    team.rests(&child, "Code:Review in_review");
    team.ok(&["reject", &parent, "Again"]);
    wait_for_text("has been asked 3 times", || team.ok(&["card", &child]));
    let runs = || team.json(&["runs", &child]).as_array().unwrap().len();
    assert_eq!(runs(), 4);

    team.ok(&["approve", &child]);
    wait_until("the approval has the agent try again", || runs() == 5);
    assert_eq!(team.rests(&child, "Code:Review in_review")["approved_sha"], json!(null));
}
