//! Reads a flow's history for its metrics and its audit.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::{ReadTx, Result};
use crate::engine::audit::Auditor;
use crate::engine::metrics::MetricsCounter;
use crate::model::api::queries::AuditQuery;
use crate::model::flow::audit::Audit;
use crate::model::flow::metrics::{Metrics, MetricsQuery, Period, RunHistory};

impl ReadTx<'_> {
    pub fn metrics(&self, key: &str, query: &MetricsQuery) -> Result<Metrics> {
        let (metrics, _) = self.insights(key, query)?;
        Ok(metrics)
    }

    pub fn audit(&self, key: &str, query: &AuditQuery) -> Result<Audit> {
        let query = MetricsQuery {
            window: query.window.unwrap_or_default(),
            filter: query.filter.clone(),
            ..MetricsQuery::default()
        };
        let (_, audit) = self.insights(key, &query)?;
        Ok(audit)
    }

    /// A flow's metrics and its audit, from one reading of its history.
    pub fn insights(&self, key: &str, query: &MetricsQuery) -> Result<(Metrics, Audit)> {
        let head = self.flow_head(key)?;
        let card = query.card.as_deref().map(|card| self.card(card)).transpose()?;
        let card = card.map(|card| card.id);
        if let Some(version) = query.version {
            // This refuses a version that the flow does not have.
            self.flow_at(key, version)?;
        }
        let window = if card.is_some() { Period::All } else { query.window };
        let start = window.start(self.now);
        let filter = self.resolve_filter(&query.filter)?;

        let ref_of = |card| self.ref_of(card);
        let mut counter = MetricsCounter::since(start);
        let mut auditor = Auditor::default();
        let mut versions = BTreeMap::new();
        let count = |history: &RunHistory| {
            let flow = match versions.entry(history.run.flow_version) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => {
                    unknown.insert(self.db.flow_version(key, history.run.flow_version)?)
                }
            };
            counter.add(history, flow);
            auditor.add(history, flow, ref_of);
            Ok(())
        };
        match card {
            Some(card) if !self.db.passes(card, &filter)? => {}
            Some(card) => self.db.each_run_of_a_card(key, card, count)?,
            None => self.db.each_run_of_a_flow(key, start, &filter, count)?,
        }

        let card_ref = card.map(|card| ref_of(card).to_string());
        let query = MetricsQuery { window, card: card_ref, ..query.clone() };
        let mut metrics = counter.finish(&query, &self.db.flow_version(key, head.version)?);
        metrics.wins = self.db.wins(key, start, card, &filter)?;
        let runs = auditor.runs;
        let findings = auditor.finish(key, ref_of);
        Ok((metrics, Audit { flow_key: key.to_owned(), window, runs, findings }))
    }
}
