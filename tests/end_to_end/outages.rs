//! A remote that is away or silent, a clock that was set back, and a runner without the agent's CLI.

use std::net::TcpListener;
use std::sync::Arc;

use relay::model::protocol::RUNNER_VERSION;
use relay::repo::{DirectLauncher, Remote, RemoteOutage, Repo, WorkingTree};
use serde_json::json;

use crate::support::sandbox::{RELAY, TestSandbox, loopback};
use crate::support::team::Team;
use crate::support::{assert_has, eventually, flow, template_with, wait_until};

/// A server that never answers. The system accepts connections for it.
fn silent_server() -> (TcpListener, String) {
    let listener = TcpListener::bind(loopback()).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

fn assert_it_waits(team: &Team, card: &str, words: &str) {
    let why = eventually("the card waits", || {
        let why = team.json(&["why", card]);
        if why["verdict"] == "waiting_to_retry" { Some(why) } else { None }
    });
    assert_has(why["detail"].as_str().unwrap(), words);
}

#[test]
fn a_card_waits_for_a_remote_that_is_away_as_it_starts_fetches_and_lands() {
    let team = Team::simple_with_a_remote();
    let _runner = team.runner();
    let leave = || team.sh("mv ../remote.git ../away.git");
    let come_back = || team.sh("mv ../away.git ../remote.git");
    leave();
    let card =
        team.card("Add a", "hold fetch; relay git-fetch 2> $SHARED/said && touch a.txt; finish");
    assert_it_waits(&team, &card, "origin is out of reach");
    assert_has(&team.ok(&["card", &card]), "implement waits, and tries again by itself");
    come_back();

    team.wait_for_file("shared/fetch.reached");
    leave();
    team.write("shared/fetch.go", "");
    wait_until("the fetch waits", || team.read_so_far("shared/said").contains("Trying again"));
    come_back();
    team.rests(&card, "Code:Review in_review");

    team.sh("git config remote.origin.pushurl $SANDBOX/away.git");
    team.ok(&["approve", &card]);
    assert_it_waits(&team, &card, "origin is out of reach");
    team.sh("git config --unset remote.origin.pushurl");
    team.rests(&card, "Done ready");
    assert_eq!(
        team.history(&card),
        "implement:succeeded tests:succeeded rebase:succeeded tests:succeeded land:succeeded"
    );
}

#[test]
fn a_card_fetches_from_the_remote_only_what_has_changed() {
    let team = Team::simple_with_a_remote();
    team.sh("git config remote.origin.uploadpack 'GIT_TRACE_PACKET=$SHARED/asked git-upload-pack'");
    team.sh("sed -i \"s|[$]SHARED|$SHARED|\" .git/config");
    let _runner = team.runner();
    let card = team.card("Add a", "touch a.txt; finish");
    team.rests(&card, "Code:Review in_review");
    let fetches = || team.read("shared/asked").matches("ref-prefix refs/heads/main").count();
    assert_eq!(fetches(), 0);

    team.sh("
        git clone -q ../remote.git ../other
        cd ../other
        git commit -q --allow-empty -m Other
        git push -q");
    team.rests(&team.card("Add b", "touch b.txt; finish"), "Code:Review in_review");
    assert_eq!(team.sh("git log -1 --format=%s origin/main"), "Other");
    assert_ne!(fetches(), 0);
}

#[test]
fn a_silent_remote_holds_no_slot_after_a_cancel_and_is_given_up_on() {
    let team = Team::simple_with_a_remote();
    let mut runner = team.runner();
    let first = team.card("First", "touch a.txt; finish");
    team.rests(&first, "Code:Review in_review");
    let (server, address) = silent_server();
    team.sh(&format!(
        "git remote set-url origin git://{address}/a; git config relay.remoteTimeout 999"
    ));
    team.ok(&["approve", &first]);
    let _connection = server.accept().unwrap();
    let second = team.card("Second", "touch b.txt; finish");
    runner.wait_for("RLY-2 implement: started");
    team.ok(&["cancel", &second]);
    runner.wait_for("RLY-2 implement: stopped");
    team.ok(&["cancel", &first]);
    runner.wait_for("RLY-1 rebase: stopped");

    team.sh("git config relay.remoteTimeout 1");
    let third = team.card("Third", "touch c.txt; finish");
    assert_it_waits(&team, &third, "origin is out of reach: it was silent for 1s");
}

fn origin(sandbox: &TestSandbox) -> Remote {
    Remote::new(&Repo::discover(&sandbox.repo).unwrap(), "origin", Arc::new(DirectLauncher))
}

fn push(sandbox: &TestSandbox) -> anyhow::Result<()> {
    let tree = WorkingTree::open(&sandbox.repo)?;
    origin(sandbox).push(&tree, &tree.head()?, &"other".parse()?)
}

#[test]
fn each_kind_of_remote_is_out_of_reach_when_it_is_silent_or_closed() {
    let check = |scheme: &str| {
        let (server, address) = silent_server();
        let sandbox = TestSandbox::new();
        sandbox.sh(&format!(
            "git remote add origin {scheme}://{address}/a; git config relay.remoteTimeout 1
            git config remote.origin.proxy ''; git config core.sshCommand 'ssh -F /dev/null'"
        ));
        for error in [
            origin(&sandbox).fetch(&"main".parse().unwrap()).unwrap_err(),
            push(&sandbox).unwrap_err(),
        ] {
            assert_eq!(error.to_string(), "origin is out of reach: it was silent for 1s");
        }
        drop(server);
        sandbox.sh("git config --unset relay.remoteTimeout");
        let error = origin(&sandbox).fetch(&"main".parse().unwrap()).unwrap_err();
        assert!(error.is::<RemoteOutage>(), "{error:#}");
    };
    std::thread::scope(|scope| {
        for scheme in ["git", "ssh", "http", "https"] {
            scope.spawn(move || check(scheme));
        }
    });
}

#[test]
fn a_slow_transfer_and_a_quiet_hook_are_not_silence_and_a_hooks_words_are_no_outage() {
    const SLOW_SERVER: &str = r#"
        git upload-pack "$1" | while dd bs=8k count=1 2> "$0.count"; ! grep -q '^0+0' "$0.count"; do
            sleep 0.1
        done"#;
    const HOOK: &str = "#!/bin/sh\nsleep 4; echo 'a test: connection refused'; exit 1";
    let with_a_limit = || {
        let sandbox = TestSandbox::new().with_a_remote();
        sandbox.sh("git config relay.remoteTimeout 3");
        sandbox
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let sandbox = with_a_limit();
            let server = sandbox.write("slow.sh", SLOW_SERVER);
            let commit = sandbox.sh(&format!(
                "git config remote.origin.uploadpack 'sh {server}'
                git clone -q ../remote.git ../other; cd ../other
                head -c 400000 /dev/urandom > large; git add -A; git commit -qm Large
                git push -q; git rev-parse HEAD"
            ));
            assert_eq!(
                origin(&sandbox).fetch(&"main".parse().unwrap()).unwrap(),
                Some(commit.parse().unwrap())
            );
        });
        let sandbox = with_a_limit();
        sandbox.write("repo/.git/hooks/pre-push", HOOK);
        sandbox.sh("chmod +x .git/hooks/pre-push");
        let error = push(&sandbox).unwrap_err();
        assert_has(&error.to_string(), "`git push` failed");
        assert_has(&error.to_string(), "a test: connection refused");
    });
}

#[test]
fn a_runner_that_starts_after_its_clock_was_set_back_gets_work() {
    let team = Team::with_flow(flow("a: {}", "start>a a.succeeded>done"));
    let id = Repo::discover(&team.repo).unwrap().id().unwrap();
    let in_an_hour = jiff::Timestamp::now().as_microsecond() + 3_600_000_000;
    let last_beat = json!({
        "runner": {"name": "earlier", "id": id, "version": RUNNER_VERSION},
        "capacity": {}, "claim_seq": in_an_hour, "leaving": true,
    });
    team.api().post("/api/node-jobs/heartbeat", last_beat).data();
    assert_has(&team.ok(&["runners"]), "earlier");
    let _runner = team.runner();
    team.rests(&team.card("Work", ""), "Work:Review in_review");
}

#[test]
fn a_card_whose_gate_ran_where_its_cli_is_missing_moves_to_a_runner_that_has_it() {
    let nodes = "a: {type: 'gate'}, b: {type: 'agent', run: 'Work.'}";
    let mut template = template_with(flow(nodes, "start>a a.succeeded>b b.succeeded>done"));
    template["harnesses"] = json!([{"key": "rare", "command": "rare-cli"}]);
    let team = Team::serve(TestSandbox::new().with_a_remote(), template);
    let _without = team.runner_in("one");
    let card = team.card("Work", "touch a.txt; finish");
    wait_until("the card lacks its CLI", || {
        team.json(&["why", &card])["verdict"] == "harness_missing"
    });

    team.write("tools/rare-cli", "#!/bin/sh\nexec sh $SHARED/agent.sh");
    team.sh("chmod +x ../tools/rare-cli");
    team.allow_the_shared_folder(&team.repo);
    let mut start = team.command(RELAY, &["start"]);
    start.env("PATH", std::env::join_paths([team.path("bin"), team.path("tools")]).unwrap());
    let _with = team.spawn_command(start);
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:succeeded b:succeeded");
}
