//! A CLI's sign-in and settings, as its sandboxed jobs and the person's own terminal share them.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::real_agents::install;
use crate::support::sandbox::{CommandOutput, Process, TestSandbox, loopback};
use crate::support::{assert_has, wait_until};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures");
const SIGN_IN: &str = "home/.acme/auth.json";
const FIRST_TOKEN: &str = r#"{"account": {"refresh_token": "refresh-1-end"}}"#;

/// A CLI that runs the lines of its prompt which begin with `$ `, and then asks a question.
const SCRIPTED_CLI: &str = r#"
set -e
refresh() {
    sed "s/refresh-$1-end/refresh-$2-end/" ~/.acme/auth.json > ~/.acme/draft
    mv ~/.acme/draft ~/.acme/auth.json
}
wait_for_token() {
    until grep -q "refresh-$1-end" ~/.acme/auth.json; do sleep 0.05; done
}
eval "$(sed -n 's/^\$ //p')"
relay needs-input "$RELAY_REF" Finished
"#;

/// A person whose `relay up` has the scripted CLI, Acme, as its default agent.
/// The runner ends before its folder goes.
struct AcmeUser {
    up: Process,
    sandbox: TestSandbox,
}

impl AcmeUser {
    fn new(prepare: impl FnOnce(&mut TestSandbox)) -> AcmeUser {
        let mut sandbox = TestSandbox::new();
        sandbox.write(SIGN_IN, FIRST_TOKEN);
        // `relay up` starts only where it finds a built-in CLI.
        sandbox.sh("ln -s true ../bin/gemini");
        prepare(&mut sandbox);
        let user = AcmeUser { up: start(&sandbox), sandbox };
        let folder = json!({
            "path": "~/.acme",
            "moved_to": "$ACME_HOME",
            "sign_in": ["auth.json"],
            "settings": ["settings.txt", "settings.json", "skills/*", "hooks"],
            "overrides": {"settings.json": {"tools": {"sandbox": false}}},
            "copy_from_home": [".acme.json"],
        });
        user.use_harness("acme", json!({"folders": [folder]}));
        user
    }

    fn use_harness(&self, key: &str, needs: Value) {
        let command = format!("sh {}", self.sandbox.write("cli.sh", SCRIPTED_CLI));
        let harness = json!({"key": key, "command": command, "sandbox": needs});
        self.sandbox.ok(&["harness", "set", &self.sandbox.write("cli.json", harness.to_string())]);
        self.sandbox.ok(&["agent", "set", key, "--harness", key]);
        self.sandbox.ok(&["settings", "default_agent", key]);
    }

    fn begin(&self, lines: &[&str]) -> String {
        let script: String = lines.iter().map(|line| format!("$ {line}\n")).collect();
        self.sandbox.card("Work", &script)
    }

    /// Waits for a card's script to reach its end, and returns the log.
    #[track_caller]
    fn finish(&self, card: &str) -> String {
        let log = wait_for_the_question(&self.sandbox, card);
        self.sandbox.ok(&["archive", card]);
        log
    }

    #[track_caller]
    fn run(&self, lines: &[&str]) -> String {
        self.finish(&self.begin(lines))
    }

    #[track_caller]
    fn wait_for_token(&self, file: &str, number: u32) {
        wait_until(&format!("the person has token {number}"), || {
            self.sandbox.read(file).contains(&format!("refresh-{number}-end"))
        });
    }
}

fn start(sandbox: &TestSandbox) -> Process {
    let mut up = sandbox.spawn(&["up", "--listen", &loopback(), "--verify", "sh test.sh"]);
    up.wait_for("is working for");
    up
}

/// Waits until the card's first attempt has ended by asking a person, and returns its log.
#[track_caller]
fn wait_for_the_question(sandbox: &TestSandbox, card: &str) -> String {
    sandbox.rests(card, "Code needs_input");
    wait_until("the attempt has ended", || sandbox.history(card) != "implement:none");
    let log = sandbox.ok(&["logs", card]);
    assert_eq!(sandbox.history(card), "implement:needs_input", "{log}");
    log
}

#[test]
fn a_refresh_goes_both_ways_while_a_job_runs_and_reaches_the_next_job() {
    let user = AcmeUser::new(|_| {});
    let card = user.begin(&["refresh 1 2", "wait_for_token 3", "refresh 3 4"]);
    user.wait_for_token(SIGN_IN, 2);
    user.sandbox.write(SIGN_IN, FIRST_TOKEN.replace('1', "3"));
    user.finish(&card);
    user.wait_for_token(SIGN_IN, 4);
    assert_has(&user.run(&["cat ~/.acme/auth.json"]), "refresh-4-end");
}

#[test]
fn refreshes_in_quick_succession_end_with_the_last() {
    let user = AcmeUser::new(|_| {});
    // The field that never goes back makes Relay write the copy too.
    let write =
        r#"printf '{"account": {"refresh_token": "refresh-%s-end"}, "plan": "max"}' $number"#;
    user.run(&[&format!(
        "for number in $(seq 2 300); do {write} > ~/.acme/auth.json; sleep 0.002; done"
    )]);
    user.wait_for_token(SIGN_IN, 300);
}

#[test]
fn a_sign_in_that_is_moved_and_linked_stays_so() {
    let user = AcmeUser::new(|sandbox| {
        sandbox.write("home/vault/auth.json", FIRST_TOKEN.replace('1', "7"));
        sandbox.sh("mkdir ~/elsewhere; ln -s ../vault/auth.json ~/elsewhere");
        let moved = sandbox.path("home/elsewhere");
        sandbox.set("ACME_HOME", moved.to_str().unwrap());
    });
    user.run(&["grep refresh-7-end $ACME_HOME/auth.json", "refresh 7 8"]);
    user.wait_for_token("home/vault/auth.json", 8);

    let link = user.sandbox.path("home/elsewhere/auth.json");
    assert!(link.is_symlink());
    assert_eq!(link.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(user.sandbox.read(SIGN_IN), FIRST_TOKEN);
}

#[test]
fn a_job_can_change_nothing_in_the_persons_sign_in_but_its_tokens() {
    let user = AcmeUser::new(|_| {});
    let other_file = user.sandbox.write("home/other.json", FIRST_TOKEN.replace('1', "9"));
    for change in [
        "rm ~/.acme/auth.json",
        "echo broken > ~/.acme/auth.json",
        "sed -i s/refresh-1-end// ~/.acme/auth.json",
        r#"sed -i 's/^{/{"plugin": {"token": "t1"}, /' ~/.acme/auth.json"#,
        &format!("ln -sf {other_file} ~/.acme/auth.json"),
    ] {
        user.run(&["grep refresh-1-end ~/.acme/auth.json", change]);
        assert_eq!(user.sandbox.read(SIGN_IN), FIRST_TOKEN, "{change}");
    }
    user.run(&["refresh 1 2"]);
    user.wait_for_token(SIGN_IN, 2);
}

#[test]
fn the_persons_sign_out_signs_jobs_out() {
    let user = AcmeUser::new(|_| {});
    let card = user.begin(&["refresh 1 2", "while [ -e ~/.acme/auth.json ]; do sleep 0.05; done"]);
    user.wait_for_token(SIGN_IN, 2);
    std::fs::remove_file(user.sandbox.path(SIGN_IN)).unwrap();
    user.finish(&card);

    user.run(&[&format!("echo '{FIRST_TOKEN}' > ~/.acme/auth.json")]);
    assert!(!user.sandbox.path(SIGN_IN).exists());
}

#[test]
fn the_next_runner_brings_back_a_refresh_that_a_killed_one_left() {
    let mut user = AcmeUser::new(|_| {});
    let log = user.run(&["echo folder: $ACME_HOME"]);
    let folder = log.lines().find_map(|line| line.strip_prefix("folder: ")).unwrap();
    user.up.kill();
    std::fs::write(Path::new(folder).join("auth.json"), FIRST_TOKEN.replace('1', "2")).unwrap();
    assert_eq!(user.sandbox.read(SIGN_IN), FIRST_TOKEN);

    user.up = start(&user.sandbox);
    user.wait_for_token(SIGN_IN, 2);
}

#[test]
fn only_its_own_clis_jobs_can_read_a_sign_in() {
    let user = AcmeUser::new(|_| {});
    let probe = format!("cat ~/.acme/auth.json {} || true", user.sandbox.path(SIGN_IN).display());
    assert_eq!(user.run(&[&probe]).matches("refresh-1-end").count(), 1);
    user.use_harness("other", json!({}));
    assert_eq!(user.run(&[&probe]).matches("refresh-1-end").count(), 0);
}

#[test]
fn each_job_starts_with_the_persons_settings_and_cannot_change_them() {
    let user = AcmeUser::new(|sandbox| {
        sandbox.write("home/.acme/settings.txt", "mine\n");
        sandbox.write("home/.acme/settings.json", r#"{"tools": {"sandbox": true, "web": true}}"#);
        sandbox.write("home/.acme/history", "private\n");
        sandbox.write("home/.acme.json", "copied\n");
        sandbox.write("home/dotfiles/review/SKILL.md", "skill\n");
        sandbox
            .sh("mkdir ~/.acme/skills; cd ~/.acme/skills; ln -s ~/dotfiles/review; ln -s ~ home");
    });
    user.run(&[
        "cd ~/.acme",
        "if (echo theirs > settings.txt); then exit 1; fi",
        "if cat skills/home/.acme/history; then exit 1; fi",
        "rm settings.txt skills/review; mkdir hooks skills/added skills/.system",
        "echo theirs > settings.txt; echo theirs > .acme.json; echo kept > session",
    ]);
    let log = user.run(&[
        "cd ~/.acme",
        "test ! -e hooks; test ! -e skills/added; test -e skills/.system",
        "tr -d ' \\n' < settings.json",
        "cat settings.txt .acme.json skills/review/SKILL.md session",
    ]);
    assert_has(&log, r#"{"tools":{"sandbox":false,"web":true}}"#);
    assert_has(&log, "mine\ncopied\nskill\nkept");
    assert_eq!(user.sandbox.sh("cat ~/.acme/settings.txt ~/.acme.json"), "mine\ncopied");
}

/// A real CLI with a subscription's sign-in that has expired, and how a person would ask it something.
struct RealCli {
    program: &'static str,
    sign_in_file: &'static str,
    sign_in: Value,
    arguments: &'static [&'static str],
}

/// Starts the stub as the model, the token service and the only way out to HTTPS.
fn start_the_stub(sandbox: &mut TestSandbox, program: &str, rules: Value) -> Process {
    sandbox.add_tool("openssl");
    sandbox.sh("cd ../bin
        names=DNS:platform.claude.com,DNS:auth.openai.com,DNS:chatgpt.com,DNS:oauth2.googleapis.com
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=stub -addext subjectAltName=$names \
            -keyout ../key.pem -out stub.crt
        cat stub.crt >> ../key.pem");
    let stub = || {
        let mut command = std::process::Command::new("python3");
        command.arg(format!("{FIXTURES}/model-stub"));
        command
    };
    let mut serve = stub();
    serve.arg("--script").arg(sandbox.write("rules.json", rules.to_string()));
    serve.arg("--log").arg(sandbox.path("model.jsonl"));
    serve.arg("--certificate").arg(sandbox.path("key.pem"));
    let mut server = sandbox.spawn_command(serve);
    let url = server.url();

    let mut configure = stub();
    configure.args(["env", program, "--url", &url, "--home", &sandbox.env["HOME"]]);
    for word in shlex::split(&CommandOutput::of(configure, "").succeeded("env")).unwrap() {
        if let Some((name, value)) = word.split_once('=')
            && !name.ends_with("_API_KEY")
        {
            sandbox.set(name, value);
        }
    }
    // Jobs can read the folders on PATH.
    let certificate = sandbox.path("bin/stub.crt");
    sandbox.set("NODE_EXTRA_CA_CERTS", certificate.to_str().unwrap());
    sandbox.set("HTTPS_PROXY", &url);
    sandbox.set("NO_PROXY", "127.0.0.1");
    sandbox.set("CODEX_REFRESH_TOKEN_URL_OVERRIDE", &format!("{url}/oauth/token"));
    server
}

/// The job refreshes, and the person's CLI does so with the job's token. The job, which has waited
/// for that, can go on only with the person's.
fn neither_is_signed_out_by_the_others_refresh(
    cli: RealCli,
    configure: impl FnOnce(&mut TestSandbox),
) {
    let wait_for_the_persons_token = format!(
        "relay comment RLY-1 'Your turn'
        until grep -q refresh-3-end ~/{}; do sleep 0.1; done",
        cli.sign_in_file
    );
    let rules = json!([
        {"match": "Add a greeting", "shell": [wait_for_the_persons_token, "relay needs-input RLY-1 Finished"]},
        {"match": "", "say": "Still signed in."},
    ]);
    let mut sandbox = TestSandbox::empty_in(Path::new(env!("CARGO_TARGET_TMPDIR"))).with_a_commit();
    install(&sandbox, cli.program);
    let _stub = start_the_stub(&mut sandbox, cli.program, rules);
    configure(&mut sandbox);
    let sign_in_file = format!("home/{}", cli.sign_in_file);
    sandbox.write(&sign_in_file, cli.sign_in.to_string());

    let _up = start(&sandbox);
    let card = sandbox.card("Add a greeting", "");
    wait_until("the job waits, and the person has its token", || {
        assert!(!sandbox.history(&card).contains("failed"), "{}", sandbox.ok(&["logs", &card]));
        let job_waits = sandbox.ok(&["card", &card]).contains("Your turn");
        job_waits && sandbox.read(&sign_in_file).contains("refresh-2-end")
    });
    let person_asks = || {
        let answer = CommandOutput::of(sandbox.command(cli.program, cli.arguments), "Hello");
        assert_has(&answer.succeeded(cli.program), "Still signed in.");
    };
    person_asks();

    let expired_again = cli.sign_in.to_string().replace("refresh-1-end", "refresh-2-end");
    sandbox.write(&sign_in_file, expired_again);
    person_asks();
    assert_has(&sandbox.read(&sign_in_file), "refresh-3-end");

    wait_for_the_question(&sandbox, &card);
    person_asks();
}

#[test]
fn claude_code_stays_signed_in_on_both_sides() {
    let account = json!({
        "accessToken": "expired", "refreshToken": "refresh-1-end", "expiresAt": 1,
        "scopes": ["user:inference"], "subscriptionType": "max",
    });
    let cli = RealCli {
        program: "claude",
        sign_in_file: ".claude/.credentials.json",
        sign_in: json!({"claudeAiOauth": account}),
        arguments: &["-p"],
    };
    neither_is_signed_out_by_the_others_refresh(cli, |_| {});
}

#[test]
fn codex_stays_signed_in_on_both_sides() {
    let account = json!({"chatgpt_account_id": "stub", "chatgpt_user_id": "stub", "chatgpt_plan_type": "plus"});
    let claims = json!({"exp": 1, "https://api.openai.com/auth": account});
    let expired = format!("e30.{}.c3R1Yg", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
    let tokens = json!({
        "id_token": expired, "access_token": expired, "refresh_token": "refresh-1-end",
        "account_id": "stub",
    });
    let cli = RealCli {
        program: "codex",
        sign_in_file: ".codex/auth.json",
        sign_in: json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}),
        arguments: &["exec", "-"],
    };
    neither_is_signed_out_by_the_others_refresh(cli, |sandbox| {
        let config = json!({"pass_env": ["CODEX_REFRESH_TOKEN_URL_OVERRIDE"]});
        sandbox.write(&format!("repo/{}", relay::runner::CONFIG_PATH), config.to_string());
        sandbox.sh("sed -i 's/^env_key.*/requires_openai_auth = true/' ~/.codex/config.toml");
        sandbox.sh("sed -i '1i features.enable_request_compression = false' ~/.codex/config.toml");
    });
}

#[test]
fn opencode_stays_signed_in_on_both_sides() {
    let account =
        json!({"type": "oauth", "access": "expired", "refresh": "refresh-1-end", "expires": 1});
    let cli = RealCli {
        program: "opencode",
        sign_in_file: ".local/share/opencode/auth.json",
        sign_in: json!({"openai": account}),
        arguments: &["run"],
    };
    neither_is_signed_out_by_the_others_refresh(cli, |sandbox| {
        // A request for a title would refresh at the same moment as the one for the answer.
        let agents = json!({"title": {"disable": true}});
        let settings =
            json!({"autoupdate": false, "enabled_providers": ["openai"], "agent": agents});
        sandbox.write("home/.config/opencode/opencode.json", settings.to_string());
        sandbox.env.remove("OPENCODE_DISABLE_DEFAULT_PLUGINS");
    });
}

/// Google's refresh token lasts, so it is the access token that passes from side to side. A side that
/// had not been given the other's would ask for one more.
#[test]
fn gemini_cli_stays_signed_in_on_both_sides() {
    let file = ".gemini/oauth_creds.json";
    let wait_for_the_persons_token =
        format!("until grep -q access-2-end ~/{file}; do sleep 0.1; done");
    let rules = json!([
        {"match": "Go on", "shell": ["relay needs-input RLY-1 Finished"]},
        {"match": "Add a greeting", "shell": [wait_for_the_persons_token, "relay needs-input RLY-1 Well?"]},
        {"match": "", "say": "Still signed in."},
    ]);
    let mut sandbox = TestSandbox::empty_in(Path::new(env!("CARGO_TARGET_TMPDIR"))).with_a_commit();
    install(&sandbox, "gemini");
    let _stub = start_the_stub(&mut sandbox, "gemini", rules);
    let address = sandbox.env.remove("GOOGLE_GEMINI_BASE_URL").unwrap();
    sandbox.set("CODE_ASSIST_ENDPOINT", &address);
    sandbox.sh("sed -i s/gemini-api-key/oauth-personal/ ~/.gemini/settings.json");
    let file = format!("home/{file}");
    let expired = json!({"access_token": "expired", "refresh_token": "lasting", "expiry_date": 1});
    sandbox.write(&file, expired.to_string());
    let person_asks = || {
        let answer = CommandOutput::of(sandbox.command("gemini", &["--skip-trust"]), "Hello");
        assert_has(&answer.succeeded("gemini"), "Still signed in.");
    };
    let last_request = || sandbox.read("model.jsonl").lines().next_back().unwrap().to_owned();

    let up = start(&sandbox);
    assert_has(&up.output(), "billing a Google account");
    let card = sandbox.card("Add a greeting", "");
    wait_until("the job waits, and the person has its token", || {
        let job_waits = sandbox.ok(&["logs", &card]).contains("until grep");
        job_waits && sandbox.read(&file).contains("access-1-end")
    });
    person_asks();
    assert_has(&last_request(), "Bearer access-1-end");

    sandbox.write(&file, expired.to_string());
    person_asks();
    wait_for_the_question(&sandbox, &card);
    sandbox.ok(&["answer", &card, "Go on"]);
    wait_until("the next job has asked", || sandbox.ok(&["card", &card]).contains("Finished"));
    assert_has(&last_request(), "Bearer access-2-end");
}
