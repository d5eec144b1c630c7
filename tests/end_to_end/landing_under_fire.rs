//! Landing while others push, and while the runner is killed.

use serde_json::json;

use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, wait_until};

#[test]
fn ten_cards_land_from_three_runners_while_someone_else_pushes() {
    let mut template = built_in("simple");
    template["stages"][2]["wip_limit"] = json!(null);
    template["settings"] =
        json!({"verify_command": "sh test.sh && git rev-parse HEAD^{tree} >> $SHARED/passed"});
    let team = Team::serve(TestSandbox::new().with_a_remote(), template);
    let mut runners = ["one", "two", "three"].map(|clone| team.runner_in(clone));
    for runner in &mut runners {
        runner.wait_for("is working for");
    }
    let clash = "
        if told conflicts; then
            relay git-fetch
            git rebase origin/main
            echo both > shared.txt
            git add -A
            git rebase --continue
            relay outcome succeeded
        else
            echo $RELAY_REF > shared.txt
            finish
        fi";
    let cards: Vec<_> = (0..10)
        .map(|number| {
            team.card("Land", if number % 5 == 2 { clash } else { "touch $RELAY_REF.txt; finish" })
        })
        .collect();
    for card in &cards {
        team.rests(card, "Code:Review in_review");
    }

    let mut approvals = 0;
    let mut pushes = 0;
    for done in 1..=cards.len() {
        wait_until("another card has landed", || {
            let board = team.json(&["board", "--done"]);
            let in_stage = |stage: &str| {
                board["cards"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|card| card["stage"] == stage)
                    .collect::<Vec<_>>()
            };
            for card in in_stage("Code:Review") {
                team.ok(&["approve", card["ref"].as_str().unwrap()]);
                approvals += 1;
            }
            in_stage("Done").len() >= done
        });
        pushes += 1;
        team.sh(&format!(
            "touch theirs-{pushes}
            git add -A; git commit -qm Theirs
            until git pull -q --rebase origin main && git push -q origin main; do :; done"
        ));
    }

    let log = team.sh("git -C ../remote.git log --format='%T %s' main");
    let passed = team.read("shared/passed");
    let landed: Vec<_> = log.lines().filter(|line| line.contains("RLY-")).collect();
    assert_eq!(landed.len(), 10);
    assert_eq!(log.matches("Theirs").count(), pushes);
    assert_eq!(approvals, 11);
    for line in &landed {
        assert_has(&passed, &line[..40]);
    }
    assert_eq!(
        team.sh("git pull -q origin main; cat shared.txt; ls RLY-* | wc -l; ls theirs-* | wc -l"),
        "both\n8\n10"
    );
    assert!(runners.iter().filter(|runner| runner.output().contains("landed on")).count() > 1);
}

#[test]
fn the_runner_is_killed_at_each_step_and_the_card_lands_once() {
    let steps = [
        "post-rewrite",
        "tests",
        "pre-commit",
        "post-commit",
        "pre-push",
        "pre-receive",
        "post-receive",
    ];
    let team = Team::simple_with_a_remote();
    let stall = team.write(
        "shared/stall.sh",
        "[ -e $SHARED/$1.armed ] || exit 0
        rm $SHARED/$1.armed
        touch $SHARED/$1.reached
        sleep 600",
    );
    team.ok(&["settings", "verify_command", &format!("sh {stall} tests")]);
    let mut runner = team.runner_in("one");
    for (index, step) in steps.iter().enumerate() {
        let hooks = if step.ends_with("receive") { "remote.git/hooks" } else { "one/.git/hooks" };
        team.write(&format!("{hooks}/{step}"), format!("#!/bin/sh\nsh {stall} {step}"));
        team.sh(&format!("chmod +x ../{hooks}/{step}"));
        let card = team.card(step, "touch $RELAY_REF.txt; finish");
        team.rests(&card, "Code:Review in_review");
        team.sh(&format!(
            "git pull -q origin main
            touch {step}
            git add -A; git commit -qm Theirs
            git push -q origin main
            touch $SHARED/{step}.armed"
        ));
        team.ok(&["approve", &card]);
        team.wait_for_file(&format!("shared/{step}.reached"));
        runner.kill();
        runner = team.runner_in("one");
        let landed = team.rests(&card, "Done ready");
        assert_eq!(landed["landed_sha"], team.sh("git -C ../remote.git rev-parse main"), "{step}");
        assert_eq!(
            team.sh("git -C ../remote.git log --format=%s main").matches("RLY-").count(),
            index + 1,
            "{step}"
        );
        assert_eq!(team.history(&card).matches("implement").count(), 1, "{step}");
    }
}

#[test]
fn a_rebase_that_was_stopped_as_it_began_does_not_block_the_card() {
    let mut template = built_in("simple");
    let ship =
        template["flows"].as_array_mut().unwrap().iter_mut().find(|flow| flow["key"] == "ship");
    let rebase = &mut ship.unwrap()["nodes"][0]["run"];
    let debris = "
        git show main:newer.txt > newer.txt
        mkdir $(git rev-parse --git-path rebase-merge)";
    *rebase = format!("{debris}; {}", rebase.as_str().unwrap()).into();
    let team = Team::serve(TestSandbox::new(), template);
    let _runner = team.runner();
    let card = team.card("Late", "touch a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    team.sh("echo newer > newer.txt; git add -A; git commit -qm Newer");
    team.approve_and_land(&card);
    assert_eq!(team.sh("git ls-tree --name-only main"), "a.txt\nnewer.txt\nshared.txt\ntest.sh");
    assert!(team.ok(&["card", &card]).contains("set aside (newer.txt)"));
}
