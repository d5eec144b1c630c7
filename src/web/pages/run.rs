//! A run: the path that it took through its flow, and each attempt with its log.

use maud::{Markup, html};

use super::graph;
use super::next_step::next_step;
use super::remedy::retries_after;
use crate::board::{ReadTx, Result};
use crate::model::api::views::{AttemptView, CardView, RunView};
use crate::model::card::diagnosis::Verdict;
use crate::model::flow::NodeType;
use crate::model::ids::AttemptId;
use crate::model::ids::RunId;
use crate::model::run::{Outcome, Run, RunStatus};
use crate::model::text::{self, segment};
use crate::model::time::span;
use crate::web::frame::frame;
use crate::web::output;
use crate::web::parts::{action, age, card_head, card_url, pill, post, sentence};

/// The latest run, unless another is named.
pub fn page(tx: &ReadTx, card_ref: &str, wanted: Option<RunId>) -> Result<String> {
    let (card, runs) = (tx.card_view(card_ref)?, tx.runs(card_ref)?);
    let (summary, name) = (&card.summary, &card.summary.card_ref);
    let why = tx.diagnose(name.as_str())?;
    let shown = runs.iter().find(|view| Some(view.run.id) == wanted).or(runs.first());
    let content = html! {
        .page {
            (card_head(summary, "Run"))
            @if let Some(view @ RunView { run, attempts }) = shown {
                @let is_the_latest = run.id == runs[0].run.id;
                @let has_stopped = is_the_latest && matches!(run.status, RunStatus::Failed | RunStatus::Parked);
                @let retry_after = if has_stopped { attempts.last().map(|last| last.id) } else { None };
                @let is_cancelled = is_the_latest && summary.cancelled_by.is_some();
                .stack.roomy {
                    @if has_stopped || is_cancelled || (run.status.is_active() && why.verdict != Verdict::RunActive) {
                        section #next .panel.attention.stack aria-label="Why it waits" { (next_step(&card, &why)) }
                    } @else if let Some(ending) = run.ending() {
                        p.panel { (ending) }
                    } @else if let Some(cause) = &run.failure_detail {
                        p.panel { (sentence(cause)) }
                    }
                    .row {
                        nav.segments aria-label="Runs" {
                            @for RunView { run: other, .. } in runs.iter().rev() {
                                a href={ (card_url(name, "/run")) "?run=" (other.id) } aria-current=[(other.id == run.id).then_some("page")] {
                                    (other.flow_key) " · " (other.label().words)
                                }
                            }
                        }
                        span.quiet.grow { "Version " (run.flow_version) ", started " (age(tx, run.started_at)) " ago" }
                        a.quiet href={ "/insights?flow=" (segment(&run.flow_key)) "&card=" (name) } { "Time and cost" }
                        @if has_stopped && attempts.last().is_some_and(|last| last.sub_task_id.is_some()) {
                            (action(&post(name, "advance"), "Skip to the next task"))
                        }
                        @if run.status.is_active() {
                            form data-api=(post(name, "cancel")) data-confirm="Cancel this run? Its commits stay." {
                                button { "Cancel run" }
                            }
                        }
                    }
                    .beside-a-graph {
                        (graph::of_run(&tx.flow_of(run)?, view))
                        .panel.list id={ "run-" (run.id) } {
                            @for (index, one) in attempts.iter().enumerate() {
                                (attempt(tx, &card, run, one, index + 1 == attempts.len(), retry_after))
                            }
                        }
                    }
                }
            } @else {
                .empty.stack { h2 { "It has not run yet" } (next_step(&card, &why)) }
            }
        }
    };
    frame(tx, &format!("{name} run"), content)
}

fn attempt(
    tx: &ReadTx,
    card: &CardView,
    run: &Run,
    attempt: &AttemptView,
    is_last: bool,
    retry_after: Option<AttemptId>,
) -> Markup {
    let is_running = attempt.started_at.is_some() && attempt.finished_at.is_none();
    let card_ref = &card.summary.card_ref;
    let task =
        card.sub_tasks.iter().enumerate().find(|(_, task)| Some(task.id) == attempt.sub_task_id);
    let name = AttemptView { sub_task_id: None, ..attempt.clone() }.name();
    html! {
        details.attempt id={ "attempt-" (attempt.id) } open[is_last || is_running] data-running[is_running] data-unfinished[attempt.finished_at.is_none()] {
            summary.row {
                strong { (name) }
                @if let Some((index, task)) = task { span { "Task " (index + 1) " of " (card.sub_tasks.len()) ": " (text::first_line(&task.title, 60)) } }
                (pill(&attempt.label(run)))
                span.row.quiet.end {
                    @if let Some(runner) = &attempt.runner { span { (runner) } }
                    @if let Some(tokens) = attempt.tokens { span { (tokens) " tokens" } }
                    @if attempt.agent.is_some() && attempt.outcome.is_some() { span { (attempt.cost.map_or("cost unknown".to_owned(), text::dollars)) } }
                    @match (attempt.started_at, attempt.finished_at) {
                        (Some(start), Some(end)) => span { (span(end.since(start))) },
                        (Some(start), None) => (age(tx, start)),
                        _ => {}
                    }
                }
            }
            .stack {
                (detail(attempt))
                @if let Some(link) = &attempt.artifact { p { "Artifact: " a href=(link) rel="noreferrer" { (link) } } }
                .log id={ "log-" (attempt.id) } tabindex="0" role="log" aria-live="off" aria-label={ "Log of " (attempt.name()) } data-keep
                    data-log={ "/api/cards/" (card_ref) "/logs?execution=" (attempt.id) } {}
                @if retry_after.is_some() {
                    form data-api=(post(card_ref, "retry")) { (retries_after(retry_after)) input type="hidden" name="at" value=(attempt.node_key); button { "Retry from here" } }
                }
            }
        }
    }
}

/// The end of a command's output is in its log too, so here it is folded.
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
        @if !rest.trim().is_empty() { details { summary.quiet { "More" } (output::printed(rest)) } }
    }
}
