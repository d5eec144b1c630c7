//! What a card itself waits for: a person, its place in line, or its job.

use serde_json::json;

use super::machines::{held, no_runner, no_slot, queued_job};
use super::says;
use crate::engine::plan::{Ruling, Snapshot};
use crate::engine::shape;
use crate::model::board::stage::Stage;
use crate::model::card::alarm::{self, Alarm};
use crate::model::card::diagnosis::{Diagnosis, Verdict};
use crate::model::card::{Card, Status};
use crate::model::flow::FlowHead;
use crate::model::ids::{CardRef, EntryId};
use crate::model::refusal::{Code, Refusal};
use crate::model::run::job::{JobState, LiveJob};
use crate::model::run::{ParkedReason, Run, RunStatus};
use crate::model::runner::Runner;
use crate::model::text;

pub struct Case<'a> {
    pub card: &'a Card,
    pub card_ref: &'a CardRef,
    pub owners: Vec<String>,
    /// The alarms that no person has acknowledged.
    pub open_alarms: Vec<Alarm>,
    pub latest_run: Option<Run>,
    /// Each question and trouble that a waiting card has put to people since it last moved.
    pub last_words: Vec<String>,
    pub awaits_an_answer: bool,
    /// The timeline's entry for what an answer would be to.
    pub question_id: Option<EntryId>,
    /// What names a card in review that has no commit to name it by.
    pub fingerprint: Option<String>,
    /// It is in review with a commit that the board cannot show.
    pub lacks_its_diff: bool,
    /// What its last attempt said, if that is why the next is delayed.
    pub reason_for_waiting: Option<String>,
    /// Its stage's flow works task by task, and it has none.
    pub lacks_tasks: bool,
    /// What `relay retry` would say, if it would refuse.
    pub retry_refusal: Option<Refusal>,
    pub open_blockers: Vec<String>,
    pub snapshot: &'a Snapshot,
    /// Disabled ones too.
    pub flows: &'a [FlowHead],
    /// Disconnected ones too.
    pub runners: &'a [Runner],
}

pub fn explain(case: &Case) -> Diagnosis {
    let mut diagnosis = case.waiting_on_people().unwrap_or_else(|| {
        let mut jobs = case.snapshot.node_jobs().filter(|live| live.job.card_id == case.card.id);
        let claimed = jobs.clone().find(|live| live.job.state == JobState::Claimed);
        match claimed.or_else(|| jobs.next()) {
            Some(live) => case.running(live),
            None => case.not_started(),
        }
    });
    let evidence = &mut diagnosis.evidence;
    evidence["stage"] = json!(case.stage().name);
    evidence["status"] = json!(case.card.status);
    evidence["connected_runners"] = case.snapshot.runners.iter().map(|r| r.name.as_str()).collect();
    if let Some(Run { id, flow_key, status, parked_reason, current_node, .. }) = &case.latest_run {
        evidence["run"] = json!({"id": id, "flow_key": flow_key, "status": status,
            "parked_reason": parked_reason, "current_node": current_node});
    }
    diagnosis
}

impl Case<'_> {
    fn stage(&self) -> &Stage {
        self.snapshot.columns.get(self.card.stage_id)
    }

    fn waiting_on_people(&self) -> Option<Diagnosis> {
        let (card, name) = (self.card, self.card_ref);
        let words = self
            .last_words
            .iter()
            .map(|words| text::first_line(words, 600))
            .collect::<Vec<_>>()
            .join(" And: ");
        let is_parked = self.latest_run.as_ref().is_some_and(|run| run.parked_reason.is_some());
        let awaits_a_retry = is_parked && !self.awaits_an_answer && !card.is_owned_by_a_person();
        let stopped = |verdict, detail: &str| {
            says(verdict, detail.trim()).with("last_words", json!(self.last_words))
        };
        let question = self.question_id.map(|id| format!(" --question {id}")).unwrap_or_default();
        let answer = format!("relay answer {name} \"TEXT\"{question}");
        Some(match card.status {
            _ if card.archived => {
                says(Verdict::Archived, "It is archived.").fix(format!("relay restore {name}"))
            }
            _ if !self.open_alarms.is_empty() => self.alarm(),
            Status::Ready if card.stage_id == self.snapshot.columns.last().id => {
                let has_unlanded_work = card.workspace.unlanded_commit().is_some();
                let detail = match &card.workspace.branch {
                    Some(branch) if has_unlanded_work => {
                        format!(
                            "It is done, but Relay has landed nothing from its branch {branch}."
                        )
                    }
                    _ => "It is done.".to_owned(),
                };
                says(Verdict::Done, detail)
            }
            Status::InReview => self.in_review(),
            Status::NeedsInput if awaits_a_retry && card.is_over_budget => {
                stopped(Verdict::OverBudget, &words).fix(format!("relay retry {name}"))
            }
            Status::NeedsInput if awaits_a_retry => {
                let retry = self
                    .retry_refusal
                    .is_none()
                    .then(|| format!("relay retry {name}, or with advice: "));
                stopped(Verdict::BlockedOnInput, &words).fix(retry.unwrap_or_default() + &answer)
            }
            Status::NeedsInput => {
                let detail = if words.is_empty() {
                    "It is marked as needing input.".to_owned()
                } else {
                    format!("It asks: {words}")
                };
                let first = (self.lacks_tasks && !is_parked)
                    .then(|| format!("relay tasks add {name} --task TITLE BODY, then "));
                stopped(Verdict::BlockedOnInput, &detail).fix(first.unwrap_or_default() + &answer)
            }
            _ if card.is_owned_by_a_person() => self.owned(),
            Status::Failed => stopped(Verdict::RunFailed, &self.why_it_stopped(&words)).fix(
                match &self.retry_refusal {
                    None => format!("relay retry {name}"),
                    Some(Refusal { code: Code::NotFailed | Code::NotFound, .. }) => {
                        format!("relay status {name} ready")
                    }
                    Some(refusal) => refusal.message.clone(),
                },
            ),
            Status::Ready | Status::Queued | Status::Working => return None,
        })
    }

    fn why_it_stopped(&self, last_words: &str) -> String {
        let cancelled = self.latest_run.as_ref().filter(|run| run.status == RunStatus::Cancelled);
        cancelled.and_then(Run::ending).unwrap_or_else(|| format!("It has stopped. {last_words}"))
    }

    /// The commands name what is under review, so that they cannot decide on anything later.
    fn in_review(&self) -> Diagnosis {
        let name = self.card_ref;
        if self.lacks_its_diff {
            let detail = "The board has no diff of its commit, so it cannot be approved. Send it \
                          back, and its runner sends the diff again.";
            return says(Verdict::AwaitingReview, detail).fix(format!(
                "relay reject {name} \"Only the diff is missing. Finish with --no-changes.\""
            ));
        }
        let (look, seen) = match (&self.card.workspace.head_sha, &self.fingerprint) {
            (Some(commit), _) => ("diff", format!(" --sha {}", commit.short())),
            (None, Some(fingerprint)) => ("card", format!(" --fingerprint {fingerprint}")),
            (None, None) => ("card", String::new()),
        };
        says(Verdict::AwaitingReview, "It waits for a person's review.").fix(format!(
            "relay {look} {name}, then relay approve {name}{seen} or relay reject {name} \"NOTE\"{seen}"
        ))
    }

    fn alarm(&self) -> Diagnosis {
        let found: Vec<_> = self.open_alarms.iter().map(Alarm::describe).collect();
        says(Verdict::BlockedOnInput, found.join(" "))
            .with("alarms", json!(self.open_alarms))
            .fix(alarm::remedy(&self.open_alarms, self.card_ref))
    }

    fn owned(&self) -> Diagnosis {
        let owners = self.owners.join(" and ");
        says(Verdict::OwnedByHuman, format!("It belongs to {owners}, so no flow touches it."))
            .with("owners", json!(self.owners))
            .fix(format!("relay own {}", self.card_ref))
    }

    fn running(&self, live: &LiveJob) -> Diagnosis {
        let run = self.latest_run.as_ref();
        let holder = self.runners.iter().find(|runner| Some(runner.id) == live.job.runner_id);
        if let (JobState::Claimed, Some(holder)) = (live.job.state, holder) {
            let (node, name) = (run.map_or("", |run| &run.current_node), &holder.name);
            let diagnosis = if self.snapshot.runners.iter().any(|runner| runner.id == holder.id) {
                says(Verdict::RunActive, format!("{node} is running on {name}."))
            } else {
                let since = self.snapshot.allowance.settings.local(holder.last_seen_at);
                says(Verdict::RunActive, format!("{node} is with {name}, silent since {since}."))
                    .fix("Check that machine. The job is taken back when its lease ends.")
            };
            return diagnosis
                .with("runner", json!(name))
                .with("lease_until", json!(live.job.lease_until));
        }
        let mut diagnosis = queued_job(live, self.snapshot, self.runners);
        if let (Verdict::WaitingToRetry, Some(words)) =
            (diagnosis.verdict, &self.reason_for_waiting)
        {
            diagnosis.detail = format!(
                "{}. {}",
                text::first_line(words, 600).trim_end_matches('.'),
                diagnosis.detail
            );
        }
        let lost_its_runner =
            run.is_some_and(|run| run.parked_reason == Some(ParkedReason::RunnerGone));
        if lost_its_runner && diagnosis.verdict == Verdict::NoRunner {
            diagnosis.verdict = Verdict::ResumeRefused;
        }
        diagnosis
    }

    fn not_started(&self) -> Diagnosis {
        let Some(decision) = self.snapshot.decision_on(self.card.id) else {
            return self.outside_every_line();
        };
        let (line, pin) = (&self.snapshot.lines[decision.line], decision.pin);
        let (key, stage) = (&line.flow.key, self.snapshot.columns.get(line.flow.stage_id));
        let diagnosis = match decision.ruling {
            Ruling::Start => {
                says(Verdict::Dispatchable, format!("The flow {key} is about to start it."))
            }
            Ruling::OwnedByAPerson => self.owned(),
            Ruling::Alarm => self.alarm(),
            Ruling::Held(hold) => held(hold, &self.snapshot.allowance),
            Ruling::FlowPaused => {
                let problem =
                    shape::problem(&self.snapshot.columns, stage.id).expect("it is paused");
                let detail = format!("The flow {key} is paused. {} {}", problem.what, problem.why);
                says(Verdict::FlowPaused, detail).with("problem", json!(problem)).fix(problem.fix)
            }
            Ruling::Blocked => {
                let blockers = self.open_blockers.join(", ");
                says(Verdict::BlockedByDependencies, format!("It waits for {blockers} to be done."))
                    .with("blockers", json!(self.open_blockers))
                    .fix(format!(
                        "Finish those, or drop them: relay depends {} --clear",
                        self.card_ref
                    ))
            }
            Ruling::WipFull => {
                let (name, limit) = (&stage.name, stage.wip_limit.unwrap_or_default());
                says(Verdict::WipFull, format!("{name} is at its WIP limit of {limit}."))
                    .with("wip", json!({"limit": limit, "cards": line.occupancy}))
                    .fix(format!(
                        "Move a card on (see relay inbox), or: relay stage edit {name:?} --wip-limit {}",
                        limit + 1
                    ))
            }
            Ruling::NoSlot => no_runner(pin, self.snapshot, self.runners).unwrap_or_else(|| {
                no_slot(Verdict::AwaitingCapacity, line.flow.isolation, pin, &self.snapshot.runners)
            }),
        };
        diagnosis.with("flow_key", json!(key))
    }

    /// A landed or finished card, which a flow would take had the stages always been as they are.
    fn left_by_a_change_of_stages(&self) -> Option<Diagnosis> {
        let card = self.card;
        let work_stage = self.snapshot.columns.work_stage_for(card.stage_id)?;
        let has_ended = card.is_finished || card.workspace.has_landed();
        if !has_ended || card.next_work_stage_id == Some(work_stage.id) {
            return None;
        }
        if card.is_finished && card.next_work_stage_id.is_none() {
            return Some(says(
                Verdict::Done,
                "It was done before the stages changed, and stays so.",
            ));
        }
        let detail =
            "It had landed or was finished before the stages changed, so no flow takes it.";
        let fix = format!(
            "To have it worked on again, move it to another stage: relay move {} STAGE",
            self.card_ref
        );
        Some(says(Verdict::NotEligible, detail).fix(fix))
    }

    fn outside_every_line(&self) -> Diagnosis {
        let (columns, stage, name) = (&self.snapshot.columns, self.stage(), self.card_ref);
        if let Some(diagnosis) = self.left_by_a_change_of_stages() {
            return diagnosis;
        }
        let next = columns.after(stage.id);
        let flow_in = |stage: &Stage| self.flows.iter().find(|flow| flow.stage_id == stage.id);
        match flow_in(stage).or_else(|| next.filter(|_| !stage.kind.is_worked()).and_then(flow_in))
        {
            Some(FlowHead { enabled: false, key, .. }) => says(
                Verdict::NoEnabledFlow,
                format!("The flow {key} would take it, but is disabled."),
            )
            .fix(format!("relay flow {key} --enable")),
            Some(_) => {
                let detail = format!("It is marked {}, but no run is under way.", self.card.status);
                says(Verdict::NotEligible, detail).fix(format!("relay status {name} ready"))
            }
            None => {
                let detail = format!("No flow works in {} or pulls from it.", stage.name);
                let onward = next.unwrap_or(stage);
                says(Verdict::NoEnabledFlow, detail)
                    .with("next_stage", json!(onward.name))
                    .fix(format!("relay move {name} {:?}", onward.name))
            }
        }
    }
}
