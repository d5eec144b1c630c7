//! Looks through a flow's runs for signs that the flow itself is at fault.

use std::collections::{BTreeMap, HashSet};

use crate::model::flow::audit::{AuditCheck, Finding, Severity};
use crate::model::flow::metrics::{PastAttempt, RunHistory};
use crate::model::flow::{self, EdgeOutcome, Flow, NodeRole, NodeType};
use crate::model::ids::{CardId, CardRef};
use crate::model::run::{Outcome, Run, RunStatus};
use crate::model::text;

const OUTCOMELESS_MAX: usize = 3;
const CARDS_NAMED_MAX: usize = 5;

/// `history` is oldest first.
pub fn findings(
    history: &[RunHistory],
    versions: &BTreeMap<u32, Flow>,
    ref_of: impl Fn(CardId) -> CardRef,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for RunHistory { run, attempts, .. } in history.iter().rev() {
        let case = Examined {
            run,
            attempts,
            flow: &versions[&run.flow_version],
            card: ref_of(run.card_id),
        };
        findings.extend(
            case.findings_dropped()
                .chain(case.verdicts_flipped())
                .chain(case.outcomeless_attempts()),
        );
    }
    findings.extend(tasks_from_plans(history, ref_of));
    findings.sort_by_key(|finding| finding.severity != Severity::Error);
    findings
}

struct Examined<'a> {
    run: &'a Run,
    attempts: &'a [PastAttempt],
    flow: &'a Flow,
    card: CardRef,
}

impl Examined<'_> {
    fn failures(&self) -> impl Iterator<Item = (&PastAttempt, &[PastAttempt])> {
        let indexed = self.attempts.iter().enumerate().filter(|(_, attempt)| {
            attempt.outcome == Some(Outcome::Failed) && !attempt.node_type.is_control()
        });
        indexed.map(|(index, attempt)| (attempt, &self.attempts[index + 1..]))
    }

    /// A node's last word on a task was `failed`, and the loop went on.
    fn findings_dropped(&self) -> impl Iterator<Item = Finding> {
        self.failures().filter_map(|(failure, later)| {
            let (task, node) = (failure.task_id?, self.flow.node(&failure.node_key)?);
            let is_a_review = node.foreach.is_none() && self.flow.role_of(node) != NodeRole::Fix;
            let is_judged_again = later.iter().any(|other| other.node_key == node.key && other.task_id == Some(task) && other.outcome.is_some());
            let was_sent_back = self.flow.edges_from(&node.key).any(|edge| edge.on == Some(EdgeOutcome::Failed) && edge.to == flow::SEND_BACK);
            let has_moved_on = later.iter().any(|other| other.task_id != Some(task)) || (self.run.status == RunStatus::Done && !was_sent_back);
            (is_a_review && has_moved_on && !is_judged_again).then(|| Finding {
                severity: Severity::Error,
                ..self.finding(
                    AuditCheck::FindingsDropped,
                    failure,
                    format!("{} went on past a task that `{}` had failed.", self.card, node.key),
                    format!("Visit {} failed task {task}, and the node never judged that task again.", failure.visit),
                    format!("Lead its `failed` edge back round to it. See whether the findings still hold: `relay runs {}`.", self.card),
                )
            })
        })
    }

    fn verdicts_flipped(&self) -> impl Iterator<Item = Finding> {
        self.failures().filter_map(|(failure, later)| {
            let commit = failure.git_sha.as_ref()?;
            let is_a_verdict = |other: &&PastAttempt| matches!(other.outcome, Some(Outcome::Succeeded | Outcome::Failed | Outcome::Partial));
            let retry = later.iter().filter(|other| other.node_key == failure.node_key && other.visit == failure.visit).find(is_a_verdict)?;
            (retry.outcome == Some(Outcome::Succeeded) && retry.git_sha.as_ref() == Some(commit)).then(|| {
                let fix = match failure.node_type {
                    NodeType::Agent => "A retry asks for a second opinion until one is yes. Remove `max_retries`, or make the prompt say what passes.",
                    _ => "The command is flaky. Find the test that differs between the two logs, and mend it.",
                };
                self.finding(
                    AuditCheck::VerdictFlipped,
                    failure,
                    format!("On {}, `{}` failed and then passed with nothing changed.", self.card, failure.node_key),
                    format!("Both attempts of visit {} were at commit {}.", failure.visit, commit.short()),
                    fix.to_owned(),
                )
            })
        })
    }

    fn outcomeless_attempts(&self) -> impl Iterator<Item = Finding> {
        let mut visits = BTreeMap::<_, Vec<_>>::new();
        for attempt in self.attempts.iter().filter(|attempt| {
            attempt.started_at.and(attempt.finished_at).is_some()
                && matches!(attempt.outcome, None | Some(Outcome::Lost))
        }) {
            visits.entry((&attempt.node_key, attempt.visit)).or_default().push(attempt);
        }
        visits.into_iter().filter(|(_, attempts)| attempts.len() >= OUTCOMELESS_MAX).map(|((key, visit), attempts)| {
            self.finding(
                AuditCheck::OutcomelessAttempts,
                attempts[0],
                format!("On {}, something keeps ending `{key}` before it reports.", self.card),
                format!("{} attempts of visit {visit} began and gave no outcome.", attempts.len()),
                format!("Look at the end of each log with `relay logs {} --all`, and at whether its runner sleeps or runs out of memory.", self.card),
            )
        })
    }

    fn finding(
        &self,
        check: AuditCheck,
        at: &PastAttempt,
        summary: String,
        evidence: String,
        fix: String,
    ) -> Finding {
        Finding {
            severity: Severity::Warning,
            check,
            flow_key: self.run.flow_key.clone(),
            node_key: Some(at.node_key.clone()),
            run_id: Some(self.run.id),
            card_ref: Some(self.card.clone()),
            summary,
            evidence,
            fix,
        }
    }
}

fn tasks_from_plans(history: &[RunHistory], ref_of: impl Fn(CardId) -> CardRef) -> Option<Finding> {
    let mut seen = HashSet::new();
    let runs: Vec<_> = history
        .iter()
        .rev()
        .map(|history| &history.run)
        .filter(|run| run.tasks_from_plan && seen.insert(run.card_id))
        .collect();
    let named: Vec<_> =
        runs.iter().take(CARDS_NAMED_MAX).map(|run| ref_of(run.card_id).to_string()).collect();
    Some(Finding {
        severity: Severity::Warning,
        check: AuditCheck::PlannerNotMigrated,
        flow_key: runs.first()?.flow_key.clone(),
        node_key: None,
        run_id: None,
        card_ref: None,
        summary: format!("{} came with no tasks, so they were taken from the plan's headings.", text::count(runs.len(), "card")),
        evidence: format!("The latest: {}.", named.join(", ")),
        fix: "Have the planning node run `relay tasks add`, and hold it to that with `\"writes\": [\"tasks\"]`.".to_owned(),
    })
}
