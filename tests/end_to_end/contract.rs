//! Holds a real runner and a real daemon to `fixtures/runner-contract.json`.

use itertools::Itertools;
use relay::model::protocol::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::support::eventually;
use crate::support::team::Team;
use crate::support::web::{Exchange, RecordingProxy};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/runner-contract.json");

fn as_read_by<T: Serialize + DeserializeOwned>(example: &Value) -> Value {
    json!(serde_json::from_value::<T>(example.clone()).unwrap())
}

fn names(message: &Value) -> Vec<&String> {
    message.as_object().unwrap().keys().sorted().collect()
}

#[test]
fn both_sides_send_what_the_fixture_shows() {
    let team = Team::simple_with_a_remote();
    let proxy = RecordingProxy::to(&team.url);
    team.sh("git clone -q ../remote.git ../one");
    team.write("one/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let _runner = team.runner_through("one", &proxy.url);
    team.rests(
        &team.card("Add a greeting", "echo hello > a.txt; finish; touch loose.txt"),
        "Code:Review in_review",
    );
    team.sh("git -C ../one push -q origin rly-1-add-a-greeting:main");

    let contract: Map<String, Value> =
        serde_json::from_str(&std::fs::read_to_string(FIXTURE).unwrap()).unwrap();
    assert_eq!(
        names(&json!(contract)),
        [
            "alarm",
            "branch",
            "bundle",
            "checkpoint",
            "claim",
            "heartbeat",
            "logs",
            "outcome",
            "salvage"
        ]
    );
    for (call, example) in &contract {
        let is_one = |exchange: &&Exchange| {
            exchange.path.split('?').next().unwrap().ends_with(call) && !exchange.reply.is_null()
        };
        let seen =
            eventually(call, || proxy.exchanges.lock().unwrap().iter().find(is_one).cloned());
        assert_eq!(names(&seen.reply), names(&example["reply"]), "the reply to {call}");
        assert_eq!(seen.request.is_null(), example["request"].is_null());
        if !seen.request.is_null() {
            assert_eq!(names(&seen.request), names(&example["request"]), "{call}");
        }
    }
    type Reader = fn(&Value) -> Value;
    let readers: [(&str, &str, Reader); 11] = [
        ("claim", "request", as_read_by::<CheckIn>),
        ("claim", "reply", as_read_by::<Assignment>),
        ("heartbeat", "request", as_read_by::<CheckIn>),
        ("heartbeat", "reply", as_read_by::<HeartbeatReply>),
        ("branch", "request", as_read_by::<BranchStart>),
        ("logs", "request", as_read_by::<LogBatch>),
        ("checkpoint", "request", as_read_by::<CheckpointUpload>),
        ("outcome", "request", as_read_by::<JobReport>),
        ("outcome", "reply", as_read_by::<ReportReply>),
        ("salvage", "request", as_read_by::<SalvageNotice>),
        ("alarm", "request", as_read_by::<AlarmNotice>),
    ];
    for (call, side, read) in readers {
        assert_eq!(read(&contract[call][side]), contract[call][side], "{call} {side}");
    }
}
