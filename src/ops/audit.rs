//! `relay audit`: the board's findings, and what only a checkout can show: its CI's own checks.

use anyhow::Result;

use super::ci_files::against_ci;
use super::repositories;
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::AuditQuery;
use crate::model::api::views::FlowView;
use crate::model::flow::audit::Audit;
use crate::repo::Repo;

/// Audits every flow, or the one that is named. With no checkout, CI is not compared.
pub fn audit(
    client: &Client,
    key: Option<&str>,
    query: &AuditQuery,
    checkout: Option<&Repo>,
) -> Result<Vec<Audit>> {
    let flows = match key {
        Some(key) => vec![client.call(endpoints::GET_FLOW.at(key))?],
        None => client.call(endpoints::LIST_FLOWS)?,
    };
    let mut settings = client.call(endpoints::GET_SETTINGS)?;
    if let Some(clone) = checkout
        && repositories::all(client)?.len() > 1
    {
        // A clone's CI is compared with its own tests, and not with the first repository's.
        let own = repositories::of_the_clone(client, clone)?;
        let commands = own.into_iter().filter_map(|repo| repo.commands.verify_command);
        settings.verify_command = Some(commands.collect::<Vec<_>>().join("\n"));
    }
    let mut audits = Vec::new();
    for FlowView { flow, .. } in flows {
        let mut audit = client.call(endpoints::GET_FLOW_AUDIT.at(&flow.key).query(query))?;
        if let Some(checkout) = checkout
            && let Some(gates) = flow.gate_lines(&settings)
        {
            audit.findings.extend(against_ci(&flow.key, gates, &checkout.root));
        }
        audits.push(audit);
    }
    Ok(audits)
}
