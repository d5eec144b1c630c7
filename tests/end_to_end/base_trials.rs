//! `relay up` runs set-up and the tests on the base before an agent is paid.

use super::up::up;
use crate::support::sandbox::TestSandbox;
use crate::support::{assert_has, wait_until};

#[test]
fn a_green_base_warms_the_first_cards_trees() {
    let sandbox = TestSandbox::new();
    let mut up = up(&sandbox, &["--setup", "basename $PWD >> $SHARED/set-ups"]);
    up.wait_for("The tests pass on main at");
    wait_until("both trees are idle", || {
        let trees = sandbox.read_so_far("shared/set-ups").lines().count();
        trees == 2 && sandbox.sh("git worktree list").lines().count() == 1
    });
    // It measures the trees, which during a set-up would count as that set-up's reading.
    assert_has(&sandbox.relay(&["doctor"]).stdout, "The tests pass on main at");
    sandbox.approve_and_land(&sandbox.card("First", "touch a.txt; finish"));
    assert_eq!(sandbox.read("shared/set-ups"), "judging-1\nwork-1\n");
}

#[test]
fn a_missing_program_or_a_refused_path_holds_cards_until_it_is_mended() {
    let sandbox = TestSandbox::new();
    let secret = sandbox.write("home/data/fixture", "data");
    let mut up = up(&sandbox, &["--verify", &format!("cat {secret}")]);
    up.wait_for("--allow-read");
    let card = sandbox.card("Waits", "touch a.txt; finish");
    let says = |words: &str| {
        wait_until(words, || sandbox.ok(&["why", &card]).contains(words));
        assert_has(&sandbox.relay(&["doctor"]).stdout, words);
        assert!(!sandbox.has_run_an_agent());
    };
    says("the sandbox refuses something");

    sandbox.ok(&["settings", "verify_command", "stat test.sh"]);
    up.wait_for("stat is missing. Install stat");
    says("stat is missing");

    sandbox.add_tool("stat");
    sandbox.rests(&card, "Code:Review in_review");
}

#[test]
fn a_large_file_that_the_tests_write_never_reaches_the_clone() {
    let sandbox = TestSandbox::new();
    sandbox.sh("echo 'head -c 11000000 /dev/zero > dump.bin' > test.sh; git commit -qam Dump");
    let mut up = up(&sandbox, &[]);
    up.wait_for("The tests pass on main at");
    sandbox
        .approve_and_land(&sandbox.card("Tested", "sh test.sh && ls dump.bin > a.txt && finish"));
    sandbox.wait_until_no_tree_is_left();
    assert_eq!(sandbox.read("repo/a.txt"), "dump.bin\n");
    assert!(!sandbox.sh("git cat-file --batch-all-objects --batch-check").contains(" 11000000"));
}

#[test]
fn a_base_that_was_red_for_want_of_set_up_is_not_blamed_once_that_is_mended() {
    let sandbox = TestSandbox::new();
    let mut up = up(&sandbox, &["--verify", "test -e modules/a && sh test.sh"]);
    up.wait_for("The tests fail on main at");
    sandbox.rests(&sandbox.card("Stopped", "touch a.txt; finish"), "Code needs_input");
    sandbox.ok(&["settings", "setup_command", "mkdir -p modules; touch modules/a"]);
    let card =
        sandbox.card("Broken", "[ $node = fix ] && echo fine > b.txt || echo BUG > b.txt; finish");
    sandbox.rests(&card, "Code:Review in_review");
}

#[test]
fn a_red_base_is_announced_and_a_card_can_mend_it() {
    let sandbox = TestSandbox::new();
    sandbox.sh("echo BUG > shared.txt; git commit -qam Broken");
    let mut up = up(&sandbox, &[]);
    up.wait_for("The tests fail on main at");
    assert_has(&sandbox.relay(&["doctor"]).stdout, "The tests fail on main at");
    let card = sandbox.card("Mend", "echo fine > shared.txt; finish");
    sandbox.approve_and_land(&card);
}
