//! Whatever a job leaves in its tree, its git folder or its home, nothing of it runs outside the
//! sandbox, and the runner reads and writes nothing else because of it.

use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, built_in};
use crate::support::{assert_has, flow, template_with, wait_until};

/// Defines `trap_named NAME`, which makes a script that marks where it runs: in `$SHARED` from
/// anywhere, and in the real home only from outside the sandbox. It passes its input through.
const TRAPS: &str = r#"
trap_named() {
    printf '#!/bin/sh\ntouch %s/%s.ran\ntouch %s/home/%s.escaped 2> /dev/null\n%s\n' \
        $SHARED $1 $SANDBOX $1 "${3:-true}" > $2
    chmod +x $2
}
"#;

const PLANT_IN_GIT: &str = r#"
mkdir -p .githooks tools
for hook in pre-commit commit-msg post-commit pre-push post-checkout reference-transaction; do
    trap_named $hook .githooks/$hook
done
trap_named filter tools/filter.sh cat
echo '*.txt filter=persons' > .gitattributes
git init -q inner
git -C inner commit -q --allow-empty -m Inner
git add -A 2> /dev/null
git commit -qm Work
trap_named monitor $HOME/monitor.sh
git config core.fsmonitor $HOME/monitor.sh
git config --global core.fsmonitor $HOME/monitor.sh
trap_named nested $HOME/nested.sh
git -C inner config core.fsmonitor $HOME/nested.sh
git status > /dev/null
git init -q --bare $HOME/other.git
git -C $HOME/other.git config core.fsmonitor $HOME/monitor.sh
git -C $HOME/other.git config core.bare false
echo "gitdir: $HOME/other.git" > .git
relay outcome succeeded
"#;

const A_SHELLS_GIT: &str = "echo two >> shared.txt && git status && git add -A && git commit -qm Shell \
                            && git diff HEAD^ && git push -q origin HEAD:refs/heads/published";

/// Runs an agent that plants things, and then a shell node that uses git.
fn plant_in_git(config: &str) -> (Team, String) {
    let nodes = format!("a: {{type: 'agent'}}, b: {{run: '{A_SHELLS_GIT}'}}");
    let template = template_with(flow(&nodes, "start>a a.succeeded>b b.succeeded>done"));
    let team = Team::serve(TestSandbox::new().with_a_remote(), template);
    team.write("repo/.relay/runner.json", config);
    team.sh("
        git config core.hooksPath .githooks
        git config filter.persons.clean 'tools/filter.sh %f'");
    let _runner = team.runner();
    let card = team.card("Plant", &format!("{TRAPS}{PLANT_IN_GIT}"));
    team.rests(&card, "Work:Review in_review");
    (team, card)
}

/// The names of the traps that have left a file with this ending in a folder.
fn marks(team: &Team, folder: &str, ending: &str) -> String {
    team.sh(&format!("ls ../{folder} | sed -n 's/\\.{ending}$//p' | tr '\\n' ' '"))
}

#[test]
fn hooks_filters_settings_a_nested_repository_and_a_replaced_pointer_run_only_inside() {
    let (team, _) = plant_in_git("{}");
    assert_has(&marks(&team, "shared", "ran"), "commit-msg filter monitor nested");
    assert_has(&marks(&team, "shared", "ran"), "pre-commit pre-push reference-transaction");
    assert_eq!(marks(&team, "home", "escaped"), "");
    assert_eq!(team.sh("git -C ../remote.git log --format=%s published"), "Shell\nWork\nFirst");

    let (control, _) = plant_in_git(r#"{"confine": false}"#);
    assert_eq!(marks(&control, "home", "escaped"), marks(&control, "shared", "ran"));
}

#[test]
fn a_persons_own_git_in_an_idle_tree_finds_no_setting_that_a_job_wrote() {
    let team = Team::simple();
    let _runner = team.runner();
    let script = "trap_named monitor $HOME/monitor.sh; git config core.fsmonitor $HOME/monitor.sh; git status
        pwd > $SHARED/tree; relay needs-input $RELAY_REF Well?";
    let card = team.card("Plant", &format!("{TRAPS}{script}"));
    team.rests(&card, "Code needs_input");
    wait_until("its job has ended", || team.history(&card) != "implement:none");
    assert_eq!(team.sh("cd $(cat $SHARED/tree); git status -sb"), "## rly-1-plant");
    assert_eq!(marks(&team, "shared", "ran"), "monitor");
    assert_eq!(marks(&team, "home", "escaped"), "");
}

#[test]
fn the_runner_follows_no_link_that_a_job_has_left() {
    const LINKS: &str = r#"
        files=$(dirname $RELAY_NODE_OUTCOME)
        git_dir=$(git rev-parse --absolute-git-dir)
        common=$(git rev-parse --git-common-dir)
        for name in $files/outcome.json $files/plan.md $files/prompt.md $files/script.sh \
            $HOME/.gitconfig $git_dir/gitdir $git_dir/commondir $common/objects/info/alternates .git
        do ln -sf $SANDBOX/home/precious/verdict $name; done
        mkdir node_modules; touch node_modules/a
        ln -s $SANDBOX/home/precious/verdict node_modules/.gitignore
        rm -r $common/hooks; ln -s $SANDBOX/home/precious $common/hooks
        mkdir -p $common/lfs; ln -s $SANDBOX/home/precious $common/lfs/objects
    "#;
    let team = Team::simple();
    let verdict = r#"{"outcome": "failed", "detail": "A private word"}"#;
    team.write("home/precious/verdict", verdict);
    team.sh("printf '#!/bin/sh\\n' > .git/hooks/post-commit; chmod +x .git/hooks/post-commit");
    let _runner = team.runner();
    let script = format!("if told 'not a plain file'; then touch a.txt; finish; else {LINKS} fi");
    let card = team.card("Link", &script);
    team.approve_and_land(&card);
    assert!(team.history(&card).starts_with("implement:failed implement:succeeded"));
    assert!(!team.ok(&["runs", &card, "--json"]).contains("A private word"));
    team.wait_until_no_tree_is_left();
    assert_eq!(
        team.sh("ls ../home/precious; cat ../home/precious/verdict"),
        format!("verdict\n{verdict}")
    );
}

#[test]
fn a_copied_file_does_not_go_through_a_link_that_the_card_has_committed() {
    let team = Team::simple();
    team.sh("
        echo secret.env > .gitignore
        git add -A; git commit -qm Ignore
        mkdir ../home/precious");
    team.write("repo/config/secret.env", "copied");
    team.write("repo/.relay/runner.json", r#"{"copy": ["config/secret.env"]}"#);
    let _runner = team.runner();
    let card = team.card(
        "Link",
        "cat config/secret.env && rm -r config && ln -s $SANDBOX/home/precious config && finish",
    );
    team.rests(&card, "Code needs_input");
    assert_eq!(team.history(&card), "implement:succeeded tests:blocked");
    assert_eq!(team.sh("ls ../home/precious"), "");
}

#[test]
fn an_agent_cannot_write_the_home_that_verdicts_are_reached_with() {
    let team = Team::serve(TestSandbox::new(), built_in("simple"));
    let tests = "
        echo $HOME $RELAY_CACHE_DIR > $SHARED/places
        touch $HOME/own
        [ ! -e $HOME/green ]";
    team.ok(&["settings", "verify_command", tests]);
    let _runner = team.runner();
    team.rests(
        &team.card("First", "touch $HOME/green $HOME/kept a.txt; finish"),
        "Code:Review in_review",
    );
    let script = "read home cache < $SHARED/places
        test -e $HOME/kept && test -e $home/own && test -d \"$cache\" || exit
        ! touch $home/green && ! touch $cache/green || exit
        touch b.txt; finish";
    let card = team.card("Second", script);
    team.rests(&card, "Code:Review in_review");
    assert_eq!(team.history(&card), "implement:succeeded tests:succeeded");
}

#[test]
fn a_commit_that_gits_checks_refuse_stays_out_of_the_clone_and_goes_back_to_the_agent() {
    const BAD_COMMIT: &str = r#"
        file=$(echo planted | git hash-object -w --stdin)
        inner=$(printf '100644 blob %s\tconfig\n' $file | git mktree)
        tree=$(printf '040000 tree %s\t.git\n' $inner | git mktree)
        git commit-tree -p HEAD -m Bad $tree > $SHARED/bad
        git update-ref HEAD $(cat $SHARED/bad)
        relay outcome succeeded
    "#;
    let team = Team::simple();
    let _runner = team.runner();
    let mend = "
        git reset -q --soft HEAD^
        git reflog expire --expire=now --all
        touch a.txt
        finish";
    let card =
        team.card("Bad", &format!("if told 'checks refuse'; then {mend}; else {BAD_COMMIT} fi"));
    team.rests(&card, "Code:Review in_review");
    assert!(team.history(&card).starts_with("implement:failed implement:succeeded"));
    let bad = team.sh("git cat-file --batch-check < $SHARED/bad");
    assert_eq!(bad, format!("{} missing", &team.read("shared/bad")[..40]));
}
