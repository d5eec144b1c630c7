//! The install script, `relay init` and the checklist.

use crate::support::assert_has;
use crate::support::sandbox::{CommandOutput, TestSandbox};
use crate::support::team::Team;

#[test]
fn the_install_script_brings_the_boards_own_binary_and_nothing_else() {
    let team = Team::simple();
    for tool in ["curl", "mktemp", "sha256sum"] {
        team.add_tool(tool);
    }
    let script = team.sh("curl -fsS -H 'Host: elsewhere.example' $RELAY_URL/install");
    assert!(script.contains(&team.url), "{script}");
    assert!(!script.contains("elsewhere"), "{script}");
    let run = |script: &str| CommandOutput::of(team.command("/bin/sh", &[]), script);

    assert_has(&run(&script.replace("sha256=", "sha256=0")).stderr, "SHA-256 differs");
    assert_has(&run(&script.replace("$(uname -s", "$(echo Darwin")).stderr, "cargo install");
    assert_eq!(team.sh("ls -A $HOME/.local/bin"), "");

    assert_has(&run(&script).succeeded("install"), &format!("relay login {}", team.url));
    assert!(team.has_this_build("home/.local/bin/relay"));
}

#[test]
fn init_writes_its_files_commits_nothing_and_then_changes_nothing() {
    let sandbox = TestSandbox::new();
    sandbox.write("repo/AGENTS.md", "\u{feff}# Ours\r\nNo newline");
    let status = || sandbox.sh("git status --porcelain -uall | sed 's/...//'");
    sandbox.ok(&["init", "--dry-run"]);
    assert_eq!(status(), "AGENTS.md");
    sandbox.ok(&["init"]);
    let skills = ["doctor", "onboard", "update"]
        .map(|name| format!(".claude/skills/relay-{name}/SKILL.md\n"))
        .concat();
    assert_eq!(
        status(),
        skills + ".relay/prepare-worktree.sh\n.relay/runner.json\nAGENTS.md\nrelay.md"
    );
    let pointer = sandbox.read("repo/AGENTS.md");
    assert!(pointer.starts_with("\u{feff}# Ours\r\nNo newline\r\n\r\n"), "{pointer:?}");
    assert!(pointer.ends_with("\r\n"), "{pointer:?}");

    sandbox.write("repo/.relay/prepare-worktree.sh", "#!/bin/sh\n");
    sandbox.write("repo/relay.md", sandbox.read("repo/relay.md").replace('\n', "\r\n"));
    assert_eq!(sandbox.json(&["init"]), serde_json::json!([]));
    assert_eq!(sandbox.sh("git rev-list --count HEAD"), "1");
}

#[test]
fn update_moves_the_skills_and_keeps_the_teams_own_lines() {
    let sandbox = TestSandbox::new();
    sandbox.write("repo/.relay/runner.json", "{\n  // Ours\n  \"name\": \"box\",\n}");
    sandbox.ok(&["init"]);
    sandbox.ok(&["update", "--skill-dir", ".agents/skills", "--pointer-file", "GEMINI.md"]);
    assert_eq!(
        sandbox.sh("ls .claude/skills; ls .agents/skills | wc -l; grep -c relay.md GEMINI.md"),
        "3\n1"
    );
    assert_has(&sandbox.read("repo/.relay/runner.json"), "// Ours");
    sandbox.ok(&["update", "--check"]);
}

#[test]
fn init_writes_nothing_if_it_would_overwrite_a_file_or_leave_the_checkout() {
    for (trap, reason) in
        [("echo ours > relay.md", "not Relay's"), ("ln -s $HOME .claude", "out of the checkout")]
    {
        let sandbox = TestSandbox::new();
        sandbox.sh(trap);
        assert_has(&sandbox.fails(&["init"]), reason);
        assert!(!sandbox.path("repo/.relay").exists());
        assert!(!sandbox.path("home/skills").exists());
    }
}

#[test]
fn the_checklist_ticks_itself() {
    let team = Team::simple();
    let open = || {
        let list = team.json(&["setup", "status"]);
        let steps =
            list["steps"].as_array().unwrap().iter().filter(|step| step["command"].is_string());
        steps.map(|step| step["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    team.ok(&["settings", "verify_command", ""]);
    team.ok(&["setup", "report", "test_command", "done"]);
    assert_eq!(open(), "repository test_command runner agent first_card");
    team.ok(&["init"]);
    team.ok(&["settings", "verify_command", "sh test.sh"]);
    assert_eq!(open(), "runner agent first_card");

    let _runner = team.runner();
    team.approve_and_land(&team.card("First", "touch b.txt; finish"));
    assert_eq!(open(), "");
    team.ok(&["key", "create", "laptop", "--role", "runner"]);
    assert_has(&team.ok(&["setup", "status"]), "laptop\n  [ ]  A runner has called in");
}
