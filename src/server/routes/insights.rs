//! A flow's past: its versions, its metrics and its audit.

use super::{Route, route};
use crate::board::Result;
use crate::model::api::views::FlowVersion;
use crate::model::board::access::Access::Member;
use crate::model::flow::Flow;
use crate::model::flow::audit::Audit;
use crate::model::flow::metrics::{Metrics, MetricsQuery};
use crate::server::call::Call;

pub const ROUTES: &[Route] = &[
    route("GET", "/api/flows/{key}/metrics", Member, |call| {
        call.read(|tx| tx.metrics(&call.param("key"), &query(call)?))
    })
    .about("How a flow has performed")
    .query(&["window", "card", "version"])
    .data::<Metrics>(),
    route("GET", "/api/flows/{key}/audit", Member, |call| {
        call.read(|tx| tx.audit(&call.param("key"), query(call)?.window))
    })
    .about("What a flow's history shows to be wrong")
    .query(&["window"])
    .data::<Audit>(),
    route("GET", "/api/flows/{key}/versions", Member, |call| {
        call.read(|tx| tx.flow_versions(&call.param("key")))
    })
    .about("A flow's versions")
    .data::<Vec<FlowVersion>>(),
    route("GET", "/api/flows/{key}/versions/{id}", Member, |call| {
        call.read(|tx| tx.flow_at(&call.param("key"), call.id()?.try_into().unwrap_or(0)))
    })
    .about("One version, ready to be pushed")
    .data::<Flow>(),
];

pub fn query(call: &Call) -> Result<MetricsQuery> {
    let card = call.query::<String>("card")?.filter(|card| !card.trim().is_empty());
    Ok(MetricsQuery {
        window: call.query("window")?.unwrap_or_default(),
        card,
        version: call.query("version")?,
    })
}
