//! Looks through a flow's runs for signs that the flow itself is at fault.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::flow::audit::{AuditCheck, Finding, Severity};
use crate::model::flow::metrics::{PastAttempt, PastRun, RunHistory};
use crate::model::flow::{self, EdgeOutcome, Flow, NodeRole, NodeType};
use crate::model::ids::{CardId, CardRef, RunId};
use crate::model::remedy::{Message, Remedy, ShowTarget};
use crate::model::run::{Outcome, RunStatus};
use crate::model::text;
use crate::model::time::Time;

const OUTCOMELESS_MAX: usize = 3;
const CARDS_NAMED_MAX: usize = 5;

/// Gathers what is wrong in a flow's runs, which it is given one at a time and in any order.
#[derive(Default)]
pub struct Auditor {
    pub runs: usize,
    /// Each with its run's place in time.
    findings: Vec<(RunOrder, Finding)>,
    /// The cards of the runs that took their tasks from a plan.
    cards_without_tasks: Vec<(RunOrder, CardId)>,
}

/// What sorts runs with the newest first.
type RunOrder = Reverse<(Time, RunId)>;

impl Auditor {
    /// Checks a run. `flow` is the version that it is on.
    pub fn add(&mut self, history: &RunHistory, flow: &Flow, ref_of: impl Fn(CardId) -> CardRef) {
        let RunHistory { run, attempts } = history;
        let order = Reverse((run.started_at, run.id));
        self.runs += 1;
        if run.tasks_from_plan {
            self.cards_without_tasks.push((order, run.card_id));
        }
        // Each other check is of an attempt that failed or gave no outcome, which most runs lack.
        if attempts.iter().all(|attempt| attempt.outcome == Some(Outcome::Succeeded)) {
            return;
        }
        let audited = AuditedRun { run, attempts, flow, card: ref_of(run.card_id) };
        self.findings.extend(audited.findings().into_iter().map(|finding| (order, finding)));
    }

    /// All that it has found: errors first, and otherwise the newest first.
    pub fn finish(mut self, flow_key: &str, ref_of: impl Fn(CardId) -> CardRef) -> Vec<Finding> {
        self.findings.sort_by_key(|(order, _)| *order);
        self.cards_without_tasks.sort();
        let mut findings: Vec<_> = self.findings.into_iter().map(|(_, finding)| finding).collect();
        let cards: Vec<_> =
            self.cards_without_tasks.into_iter().map(|(_, card)| card).unique().collect();
        findings.extend(tasks_from_plans(flow_key, &cards, ref_of));
        findings.sort_by_key(|finding| finding.severity != Severity::Error);
        findings
    }
}

/// One run, with all that its checks need.
struct AuditedRun<'a> {
    run: &'a PastRun,
    attempts: &'a [PastAttempt],
    flow: &'a Flow,
    card: CardRef,
}

impl AuditedRun<'_> {
    fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (failure, later) in self.failures() {
            findings.extend(self.findings_dropped(failure, later));
        }
        for (failure, later) in self.failures() {
            findings.extend(self.verdict_flipped(failure, later));
        }
        findings.extend(self.outcomeless_attempts());
        findings
    }

    /// Each failed attempt, with those that came after it.
    fn failures(&self) -> Vec<(&PastAttempt, &[PastAttempt])> {
        let mut failures = Vec::new();
        for (index, attempt) in self.attempts.iter().enumerate() {
            if attempt.outcome == Some(Outcome::Failed) && !attempt.node_type.is_control() {
                failures.push((attempt, &self.attempts[index + 1..]));
            }
        }
        failures
    }

    /// A reviewing node's last outcome on a task was `failed`, and the loop went on.
    fn findings_dropped(&self, failure: &PastAttempt, later: &[PastAttempt]) -> Option<Finding> {
        let task = failure.task_id?;
        let node = self.flow.node(&failure.node_key)?;
        let is_a_review = node.foreach.is_none() && self.flow.role_of(node) != NodeRole::Fix;
        let is_judged_again = later.iter().any(|other| {
            other.node_key == node.key && other.task_id == Some(task) && other.outcome.is_some()
        });
        let was_sent_back = self
            .flow
            .edges_from(&node.key)
            .any(|edge| edge.on == Some(EdgeOutcome::Failed) && edge.to == flow::SEND_BACK);
        let has_moved_on = later.iter().any(|other| other.task_id != Some(task))
            || (self.run.status == RunStatus::Done && !was_sent_back);
        if !is_a_review || !has_moved_on || is_judged_again {
            return None;
        }
        let summary = format!("{} went on past a task that `{}` had failed.", self.card, node.key);
        let evidence = format!(
            "Visit {} failed task {task}, and the node never judged that task again.",
            failure.visit
        );
        let fix = Message::from(
            "Lead its `failed` edge back round to it, and check whether the findings still hold.",
        );
        let fix = fix.with(Remedy::See(ShowTarget::Runs(self.card.clone())));
        let finding = self.warning(AuditCheck::FindingsDropped, failure, summary, evidence, fix);
        Some(Finding { severity: Severity::Error, ..finding })
    }

    /// A node failed, and its retry passed at the same commit.
    fn verdict_flipped(&self, failure: &PastAttempt, later: &[PastAttempt]) -> Option<Finding> {
        let commit = failure.git_sha.as_ref()?;
        let retry = later.iter().find(|other| {
            other.node_key == failure.node_key
                && other.visit == failure.visit
                && matches!(
                    other.outcome,
                    Some(Outcome::Succeeded | Outcome::Failed | Outcome::Partial)
                )
        })?;
        if retry.outcome != Some(Outcome::Succeeded) || retry.git_sha.as_ref() != Some(commit) {
            return None;
        }
        let summary = format!(
            "On {}, `{}` failed and then passed with nothing changed.",
            self.card, failure.node_key
        );
        let evidence =
            format!("Both attempts of visit {} were at commit {}.", failure.visit, commit.short());
        let fix = if failure.node_type == NodeType::Agent {
            "A retry asks for a second opinion until one is yes. Remove `max_retries`, or make the \
             prompt say what passes."
        } else {
            "The command is flaky. Find the test that differs between the two logs, and mend it."
        };
        Some(self.warning(AuditCheck::VerdictFlipped, failure, summary, evidence, fix.into()))
    }

    /// Visits in which several attempts began and never reported.
    fn outcomeless_attempts(&self) -> Vec<Finding> {
        let mut visits = BTreeMap::<_, Vec<_>>::new();
        for attempt in self.attempts {
            let has_run = attempt.started_at.is_some() && attempt.finished_at.is_some();
            if has_run && matches!(attempt.outcome, None | Some(Outcome::Lost)) {
                visits.entry((&attempt.node_key, attempt.visit)).or_default().push(attempt);
            }
        }
        visits.retain(|_, attempts| attempts.len() >= OUTCOMELESS_MAX);

        let mut findings = Vec::new();
        for ((node, visit), attempts) in visits {
            let summary =
                format!("On {}, something keeps ending `{node}` before it reports.", self.card);
            let evidence =
                format!("{} attempts of visit {visit} began and gave no outcome.", attempts.len());
            let fix = Message::from(
                "Look at the end of each log, and at whether its runner sleeps or runs out of memory.",
            );
            let fix = fix.with(Remedy::See(ShowTarget::Logs(self.card.clone())));
            let check = AuditCheck::OutcomelessAttempts;
            findings.push(self.warning(check, attempts[0], summary, evidence, fix));
        }
        findings
    }

    fn warning(
        &self,
        check: AuditCheck,
        at: &PastAttempt,
        summary: String,
        evidence: String,
        fix: Message,
    ) -> Finding {
        Finding {
            severity: Severity::Warning,
            check,
            flow_key: self.flow.key.clone(),
            node_key: Some(at.node_key.clone()),
            run_id: Some(self.run.id),
            card_ref: Some(self.card.clone()),
            summary,
            evidence,
            fix,
        }
    }
}

/// Cards came with no tasks, so that those had to be taken from their plans.
fn tasks_from_plans(
    flow_key: &str,
    newest_first: &[CardId],
    ref_of: impl Fn(CardId) -> CardRef,
) -> Option<Finding> {
    if newest_first.is_empty() {
        return None;
    }
    let cards = text::count(newest_first.len(), "card");
    let latest = newest_first.iter().take(CARDS_NAMED_MAX).map(|card| ref_of(*card)).join(", ");
    Some(Finding {
        severity: Severity::Warning,
        check: AuditCheck::PlannerNotMigrated,
        flow_key: flow_key.to_owned(),
        node_key: None,
        run_id: None,
        card_ref: None,
        summary: format!(
            "{cards} came with no tasks, so they were taken from the plan's headings."
        ),
        evidence: format!("The latest: {latest}."),
        fix: "Have the planning node add the card's tasks, and hold it to that with \
              `\"writes\": [\"tasks\"]`."
            .into(),
    })
}
