//! What the board says that a change will stop or release.

use relay::board::{Result, WriteTx};
use relay::model::board::stage::StageName;
use relay::model::flow::Flow;
use relay::model::refusal::RefusalCode;
use serde_json::json;

use super::script::{self, simple};
use crate::support::loose_json;
use crate::support::world::{World, request};

/// The flow code names the agent Quick, and the trigger t feeds Next up. RLY-1 is running, and
/// RLY-2 in Backlog waits for it.
fn busy_board() -> World {
    let mut template = simple();
    template["agents"] = json!([
        {"name": "Quick", "harness": "claude-code"}, {"name": "Spare", "harness": "claude-code"},
    ]);
    template["flows"][0]["nodes"][0]["llm"] = json!("Quick");
    script::run(
        &template,
        "runner 2 claude-code
        has {disk_mb: 5000}
        trigger {title: 'Look', stage: 'Next up'}
        new => run=running
        new Backlog
        2: patch {depends_on: ['1']}",
    )
}

/// Makes a change, which is written as `VERB NAME {BODY}`.
fn make(tx: &mut WriteTx, change: &str) -> Result<()> {
    let (words, body) = change.split_at(change.find('{').unwrap_or(change.len()));
    let (verb, name) = words.split_once(' ').unwrap();
    let name = name.trim();
    let stage = StageName::Name(name.to_owned());
    let body = || loose_json(body);
    match verb {
        "move" => tx.move_card(name, &request(body())).map(drop),
        "archive" => tx.archive(name).map(drop),
        "add-stage" => tx.add_stage(request(body())).map(drop),
        "edit-stage" => tx.edit_stage(&stage, request(body())).map(drop),
        "remove-stage" => tx.remove_stage(&stage),
        "put-agent" => tx.put_agent(request(body())).map(drop),
        "remove-agent" => tx.remove_agent(name),
        "settings" => tx.change_settings(&request(body())).map(drop),
        "remove-flow" => tx.remove_flow(name),
        "disable" | "enable" => {
            let flow = Flow { enabled: Some(verb == "enable"), ..tx.flow(name)?.flow };
            tx.push_flow(name, flow).map(drop)
        }
        _ => panic!("no such change: {change}"),
    }
}

fn send(world: &World, change: &'static str, confirmation: Option<String>) -> Result<()> {
    world.as_person(move |tx| tx.if_confirmed(confirmation.as_deref(), |tx| make(tx, change)))
}

/// Checks what the board says before a change. One of which it says nothing is made.
#[track_caller]
fn check(world: &World, change: &'static str, expected: &[&str]) {
    let state = || world.read(|tx| Ok(json!([tx.export_template()?, tx.card_view("1")?])));
    let before = state();
    match send(world, change, Some("ask".to_owned())) {
        Ok(()) => assert_eq!(expected, [""; 0], "{change} was made at once"),
        Err(error) => {
            let refusal = error.into_refusal();
            assert_eq!(refusal.to_string().lines().collect::<Vec<_>>(), expected, "{change}");
            assert_eq!(refusal.code, RefusalCode::Unconfirmed);
            assert_eq!(state(), before, "{change} was not undone");
        }
    }
}

const TRIGGER_WAITS: &str =
    "The cards of the trigger t will wait in Next up, with no flow to work on them.";
const RUN_ENDS: &str = "The run of RLY-1 will be cancelled.";
const RELEASED: &str = "RLY-2 will no longer wait for RLY-1, though nothing of it has landed.";

#[test]
fn a_change_of_stages_says_which_flows_and_triggers_it_stops_or_sends_elsewhere() {
    let world = busy_board();
    check(
        &world,
        "add-stage {name: 'Design', type: 'work', before: 'Code'}",
        &[
            "The flow code will stop. The column before Code is Design, a work stage. \
             A flow pulls only from a queue or done column, where no one is at work on a card.",
            TRIGGER_WAITS,
        ],
    );
    check(
        &world,
        "edit-stage Done {before: 'Code'}",
        &[
            "The flow code will take its cards from Done, and no longer from Next up.",
            "The flow ship will stop. Ship is the last column. \
             A flow puts finished cards in the column after its own.",
            TRIGGER_WAITS,
        ],
    );
    check(
        &world,
        "remove-stage Next up",
        &[
            "The flow code will take its cards from Backlog, and no longer from Next up. \
             It will start on 1 card there.",
            "The trigger t will put its cards in Backlog, and no longer in Next up.",
        ],
    );
    check(
        &world,
        "edit-stage Code {sublanes: ['done']}",
        &["The flow code will put its cards in Code:Done, and no longer in Code:Review."],
    );
    check(
        &world,
        "edit-stage Backlog {after: 'Done'}",
        &["Backlog will be the last stage, so its 1 card will count as done."],
    );
    check(&world, "edit-stage Next up {name: 'Soon', wip_limit: 3}", &[]);
    check(&world, "add-stage {name: 'Repair', type: 'work', before: 'Backlog'}", &[]);
    check(&world, "edit-stage Ship {reject_to: 'Repair'}", &[]);
    check(
        &world,
        "remove-stage Repair",
        &["The flow ship will send cards back to Code, and no longer to Repair."],
    );
}

#[test]
fn a_change_of_agents_flows_or_settings_says_what_it_stops() {
    let world = busy_board();
    let lacks_its_agent = "The flow code will stop. It needs the agent Quick.";
    check(&world, "remove-agent Quick", &[lacks_its_agent, TRIGGER_WAITS]);
    check(
        &world,
        "put-agent {name: 'Quick', harness: 'codex'}",
        &["The flow code will stop. The runner a lacks the CLI codex.", TRIGGER_WAITS],
    );
    check(
        &world,
        "settings {verify_command: null}",
        &[
            "The flow code will stop. It needs a test command.",
            "The flow ship will stop. It needs a test command.",
            TRIGGER_WAITS,
        ],
    );
    check(
        &world,
        "settings {daily_run_limit: 1}",
        &[
            "The flow code will stop. Agents have begun 1 run today, and daily_run_limit is 1.",
            TRIGGER_WAITS,
        ],
    );
    check(
        &world,
        "settings {min_free_disk_mb: 6000}",
        &[
            "The flow code will stop. The runner a lacks the free disk or memory that the settings ask for.",
            "The flow ship will stop. The runner a lacks the free disk or memory that the settings ask for.",
            TRIGGER_WAITS,
        ],
    );
    check(&world, "remove-flow code", &["The flow code will be removed.", TRIGGER_WAITS]);
    check(
        &world,
        "disable code",
        &["The flow code will stop. It will be disabled.", TRIGGER_WAITS],
    );
    check(&world, "remove-agent Spare", &[]);
    check(&world, "settings {daily_run_limit: 2}", &[]);

    send(&world, "disable code", None).unwrap();
    let stays_stopped = "The flow code will stay stopped. It needs the agent Quick.";
    check(&world, "remove-agent Quick", &[stays_stopped]);
    check(&world, "enable code", &[]);
}

#[test]
fn a_move_says_that_it_cancels_a_run_or_releases_cards_from_work_that_never_landed() {
    let world = busy_board();
    check(&world, "move 1 {stage: 'Done'}", &[RUN_ENDS, RELEASED]);
    check(&world, "archive 1", &[RUN_ENDS]);
    check(&world, "move 1 {stage: 'Code', position: 0}", &[]);

    world.as_person(|tx| tx.cancel("1", None)).unwrap();
    check(&world, "move 1 {stage: 'Done'}", &[RELEASED]);
    check(&world, "add-stage {name: 'Icebox', type: 'queue', before: 'Next up'}", &[]);
    check(&world, "move 1 {stage: 'Icebox'}", &[]);
    check(&world, "edit-stage Icebox {type: 'done'}", &[RELEASED]);
    check(&world, "move 2 {stage: 'Done'}", &[]);
    check(&world, "move 1 {stage: 'Done'}", &[]);

    let landed =
        "runner 1\nnew\nnew Backlog\n2: patch {depends_on: ['1']}\na succeeded +commit +landed";
    check(&script::run(&super::one_flow(), landed), "move 1 {stage: 'Done'}", &[]);
}

#[test]
fn a_parent_that_goes_without_landing_names_the_cards_on_it() {
    let stack = "new Backlog\nnew Backlog\nnew Backlog\n2: patch {on: '1'}\n3: patch {on: '2'}";
    let world = script::run(&simple(), stack);
    check(&world, "archive 1", &["RLY-2 cannot land while RLY-1 is archived."]);
    check(
        &world,
        "move 2 {stage: 'Done'}",
        &["RLY-3 will move to the base without the work of RLY-2, which has not landed."],
    );
    check(&world, "archive 3", &[]);
    check(&world, "archive 2", &[]);
}

#[test]
fn a_confirmation_holds_only_for_the_consequences_that_were_shown() {
    const MOVE: &str = "move 1 {stage: 'Done'}";
    let world = busy_board();
    let refusal_of = |confirmation| send(&world, MOVE, confirmation).unwrap_err().into_refusal();
    let first = refusal_of(Some("ask".to_owned()));
    let dependant = request(json!({"title": "Later", "depends_on": ["1"]}));
    world.as_person(|tx| tx.create_card(dependant, None)).unwrap();

    let second = refusal_of(first.confirmation);
    assert!(second.to_string().contains("RLY-2, RLY-3 will no longer wait"), "{}", second.message);
    send(&world, MOVE, second.confirmation).unwrap();
    assert!(world.read(|tx| tx.card_view("1")).summary.done);
}

#[test]
fn a_caller_that_always_asks_is_refused_first_even_with_no_consequences() {
    const REMOVAL: &str = "remove-agent Spare";
    let world = busy_board();
    let refusal = send(&world, REMOVAL, Some("always".to_owned())).unwrap_err().into_refusal();
    assert_eq!(refusal.code, RefusalCode::Unconfirmed);
    assert_eq!(refusal.to_string(), "");
    send(&world, REMOVAL, refusal.confirmation).unwrap();
    assert_eq!(send(&world, REMOVAL, None).unwrap_err().into_refusal().code, RefusalCode::NotFound);
}
