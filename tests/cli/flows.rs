//! The verbs that shape a board: flows, templates, stages, agents and the audit.

use serde_json::{Value, json};

use crate::support::flow;
use crate::support::sandbox::TestSandbox;
use crate::support::served_board::ServedBoard;
use crate::support::team::{Team, built_in};
use crate::support::terminal::assert_transcript;

#[test]
fn a_pulled_flow_pushes_back_as_a_no_op() {
    let team = Team::simple();
    team.ok(&["stage", "edit", "Code", "--name", "Build"]);
    for key in ["code", "ship"] {
        let file = team.write("flow.json", team.ok(&["flow", key, "--json"]));
        team.ok(&["flow-push", key, &file]);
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
    document["key"] = json!("other");
    document["version"] = Value::Null;
    put("other", &document).refused(422, "stage_occupied");
    document["trigger"]["stage"] = json!("QA");
    put("other", &document).refused(422, "unknown_stages");
    put("other", &json!({"key": "other"})).refused(422, "invalid_document");
    team.ok(&["stage", "add", "QA"]);
    assert_eq!(put("other", &document).status, 201);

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
    template["flows"] = json!([flow]);
    template["stages"][0]["name"] = json!("Idées");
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
    team.ok(&["settings", "card_budget_usd", "none"]);
    team.ok(&["settings", "harness_caps.codex", "2"]);
    team.ok(&["flow", "ship", "--disable"]);
    let exported = team.json(&["template", "export"]);
    assert_eq!(exported["settings"]["card_budget_usd"], "none");
    assert_eq!(exported["settings"]["harness_caps"], json!({"codex": 2}));
    let copy = Team::serve(TestSandbox::new(), exported.clone());
    assert_eq!(copy.json(&["template", "export"]), exported);
    assert_eq!(
        team.ok(&["template", "apply", &team.write("same.json", exported.to_string())]),
        "The board already matches the template."
    );
}

#[test]
fn editing_a_flow() {
    let board = ServedBoard::simple();
    let _runner = board.runner_with("laptop", "{harnesses: ['claude-code'], capabilities: {}}");
    let broken = flow("a: {max_retrys: 1}, b: {}", "start>a a.succeeded>bb");
    board.sandbox.write("repo/broken.json", broken.to_string());
    let mut terminal = board.terminal();
    terminal.run(
        r#"
        relay flow
        relay flow code
        relay flow cod
        relay flow ship --json > ship.json
        relay flow-push ship ship.json
        sed -i 's/"max_loops": 5/"max_loops": 2/' ship.json && relay flow-check ship.json
        relay flow-push ship ship.json
        relay flow-push ship ship.json
        relay flow-push code ship.json
        relay flow-check broken.json
        relay flow ship --history
        relay flow ship --at 9
        relay stage add Design --before Ship
        relay flow ship
        relay flow ship --delete
        relay flow
        "#,
    );
    assert_transcript!(terminal);
}

#[test]
fn templates() {
    let board = ServedBoard::simple();
    let mut terminal = board.terminal();
    terminal.run(
        "relay template list
        relay template export | head -n 12
        relay template export > same.json && relay template apply same.json
        relay template apply planned --dry-run
        relay template apply planned
        relay flow
        relay template apply planed
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn figures_and_the_audit() {
    let board = ServedBoard::simple();
    let runner = board.runner_with("laptop", "{harnesses: ['claude-code', 'codex']}");
    let mut terminal = board.terminal();
    terminal.run("relay flow-stats code");

    board.add_card("Add a greeting", "Next up");
    runner.write_and_test("a1", "greeting.txt");
    let mut code = board.api.get("/api/flows/code");
    code["nodes"][0]["llm"] = json!("Codex");
    code["nodes"][1]["max_retries"] = json!(1);
    board.api.call("PUT", "/api/flows/code", &code).data();
    board.add_card("Add a farewell", "Next up");
    let mut job = runner.claim("implement");
    job.commit("b2", "farewell.txt");
    job.finish(200, "{outcome: 'succeeded', tokens: 52000}");
    runner.claim("tests").finish(15, "{outcome: 'failed'}");
    runner.claim("tests").finish(14, "{outcome: 'succeeded'}");
    let workflow = "on: push\njobs:\n  ci:\n    steps:\n      - run: cargo clippy\n";
    board.sandbox.write("repo/.github/workflows/ci.yml", workflow);
    terminal.run(
        "# Two cards have been through the flow, each on a version and an agent of its own.
        relay flow-stats code
        relay flow-stats code --card 1
        relay flow-stats code --window 1y
        relay audit
        cd .. && relay audit ship
        ",
    );
    assert_transcript!(terminal);
}

#[test]
fn the_audit_names_the_checks_that_only_ci_runs() {
    let team = Team::simple();
    let workflow = |on: &str, steps: &str| {
        format!("on: {on}\njobs:\n  ci:\n    steps:\n      - uses: actions/checkout@v4\n{steps}")
    };
    let steps = r"
      - run: npm ci && npm test
      - run: |
          # lint
          test -f x
          cargo clippy \
            --all-targets
          npx eslint ${{ matrix.folder || '.' }}
";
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
        "`cargo clippy --all-targets` in .github/workflows/ci.yml, \
         `npx eslint …` in .github/workflows/ci.yml, \
         `uv run pytest -q` in .gitlab-ci.yml."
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
    let steps = "
      - run: ./tools/ci.sh
      - uses: golangci/golangci-lint-action@v6
      - uses: dorny/test-reporter@v2
";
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
    let first = team.ok(&["flow", "code", "--at", "1"]);
    team.ok(&["flow-push", "code", &team.write("old.json", first)]);
    assert_eq!(team.ok(&["flow", "code", "--field", "nodes.0.max_retries"]), "1");
    assert_eq!(
        team.ok(&["flow", "code", "--history"]).lines().map(|line| &line[..2]).collect::<Vec<_>>(),
        ["v3", "v2", "v1"]
    );
}
