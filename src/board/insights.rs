//! Gathers a flow's history for its metrics and its audit.

use std::collections::{BTreeMap, BTreeSet};

use super::{ReadTx, Result};
use crate::engine::{audit, metrics};
use crate::model::api::queries::AuditQuery;
use crate::model::flow::Flow;
use crate::model::flow::audit::Audit;
use crate::model::flow::metrics::{AgentWins, Metrics, MetricsQuery, Period, RunHistory};
use crate::model::run::Run;
use crate::model::time::Time;

/// The runs of a flow that a query asks for, and the versions that they ran.
struct FlowHistory {
    query: MetricsQuery,
    start: Time,
    history: Vec<RunHistory>,
    versions: BTreeMap<u32, Flow>,
    wins: Vec<AgentWins>,
}

impl ReadTx<'_> {
    pub fn metrics(&self, key: &str, query: &MetricsQuery) -> Result<Metrics> {
        Ok(self.flow_history(key, query)?.measure())
    }

    pub fn audit(&self, key: &str, query: &AuditQuery) -> Result<Audit> {
        let query = MetricsQuery {
            window: query.window.unwrap_or_default(),
            filter: query.filter.clone(),
            ..MetricsQuery::default()
        };
        Ok(self.audit_of(key, &self.flow_history(key, &query)?))
    }

    /// A flow's metrics and its audit, from one reading of its history.
    pub fn insights(&self, key: &str, query: &MetricsQuery) -> Result<(Metrics, Audit)> {
        let past = self.flow_history(key, query)?;
        Ok((past.measure(), self.audit_of(key, &past)))
    }

    fn audit_of(
        &self,
        key: &str,
        FlowHistory { query, history, versions, .. }: &FlowHistory,
    ) -> Audit {
        Audit {
            flow_key: key.to_owned(),
            window: query.window,
            runs: history.len(),
            findings: audit::findings(history, versions, |card| self.ref_of(card)),
        }
    }

    fn flow_history(&self, key: &str, query: &MetricsQuery) -> Result<FlowHistory> {
        let head = self.flow_head(key)?;
        let card = query.card.as_deref().map(|card| self.card(card)).transpose()?;
        if let Some(version) = query.version {
            // This refuses a version that the flow does not have.
            self.flow_at(key, version)?;
        }
        let window = if card.is_some() { Period::All } else { query.window };
        let start = window.start(self.now);
        let filter = self.resolve_filter(&query.filter)?;
        let runs = match &card {
            Some(card) if !self.db.passes(card.id, &filter)? => Vec::new(),
            Some(card) => {
                self.db.runs(card.id)?.into_iter().rev().filter(|run| run.flow_key == key).collect()
            }
            None => self.db.runs_of_flow(key, start, &filter)?,
        };
        let numbers: BTreeSet<_> =
            runs.iter().map(|run| run.flow_version).chain([head.version]).collect();
        let mut versions = BTreeMap::new();
        for version in numbers {
            versions.insert(version, self.db.flow_version(key, version)?);
        }
        let wins = self.db.wins(key, start, card.as_ref().map(|card| card.id), &filter)?;
        let card = card.map(|card| self.ref_of(card.id).to_string());
        Ok(FlowHistory {
            query: MetricsQuery { window, card, ..query.clone() },
            start,
            versions,
            wins,
            history: runs.into_iter().map(|run| self.history_of(run)).collect::<Result<_>>()?,
        })
    }

    fn history_of(&self, run: Run) -> Result<RunHistory> {
        let attempts = self.db.past_attempts(run.id)?;
        Ok(RunHistory { is_a_redo: self.db.is_a_redo(&run)?, attempts, run })
    }
}

impl FlowHistory {
    fn measure(&self) -> Metrics {
        let of_runs = metrics::measure(&self.query, &self.history, &self.versions, self.start);
        Metrics { wins: self.wins.clone(), ..of_runs }
    }
}
