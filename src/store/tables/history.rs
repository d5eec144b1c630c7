//! Past runs with their attempts, as Insights reads them. There may be too many to hold at once.

use rusqlite::{Params, named_params};

use super::filters::with_those_of;
use crate::model::card::filter::ResolvedFilter;
use crate::model::flow::metrics::{PastAttempt, PastRun, RunHistory};
use crate::model::ids::{CardId, RunId};
use crate::model::run::spend::Spend;
use crate::model::time::Time;
use crate::store::db::{filtered_sql, sql};
use crate::store::rows::{FromRow, RowFields, RowReader, record};
use crate::store::{ReadDb, Result};

record!(PastRun {
    id, card_id, flow_version, status, sent_back, tasks_from_plan, is_a_redo,
    started_at = "run_started_at", finished_at = "run_finished_at"
});

/// What a row is about: a run, and one of its attempts unless none has ended.
struct HistoryRow {
    run_id: RunId,
    has_an_attempt: bool,
}

impl ReadDb<'_> {
    /// Gives `visit` each of a flow's runs that had not ended by `start`.
    pub fn each_run_of_a_flow(
        self,
        key: &str,
        start: Time,
        filter: &ResolvedFilter,
        visit: impl FnMut(&RunHistory) -> Result<()>,
    ) -> Result<()> {
        let is_filtered = filter.is_set();
        let own = named_params! {":flow_key": key, ":start": start, ":is_filtered": is_filtered};
        self.each_run(filtered_sql!(history / of_flow), &*with_those_of(filter, own), visit)
    }

    /// Gives `visit` each of a card's runs of a flow.
    pub fn each_run_of_a_card(
        self,
        key: &str,
        card: CardId,
        visit: impl FnMut(&RunHistory) -> Result<()>,
    ) -> Result<()> {
        self.each_run(sql!(history / of_card), (key, card), visit)
    }

    /// Runs a query whose rows of one run come together.
    fn each_run(
        self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&RunHistory) -> Result<()>,
    ) -> Result<()> {
        let mut subjects = RowReader::<HistoryRow>::new();
        let mut runs = RowReader::<PastRun>::new();
        let mut attempts = RowReader::<PastAttempt>::new();
        let mut current: Option<RunHistory> = None;
        let mut finish = |history: &mut RunHistory| {
            // The rows have only the attempts that have ended.
            if history.run.finished_at.is_none() {
                history.attempts = self.all(sql!(history / attempts), [history.run.id])?;
            }
            visit(history)
        };
        self.each_row(sql, params, |row| {
            let subject = subjects.read(row)?;
            let history = match &mut current {
                Some(history) if history.run.id == subject.run_id => history,
                Some(history) => {
                    finish(history)?;
                    history.run = runs.read(row)?;
                    history.attempts.clear();
                    history
                }
                None => current.insert(RunHistory { run: runs.read(row)?, attempts: Vec::new() }),
            };
            if subject.has_an_attempt {
                history.attempts.push(attempts.read(row)?);
            }
            Ok(())
        })?;
        match current {
            Some(mut last) => finish(&mut last),
            None => Ok(()),
        }
    }
}

impl FromRow for HistoryRow {
    fn from_row(row: &mut RowFields) -> rusqlite::Result<Self> {
        let run_id = row.get("id")?;
        let finished_at: Option<Time> = row.get("finished_at")?;
        Ok(HistoryRow { run_id, has_an_attempt: finished_at.is_some() })
    }
}

impl FromRow for PastAttempt {
    fn from_row(row: &mut RowFields) -> rusqlite::Result<Self> {
        Ok(PastAttempt {
            fan_out_branch_id: row.get("fan_out_branch_id")?,
            node_key: row.get("node_key")?,
            node_type: row.get("node_type")?,
            visit: row.get("visit")?,
            task_id: row.get("task_id")?,
            outcome: row.get("outcome")?,
            git_sha: row.get("git_sha")?,
            agent: row.get("agent")?,
            spend: Spend { cost: row.get("cost")?, tokens: row.get("tokens")? },
            queued_at: row.get("queued_at")?,
            started_at: row.get("started_at")?,
            finished_at: row.get("finished_at")?,
        })
    }
}
