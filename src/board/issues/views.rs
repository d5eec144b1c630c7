//! How a trigger's syncs stand, for its row in lists and for `relay doctor`.

use std::time::Duration;

use crate::board::{ReadTx, Result};
use crate::engine::issues::turns;
use crate::model::board::health::HealthCheck;
use crate::model::forge::issue_records::{Setback, SyncRecord};
use crate::model::remedy::{Message, Remedy};
use crate::model::text;
use crate::model::time::span;
use crate::model::webhooks::trigger::{SyncProblem, SyncView, Trigger};

const PASSED_OVER_SHOWN: usize = 5;

impl ReadTx<'_> {
    pub(in crate::board) fn sync_view(&self, trigger: &Trigger) -> Result<Option<SyncView>> {
        let Some(sync) = self.db.issue_sync(&trigger.name)? else { return Ok(None) };
        let listed = self.db.listed_issues(&trigger.name)?;
        let passed_over: Vec<_> =
            listed.iter().filter_map(|issue| issue.passed_over.clone()).collect();
        let runners = self.all_runners()?;
        let runner = runners.iter().find(|runner| Some(runner.id) == sync.runner_id);
        Ok(Some(SyncView {
            synced_at: sync.synced_at,
            runner: runner.map(|runner| runner.name.clone()),
            with_a_card: listed.len() - passed_over.len(),
            passed_over: passed_over.len(),
            why_passed_over: passed_over.into_iter().take(PASSED_OVER_SHOWN).collect(),
            held: self.db.count_held_issues(&trigger.name)? as usize,
            problem: self.problem_of(trigger, &sync)?,
        }))
    }

    /// A line for each trigger that syncs issues. None fails, since no restart of the daemon would help.
    pub(in crate::board) fn check_issue_syncs(&self) -> Result<Vec<HealthCheck>> {
        let mut checks = Vec::new();
        for trigger in self.db.triggers()? {
            let Some(view) = self.sync_view(&trigger)? else { continue };
            let name = &trigger.name;
            checks.push(match &view.problem {
                Some(SyncProblem { detail, fix }) => {
                    HealthCheck::warn("issues", format!("The trigger {name}: {detail}"), fix)
                }
                None => {
                    let summary =
                        view.summary(|at| format!("{} ago", span(self.now.since(at)))).join(" ");
                    HealthCheck::ok("issues", format!("The trigger {name}: {summary}"))
                }
            });
        }
        Ok(checks)
    }

    fn problem_of(&self, trigger: &Trigger, sync: &SyncRecord) -> Result<Option<SyncProblem>> {
        if sync.due_at.is_none() && sync.lease.is_none() {
            return Ok(None);
        }
        let connected = self.connected_runners()?;
        let able: Vec<_> =
            connected.iter().filter(|runner| runner.repo(trigger.repo_id).is_some()).collect();
        if able.is_empty() {
            let repo = self.repository(trigger.repo_id)?.name;
            return Ok(Some(SyncProblem {
                detail: format!(
                    "Issues wait, since no connected runner has the repository {repo}."
                ),
                fix: Message::from(Remedy::StartRunner { runner: None }).to_string(),
            }));
        }
        // Trouble on one machine is no problem while another does the work. Where several have
        // trouble, that of the one which used to work is the most telling.
        let is_working = |id| sync.setback_of(id).is_none() && Some(id) == sync.runner_id;
        if !able.iter().any(|runner| is_working(runner.id)) {
            let setbacks = able.iter().filter_map(|runner| sync.setback_of(runner.id));
            let telling = setbacks
                .max_by_key(|setback| (Some(setback.runner_id) == sync.runner_id, setback.at));
            if let Some(setback) = telling {
                return Ok(Some(self.describe("Issues are not being synced", setback)));
            }
        }
        if self.is_overdue(sync) {
            return Ok(Some(SyncProblem {
                detail: "No runner takes its polls. One of an earlier version cannot.".to_owned(),
                fix: "Run `relay update` on a runner's machine, and start it again.".to_owned(),
            }));
        }
        self.problem_with_writes(trigger)
    }

    fn is_overdue(&self, sync: &SyncRecord) -> bool {
        const PATIENCE: Duration = Duration::from_secs(3 * 60);
        let is_late = sync.due_at.is_some_and(|due_at| self.now.since(due_at) > PATIENCE);
        is_late && sync.lease.as_ref().is_none_or(|lease| lease.until < self.now)
    }

    fn problem_with_writes(&self, trigger: &Trigger) -> Result<Option<SyncProblem>> {
        let mut refused = Vec::new();
        for issue in self.db.issues_with_a_refused_write(&trigger.name)? {
            if self.write_for(&issue)?.is_some() {
                refused.push(issue);
            }
        }
        let Some(setback) = refused.first().and_then(|issue| issue.refusal.as_ref()) else {
            return Ok(None);
        };
        let numbers: Vec<_> = refused.iter().map(|issue| format!("#{}", issue.number)).collect();
        let what = format!("Relay could not write to {}", text::some_of(&numbers));
        Ok(Some(self.describe(&what, setback)))
    }

    fn describe(&self, what: &str, setback: &Setback) -> SyncProblem {
        let Setback { runner, trouble, .. } = setback;
        let wait = turns::retry_time(setback, self.now).since(self.now);
        let when = if wait.is_zero() { "now".to_owned() } else { format!("in {}", span(wait)) };
        SyncProblem {
            detail: format!(
                "{what}. The runner {runner} says: {}. Nothing is lost, and it tries again {when}.",
                trouble.detail.trim_end_matches('.')
            ),
            fix: trouble.fix.clone(),
        }
    }
}
