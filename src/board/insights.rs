//! Gathers a flow's history for its metrics and its audit.

use std::collections::{BTreeMap, BTreeSet};

use super::{ReadTx, Result};
use crate::engine::{audit, metrics};
use crate::model::flow::Flow;
use crate::model::flow::audit::Audit;
use crate::model::flow::metrics::{Metrics, MetricsQuery, Period, RunHistory};
use crate::model::run::Run;
use crate::model::time::Time;

struct Past {
    query: MetricsQuery,
    start: Time,
    history: Vec<RunHistory>,
    versions: BTreeMap<u32, Flow>,
}

impl ReadTx<'_> {
    pub fn metrics(&self, key: &str, query: &MetricsQuery) -> Result<Metrics> {
        Ok(self.past(key, query)?.measure())
    }

    pub fn audit(&self, key: &str, window: Period) -> Result<Audit> {
        Ok(self
            .audit_of(key, &self.past(key, &MetricsQuery { window, ..MetricsQuery::default() })?))
    }

    /// Both, from one reading of the history.
    pub fn insights(&self, key: &str, query: &MetricsQuery) -> Result<(Metrics, Audit)> {
        let past = self.past(key, query)?;
        Ok((past.measure(), self.audit_of(key, &past)))
    }

    fn audit_of(&self, key: &str, Past { query, history, versions, .. }: &Past) -> Audit {
        Audit {
            flow_key: key.to_owned(),
            window: query.window,
            runs: history.len(),
            findings: audit::findings(history, versions, |card| self.ref_of(card)),
        }
    }

    fn past(&self, key: &str, query: &MetricsQuery) -> Result<Past> {
        let (head, card) =
            (self.flow_head(key)?, query.card.as_deref().map(|card| self.card(card)).transpose()?);
        query.version.map(|version| self.flow_at(key, version)).transpose()?;
        let window = if card.is_some() { Period::All } else { query.window };
        let start = window.start(self.now);
        let runs = match &card {
            Some(card) => {
                self.db.runs(card.id)?.into_iter().rev().filter(|run| run.flow_key == key).collect()
            }
            None => self.db.runs_of_flow(key, start)?,
        };
        let numbers: BTreeSet<_> =
            runs.iter().map(|run| run.flow_version).chain([head.version]).collect();
        Ok(Past {
            query: MetricsQuery {
                window,
                card: card.map(|card| self.ref_of(card.id).to_string()),
                version: query.version,
            },
            start,
            versions: numbers
                .into_iter()
                .map(|version| Ok((version, self.db.flow_version(key, version)?)))
                .collect::<Result<_>>()?,
            history: runs.into_iter().map(|run| self.history_of(run)).collect::<Result<_>>()?,
        })
    }

    fn history_of(&self, run: Run) -> Result<RunHistory> {
        let attempts = self.db.past_attempts(run.id)?;
        Ok(RunHistory { is_a_redo: self.db.is_a_redo(&run)?, attempts, run })
    }
}

impl Past {
    fn measure(&self) -> Metrics {
        metrics::measure(&self.query, &self.history, &self.versions, self.start)
    }
}
