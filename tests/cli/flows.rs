//! The verbs that shape a board: flows, templates, stages, agents and the audit.

use serde_json::{Value, json};

use crate::support::team::{Team, built_in};
use crate::support::{assert_has, flow};

#[test]
fn a_pulled_flow_pushes_back_as_a_no_op() {
    let team = Team::simple();
    team.ok(&["stage", "edit", "Code", "--name", "Build"]);
    for key in ["code", "ship"] {
        let file = team.write("flow.json", team.ok(&["flow", key, "--json"]));
        assert_has(&team.ok(&["flow-push", key, &file]), "Nothing has changed.");
        assert_eq!(team.json(&["flow", key])["version"], 1);
    }
    assert_eq!(
        team.json(&["flow", "code"])["derived"],
        json!({"pulls_from": "Next up", "lands_on": "Build:Review"})
    );
}

#[test]
fn a_changed_push_is_a_new_version_and_a_stale_one_is_refused() {
    let team = Team::simple();
    let mut document = team.json(&["flow", "code"]);
    let put = |key: &str, document: &Value| {
        team.api().call("PUT", &format!("/api/flows/{key}"), document)
    };
    document["nodes"][0]["run"] = json!("Do it.");
    assert_eq!(put("code", &document).data()["version"], 2);
    put("code", &document).refused(409, "stale_version");
    put("other", &document).refused(422, "key_mismatch");
    (document["key"], document["version"]) = (json!("other"), Value::Null);
    put("other", &document).refused(422, "stage_occupied");
    document["trigger"]["stage"] = json!("QA");
    put("other", &document).refused(422, "unknown_stages");
    put("other", &json!({"key": "other"})).refused(422, "invalid_document");
    team.ok(&["stage", "add", "QA"]);
    assert_eq!(put("other", &document).status, 201);
    assert_has(&team.ok(&["flow", "other"]), "The column before QA is Ship, a work stage.");
    assert_eq!(team.json(&["flow", "code", "--disable"])["version"], 2);
}

#[test]
fn a_file_as_people_save_it_reads_the_same_as_a_clean_one() {
    let team = Team::simple();
    let mut flow = flow(
        "révision: {type: 'agent', run: 'Vérifie // ça\\nbien'}",
        "start>révision révision.succeeded>done",
    );
    flow["trigger"]["stage"] = json!("Code");
    let mut template = built_in("simple");
    (template["flows"], template["stages"][0]["name"]) = (json!([flow]), json!("Idées"));
    for (verb, document) in
        [(&["flow-check"][..], flow), (&["template", "apply", "--dry-run"], template)]
    {
        let clean = format!("{document:#}");
        let read = |bytes: &[u8]| team.json(&[verb, &[&team.write("file.json", bytes)]].concat());
        let edited = format!(
            "// Ours\n{}/* end */",
            clean.replace("\"\n", "\", // why\n").replace("}\n", "},\n")
        );
        let windows = format!("\u{feff}{}", edited.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [edited.as_bytes(), windows.as_bytes(), &utf16] {
            assert_eq!(read(saved), read(clean.as_bytes()));
        }
    }
}

#[test]
fn an_exported_template_makes_the_same_board() {
    let team = Team::simple();
    team.ok(&["stage", "add", "Ideas", "--type", "queue", "--before", "Backlog"]);
    team.ok(&["stage", "edit", "Code", "--wip-limit", "0", "--category", "planning"]);
    team.ok(&["agent", "set", "Quick", "--harness", "codex", "--model", "small"]);
    team.ok(&["settings", "stale_after_s", "90"]);
    team.ok(&["flow", "ship", "--disable"]);
    let exported = team.json(&["template", "export"]);
    assert_eq!(
        Team::serve(crate::support::sandbox::Sandbox::new(), exported.clone())
            .json(&["template", "export"]),
        exported
    );
    assert_eq!(
        team.ok(&["template", "apply", &team.write("same.json", exported.to_string())]),
        "The board already matches the template."
    );
}

#[test]
fn admin_verbs_refuse_to_break_what_is_in_use() {
    let team = Team::simple();
    team.ok(&["create", "A card"]);
    team.ok(&[
        "harness",
        "set",
        &team.write("h.json", r#"{"key": "own", "command": "own [--model {model}]"}"#),
    ]);
    team.ok(&["agent", "set", "Own", "--harness", "own"]);
    team.ok(&["settings", "default_agent", "Own"]);
    for (command, words) in [
        ("stage rm Backlog", "Backlog holds RLY-1. Move it first."),
        ("stage rm Code", "The flow code works in Code."),
        ("stage edit Ship --type queue", "The flow ship works in Ship."),
        ("stage edit Ship --name code", "already a stage named Code"),
        ("stage edit Backlog --sublanes review", "Only a work or planning stage has sub-lanes."),
        ("agent set X --harness codx", "Did you mean \"codex\"?"),
        ("agent rm Own", "Own is the default agent."),
        ("harness rm own", "The agent Own uses own."),
        ("harness rm codex", "Built-in ones stay."),
        ("settings default_agent Nobody", "no agent \"Nobody\""),
        ("settings lease_shared_s soon", "lease_shared_s: invalid type"),
        ("settings verify_comand x", "Did you mean \"verify_command\"?"),
    ] {
        assert_has(&team.fails(&command.split(' ').collect::<Vec<_>>()), words);
    }
    team.ok(&["settings", "default_agent", ""]);
    team.ok(&["agent", "rm", "own"]);
    team.ok(&["harness", "rm", "own"]);
    assert_eq!(team.ok(&["settings", "verify_command", "true"]), "verify_command is now true.");
}

#[test]
fn the_audit_names_the_checks_that_only_ci_runs() {
    let team = Team::simple();
    let workflow = |on: &str, steps: &str| {
        format!("on: {on}\njobs:\n  ci:\n    steps:\n      - uses: actions/checkout@v4\n{steps}")
    };
    let steps = "      - run: npm ci && npm test\n      - run: |\n          # lint\n          test -f x\n          cargo clippy \\\n            --all-targets\n          npx eslint .\n";
    team.write(
        "repo/.github/workflows/ci.yml",
        format!("\u{feff}{}", workflow("[push]", steps).replace('\n', "\r\n")),
    );
    team.write(
        "repo/.github/workflows/nightly.yml",
        workflow("schedule", "      - run: make soak-test\n"),
    );
    team.write(
        "repo/.gitlab-ci.yml",
        "unit:\n  script:\n    - pip install pytest\n    - uv run pytest -q\n",
    );
    team.ok(&["settings", "verify_command", "npm run test"]);
    let finding = &team.json(&["audit", "code"])["findings"][0];
    assert_eq!(finding["check"], "ci_parity");
    assert_eq!(
        finding["evidence"],
        "`cargo clippy --all-targets` in .github/workflows/ci.yml, `npx eslint .` in .github/workflows/ci.yml, `uv run pytest -q` in .gitlab-ci.yml."
    );

    // The same checks, in other words and by way of make, a package script and a shell script.
    team.write(
        "repo/Makefile",
        "all: lint\n\t@.venv/bin/python -m pytest\nlint:\n\tcargo +stable clippy\n",
    );
    team.write("repo/package.json", r#"{"scripts": {"test": "sh tools/js.sh"}}"#);
    team.write("repo/tools/js.sh", "node_modules/.bin/eslint src\n");
    team.ok(&["settings", "verify_command", "npm run test && make all"]);
    assert_eq!(team.ok(&["audit"]), "code: 0 findings in 0 runs\nship: 0 findings in 0 runs");

    team.write("repo/tools/ci.sh", "mypy .\n");
    let steps = "      - run: ./tools/ci.sh\n      - uses: golangci/golangci-lint-action@v6\n      - uses: dorny/test-reporter@v2\n";
    team.write("repo/.github/workflows/ci.yml", workflow("[push]", steps));
    assert_eq!(
        team.json(&["audit", "code"])["findings"][0]["evidence"],
        "`mypy .` in .github/workflows/ci.yml, `golangci-lint` in .github/workflows/ci.yml."
    );
}

#[test]
fn an_earlier_version_can_be_printed_and_pushed_back() {
    let team = Team::simple();
    let mut flow = team.json(&["flow", "code"]);
    flow["nodes"][0]["max_retries"] = json!(5);
    team.ok(&["flow-push", "code", &team.write("new.json", flow.to_string())]);
    team.ok(&["stage", "edit", "Code", "--name", "Build"]);
    team.ok(&[
        "flow-push",
        "code",
        &team.write("old.json", team.ok(&["flow", "code", "--at", "1"])),
    ]);
    assert_eq!(team.ok(&["flow", "code", "--field", "nodes.0.max_retries"]), "1");
    assert_eq!(
        team.ok(&["flow", "code", "--history"]).lines().map(|line| &line[..2]).collect::<Vec<_>>(),
        ["v3", "v2", "v1"]
    );
    assert_has(&team.fails(&["flow", "code", "--at", "9"]), "versions 1 to 3");
}
