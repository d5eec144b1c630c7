//! Stages, agents, harnesses, settings and templates. Changing these can run code on runners, so it
//! is for admins.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{ChangesTo, Document, Json, NoBody};
use crate::model::api::description::path::NoPath;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{Created, Data};
use crate::model::api::queries::DryRunQuery;
use crate::model::api::requests::{NewStage, StagePatch};
use crate::model::api::views::{BudgetView, TemplateChanges};
use crate::model::board::access::Access::{Admin, Member, Read};
use crate::model::board::settings::Settings;
use crate::model::board::stage::Stage;
use crate::model::board::template::Template;
use crate::model::harness::{Agent, Harness};

pub const LIST_STAGES: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<Stage>>> =
    Endpoint::get("/api/stages", Read, "List the stages");

pub const ADD_STAGE: Endpoint<NoPath, NoQuery, Json<NewStage>, Created<Stage>> =
    Endpoint::post("/api/stages", Admin, "Add a stage").asking_first();

pub const EDIT_STAGE: Endpoint<String, NoQuery, Json<StagePatch>, Data<Stage>> =
    Endpoint::patch("/api/stages/{stage}", Admin, "Edit a stage").asking_first();

pub const REMOVE_STAGE: Endpoint<String, NoQuery, NoBody, Data<()>> =
    Endpoint::delete("/api/stages/{stage}", Admin, "Remove a stage").asking_first();

pub const LIST_AGENTS: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<Agent>>> =
    Endpoint::get("/api/agents", Member, "List the agents");

pub const PUT_AGENT: Endpoint<String, NoQuery, Document<Agent>, Data<Agent>> =
    Endpoint::put("/api/agents/{name}", Admin, "Add or replace an agent").asking_first();

pub const REMOVE_AGENT: Endpoint<String, NoQuery, NoBody, Data<()>> =
    Endpoint::delete("/api/agents/{name}", Admin, "Remove an agent").asking_first();

pub const PUT_HARNESS: Endpoint<String, NoQuery, Document<Harness>, Data<Harness>> =
    Endpoint::put("/api/harnesses/{key}", Admin, "Add or replace a harness").asking_first();

pub const REMOVE_HARNESS: Endpoint<String, NoQuery, NoBody, Data<()>> =
    Endpoint::delete("/api/harnesses/{key}", Admin, "Remove a harness").asking_first();

pub const GET_SETTINGS: Endpoint<NoPath, NoQuery, NoBody, Data<Settings>> =
    Endpoint::get("/api/settings", Member, "The settings");

pub const CHANGE_SETTINGS: Endpoint<NoPath, NoQuery, ChangesTo<Settings>, Data<Settings>> =
    Endpoint::patch("/api/settings", Admin, "Change some settings").asking_first();

pub const GET_BUDGET: Endpoint<NoPath, NoQuery, NoBody, Data<BudgetView>> =
    Endpoint::get("/api/budget", Member, "What agents have used today");

pub const EXPORT_TEMPLATE: Endpoint<NoPath, NoQuery, NoBody, Data<Template>> =
    Endpoint::get("/api/template", Member, "The board as a template");

pub const APPLY_TEMPLATE: Endpoint<NoPath, DryRunQuery, Document<Template>, Data<TemplateChanges>> =
    Endpoint::put("/api/template", Admin, "Apply a template").asking_first();
