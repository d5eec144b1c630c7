//! Flows, stages, agents, harnesses, settings and templates. Changing these can run code on
//! runners, so it is for admins.

use serde_json::Value;

use super::{Route, route};
use crate::board::Result;
use crate::model::api::requests::{NewStage, StagePatch};
use crate::model::api::views::{BudgetView, FlowView, RunnerReadiness, TemplateChanges};
use crate::model::board::access::Access::{Admin, Member, Read};
use crate::model::board::settings::Settings;
use crate::model::board::stage::{Stage, StageName};
use crate::model::board::template::Template;
use crate::model::flow::Flow;
use crate::model::harness::{Agent, Harness};
use crate::model::input::document;
use crate::model::refusal::{Code, Refusal};
use crate::server::call::Call;
use crate::server::reply::{Answer, Reply};

pub const ROUTES: &[Route] = &[
    route("GET", "/api/flows", Member, |call| call.read(|tx| tx.flows()))
        .about("List the flows")
        .data::<Vec<FlowView>>(),
    route("GET", "/api/flows/{key}", Member, |call| call.read(|tx| tx.flow(&call.param("key"))))
        .about("One flow")
        .data::<FlowView>(),
    route("GET", "/api/flows/{key}/preflight", Member, |call| {
        call.read(|tx| tx.preflight(&call.param("key")))
    })
    .about("What each runner lacks for a flow")
    .data::<Vec<RunnerReadiness>>(),
    route("PUT", "/api/flows/{key}", Admin, push_flow)
        .about("Add or change a flow")
        .asking_first()
        .body::<Flow>()
        .statuses(&[200, 201])
        .data::<FlowView>(),
    route("DELETE", "/api/flows/{key}", Admin, |call| {
        let key = call.param("key");
        call.write(move |tx| tx.remove_flow(&key))
    })
    .about("Remove a flow")
    .asking_first()
    .data::<()>(),
    route("GET", "/api/stages", Read, |call| call.read(|tx| Ok(tx.stages().to_vec())))
        .about("List the stages")
        .data::<Vec<Stage>>(),
    route("POST", "/api/stages", Admin, |call| {
        let new = call.body()?;
        call.create(move |tx| tx.add_stage(new))
    })
    .about("Add a stage")
    .asking_first()
    .body::<NewStage>()
    .statuses(&[201])
    .data::<Stage>(),
    route("PATCH", "/api/stages/{stage}", Admin, |call| {
        let (stage, patch) = (StageName::Name(call.param("stage")), call.body()?);
        call.write(move |tx| tx.edit_stage(&stage, patch))
    })
    .about("Edit a stage")
    .asking_first()
    .body::<StagePatch>()
    .data::<Stage>(),
    route("DELETE", "/api/stages/{stage}", Admin, |call| {
        let stage = StageName::Name(call.param("stage"));
        call.write(move |tx| tx.remove_stage(&stage))
    })
    .about("Remove a stage")
    .asking_first()
    .data::<()>(),
    route("GET", "/api/agents", Member, |call| call.read(|tx| tx.agents()))
        .about("List the agents")
        .data::<Vec<Agent>>(),
    route("PUT", "/api/agents/{name}", Admin, |call| {
        let agent: Agent = named_by_the_path(call, "name")?;
        call.write(move |tx| tx.put_agent(agent))
    })
    .about("Add or replace an agent")
    .asking_first()
    .body::<Agent>()
    .data::<Agent>(),
    route("DELETE", "/api/agents/{name}", Admin, |call| {
        let name = call.param("name");
        call.write(move |tx| tx.remove_agent(&name))
    })
    .about("Remove an agent")
    .asking_first()
    .data::<()>(),
    route("PUT", "/api/harnesses/{key}", Admin, |call| {
        let harness: Harness = named_by_the_path(call, "key")?;
        call.write(move |tx| tx.put_harness(harness))
    })
    .about("Add or replace a harness")
    .asking_first()
    .body::<Harness>()
    .data::<Harness>(),
    route("DELETE", "/api/harnesses/{key}", Admin, |call| {
        let key = call.param("key");
        call.write(move |tx| tx.remove_harness(&key))
    })
    .about("Remove a harness")
    .asking_first()
    .data::<()>(),
    route("GET", "/api/settings", Member, |call| call.read(|tx| Ok(tx.info().settings.clone())))
        .about("The settings")
        .data::<Settings>(),
    route("PATCH", "/api/settings", Admin, |call| {
        let changes = call.body()?;
        call.write(move |tx| tx.change_settings(&changes))
    })
    .about("Change some settings")
    .asking_first()
    .body::<Settings>()
    .data::<Settings>(),
    route("GET", "/api/budget", Member, |call| call.read(|tx| tx.budget()))
        .about("What agents have used today")
        .data::<BudgetView>(),
    route("GET", "/api/template", Member, |call| call.read(|tx| tx.export_template()))
        .about("The board as a template")
        .data::<Template>(),
    route("PUT", "/api/template", Admin, apply_template)
        .about("Apply a template")
        .asking_first()
        .query(&["dry_run"])
        .body::<Template>()
        .data::<TemplateChanges>(),
];

fn push_flow(call: &Call) -> Result<Reply> {
    let (key, flow) = (call.param("key"), Flow::read(&call.document()?).map_err(Refusal::from)?);
    let (view, is_new) = call.commit(move |tx| tx.push_flow(&key, flow))?;
    Ok(Answer::data(view).status(if is_new { 201 } else { 200 }).into())
}

fn apply_template(call: &Call) -> Result<Reply> {
    let template = Template::read(&call.document()?).map_err(Refusal::from)?;
    let dry_run = call.flag("dry_run");
    let changes =
        call.board.apply_template(call.caller, template, dry_run, call.confirmation.clone())?;
    Ok(Answer::data(changes).into())
}

/// The body may leave out the name that the path gives, but may not contradict it.
fn named_by_the_path<T: serde::de::DeserializeOwned>(call: &Call, field: &str) -> Result<T> {
    let (mut body, name) = (call.document()?, call.param(field));
    let given = body
        .as_object_mut()
        .map(|fields| fields.entry(field).or_insert(Value::from(name.as_str())));
    if let Some(other) = given.filter(|given| **given != name) {
        return Err(Code::KeyMismatch
            .because(format!(
                "The document's {field} is {other}, not {name:?}. Make the two agree."
            ))
            .into());
    }
    Ok(document::from_value(&body).map_err(|reason| Code::InvalidDocument.because(reason + "."))?)
}
