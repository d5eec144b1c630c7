//! A run: the path that it took through its flow, and each attempt with its log.

use maud::{Markup, html};

use super::next_step::next_step;
use super::remedy::retries_after;
use super::{graph, rewind};
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::queries::LogQuery;
use crate::model::api::views::{AttemptView, CardView, RunView};
use crate::model::card::diagnosis::{Diagnosis, Verdict};
use crate::model::flow::NodeType;
use crate::model::ids::RunId;
use crate::model::run::{Outcome, Run, RunStatus};
use crate::model::text::{self, segment};
use crate::model::time::span;
use crate::web::components::{action, age, card_head, card_url, nav_link, pill, sentence};
use crate::web::frame::frame;
use crate::web::output;

const TASK_TITLE_CHARS: usize = 60;

/// The run that the page shows, with what its parts need to know of the card.
struct ShownRun<'a> {
    card: &'a CardView,
    run: &'a Run,
    attempts: &'a [AttemptView],
    is_the_latest: bool,
    may_rewind: bool,
}

/// The page of the latest run, unless another is named.
pub fn page(tx: &ReadTx, card_ref: &str, wanted: Option<RunId>) -> Result<String> {
    let card = tx.card_view(card_ref)?;
    let runs = tx.runs(card_ref)?;
    let why = tx.diagnose(card_ref)?;
    let named = runs.iter().find(|view| Some(view.run.id) == wanted);
    let body = match named.or(runs.first()) {
        None if card.summary.tries.is_some() => html! {
            .empty.stack {
                h2 { "Each of its tries has a run of its own" }
                p { a href=(card_url(&card.summary.card_ref, "/tries")) { "See the tries" } }
            }
        },
        None => html! { .empty.stack { h2 { "It has not run yet" } (next_step(&card, &why)) } },
        Some(view) => {
            let shown = ShownRun {
                card: &card,
                run: &view.run,
                attempts: &view.attempts,
                is_the_latest: view.run.id == runs[0].run.id,
                may_rewind: tx.may_rewind_in(&view.run)?,
            };
            html! {
                .stack.roomy {
                    (shown.state(&why))
                    (shown.toolbar(tx, &runs))
                    @if let Some(began_with) = &view.rewind { (rewind::account(began_with)) }
                    .beside-a-graph {
                        (graph::of_run(&tx.flow_of(&view.run)?, view))
                        .panel.list id={ "run-" (view.run.id) } {
                            @for attempt in &view.attempts { (shown.attempt(tx, attempt)) }
                        }
                    }
                    @if shown.may_rewind { (rewind::to_the_start(&card.summary.card_ref)) }
                }
            }
        }
    };
    let content = html! { .page { (card_head(&card.summary, "Run")) (body) } };
    frame(tx, &format!("{} run", card.summary.card_ref), content)
}

impl ShownRun<'_> {
    /// Whether a person can have it go on.
    fn has_stopped(&self) -> bool {
        self.is_the_latest && matches!(self.run.status, RunStatus::Failed | RunStatus::Parked)
    }

    /// Why it waits, or how it ended. A run that is at work needs no words.
    fn state(&self, why: &Diagnosis) -> Markup {
        let is_cancelled = self.is_the_latest && self.card.summary.cancelled_by.is_some();
        let is_held_up = self.run.status.is_active() && why.verdict != Verdict::RunActive;
        html! {
            @if self.has_stopped() || is_cancelled || is_held_up {
                section #next .panel.attention.stack aria-label="Why it waits" {
                    (next_step(self.card, why))
                }
            } @else if let Some(ending) = self.run.ending() {
                p.panel { (ending) }
            } @else if let Some(cause) = &self.run.failure_detail {
                p.panel { (sentence(cause)) }
            }
        }
    }

    /// Links to the card's other runs, and the buttons that act on this one.
    fn toolbar(&self, tx: &ReadTx, runs: &[RunView]) -> Markup {
        let run = self.run;
        let card_ref = &self.card.summary.card_ref;
        let insights = format!("/insights?flow={}&card={card_ref}", segment(&run.flow_key));
        let was_rewound = runs.iter().any(|view| view.rewind.is_some());
        let is_at_a_task = self.attempts.last().is_some_and(|last| last.sub_task_id.is_some());
        html! {
            .row {
                nav.segments aria-label="Runs" {
                    @for view in runs.iter().rev() {
                        @let url = card_url(card_ref, &format!("/run?run={}", view.run.id));
                        (nav_link(&url, view.run.id == run.id, tab_label(view, was_rewound)))
                    }
                }
                span.quiet.grow {
                    "Version " (run.flow_version) ", started " (age(tx, run.started_at)) " ago"
                }
                a.quiet href=(insights) { "Time and cost" }
                @if self.has_stopped() && is_at_a_task {
                    (action(endpoints::ADVANCE_CARD.at(card_ref), "Skip to the next task"))
                }
                @if run.status.is_active() {
                    form data-api=(endpoints::CANCEL_CARD.at(card_ref))
                        data-says="Cancelled the run."
                        data-confirm="Cancel this run? Its commits stay." {
                        button { "Cancel run" }
                    }
                }
            }
        }
    }

    fn attempt(&self, tx: &ReadTx, attempt: &AttemptView) -> Markup {
        let card_ref = &self.card.summary.card_ref;
        let is_unfinished = attempt.finished_at.is_none();
        let is_running = is_unfinished && attempt.started_at.is_some();
        let is_the_last = self.attempts.last().is_some_and(|last| last.id == attempt.id);
        // Its task is named beside it, in full.
        let name = AttemptView { sub_task_id: None, ..attempt.clone() }.name();
        let query = LogQuery { attempt: Some(attempt.id), ..LogQuery::default() };
        let log = endpoints::GET_LOGS.at(card_ref).query(&query).url();
        html! {
            details.attempt id={ "attempt-" (attempt.id) } open[is_the_last || is_running]
                data-running[is_running] data-unfinished[is_unfinished] {
                summary.row {
                    strong { (name) }
                    (self.task_of(attempt))
                    (pill(&attempt.label(self.run)))
                    @if attempt.left_behind { span.pill { "left behind" } }
                    (runner_cost_and_time(tx, attempt))
                }
                .stack {
                    (detail(attempt))
                    @if let Some(link) = &attempt.artifact {
                        p { "Artifact: " a href=(link) rel="noreferrer" { (link) } }
                    }
                    .log id={ "log-" (attempt.id) } data-log=(log) data-keep tabindex="0"
                        role="log" aria-live="off" aria-label={ "Log of " (attempt.name()) } {}
                    @if self.has_stopped() {
                        form data-api=(endpoints::RETRY_CARD.at(card_ref)) {
                            (retries_after(self.attempts.last().map(|last| last.id)))
                            input type="hidden" name="at" value=(attempt.node_key);
                            button { "Retry from here" }
                        }
                    }
                    @if self.may_rewind { (rewind::to_an_attempt(card_ref, attempt.id)) }
                }
            }
        }
    }

    fn task_of(&self, attempt: &AttemptView) -> Markup {
        let tasks = &self.card.sub_tasks;
        let index = tasks.iter().position(|task| Some(task.id) == attempt.sub_task_id);
        let Some(index) = index else { return html! {} };
        let title = text::first_line(&tasks[index].title, TASK_TITLE_CHARS);
        html! { span { "Task " (index + 1) " of " (tasks.len()) ": " (title) } }
    }
}

fn runner_cost_and_time(tx: &ReadTx, attempt: &AttemptView) -> Markup {
    let should_have_a_cost = attempt.agent.is_some() && attempt.outcome.is_some();
    html! {
        span.row.quiet.end {
            @if let Some(runner) = &attempt.runner { span { (runner) } }
            @if let Some(tokens) = attempt.tokens { span { (tokens) " tokens" } }
            @if should_have_a_cost {
                @match attempt.cost {
                    Some(cost) => span { (text::dollars(cost)) },
                    None => span { "cost unknown" },
                }
            }
            @match (attempt.started_at, attempt.finished_at) {
                (Some(start), Some(end)) => span { (span(end.since(start))) },
                (Some(start), None) => (age(tx, start)),
                (None, _) => {}
            }
            span { "#" (attempt.id) }
        }
    }
}

/// What an attempt reported. The end of a command's output is in its log too, so here it is folded.
fn detail(attempt: &AttemptView) -> Markup {
    let Some(detail) = &attempt.detail else { return html! {} };
    if attempt.node_type == NodeType::Agent {
        return output::of_attempt(attempt);
    }
    if attempt.outcome == Some(Outcome::Succeeded) {
        return html! {};
    }
    let (first_line, rest) = detail.split_once('\n').unwrap_or((detail, ""));
    html! {
        p { (sentence(first_line)) }
        (output::folded(rest))
    }
}

/// The words on a run's tab. A rewound card has runs that are otherwise alike, so those have numbers.
fn tab_label(view: &RunView, was_rewound: bool) -> String {
    let RunView { run, attempts, .. } = view;
    if !was_rewound {
        return format!("{} · {}", run.flow_key, run.label().words);
    }
    let label = format!("Run {} · {} · {}", run.id, run.flow_key, run.label().words);
    match attempts.iter().filter(|attempt| attempt.left_behind).count() {
        0 => label,
        count if count == attempts.len() => format!("{label} · left behind"),
        _ => format!("{label} · partly left behind"),
    }
}
