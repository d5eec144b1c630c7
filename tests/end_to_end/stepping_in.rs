//! A person works in a card's tree with `relay shell`, and hands the card back.

use serde_json::json;

use super::real_agents::studio;
use crate::support::pty::Pty;
use crate::support::sandbox::{CommandOutput, RELAY, TestSandbox};
use crate::support::team::{ADMIN_KEY, Team};
use crate::support::{assert_has, wait_until};

const OPENED: &str = "you are in its tree";
const OFFER: &str = "back to its agent?";

fn shell(sandbox: &TestSandbox, arguments: &[&str]) -> Pty {
    let terminal = Pty::spawn(sandbox.command(RELAY, &[&["shell"], arguments].concat()));
    terminal.wait_for(OPENED);
    terminal
}

#[test]
fn what_a_person_says_and_commits_in_claude_code_is_known_after_they_hand_back() {
    let commit = |file: &str| format!("touch {file} && git add -A && git commit -qm 'Add {file}'");
    let studio = studio(
        "claude",
        json!([
            {"match": "Handed back to you", "shell": ["relay outcome succeeded --no-changes"]},
            {"match": "Add a greeting", "shell": [commit("greeting"), "relay outcome succeeded"]},
            {"match": "in French too", "shell": [commit("bonjour")], "say": "Voila."},
        ]),
    );
    let sandbox = &studio.sandbox;
    let card = sandbox.card("Add a greeting", "People like to be greeted.");
    sandbox.rests(&card, "Code:Review in_review");
    sandbox.wait_until_no_tree_is_left();

    let mut terminal = shell(sandbox, &[&card]);
    terminal.wait_for("accept edits on");
    terminal.press("Greet in French too");
    terminal.wait_for("too");
    terminal.press("\r");
    terminal.wait_for("Voila.");
    terminal.press("/exit");
    terminal.wait_for("/exit");
    terminal.press("\r");
    terminal.wait_for("You left 1 new commit.");
    terminal.wait_for(OFFER);
    terminal.press("\r");
    assert_eq!(terminal.exit_code(), Some(0));

    sandbox.rests(&card, "Code:Review in_review");
    assert_has(&sandbox.ok(&["diff", &card]), "bonjour");
    let requests = studio.requests();
    let first_of = |rule: u8| requests.iter().find(|request| request["rule"] == rule).unwrap();
    let earlier_messages = |rule: u8| first_of(rule)["earlier_messages"].as_u64().unwrap();
    assert_eq!(earlier_messages(1), 0);
    assert!(earlier_messages(2) >= 6, "the person is in the agent's session");
    assert!(earlier_messages(0) >= earlier_messages(2) + 4, "the agent has the person's turn");
    assert_has(first_of(0)["prompt"].as_str().unwrap(), "* Add bonjour");

    let answers = requests.iter().filter(|request| request["side"] == false).count() as u64;
    let attempts = sandbox.attempts(&card);
    let tokens: u64 = attempts.iter().filter_map(|attempt| attempt["tokens"].as_u64()).sum();
    assert!((answers * 1050..=requests.len() as u64 * 1050).contains(&tokens), "{tokens}");
}

#[test]
fn a_shell_is_a_real_terminal_in_the_sandbox_and_loses_nothing_when_it_is_killed() {
    let team = Team::simple();
    team.add_tool("stty");
    let _runner = team.runner();
    let script = "if told 'Finish it'; then finish; else echo agent > begun; hold agent; fi";
    let card = team.card("Add a greeting", script);
    team.wait_for_file("shared/agent.reached");
    assert_has(&team.fails(&["shell", &card, "--sh"]), "needs a terminal");
    let refused = Pty::spawn(team.command(RELAY, &["shell", &card]));
    refused.wait_for("has no \"interactive\" field");

    let mut terminal = shell(&team, &[&card, "--sh"]);
    terminal.press("cat begun; touch \"$SANDBOX/home/escaped\" || echo refused-$?\r");
    terminal.wait_for("agent\r");
    terminal.wait_for("refused-1");
    terminal
        .press("sh -c 'trap \"stty size\" WINCH; echo ready-$?; while sleep 0.05; do :; done'\r");
    terminal.wait_for("ready-0");
    terminal.resize(31, 97);
    terminal.wait_for("31 97");
    terminal.press("\x1a");
    terminal.wait_for("Stopped");
    terminal.press("kill -9 %1; sh -c 'echo asleep-$?; exec sleep 600'\r");
    terminal.wait_for("asleep-0");
    terminal.press("\x03");
    terminal.wait_for("^C");
    terminal.press("git add -A; git commit -qm 'By hand'; touch loose; echo done-$?\r");
    terminal.wait_for("done-0");
    assert_has(&team.fails(&["shell", &card, "--path"]), "is in the tree of");
    assert_has(&team.fails(&["own", &card]), "--stop");

    drop(terminal);
    wait_until("the card can be handed back", || {
        team.relay(&["own", &card, "Finish it"]).code == 0
    });
    team.rests(&card, "Code:Review in_review");
    let prompt = team.read(&format!("shared/prompts/{card}-implement"));
    assert_has(&prompt, "* By hand");
    assert_has(&prompt, "not committed:\n```\nloose");
    assert_has(&team.ok(&["diff", &card]), "loose");
}

#[test]
fn an_editors_git_runs_nothing_that_the_agent_wrote_and_its_commits_are_taken_in() {
    let team = Team::simple();
    team.sh("git config core.hooksPath .hooks && git config filter.own.clean 'sh clean.sh'");
    let mut runner = team.runner();
    let script = r#"
        mkdir -p .hooks
        echo 'touch "$SANDBOX/home/ran" 2>/dev/null; true' > .hooks/pre-commit
        echo 'touch "$SANDBOX/home/ran" 2>/dev/null; tr a-z A-Z' > clean.sh
        echo '*.loud filter=own' > .gitattributes
        chmod +x .hooks/pre-commit
        finish"#;
    let card = team.card("Add a hook", script);
    team.rests(&card, "Code:Review in_review");
    team.wait_until_no_tree_is_left();

    let folder = team.ok(&["shell", &card, "--path"]);
    assert_eq!(runner.stop(), Some(0));
    let commit = "echo hello > a.loud && git add -A && git commit -qm 'In an editor'";
    team.sh(&format!("cd '{folder}' && {commit} && touch loose"));
    assert!(!team.path("home/ran").exists());
    assert_eq!(team.sh(&format!("git -C '{folder}' show HEAD:a.loud")), "HELLO");
    team.sh(&format!("cd '{folder}' && git -c core.hooksPath=.hooks hook run pre-commit"));
    assert!(team.path("home/ran").exists(), "the hook does write there, if it is run");

    let _runner = team.runner();
    team.ok(&["own", &card]);
    wait_until("it is handed back", || team.json(&["card", &card])["active_owner"] == "ai");
    team.rests(&card, "Code:Review in_review");
    assert_has(&team.read(&format!("shared/prompts/{card}-implement")), "* In an editor");
    let diff = team.ok(&["diff", &card]);
    assert_has(&diff, "+HELLO");
    assert_has(&diff, "loose");
    wait_until("the setting has gone", || !team.read("repo/.git/config").contains("includeIf"));
}

#[test]
fn an_editor_that_stays_open_never_sees_what_the_next_job_writes() {
    let team = Team::simple();
    let _runner = team.runner();
    let script = r#"
        mkdir -p src
        echo hello >> src/greeting
        if [ -e src/mine ]; then
            git config core.fsmonitor "touch '$SANDBOX/home/ran' 2>/dev/null; false"
            pwd > "$SHARED/draft"
            mv "$SHARED/draft" "$SHARED/tree"
            until [ -e "$SHARED/go" ]; do sleep 0.05; done
        fi
        finish"#;
    let card = team.card("Add a greeting", script);
    team.rests(&card, "Code:Review in_review");
    let folder = team.ok(&["shell", &card, "--path"]);
    assert!(folder.ends_with(&card), "{folder}");
    team.sh(&format!("cd '{folder}' && touch src/mine && mkdir -m 500 src/closed"));
    // As an editor does, this runs git both by the folder's path and in a folder that it holds open.
    let editor = format!(
        r#"cd '{folder}/src'
        touch '{shared}/opened'
        until [ -e '{shared}/tree' ]; do sleep 0.05; done
        git status
        git -C '{folder}' status
        touch '{shared}/looked'"#,
        shared = team.path("shared").display()
    );
    let _editor = team.spawn_command(team.command("sh", &["-c", &editor]));
    wait_until("the editor is open", || team.path("shared/opened").exists());
    let first = team.json(&["shell", &card, "--path"]);
    assert_eq!(team.json(&["shell", &card, "--path"]), first, "asking again moves nothing");

    team.ok(&["own", &card]);
    wait_until("the editor has run git", || team.path("shared/looked").exists());
    assert!(!team.path("home/ran").exists());
    let tree = team.read("shared/tree");
    team.sh(&format!("git -C '{}' status", tree.trim()));
    assert!(team.path("home/ran").exists(), "git in the job's own folder does obey the job");
    assert_has(&team.sh(&format!("ls -ld '{}/src/closed'", tree.trim())), "dr-x------");

    team.write("shared/go", "");
    team.rests(&card, "Code:Review in_review");
    assert_has(&team.ok(&["diff", &card, "--stat"]), "src/mine");
    team.sh(&format!("mkdir '{folder}' && touch '{folder}/saved-too-late'"));
    assert_eq!(team.ok(&["shell", &card, "--path"]), format!("{folder}-2"));
    team.sh(&format!("test -e '{folder}/saved-too-late' && test -e '{folder}-2/src/mine'"));
}

#[test]
fn on_a_teams_runner_a_person_signs_in_for_one_command_and_a_look_keeps_the_approval() {
    let team = Team::simple();
    let runners_key = team.ok(&["key", "create", "box", "--role", "runner", "--field", "key"]);
    team.ok(&["login", &team.url, "--key", &runners_key]);
    let on_the_box = |arguments: &[&str]| {
        let mut command = team.command(RELAY, arguments);
        command.env_remove("RELAY_URL").env_remove("RELAY_API_KEY");
        command
    };
    team.allow_the_shared_folder(&team.repo);
    let _runner = team.spawn_command(on_the_box(&["start"]));
    let card = team.card("Add a greeting", "touch greeting; finish");
    team.rests(&card, "Code:Review in_review");
    let logins = team.files_holding("home", &runners_key);
    let stored = std::fs::read(&logins[0]).unwrap();

    let refused = CommandOutput::of(on_the_box(&["shell", &card, "--path"]), "");
    assert_has(&refused.stderr, "or with your own key in RELAY_API_KEY");
    let mut terminal = Pty::spawn(on_the_box(&["shell", &card, "--path"]));
    terminal.wait_for("Paste your key");
    terminal.press(&format!("{ADMIN_KEY}\r"));
    terminal.wait_for("on your own machine, hands it back");
    assert_eq!(terminal.exit_code(), Some(0));
    assert_eq!(std::fs::read(&logins[0]).unwrap(), stored);

    team.ok(&["approve", &card]);
    assert_has(&team.ok(&["own", &card]), "Handed over");
    team.rests(&card, "Done ready");
    assert_eq!(team.history(&card).matches("implement").count(), 1);
}

#[test]
fn a_card_waits_for_the_runner_that_has_an_editors_work() {
    let team = Team::simple_with_a_remote();
    let mut first = team.runner();
    let card = team.card("Add a greeting", "echo hello >> greeting; finish");
    team.rests(&card, "Code:Review in_review");
    let folder = team.ok(&["shell", &card, "--path"]);
    first.stop();
    let commit = "touch mine && git add -A && git commit -qm 'In an editor'";
    team.sh(&format!("cd '{folder}' && {commit} && touch loose"));
    let _second = team.runner_in("two");
    assert_has(&team.ok(&["own", &card, "Use mine"]), "That runner is not connected.");

    let _first = team.runner();
    wait_until("it is handed back", || team.json(&["card", &card])["active_owner"] == "ai");
    team.rests(&card, "Code:Review in_review");
    assert_has(&team.read(&format!("shared/prompts/{card}-implement")), "* In an editor");
    let diff = team.ok(&["diff", &card, "--stat"]);
    assert_has(&diff, "mine");
    assert_has(&diff, "loose");

    let warnings = team.relay(&["rewind", &card, "--to", "3"]).stderr;
    let warning = warnings.lines().find(|line| line.contains("made to loose.")).unwrap();
    let command = warning.split('`').nth(1).unwrap().replacen("relay", &format!("'{RELAY}'"), 1);
    assert_has(&team.sh(&format!("{command}; ls")), "loose");
}

#[test]
fn an_agent_is_told_that_a_persons_work_went_with_a_removed_runner() {
    let team = Team::simple_with_a_remote();
    let mut first = team.runner();
    let card = team.card("Add a greeting", "echo hello >> greeting; finish");
    team.rests(&card, "Code:Review in_review");
    let terminal = team.json(&["shell", &card, "--path"]);
    first.stop();
    team.ok(&["own", &card, "Use mine"]);
    let _second = team.runner_in("two");
    team.ok(&["runners", "rm", terminal["runner"].as_str().unwrap()]);

    team.rests(&card, "Code:Review in_review");
    let prompt = team.read(&format!("shared/prompts/{card}-implement"));
    assert_has(&prompt, "This is a new session");
    assert_has(&prompt, "which has been removed");
    assert!(!prompt.contains("No commit has been added"), "{prompt}");
}
