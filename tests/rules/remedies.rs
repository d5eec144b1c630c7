//! Every remedy: its command parses, and both that and its button do what the remedy means.

use std::collections::BTreeSet;

use regex::Regex;
use relay::model::board::setting::Setting;
use relay::model::card::alarm::Alarm;
use relay::model::ids::{AttachmentId, AttemptId, CardRef, JobId, RunId};
use relay::model::refusal::RefusalCode;
use relay::model::remedy::{Message, Remedy, ReviewTarget, ShowTarget};
use relay::web::pages::remedy::remedies;
use serde_json::{Value, json};

use super::script;
use crate::support::served_board::ServedBoard;
use crate::support::world::request;
use crate::support::{variant_of, variants_of};

const KINDS: &str = include_str!("../../src/model/remedy/kinds.rs");
const FAILED: &str = "runner 1\n new\n a failed";
const ASKING: &str = "runner 1\n new\n ask";

/// What stands in capitals in a command, and what a person types for it.
const FILLED_IN: [(&str, &str); 8] = [
    ("STAGE", "Done"),
    ("NODE", "a"),
    ("AMOUNT", "7"),
    ("KEY", "codex"),
    ("NAME", "Ada"),
    ("COMMAND", "make"),
    ("TITLE", "First"),
    ("WORDS", "card"),
];

/// A remedy, a board that needs it, and what the API says once it has been taken.
struct Case {
    remedy: Remedy,
    script: &'static str,
    /// A path of the API, then `#` and a pointer into its reply.
    place: &'static str,
    expected: Value,
}

fn card() -> CardRef {
    "RLY-1".parse().unwrap()
}

fn case(remedy: Remedy, script: &'static str, place: &'static str, expected: Value) -> Case {
    Case { remedy, script, place, expected }
}

fn cases_on_a_card() -> Vec<Case> {
    let attempt = Some(AttemptId(1));
    let retries = "/cards/1/runs#/data/0/retries";
    let stage = "/cards/1#/data/stage";
    let status = "/cards/1#/data/status";
    let nodes = vec!["a".to_owned()];
    let git_sha = "a".repeat(40).parse().unwrap();
    let alarms = vec![Alarm { git_sha, base: "main".into(), is_acknowledged: false }];
    let in_review = "new Backlog\n move Work:Review";
    let fingerprint =
        script::run(&super::one_flow(), in_review).read(|tx| tx.card_view("1")).fingerprint;
    let subject = ReviewTarget::Text { fingerprint };
    vec![
        case(
            Remedy::Restore { card: card() },
            "new\n archive",
            "/cards/1#/data/archived",
            json!(false),
        ),
        case(
            Remedy::UseAgent { card: card(), agent: "Codex".to_owned() },
            "new",
            "/cards/1#/data/agent",
            json!("Codex"),
        ),
        case(
            Remedy::Acknowledge { card: card(), alarms },
            "runner 1\n new\n alarm a",
            "/cards/1#/data/has_an_alarm",
            json!(false),
        ),
        case(
            Remedy::Review { card: card(), subject, needs_a_look: false },
            in_review,
            stage,
            json!("Work:Done"),
        ),
        case(Remedy::RejectWithANote { card: card() }, in_review, stage, json!("Work")),
        case(Remedy::RejectForTheDiff { card: card() }, in_review, stage, json!("Work")),
        case(Remedy::Answer { card: card(), question: None }, ASKING, status, json!("working")),
        case(
            Remedy::Comment { card: card() },
            "new",
            "/cards/1#/data/timeline/1/body",
            json!("TEXT"),
        ),
        case(
            Remedy::AddTasks { card: card() },
            "new",
            "/cards/1#/data/sub_tasks/0/title",
            json!("First"),
        ),
        case(Remedy::Retry { card: card(), attempt }, FAILED, retries, json!(1)),
        case(
            Remedy::RetryOrAdvise { card: card(), attempt, question: None },
            FAILED,
            retries,
            json!(1),
        ),
        case(Remedy::RetryAtANode { card: card(), attempt, nodes }, FAILED, retries, json!(1)),
        case(Remedy::CancelRun { card: card(), run: RunId(1) }, ASKING, status, json!("failed")),
        case(
            Remedy::HandToTheAgent { card: card() },
            "new\n take",
            "/cards/1#/data/active_owner",
            json!("ai"),
        ),
        case(Remedy::MarkReady { card: card() }, FAILED, status, json!("ready")),
        case(
            Remedy::MoveTo { card: card(), stage: "Next up".into() },
            "new Backlog",
            stage,
            json!("Next up"),
        ),
        case(Remedy::MoveToAnotherStage { card: card() }, "new", stage, json!("Done")),
        case(
            Remedy::ClearBlockers { card: card() },
            "new\n new\n patch {depends_on: ['2']}",
            "/cards/1#/data/depends_on",
            json!([]),
        ),
    ]
}

fn cases_on_the_board() -> Vec<Case> {
    let work = || "Work".to_owned();
    let flow = || "work".to_owned();
    let daily = Remedy::RaiseDailyLimit { setting: Setting::DailyRunLimit, resets_at: "0".into() };
    let cap = Remedy::RaiseHarnessCap { harness: "codex".into(), to: 3 };
    let hours = "settings {operating_hours: '09:00-10:00'}";
    // A name that a shell would expand, if it were not quoted well.
    let odd = "$HOME's \"own\"";
    let with_the_odd_name = r#"edit-stage Work{name: "$HOME's \"own\""}"#;
    vec![
        case(
            Remedy::CreateCard { stage: "Backlog".into() },
            "",
            "/cards/1#/data/stage",
            json!("Backlog"),
        ),
        case(Remedy::ResumeBoard, "", "/board#/board/paused", json!(false)),
        case(
            Remedy::ChangeSetting(Setting::SetupCommand),
            "",
            "/settings#/data/setup_command",
            json!("make"),
        ),
        case(daily, "", "/settings#/data/daily_run_limit", json!(7)),
        case(Remedy::LiftOperatingHours, hours, "/settings#/data/operating_hours", Value::Null),
        case(cap, "", "/settings#/data/harness_caps/codex", json!(3)),
        case(
            Remedy::RaiseWipLimit { stage: odd.into(), to: 9 },
            with_the_odd_name,
            "/stages#/data/2/wip_limit",
            json!(9),
        ),
        case(
            Remedy::AddQueueBefore { stage: work() },
            "",
            "/stages#/data/2/name",
            json!("Before Work"),
        ),
        case(
            Remedy::AddDoneAfter { stage: work() },
            "",
            "/stages#/data/5/name",
            json!("After Work"),
        ),
        case(
            Remedy::EnableFlow { flow: flow() },
            "disable work",
            "/flows/work#/data/enabled",
            json!(true),
        ),
        case(Remedy::RemoveFlow { flow: flow() }, "", "/flows#/data", json!([])),
        case(Remedy::AddAgent, "", "/agents#/data/0/name", json!("Ada")),
    ]
}

/// The remedies that only show something, need another machine, or are tried in other tests.
fn other_remedies() -> Vec<Remedy> {
    vec![
        Remedy::StopTalking { card: card(), turn: JobId("talk-1".into()) },
        Remedy::Detach { attachment: AttachmentId(1) },
        Remedy::PickATry { card: card() },
        Remedy::PickThisTry { card: card(), number: 1 },
        Remedy::StartTries { card: card() },
        Remedy::ClearBranch { card: card() },
        Remedy::StopTries { card: card() },
        Remedy::TakeOffTheStack { card: card() },
        Remedy::SetRepoCommand { repo: "api".into(), setting: Setting::PreviewCommand },
        Remedy::ServeRepository { repo: "api".into() },
        Remedy::FetchFlowAgain { flow: "work".into() },
        Remedy::CreateAdminKey,
        Remedy::CreateRunnerKey,
        Remedy::See(ShowTarget::Board),
        Remedy::StartRunner { runner: None },
        Remedy::UpdateRunner,
        Remedy::RunUnconfined,
        Remedy::InstallAgentCli,
        Remedy::ChooseAgent { card: card(), agents: vec!["Codex".into()] },
        Remedy::StepIn { card: card() },
        Remedy::RemoveRunner { runner: "box".into() },
        Remedy::SignAgentCliIn,
        Remedy::RaiseCapacity { runner: None },
        Remedy::FreeDiskOrMemory,
        Remedy::CheckSilentRunner,
        Remedy::RunInATerminal { command: "relay doctor".into() },
        Remedy::WaitUntilDue,
        Remedy::WaitForTheJobToStop,
        Remedy::WaitForTheUsageLimit { resets_at: "noon".into() },
        Remedy::WaitAfterARestore { remaining: "1m".into() },
    ]
}

fn listings() -> Vec<ShowTarget> {
    use ShowTarget::*;
    let mut all = vec![Board, Search, Flows, Flow("work".into()), Rules, Runners, Triggers];
    all.extend([Repositories, Users, Keys, UnusedLinks]);
    all.extend([Card, WhyItWaits, Diff, Runs, Logs, History, Tasks].map(|of| of(card())));
    all
}

/// The commands in a remedy's wording, as a person would type them.
fn commands_in(remedy: &Remedy) -> Vec<String> {
    let mut wording = Message::from(remedy.clone()).to_string().replace(" or relay ", ", relay ");
    for (placeholder, value) in FILLED_IN {
        wording = wording.replace(placeholder, value);
    }
    let wording = wording.replace(" N`", " 1`");
    let command = Regex::new("relay [a-z][^`,()]*").unwrap();
    command.find_iter(&wording).map(|found| found.as_str().to_owned()).collect()
}

/// The request of the remedy's first button, unless its form has fields.
fn button_of(remedy: &Remedy) -> Option<(String, String, Value)> {
    let html = remedies(std::slice::from_ref(remedy)).into_string();
    let form =
        r#"<form data-api="(\w+) ([^"]+)"[^>]*>(?:<input [^>]*"body" value="([^"]*)">)?<button"#;
    let found = Regex::new(form).unwrap().captures(&html)?;
    let body = found.get(3).map_or("{}", |body| body.as_str()).replace("&quot;", "\"");
    Some((found[1].to_owned(), found[2].to_owned(), serde_json::from_str(&body).unwrap()))
}

/// Takes the remedy on a board that needs it, which is paused so that nothing else moves the card.
fn check(case: &Case, take: impl FnOnce(&ServedBoard)) {
    let world = script::run(&super::one_flow(), &format!("{}\n pause", case.script));
    let board = ServedBoard::serve(world);
    let (path, pointer) = case.place.split_once('#').unwrap();
    let look = || {
        let reply = board.api.call("GET", &format!("/api{path}"), &Value::Null);
        reply.body.pointer(pointer).cloned()
    };
    assert_ne!(look().as_ref(), Some(&case.expected), "before {:?}", case.remedy);
    take(&board);
    assert_eq!(look().as_ref(), Some(&case.expected), "after {:?}", case.remedy);
}

fn check_commands_and_buttons(cases: Vec<Case>, buttons_expected: usize) {
    let mut buttons = 0;
    for case in cases {
        let commands = commands_in(&case.remedy);
        // These two begin with a command that only looks.
        let looks_first =
            matches!(case.remedy, Remedy::Review { .. } | Remedy::RaiseWipLimit { .. });
        let command = &commands[usize::from(looks_first)];
        check(&case, |board| {
            let words = board.sandbox.sh(&format!("printf '%s\\n' {command} --yes"));
            board.sandbox.ok(&words.lines().skip(1).collect::<Vec<_>>());
        });
        if let Some((method, path, body)) = button_of(&case.remedy) {
            buttons += 1;
            check(&case, |board| {
                board.api.call(&method, &path, &body).data();
            });
        }
    }
    assert_eq!(buttons, buttons_expected);
}

#[test]
fn the_command_and_the_button_for_a_card_do_what_the_remedy_means() {
    check_commands_and_buttons(cases_on_a_card(), 10);
}

#[test]
fn the_command_and_the_button_for_the_board_do_what_the_remedy_means() {
    check_commands_and_buttons(cases_on_the_board(), 6);
}

#[test]
fn every_command_of_every_remedy_parses() {
    let cases = cases_on_a_card().into_iter().chain(cases_on_the_board());
    let mut all: Vec<_> = cases.map(|case| case.remedy).chain(other_remedies()).collect();
    assert_eq!(all.iter().map(variant_of).collect::<BTreeSet<_>>(), variants_of("Remedy", KINDS));
    assert_eq!(
        listings().iter().map(variant_of).collect::<BTreeSet<_>>(),
        variants_of("ShowTarget", KINDS)
    );
    all.extend(listings().into_iter().map(Remedy::See));

    let mut parser = relay::cli::command();
    let mut parse = |command: &str| parser.try_get_matches_from_mut(shlex::split(command).unwrap());
    assert!(parse("relay retry").is_err());
    for command in all.iter().flat_map(commands_in) {
        if let Err(error) = parse(&command) {
            panic!("{command}: {error}");
        }
    }
}

#[test]
fn a_retry_from_a_page_that_showed_an_earlier_attempt_is_refused() {
    let world = script::run(&super::one_flow(), &format!("{FAILED}\n retry\n a failed Again"));
    let retry = |attempt: i64| {
        world.as_person(move |tx| tx.retry("1", &request(json!({"attempt_id": attempt}))))
    };
    assert_eq!(retry(1).unwrap_err().into_refusal().code, RefusalCode::StaleRetry);
    let offered = world.read(|tx| tx.diagnose("1"));
    assert_eq!(offered.remedies(), [Remedy::Retry { card: card(), attempt: Some(AttemptId(2)) }]);
    assert_eq!(retry(2).unwrap().retries, 2);
}
