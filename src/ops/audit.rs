//! `relay audit`: the board's findings, and what only a checkout can show: its CI's own checks.

use std::path::Path;

use anyhow::Result;

use super::ci_files::against_ci;
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::AuditQuery;
use crate::model::api::views::FlowView;
use crate::model::flow::audit::Audit;

/// Audits every flow, or the one that is named. With no checkout, CI is not compared.
pub fn audit(
    client: &Client,
    key: Option<&str>,
    query: &AuditQuery,
    checkout: Option<&Path>,
) -> Result<Vec<Audit>> {
    let flows = match key {
        Some(key) => vec![client.call(endpoints::GET_FLOW.at(key))?],
        None => client.call(endpoints::LIST_FLOWS)?,
    };
    let settings = client.call(endpoints::GET_SETTINGS)?;
    let mut audits = Vec::new();
    for FlowView { flow, .. } in flows {
        let mut audit = client.call(endpoints::GET_FLOW_AUDIT.at(&flow.key).query(query))?;
        if let Some(checkout) = checkout
            && let Some(gates) = flow.gate_lines(&settings)
        {
            audit.findings.extend(against_ci(&flow.key, gates, checkout));
        }
        audits.push(audit);
    }
    Ok(audits)
}
