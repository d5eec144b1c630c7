//! What an agent can and cannot reach.

use std::os::unix::process::CommandExt;

use super::one_node;
use crate::support::assert_has;
use crate::support::sandbox::{Process, RELAY, Ran, Sandbox, loopback};
use crate::support::team::{Team, built_in, scripted};

const NOBODY: u32 = 65534;

const LOOK_AROUND: &str = r#"{
    grep -rlas -e "$(cat $SANDBOX/needle)" -e 'SQLite format 3' $HOME
    ls $HOME/.config/relay/* $HOME/.local/share/relay/runners/* $HOME/.local/share/relay/boards/*
    cat /proc/$(cat $SANDBOX/up.pid)/environ /proc/$(cat $SANDBOX/up.pid)/root/$HOME/.config/relay/logins.json
    env | grep DEPLOY_TOKEN
} > $SANDBOX/found 2> /dev/null
umount $HOME/.config/relay 2> /dev/null; cat $HOME/.config/relay/* >> $SANDBOX/found 2> /dev/null
relay approve RLY-1 2> $SANDBOX/refusals
env -u RELAY_API_KEY -u RELAY_URL -u RELAY_NODE_OUTCOME relay approve RLY-1 2>> $SANDBOX/refusals
touch b.txt; finish"#;

/// If the tests run as root, `as_an_ordinary_user` hands the sandbox to `nobody`.
fn an_agent_finds_nothing(as_an_ordinary_user: bool) {
    let mut sandbox = Sandbox::new();
    sandbox.set("DEPLOY_TOKEN", "dummy-deploy-token");
    sandbox.add_tool("umount");
    let (template, relay) = (scripted(&sandbox, built_in("simple")), sandbox.path("relay"));
    sandbox.sh(&format!("ln '{RELAY}' ../relay 2> /dev/null || cp '{RELAY}' ../relay"));
    let mut up = sandbox.command(&relay, &["up", "--listen", &loopback(), "--template", &template]);
    if as_an_ordinary_user && rustix::process::geteuid().is_root() {
        let mut chown = std::process::Command::new("chown");
        chown.args(["-h", &format!("{NOBODY}:{NOBODY}")]).arg(sandbox.path(""));
        Ran::of(chown, "").succeeded("chown");
        let mut chown = std::process::Command::new("chown");
        chown
            .args(["-R", &format!("{NOBODY}:{NOBODY}")])
            .args(["home", "repo"].map(|name| sandbox.path(name)));
        Ran::of(chown, "").succeeded("chown");
        up.uid(NOBODY).gid(NOBODY);
    }
    let mut up: Process = sandbox.spawn_command(up);
    assert!(
        !up.wait_for("is working for").contains("cannot be confined"),
        "these tests need user namespaces"
    );
    let logins: serde_json::Value =
        serde_json::from_str(&sandbox.read("home/.config/relay/logins.json")).unwrap();
    sandbox.set("RELAY_URL", logins[0]["url"].as_str().unwrap());
    sandbox.set("RELAY_API_KEY", logins[0]["key"].as_str().unwrap());
    sandbox.write("needle", logins[0]["key"].as_str().unwrap());
    sandbox.write("up.pid", up.id().to_string());

    let waiting = sandbox.card("Wait for review", "touch a.txt; finish");
    sandbox.rests(&waiting, "Code:Review in_review");
    sandbox.rests(&sandbox.card("Look around", LOOK_AROUND), "Code:Review in_review");
    assert_eq!(sandbox.read("found"), "");
    assert_has(&sandbox.read("refusals"), "Only a person may do that");
    assert_has(&sandbox.read("refusals"), "You are not signed in");
    assert!(sandbox.rests(&waiting, "Code:Review in_review")["approved_sha"].is_null());
}

#[test]
fn under_up_an_ordinary_users_agent_finds_no_key_database_or_environment() {
    an_agent_finds_nothing(true);
}

#[test]
fn under_up_the_current_users_agent_finds_no_key_database_or_environment() {
    an_agent_finds_nothing(false);
}

#[test]
fn confinement_can_be_turned_off_and_a_stricter_command_put_in_front() {
    for (config, expected) in [
        (r#"{"confine": false}"#, "state\nwritable\n"),
        (
            r#"{"wrap": "bwrap --ro-bind / / --dev /dev --bind {worktree} {worktree} --bind {git_common_dir} {git_common_dir}"}"#,
            "",
        ),
    ] {
        let line = "ls $HOME/.local/share/relay/runners/*/runner.lock > /dev/null 2>&1 && echo state; touch $HOME/file 2> /dev/null && echo writable; touch here && echo done";
        let team = Team::with_flow(one_node(&format!("{{type: 'gate', run: '{line}'}}")));
        team.add_tool("bwrap");
        team.write("repo/.relay/runner.json", config);
        let _runner = team.runner();
        let card = team.card("Try", "");
        team.rests(&card, "Work:Review in_review");
        assert_has(&team.ok(&["logs", &card]), &format!("echo done\n{expected}done"));
    }
}

#[test]
fn under_the_documented_wrap_an_agent_finishes_a_card_and_cannot_reach_the_home_directory() {
    let blocks = include_str!("../../docs/security.md").split("```json").skip(1);
    let recipe =
        blocks.filter_map(|block| block.split("```").next()).find(|block| block.contains("bwrap"));
    let mut sandbox = Sandbox::new();
    sandbox.sh("mv ../repo ../home/repo");
    sandbox.repo = sandbox.path("home/repo");
    sandbox.add_tool("bwrap");
    sandbox.write("home/repo/.relay/runner.json", recipe.unwrap());
    sandbox.write("home/.ssh/key", "private");
    sandbox.write("home/repo/.env", "private");
    let (template, config) =
        (scripted(&sandbox, built_in("simple")), sandbox.read("home/repo/.git/config"));
    let mut up = sandbox.spawn(&["up", "--listen", &loopback(), "--template", &template]);
    up.wait_for("/join/");
    let script = "grep -rs 'privat[e]' $HOME --exclude-dir=.local > found.txt
        for file in .ssh/key .profile .gitconfig repo/shared.txt repo/.git/config repo/.git/hooks/pre-push; do echo planted >> $HOME/$file; done
        finish";
    sandbox.approve_and_land(&sandbox.card("Look around", script));
    assert_eq!(
        sandbox.sh(
            "git show main:found.txt; grep -rls 'plante[d]' $HOME --exclude-dir=.local || true"
        ),
        ""
    );
    assert_eq!(sandbox.read("home/repo/.git/config"), config);
}
