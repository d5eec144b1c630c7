//! Which account each real CLI's jobs use, and what `relay up` and `doctor` say of that.

use serde_json::{Value, json};

use super::real_agents::{RealCliBoard, install};
use crate::support::assert_has;
use crate::support::sandbox::{RELAY, TestSandbox};

fn subscribe(sandbox: &TestSandbox) {
    let account = json!({
        "accessToken": "the-subscription", "refreshToken": "unused", "expiresAt": 4102444800000_i64,
        "scopes": ["user:inference"], "subscriptionType": "max",
    });
    sandbox.write("home/.claude/.credentials.json", json!({"claudeAiOauth": account}).to_string());
}

/// Runs a card. Checks what `relay up` has said, and what the model's service was shown.
#[track_caller]
fn check(cli: &str, prepare: impl FnOnce(&mut TestSandbox), billing: &str, credential: &str) {
    let rules = json!([{"match": "", "shell": ["relay needs-input RLY-1 Well?"]}]);
    let studio = RealCliBoard::prepared(cli, rules, prepare);
    let card = studio.sandbox.card("Anything", "");
    studio.sandbox.rests(&card, "Code needs_input");
    assert_has(&studio.up.output(), billing);
    let requests = studio.requests();
    let request: &Value = requests.iter().find(|request| request["rule"] == 0).unwrap();
    assert_eq!(request["credential"], credential);
}

#[test]
fn a_subscription_is_used_before_a_key_in_the_shell_unless_pass_env_names_that() {
    let billing = "billing a subscription, and not ANTHROPIC_API_KEY";
    check("claude", |sandbox| subscribe(sandbox), billing, "Bearer the-subscription");
    let pass_the_key = |sandbox: &mut TestSandbox| {
        subscribe(sandbox);
        sandbox.write("repo/.relay/runner.json", r#"{"pass_env": ["ANTHROPIC_API_KEY"]}"#);
    };
    check("claude", pass_the_key, "billing an API key", "model-stub-dummy-key");
}

#[test]
fn a_providers_own_variables_reach_its_jobs() {
    let use_foundry = |sandbox: &mut TestSandbox| {
        let address = sandbox.env.remove("ANTHROPIC_BASE_URL").unwrap();
        sandbox.env.remove("ANTHROPIC_API_KEY");
        sandbox.set("CLAUDE_CODE_USE_FOUNDRY", "1");
        sandbox.set("ANTHROPIC_FOUNDRY_BASE_URL", &address);
        sandbox.set("ANTHROPIC_FOUNDRY_API_KEY", "foundry-key");
    };
    check("claude", use_foundry, "billing Microsoft Foundry", "foundry-key");
    let name_a_key = |sandbox: &mut TestSandbox| {
        sandbox.env.remove("OPENAI_API_KEY");
        sandbox.set("OUR_KEY", "our-key");
        sandbox.sh("sed -i s/OPENAI_API_KEY/OUR_KEY/ ~/.codex/config.toml");
    };
    check("codex", name_a_key, "billing the provider in its settings", "Bearer our-key");
}

#[test]
fn a_card_goes_to_the_only_cli_that_is_set_up() {
    let install_the_others = |sandbox: &mut TestSandbox| {
        for program in ["claude", "codex", "gemini"] {
            install(sandbox, program);
        }
    };
    let billing = "opencode, billing the provider in its settings";
    check("opencode", install_the_others, billing, "model-stub-dummy-key");
}

#[test]
fn doctor_checks_a_sign_in_as_a_job_would_find_it() {
    let mut sandbox = TestSandbox::new();
    install(&sandbox, "codex");
    sandbox.add_tool("unshare");
    sandbox.set("OPENAI_API_KEY", "of-some-project");
    // With no network, and so no board.
    let doctor = |sandbox: &TestSandbox| sandbox.sh(&format!("! unshare -Ucn '{RELAY}' doctor"));
    assert_has(&doctor(&sandbox), "codex is not signed in");

    // This stand-in is signed in by a variable that jobs do not get.
    sandbox.write("bin/claude", "#!/bin/sh\n[ -n \"$SOME_TOKEN\" ]");
    sandbox.sh("chmod +x ../bin/claude");
    sandbox.set("SOME_TOKEN", "dummy");
    assert_has(&doctor(&sandbox), "claude-code is not signed in");
    sandbox.write("repo/.relay/runner.json", r#"{"pass_env": ["SOME_TOKEN"]}"#);
    assert_has(&doctor(&sandbox), "claude-code, billing");
}
