//! Other projects' own tools judge what Relay offers them. `scripts/test` installs them.

use std::process::Command;

use crate::support::assert_has;
use crate::support::sandbox::{CommandOutput, RELAY};
use crate::support::team::{ADMIN_KEY, Team};
use crate::support::web::Receiver;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn judge(team: &Team, program: &str, arguments: &[&str]) -> Command {
    let mut command = team.command(format!("{ROOT}/target/judges/bin/{program}"), arguments);
    command.current_dir(team.path("")).env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

/// A board with a landed card, one in review and one that asks, so that replies have something in them.
fn a_board_with_some_history() -> Team {
    let team = Team::simple();
    let _runner = team.runner();
    team.approve_and_land(&team.card("Landed", "touch a.txt; finish"));
    team.rests(&team.card("In review", "touch b.txt; finish"), "Code:Review in_review");
    let ask = "
        relay tasks add $RELAY_REF --task A B
        relay attach $RELAY_REF test.sh
        relay needs-input $RELAY_REF Why";
    team.rests(&team.card("Asking", ask), "Code needs_input");
    team
}

#[test]
fn promtool_accepts_the_metrics() {
    let team = a_board_with_some_history();
    let metrics = team.api().get("/metrics").as_str().unwrap().to_owned();
    CommandOutput::of(judge(&team, "promtool", &["check", "metrics"]), &metrics)
        .succeeded("promtool");
    for line in [
        "relay_attempts_total{harness=\"script\",outcome=\"succeeded\"} 2\n",
        "relay_cards_needing_a_person 2\n",
        "relay_jobs_queued 0\n",
        "relay_queue_oldest_age_seconds 0\n",
        "relay_leases_lost_total 0\n",
        "relay_spend_today_dollars 0\n",
        "relay_request_duration_seconds_count{method=\"POST\",route=\"/api/cards\"} 3\n",
        "\nrelay_database_size_bytes ",
    ] {
        assert_has(&metrics, line);
    }
}

#[test]
fn the_mcp_sdks_client_lists_and_calls_the_tools() {
    let team = a_board_with_some_history();
    team.ok(&["rule", "add", "Be brief."]);
    CommandOutput::of(
        judge(&team, "python", &[&format!("{ROOT}/tests/judges/mcp_client.py"), RELAY]),
        "",
    )
    .succeeded("the client");
    assert_eq!(team.json(&["card", "4"])["timeline"][0]["author"]["name"], "admin");
}

#[test]
fn the_openapi_document_has_every_route_and_schemathesis_finds_no_fault() {
    let team = a_board_with_some_history();
    let receiver = Receiver::answering(&[]);
    let document = team.api().get("/api/openapi.json");
    let routes: Vec<_> =
        relay::server::routes().filter(|route| route.path.starts_with("/api/")).collect();
    assert!(routes.len() > 50, "the routes were not found");
    for route in routes {
        assert!(
            document["paths"][route.path.replace('*', "")][route.method.to_lowercase()].is_object(),
            "{} {}",
            route.method,
            route.path
        );
    }
    let examples = std::env::var("RELAY_API_EXAMPLES").unwrap_or("4".to_owned());
    let key = format!("Authorization: Bearer {ADMIN_KEY}");
    let checks = "not_a_server_error,status_code_conformance,\
                  content_type_conformance,response_schema_conformance";
    let mut run = judge(
        &team,
        "schemathesis",
        &["run", &format!("{}/api/openapi.json", team.url), "--header", &key, "--checks", checks],
    );
    run.args(["--phases", "fuzzing", "--mode", "all", "--max-examples", &examples]);
    run.args(["--seed", "1", "--suppress-health-check", "all", "--no-shrink"]);
    run.env("SCHEMATHESIS_HOOKS", format!("{ROOT}/tests/judges/api_hooks.py"))
        .env("RECEIVER_URL", &receiver.url);
    CommandOutput::of(run, "").succeeded("schemathesis");
    team.api().get("/api/me");
}
