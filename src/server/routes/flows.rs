//! Flows, and their past: versions, metrics and audits.

use crate::model::api::endpoints;
use crate::server::respond::Saved;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::LIST_FLOWS, |call, _, _, _| call.read(|tx| tx.flows()));
    routes.add(endpoints::GET_FLOW, |call, key, _, _| call.read(|tx| tx.flow(&key)));
    routes.add(endpoints::GET_FLOW_READINESS, |call, key, _, _| call.read(|tx| tx.preflight(&key)));
    routes.add(endpoints::PUSH_FLOW, |call, key, _, flow| {
        let (value, is_new) = call.write(move |tx| tx.push_flow(&key, flow))?;
        Ok(Saved { value, is_new })
    });
    routes
        .add(endpoints::REMOVE_FLOW, |call, key, _, _| call.write(move |tx| tx.remove_flow(&key)));
    routes.add(endpoints::GET_FLOW_METRICS, |call, key, query, _| {
        call.read(|tx| tx.metrics(&key, &query.into()))
    });
    routes.add(endpoints::GET_FLOW_AUDIT, |call, key, query, _| {
        call.read(|tx| tx.audit(&key, &query))
    });
    routes.add(endpoints::LIST_FLOW_VERSIONS, |call, key, _, _| {
        call.read(|tx| tx.flow_versions(&key))
    });
    routes.add(endpoints::GET_FLOW_VERSION, |call, (key, version), _, _| {
        call.read(|tx| tx.flow_at(&key, version))
    });
}
