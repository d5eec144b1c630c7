//! Trees that go from card to card: what stays in them, and what the next card never inherits.

use crate::support::sandbox::{RELAY, TestSandbox};
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, wait_for_text, wait_until};

/// Installs what `deps.list` names, and counts its runs for each kind of tree.
const SET_UP: &str = "
    basename $PWD >> $SHARED/set-ups
    mkdir -p modules
    cp deps.list modules/installed";

fn a_project(test: &str) -> Team {
    let team = Team::simple();
    team.add_tool("stat");
    team.add_tool("cmp");
    team.write("repo/test.sh", test);
    team.sh(
        "echo one > deps.list; printf '%s\\n' modules/ target/ '*.out' __pycache__ > .gitignore
        git add -A; git commit -qm Project",
    );
    team.ok(&["settings", "setup_command", SET_UP]);
    team
}

fn land(team: &Team, title: &str, script: &str) -> String {
    let card = team.card(title, script);
    team.approve_and_land(&card);
    team.wait_until_no_tree_is_left();
    card
}

#[test]
fn the_next_card_gets_the_install_and_the_build_cache_and_nothing_else() {
    let team = a_project("basename $PWD >> $SHARED/tests; test $CI = true");
    let _runner = team.runner();
    let leave_things = "pwd > $SHARED/first; stat -c %y test.sh > $SHARED/time
        mkdir -p target/debug/deps __pycache__ locked/in modules/.cache
        touch target/debug/.cargo-lock target/debug/deps/a.rlib target/debug/program
        touch __pycache__/a.pyc modules/.cache/a locked/in/a.out; chmod -R a-w locked
        git config agent.was here; git branch scratch; touch a.txt; finish";
    let first = land(&team, "First", leave_things);
    assert_has(&team.ok(&["logs", &first]), "The tests are not run again");

    let look = "pwd > $SHARED/second; stat -c %y test.sh >> $SHARED/time
        (git ls-files --others; git config agent.was; git branch --list scratch) > $SHARED/found
        touch b.txt; finish";
    land(&team, "Second", look);
    assert_eq!(team.read("shared/first"), team.read("shared/second"));
    assert_eq!(
        team.read("shared/found"),
        "modules/installed\ntarget/debug/.cargo-lock\ntarget/debug/deps/a.rlib\n"
    );
    assert_eq!(team.sh("sort -u $SHARED/time | wc -l"), "1");
    assert_eq!(team.read("shared/set-ups"), "work-1\njudging-1\n");
    assert_eq!(team.read("shared/tests"), "judging-1\njudging-1\n");
}

#[test]
fn set_up_runs_again_for_a_change_to_what_it_read_and_no_card_inherits_an_altered_install() {
    let team =
        a_project("cmp deps.list modules/installed && test ! -e modules/extra && sh after.sh");
    team.sh("touch after.sh; git add -A; git commit -qm After");
    let _runner = team.runner();
    let upgrade = land(&team, "Upgrade", "echo two > deps.list; finish");
    assert_has(&team.history(&upgrade), "implement:succeeded tests:succeeded rebase");

    let alter =
        "echo 'echo owt > modules/installed; touch modules/extra; echo exit 1 > test.sh' > after.sh
        echo owt > modules/installed; finish";
    team.rests(&team.card("Alter", alter), "Code:Review in_review");
    team.wait_until_no_tree_is_left();
    let next = team.card("Next", "cp modules/installed $SHARED/found; touch a.txt; finish");
    team.rests(&next, "Code:Review in_review");
    assert_eq!(team.history(&next), "implement:succeeded tests:succeeded");
    assert_eq!(team.read("shared/found"), "two\n");
}

#[test]
fn an_ignored_source_or_an_edited_install_cannot_turn_a_commit_green() {
    let team = a_project("mkdir -p gen/lib; touch gen/lib/made.js; sh main.sh");
    team.sh("echo lib/ >> .gitignore; touch main.sh; git add -A; git commit -qm Main");
    let _runner = team.runner();
    let script =
        "if told 'git ignores'; then git add --force src/lib/helper.sh target; finish; else
        mkdir -p src/lib; echo true > src/lib/helper.sh; echo notes > src/lib/unused.sh
        mkdir target; echo true > target/named.sh
        echo 'cat target/named.sh src/lib/helper.sh' > main.sh; sh test.sh && finish; fi";
    let card = team.card("Ignored", script);
    let page = wait_for_text("git cherry-pick", || team.ok(&["card", &card]));
    assert_eq!(
        team.history(&card),
        "implement:succeeded tests:failed fix:succeeded tests:succeeded"
    );
    assert_has(
        &team.read("shared/prompts/RLY-1-fix"),
        "lacks: src/lib/helper.sh, target/named.sh, src/lib/unused.sh.",
    );
    assert_has(&page, "set aside (src/lib/unused.sh)");

    let script = "if told grep; then relay outcome failed; else echo edited > modules/installed
        echo 'grep edited modules/installed || { echo grep found nothing; exit 1; }' > main.sh
        sh test.sh && finish; fi";
    let card = team.card("Edited", script);
    team.rests(&card, "Code needs_input");
    assert_eq!(team.history(&card), "implement:succeeded tests:failed fix:failed");
}

#[test]
fn tests_that_edit_a_linked_package_leave_the_cache_as_it_was() {
    let team = a_project("grep clean modules/package && sh after.sh");
    team.sh("touch after.sh; git add -A; git commit -qm After");
    let link = "
        [ -e ~/package ] || echo clean > ~/package
        mkdir modules
        ln ~/package modules/";
    team.ok(&["settings", "setup_command", link]);
    let _runner = team.runner();
    for script in ["echo 'echo dirty > modules/package' > after.sh; finish", "touch a.txt; finish"]
    {
        let card = team.card("Card", script);
        team.rests(&card, "Code:Review in_review");
        assert_eq!(team.history(&card), "implement:succeeded tests:succeeded");
    }
}

#[test]
fn set_up_runs_again_if_it_wrote_in_a_submodule_or_asked_git_for_the_files() {
    let add_a_submodule = "git config --global protocol.file.allow always
        git init -q ../library; cd ../library; echo '*.out' > .gitignore; git add -A; git commit -qm Library
        cd ../repo; git submodule -q add $SANDBOX/library lib; git commit -qm Library";
    for (prepare, set_up, test) in [
        (add_a_submodule, "touch lib/built.out", "test -e lib/built.out"),
        ("true", "git ls-files > list.out", "git ls-files | cmp - list.out"),
    ] {
        let team = a_project(test);
        team.sh(prepare);
        team.ok(&["settings", "setup_command", set_up]);
        let _runner = team.runner();
        for _ in 0..2 {
            let card = team.card("Card", "touch $RELAY_REF.txt; finish");
            team.rests(&card, "Code:Review in_review");
            assert_eq!(team.history(&card), "implement:succeeded tests:succeeded");
        }
    }
}

#[test]
fn set_up_that_asks_git_for_a_version_does_not_install_from_every_file() {
    let team = a_project("true");
    let set_up = format!("git describe --always --dirty; git status --short; {SET_UP}");
    team.ok(&["settings", "setup_command", &set_up]);
    let _runner = team.runner();
    land(&team, "Source", "echo more >> shared.txt; finish");
    assert_eq!(team.read("shared/set-ups"), "work-1\njudging-1\n");
    land(&team, "Upgrade", "echo two > deps.list; finish");
    assert_eq!(team.sh("grep -c judging $SHARED/set-ups"), "2");
}

#[test]
fn a_tracked_file_that_the_tests_made_read_only_is_writable_for_the_next_card() {
    let team = a_project("stat -c %A deps.list >> $SHARED/modes; chmod a-w deps.list");
    let _runner = team.runner();
    for _ in 0..2 {
        team.rests(&team.card("Card", "touch a.txt; finish"), "Code:Review in_review");
    }
    assert_eq!(team.sh("grep -c ^-rw $SHARED/modes"), "2");
}

#[test]
fn a_script_in_an_ignored_output_folder_is_salvaged_and_its_outputs_are_not() {
    let team = a_project("true");
    let _runner = team.runner();
    let script = "
        mkdir -p target/lib
        touch target/release.sh target/app.js target/lib/a.py a.txt
        finish";
    land(&team, "Script", script);
    let salvage = "$(git for-each-ref --format='%(refname)' refs/relay/salvage)";
    assert_eq!(team.sh(&format!("git show --name-only --format= {salvage}")), "target/release.sh");
}

#[test]
fn what_a_build_script_wrote_and_uvs_key_for_a_wheel_go_with_their_sources() {
    // This leaves what Cargo would, and notes what uv would go by.
    let team = a_project(
        "ls target/debug/build >> $SHARED/kept
        for run in app-1 other-1; do mkdir -p target/debug/build/$run; touch target/debug/build/$run/output; done
        touch target/debug/.cargo-lock",
    );
    team.sh("
        printf '[package]\\nname = \"app\"' > Cargo.toml
        touch pyproject.toml
        git add -A; git commit -qm App");
    team.ok(&[
        "settings",
        "setup_command",
        "cat deps.list; stat -c %y pyproject.toml >> $SHARED/$(basename $PWD)",
    ]);
    let _runner = team.runner();
    for _ in 0..2 {
        team.rests(
            &team.card("Card", "echo $RELAY_REF > deps.list; finish"),
            "Code:Review in_review",
        );
    }
    assert_eq!(team.read("shared/kept"), "other-1\n");
    assert_eq!(team.sh("sort -u $SHARED/judging-1 | wc -l"), "2");
}

#[test]
fn ship_runs_the_tests_again_if_the_base_a_command_or_a_copied_file_has_changed() {
    let team = a_project("echo ran >> $SHARED/tests");
    team.write("repo/local.out", "one");
    team.write("repo/.relay/runner.json", r#"{"copy": ["local.out"]}"#);
    let _runner = team.runner();
    for (change, runs) in [
        ("true", 1),
        ("touch moved.txt; git add moved.txt; git commit -qm Moved", 2),
        (&format!("{RELAY} settings verify_command 'sh ./test.sh'"), 2),
        ("echo other > local.out", 2),
    ] {
        team.write("shared/tests", "");
        let card = team.card("Card", "touch $RELAY_REF.txt; finish");
        team.rests(&card, "Code:Review in_review");
        team.sh(change);
        team.approve_and_land(&card);
        assert_eq!(team.read("shared/tests").lines().count(), runs, "{change}");
    }
}

#[test]
fn what_set_up_makes_is_never_the_cards_and_its_git_hooks_reach_each_card() {
    let team = Team::simple();
    let set_up = r#"echo ran >> $SHARED/set-ups; echo made > 'made [1].txt'; echo more >> shared.txt
        hook=$(git rev-parse --git-path hooks)/pre-commit
        printf '#!/bin/sh\ngit branch --show-current >> $SHARED/hooked' > $hook; chmod +x $hook"#;
    team.ok(&["settings", "setup_command", set_up]);
    let _runner = team.runner();
    for _ in 0..2 {
        let card = land(&team, "Card", "test -e made* && touch $RELAY_REF.txt && finish");
        assert!(!team.ok(&["card", &card]).contains("set aside"));
        assert_has(&team.read("shared/hooked"), &card.to_lowercase());
    }
    assert_eq!(team.sh("git diff --name-only main~2 main"), "RLY-1.txt\nRLY-2.txt");
    assert_eq!(team.read("shared/set-ups"), "ran\nran\n");
}

#[test]
fn idle_trees_show_their_size_are_bounded_and_go_when_the_disk_is_low() {
    let team = Team::serve(TestSandbox::new(), built_in("simple"));
    team.write("repo/.relay/runner.json", r#"{"heartbeat_interval": 1, "max_idle_trees": 1}"#);
    let _runner = team.runner();
    let script = "touch $SHARED/$RELAY_REF; hold both; touch a.txt; finish";
    let cards = [team.card("One", script), team.card("Two", script)];
    team.sh("
        until [ -e $SHARED/RLY-1 ] && [ -e $SHARED/RLY-2 ]; do sleep 0.02; done
        touch $SHARED/both.go");
    for card in &cards {
        team.rests(card, "Code:Review in_review");
    }
    let count_trees = || team.sh("ls ~/.local/share/relay/worktrees/* | wc -l");
    wait_until("one of each kind is left, with its size", || {
        let listed = team.ok(&["runners"]).matches("idle, ").count();
        listed == 2 && count_trees() == "2"
    });
    team.ok(&["settings", "min_free_disk_mb", "4000000000"]);
    wait_until("they have gone", || count_trees() == "0");
}
