//! Flows, and their past: versions, metrics and audits.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Document, NoBody};
use crate::model::api::description::path::NoPath;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{CreatedOrChanged, Data};
use crate::model::api::queries::{AuditQuery, RunsQuery};
use crate::model::api::views::{FlowVersion, FlowView, RunnerReadiness};
use crate::model::board::access::Access::{Admin, Member};
use crate::model::flow::Flow;
use crate::model::flow::audit::Audit;
use crate::model::flow::metrics::Metrics;

pub const LIST_FLOWS: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<FlowView>>> =
    Endpoint::get("/api/flows", Member, "List the flows");

pub const GET_FLOW: Endpoint<String, NoQuery, NoBody, Data<FlowView>> =
    Endpoint::get("/api/flows/{key}", Member, "One flow");

pub const GET_FLOW_READINESS: Endpoint<String, NoQuery, NoBody, Data<Vec<RunnerReadiness>>> =
    Endpoint::get("/api/flows/{key}/preflight", Member, "What each runner lacks for a flow");

pub const PUSH_FLOW: Endpoint<String, NoQuery, Document<Flow>, CreatedOrChanged<FlowView>> =
    Endpoint::put("/api/flows/{key}", Admin, "Add or change a flow").asking_first();

pub const REMOVE_FLOW: Endpoint<String, NoQuery, NoBody, Data<()>> =
    Endpoint::delete("/api/flows/{key}", Admin, "Remove a flow").asking_first();

pub const GET_FLOW_METRICS: Endpoint<String, RunsQuery, NoBody, Data<Metrics>> =
    Endpoint::get("/api/flows/{key}/metrics", Member, "How a flow has performed");

pub const GET_FLOW_AUDIT: Endpoint<String, AuditQuery, NoBody, Data<Audit>> =
    Endpoint::get("/api/flows/{key}/audit", Member, "What a flow's history shows to be wrong");

pub const LIST_FLOW_VERSIONS: Endpoint<String, NoQuery, NoBody, Data<Vec<FlowVersion>>> =
    Endpoint::get("/api/flows/{key}/versions", Member, "A flow's versions");

pub const GET_FLOW_VERSION: Endpoint<(String, u32), NoQuery, NoBody, Data<Flow>> =
    Endpoint::get("/api/flows/{key}/versions/{id}", Member, "One version, ready to be pushed");
