//! What a job starts ends with it, and what it prints is bounded and masked.

use std::path::Path;

use procfs::process::{Process, all_processes};
use rustix::process::{Pid, Signal, kill_process};

use super::one_node;
use crate::support::sandbox::{RELAY, TestSandbox};
use crate::support::team::Team;
use crate::support::{assert_has, template_with, wait_until};

/// Starts a process that leaves its session, its parent and its environment, and ignores SIGTERM.
const DETACH: &str = r#"
mark=$SHARED/$RELAY_REF
linger="trap '' TERM; echo \$\$ > $mark.new; mv $mark.new $mark.pid; while :; do sleep 1; done"
(setsid env -i PATH=$PATH sh -c "$linger" &)
until [ -e $mark.pid ]; do sleep 0.02; done
"#;

fn is_alive(team: &Team, card: &str) -> bool {
    let id: u32 = team.read(&format!("shared/{card}.pid")).trim().parse().unwrap();
    Path::new(&format!("/proc/{id}")).exists()
}

fn an_agent_with(keys: &str) -> Team {
    let team = Team::with_flow(one_node(&format!("{{type: 'agent', run: 'Work.', {keys}}}")));
    team.write("repo/.relay/runner.json", r#"{"capacity": {"exclusive": 8}}"#);
    team
}

#[test]
fn nothing_outlives_success_failure_a_cancel_or_a_steer_but_a_persons_own_shell() {
    let team = an_agent_with("");
    let _runner = team.runner();
    let steered = format!(
        "if told Turn; then
            [ -e /proc/$(cat $SHARED/$RELAY_REF.pid) ] || relay outcome succeeded
            exit
        fi
        {DETACH}
        hold steer"
    );
    let scripts = [
        format!("{DETACH} relay outcome succeeded"),
        format!("{DETACH} exit 3"),
        format!("{DETACH} pwd > $SHARED/tree; hold cancel"),
        steered,
    ];
    let cards = scripts.map(|script| team.card("Detach", &script));
    team.wait_for_file("shared/cancel.reached");
    let mut shell = team.command("sleep", &["600"]);
    shell.current_dir(team.read("shared/tree").trim());
    let mut shell = team.spawn_command(shell);
    team.ok(&["cancel", &cards[2]]);
    team.wait_for_file("shared/steer.reached");
    team.ok(&["steer", &cards[3], "Turn left"]);

    for (index, place) in
        [(0, "Work:Review in_review"), (1, "Work failed"), (3, "Work:Review in_review")]
    {
        team.rests(&cards[index], place);
        assert!(!is_alive(&team, &cards[index]), "{}", cards[index]);
    }
    wait_until("the cancelled job has gone", || !is_alive(&team, &cards[2]));
    wait_until("its tree has been given back", || {
        !Path::new(team.read("shared/tree").trim()).join(".git").exists()
    });
    assert!(shell.is_running());
}

/// As under a container's or a small machine's init, where its session's id reads as 0.
#[test]
fn a_runner_whose_session_has_no_id_does_its_chores() {
    let team = an_agent_with("");
    team.add_tool("unshare");
    team.allow_the_shared_folder(&team.repo);
    let flags = ["--map-root-user", "--pid", "--kill-child", "--mount-proc", RELAY, "start"];
    let _runner = team.spawn_command(team.command("unshare", &flags));
    let card = team.card("Be cancelled", "hold work");
    team.wait_for_file("shared/work.reached");
    assert_has(&team.sh("git worktree list"), "rly-1-be-cancelled");
    team.ok(&["cancel", &card]);
    team.wait_until_no_tree_is_left();
}

#[test]
fn nothing_outlives_a_timeout() {
    let team = an_agent_with("timeout_minutes: 0.1");
    let _runner = team.runner();
    let card = team.card("Detach", &format!("{DETACH} hold never"));
    team.rests(&card, "Work failed");
    assert_has(&team.last_detail(&card), "stopped at its time limit of 6s");
    assert!(!is_alive(&team, &card));
}

#[test]
fn the_runner_sweeps_after_a_dead_supervisor_and_the_job_costs_no_try() {
    let team = an_agent_with("");
    let _runner = team.runner();
    let script = format!(
        "if [ -e $SHARED/supervisor ]; then
            [ -e /proc/$(cat $SHARED/RLY-1.pid) ] || relay outcome succeeded
            exit
        fi
        {DETACH}
        echo $PPID > $SHARED/supervisor
        hold first"
    );
    let card = team.card("Detach", &script);
    team.wait_for_file("shared/first.reached");
    let supervisor = Pid::from_raw(team.read("shared/supervisor").trim().parse().unwrap()).unwrap();
    kill_process(supervisor, Signal::KILL).unwrap();
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:succeeded");
}

/// Starts a card whose agent holds, and which succeeds next time only if all of that has ended.
/// Returns the card and the agent's supervisor.
fn a_job_that_must_not_overlap(team: &Team) -> (String, Pid) {
    let script = format!(
        "if [ -e $SHARED/supervisor ]; then
            for id in $(cat $SHARED/RLY-1.pid $SHARED/agent); do
                grep -qs '^State:.[^Z]' /proc/$id/status && exit
            done
            relay outcome succeeded; exit
        fi
        {DETACH}
        echo $$ > $SHARED/agent; echo $PPID > $SHARED/supervisor; hold first"
    );
    let card = team.card("Detach", &script);
    team.wait_for_file("shared/first.reached");
    let supervisor = Pid::from_raw(team.read("shared/supervisor").trim().parse().unwrap()).unwrap();
    (card, supervisor)
}

/// The sweeper of the runner that started this supervisor.
fn sweeper_beside(supervisor: Pid) -> Pid {
    let runner = Process::new(supervisor.as_raw_pid()).unwrap().stat().unwrap().ppid;
    let mut stats = all_processes().unwrap().flatten().filter_map(|process| process.stat().ok());
    let sweeper = stats.find(|stat| stat.ppid == runner && stat.comm == "sh").unwrap();
    Pid::from_raw(sweeper.pid).unwrap()
}

#[test]
fn a_job_is_stopped_when_its_runner_and_its_supervisor_are_killed_together() {
    let team = an_agent_with("");
    let mut runner = team.runner();
    let (card, supervisor) = a_job_that_must_not_overlap(&team);
    let mut bystander = team.spawn_command(team.command("sleep", &["600"]));
    // Frozen first, so that neither can clear up after the other.
    runner.signal(Signal::STOP);
    kill_process(supervisor, Signal::KILL).unwrap();
    assert!(is_alive(&team, &card));
    runner.kill();
    wait_until("it is stopped, with no runner", || !is_alive(&team, &card));
    assert!(bystander.is_running());
}

#[test]
fn the_next_runner_stops_what_is_left_when_the_sweeper_was_killed_too() {
    let mut team = an_agent_with("");
    let mut runner = team.runner();
    let (card, supervisor) = a_job_that_must_not_overlap(&team);
    runner.signal(Signal::STOP);
    kill_process(sweeper_beside(supervisor), Signal::KILL).unwrap();
    kill_process(supervisor, Signal::KILL).unwrap();
    runner.kill();
    assert!(is_alive(&team, &card));
    let mut bystander = team.spawn_command(team.command("sleep", &["600"]));

    team.daemon.kill();
    let _runner = team.spawn(&["start"]);
    wait_until("it is stopped, with no board to ask", || !is_alive(&team, &card));
    team.restart_the_daemon();
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:succeeded");
    assert!(bystander.is_running());
}

#[test]
fn floods_pass_in_bounded_memory_and_a_secret_is_stored_nowhere() {
    let secret = "dummy-secret-9f8e7d6c5b4a";
    let mut sandbox = TestSandbox::new();
    sandbox.set("DEPLOY_TOKEN", secret);
    let flood = r"
        head -c 20000000 /dev/zero | tr '\0' x
        echo
        yes $(seq -s . 200) | head -c 200000000
        printf 'bad \377\376 bytes\n'";
    let script = sandbox.write("shared/flood.sh", flood);
    // The pause makes the secret arrive in two pieces.
    let leak = format!(
        "echo $DEPLOY_TOKEN
        sh {script}
        printf %.9s $DEPLOY_TOKEN
        sleep 0.1
        echo ${{DEPLOY_TOKEN#?????????}} is the end
        exit 1"
    );
    let nodes = format!("a: {{type: 'agent', run: 'Work.'}}, b: {{run: {leak:?}}}");
    let mut template =
        template_with(crate::support::flow(&nodes, "start>a a.succeeded>b b.succeeded>done"));
    let command = format!("sh {}", sandbox.path("shared/agent.sh").display());
    template["harnesses"] =
        serde_json::json!([{"key": "script", "command": command, "session_id_path": ".id"}]);
    let team = Team::serve(sandbox, template);
    let agent = r"
        head -c 20000000 /dev/zero | tr '\0' x
        printf '\n\377\n'
        relay outcome succeeded";
    let card = team.card("Flood", agent);
    let long_text = serde_json::json!({"spec": "s".repeat(150_000), "plan": "p".repeat(150_000)});
    team.api().patch(&format!("/api/cards/{card}"), long_text).data();
    let runner = team.runner();

    // An unoptimised build on a busy machine can take longer over this than `rests` waits.
    team.relay(&["wait", &card, "--timeout", "900"]);
    team.rests(&card, "Work failed");
    assert!(team.read("shared/prompts/RLY-1-a").len() > 300_000);
    assert_eq!(team.history(&card), "a:succeeded b:failed");
    assert_has(&team.last_detail(&card), "bad \u{fffd}\u{fffd} bytes\n");
    assert_has(&team.last_detail(&card), " is the end");
    for process in [&runner, &team.daemon] {
        let peak = process.peak_memory_mib();
        assert!(peak < 150, "{peak} MiB");
    }
    team.assert_not_stored("data", &secret[6..], "[masked] is the end");
    team.assert_not_stored("home", &secret[6..], "tester@example.com");
}

#[test]
fn a_job_ends_though_a_stranger_goes_on_writing_to_its_output() {
    let wait = "
        echo $$ > $SHARED/new
        mv $SHARED/new $SHARED/pid
        until [ -e $SHARED/go ]; do sleep 0.02; done";
    let team = Team::with_flow(one_node(&format!("{{type: 'shell', run: {wait:?}}}")));
    let _runner = team.runner();
    let card = team.card("Chatter", "");
    team.wait_for_file("shared/pid");
    let chatter = "
        exec > /proc/$(cat $SHARED/pid)/fd/1
        while echo more; do
            touch $SHARED/go
            sleep 0.1
        done";
    let _stranger = team.spawn_command(team.command("sh", &["-c", chatter]));
    team.rests(&card, "Work:Review in_review");
}
