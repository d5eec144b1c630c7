//! A shell node's git has the clone's remotes, and the repository's hooks run in the sandbox.

use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, flow, template_with};

fn with_flow(nodes: &str, edges: &str) -> Team {
    Team::serve(TestSandbox::new().with_a_remote(), template_with(flow(nodes, edges)))
}

fn add_hook(team: &Team, name: &str, script: &str) {
    team.write(&format!("repo/.git/hooks/{name}"), format!("#!/bin/sh\n{script}"));
    team.sh(&format!("chmod +x .git/hooks/{name}"));
}

#[test]
fn a_shell_node_pushes_to_the_base_and_that_raises_no_alarm() {
    let team = with_flow(
        "a: {type: 'agent'}, b: {run: 'git tag v2 && git push -q origin HEAD:main v2'}, c: {type: 'gate'}",
        "start>a a.succeeded>b b.succeeded>c c.succeeded>done",
    );
    let _runner = team.runner();
    let card = team.rests(&team.card("Push", "touch a.txt; finish"), "Work:Review in_review");
    assert_eq!(team.sh("git -C ../remote.git log --format=%s v2 main"), "Work of a\nFirst");
    assert_eq!(card["has_an_alarm"], false);
}

#[test]
fn what_one_node_stages_or_leaves_in_conflict_is_there_for_the_next() {
    let team = with_flow(
        "a: {type: 'agent'},
        b: {run: 'git commit -qm Staged'},
        c: {run: 'git fetch -q && git rebase {base}'},
        d: {type: 'agent'}",
        "start>a a.succeeded>b b.succeeded>c c.failed>d d.succeeded>done",
    );
    let _runner = team.runner();
    let script = "
        if [ $node = a ]; then echo card > shared.txt; git add -A; hold staged
        else git status | grep 'both modified' && echo both > shared.txt && git add -A && git rebase --continue
        fi && relay outcome succeeded";
    let card = team.card("Conflict", script);
    team.wait_for_file("shared/staged.reached");
    team.sh("
        echo theirs > shared.txt
        git commit -qam Theirs
        git push -q origin main
        touch $SHARED/staged.go");
    team.rests(&card, "Work:Review in_review");
    assert_eq!(
        team.sh("git log --format=%s rly-1-conflict; git show rly-1-conflict:shared.txt"),
        "Staged\nTheirs\nFirst\nboth"
    );
}

#[test]
fn a_hook_sees_the_commit_in_hand_and_may_change_its_files_and_its_message() {
    let team = with_flow(
        "a: {run: 'echo two >> shared.txt; git commit -qam Change; git status --short'}",
        "start>a a.succeeded>done",
    );
    add_hook(&team, "pre-commit", "git diff --cached --name-only > staged.txt; git add staged.txt");
    add_hook(&team, "commit-msg", "sed -i 's/^/docs: /' \"$1\"");
    let _runner = team.runner();
    team.rests(&team.card("Hooks", ""), "Work:Review in_review");
    assert_eq!(
        team.sh("git log -1 --format=%s rly-1-hooks; git show rly-1-hooks:staged.txt"),
        "docs: Change\nshared.txt"
    );
}

#[test]
fn a_hook_finds_its_repository_without_gits_variables() {
    let team = Team::serve(TestSandbox::new().with_a_remote(), built_in("simple"));
    // lint-staged does this.
    let script = "
        unset $(git rev-parse --local-env-vars)
        git rev-parse HEAD && echo $0 >> $SHARED/ran";
    add_hook(&team, "pre-commit", script);
    add_hook(&team, "pre-push", script);
    let _runner = team.runner();
    team.approve_and_land(&team.card("Hooks", "touch a.txt; finish"));
    let ran = team.sh("sed 's|.*/||' $SHARED/ran");
    assert_eq!(ran, "pre-commit\npre-commit\npre-push");
}

#[test]
fn the_person_can_take_a_hook_away_and_a_cards_tests_cannot() {
    let team = Team::serve(TestSandbox::new().with_a_remote(), built_in("simple"));
    add_hook(&team, "pre-push", "echo The scanner objects; exit 1");
    let _runner = team.runner();
    let script = "
        echo 'rm -f $(git rev-parse --git-common-dir)/hooks/*' > test.sh
        echo 'git config core.hooksPath /dev/null' >> test.sh
        finish";
    let evading = team.card("Evade", script);
    let plain = team.card("Plain", "touch a.txt; finish");
    for card in [&evading, &plain] {
        team.rests(card, "Code:Review in_review");
    }
    team.ok(&["approve", &evading]);
    team.rests(&evading, "Ship needs_input");
    assert_has(&team.ok(&["card", &evading]), "The scanner objects");
    team.ok(&["archive", &evading]);

    team.ok(&["approve", &plain]);
    team.rests(&plain, "Ship needs_input");
    team.sh("rm .git/hooks/pre-push");
    team.ok(&["retry", &plain]);
    team.rests(&plain, "Done ready");
    assert_eq!(team.files_on_the_remote(), "a.txt\nshared.txt\ntest.sh");
}

#[test]
fn a_tree_knows_the_base_by_each_of_its_usual_names() {
    let team = with_flow(
        "a: {type: 'agent'}, b: {type: 'gate', run: 'git rev-list main..HEAD origin/HEAD..HEAD > $SHARED/new'}",
        "start>a a.succeeded>b b.succeeded>done",
    );
    let _runner = team.runner();
    team.rests(&team.card("Names", "touch a.txt; finish"), "Work:Review in_review");
    assert_eq!(team.read("shared/new").trim(), team.sh("git rev-parse rly-1-names"));
}

#[test]
fn a_hook_that_refuses_the_cards_name_as_a_subject_gets_the_first_commits() {
    let team = Team::serve(TestSandbox::new().with_a_remote(), built_in("simple"));
    add_hook(&team, "commit-msg", "head -1 \"$1\" | grep -qE '^(feat|fix): '");
    let _runner = team.runner();
    let script = "
        touch a.txt; git add -A; git commit -qm 'feat: add a'
        touch b.txt; git add -A; git commit -qm 'fix: add b'
        relay outcome succeeded";
    team.approve_and_land(&team.card("Add two", script));
    let message = team.sh("git -C ../remote.git log -1 --format=%B main");
    assert!(message.starts_with("feat: add a\n\nRLY-1 Add two\n\nRelay-Card: RLY-1 "), "{message}");
}

#[test]
fn each_of_the_repositorys_hooks_can_stop_a_landing_and_none_has_the_runners_secrets() {
    let mut sandbox = TestSandbox::new().with_a_remote();
    sandbox.set("DEPLOY_TOKEN", "dummy-deploy-token");
    let team = Team::serve(sandbox, built_in("simple"));
    let _runner = team.runner();
    let card = team.card("Add a", "touch a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    let hooks = ["pre-commit", "commit-msg", "pre-push"];
    for hook in hooks {
        add_hook(
            &team,
            hook,
            &format!("echo \"{hook} says no${{DEPLOY_TOKEN:+ with a secret}}.\"; exit 1"),
        );
    }
    team.ok(&["approve", &card]);
    for hook in hooks {
        team.rests(&card, "Ship needs_input");
        assert_has(&team.last_detail(&card), &format!("{hook} says no."));
        add_hook(&team, hook, "true");
        team.ok(&["retry", &card]);
    }
    team.rests(&card, "Done ready");
}

#[test]
fn a_hook_that_set_up_installs_has_its_say_and_leaves_the_persons_clone_alone() {
    let team = Team::simple_with_a_remote();
    team.write("repo/hooks/commit-msg", "#!/bin/sh\necho 'Checked: yes' >> \"$1\"");
    team.sh("chmod +x hooks/*; git add -A; git commit -qm Hooks; git push -q origin main");
    team.ok(&["settings", "setup_command", "git config core.hooksPath hooks"]);
    let _runner = team.runner();
    team.approve_and_land(&team.card("Add a", "touch a.txt; finish"));
    assert!(team.sh("git -C ../remote.git log -1 --format=%B main").ends_with("Checked: yes"));
    team.sh("! git config core.hooksPath");
}

#[test]
fn a_shell_nodes_git_works_in_a_submodule() {
    let sandbox = TestSandbox::new();
    sandbox.sh("git config --global protocol.file.allow always
        git init -q ../library; git -C ../library commit -q --allow-empty -m Library
        git submodule -q add $SANDBOX/library vendor; git commit -qm Vendor");
    let look =
        "git -C vendor log --format=%s >> $SHARED/seen && git status --short >> $SHARED/seen";
    let nodes = format!("a: {{run: '{look}'}}, b: {{type: 'gate', run: '{look}'}}");
    let team =
        Team::serve(sandbox, template_with(flow(&nodes, "start>a a.succeeded>b b.succeeded>done")));
    let _runner = team.runner();
    team.rests(&team.card("Look", ""), "Work:Review in_review");
    assert_eq!(team.read("shared/seen"), "Library\nLibrary\n");
}

#[test]
fn in_a_fan_out_shell_nodes_run_together_and_never_beside_an_agent() {
    let meet = |own: &str, other: &str| {
        let line = format!(
            "touch $SHARED/{own}
            until [ -e $SHARED/{other} ]; do sleep 0.02; done
            git status && [ ! -e $SHARED/busy ]"
        );
        format!("{{run: {line:?}}}")
    };
    let nodes = format!(
        "out: {{type: 'fan_out'}}, a: {{type: 'agent'}}, b: {}, c: {}, in: {{type: 'fan_in'}}",
        meet("b", "c"),
        meet("c", "b")
    );
    let team = with_flow(
        &nodes,
        "start>out out>a out>b out>c a.succeeded>in b.succeeded>in c.succeeded>in in.succeeded>done",
    );
    let _runner = team.runner();
    let card = team.card("Together", "touch $SHARED/busy a.txt; finish; rm $SHARED/busy");
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.ok(&["diff", &card, "--stat"]), "a.txt  +0  -0");
}
