//! The machines, and the jobs that wait for them.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::views::RunnerView;
use crate::model::protocol::{HarnessState, SandboxState, SandboxStatus};
use crate::model::runner::state::RunnerProblem;
use crate::model::text::segment;
use crate::model::time::span;
use crate::web::frame::frame;
use crate::web::pages::remedy::advice;
use crate::web::parts::{action, age, card_url, empty, pill, post, sentence, tone_class};

pub fn page(tx: &ReadTx, address: &str) -> Result<String> {
    let (runners, queue) = (tx.runners()?, tx.queue()?);
    let content = html! {
        .page.stack.roomy {
            h1 { "Runners" }
            @if runners.is_empty() {
                (empty("No runner has called in", html! { "In a clone of the repository, run " code { "relay login " (address) } " and then " code { "relay start" } "." }))
            }
            .tiles { @for runner in &runners { (machine(tx, runner)) } }
            section.stack {
                h2 { "Queue" }
                @if queue.is_empty() { p.quiet { "No job is queued or running." } } @else {
                    ol.panel.list {
                        @for job in &queue {
                            li.row {
                                a href=(card_url(&job.card_ref, "/run")) { (job.card_ref) }
                                span.grow { (job.node) }
                                @if let Some(runner) = &job.runner { span.pill.live { (runner) } }
                                @else { span.pill { (job.waits_for.map_or("queued".to_owned(), |verdict| verdict.as_str().replace('_', " "))) } }
                                span.quiet { (age(tx, job.since)) }
                            }
                        }
                    }
                }
            }
        }
    };
    frame(tx, "Runners", content)
}

fn machine(tx: &ReadTx, runner: &RunnerView) -> Markup {
    let has_no_cli = runner.harnesses.iter().all(|state| state.installed_key().is_none());
    html! {
        article.panel.stack {
            .row {
                h2.grow { (runner.name) }
                (pill(&runner.label(tx.now())))
            }
            @for one in &runner.problems { (problem(one)) }
            (sandbox(runner.sandbox.as_ref()))
            dl.facts {
                dt { "Slots" } dd { (runner.slots_in_use()) }
                dt { "Agent CLIs" }
                dd {
                    @if has_no_cli { "None" }
                    @for state in &runner.harnesses { (harness(tx, state)) }
                }
                @if let Some(trial) = runner.base_trial.as_ref().filter(|trial| !trial.is_a_problem()) {
                    dt { "Base" } dd { (sentence(&trial.detail)) }
                }
                dt { "Worktrees" } dd { (worktrees(runner)) }
            }
        }
    }
}

fn problem(RunnerProblem { state, detail, fix }: &RunnerProblem) -> Markup {
    html! {
        .banner.(tone_class(state.label().tone)) {
            .stack {
                p { (detail) }
                @if let Some(fix) = fix { (advice(fix)) }
            }
        }
    }
}

fn worktrees(runner: &RunnerView) -> Markup {
    html! {
        @if runner.held.is_empty() && runner.idle_trees.is_empty() { "None" }
        @for tree in &runner.held {
            .row {
                a href=(card_url(&tree.card_ref, "")) title=[&tree.path] { (tree.card_ref) }
                @if let Some(release) = runner.release_of(&tree.card_ref) {
                    span.quiet.grow.wraps { (release) }
                } @else {
                    span.quiet.grow { (tree.state) }
                    @if tree.state != "running" { (action(&post(&segment(&tree.card_ref), "release-worktree"), "Release")) }
                }
            }
        }
        @for tree in &runner.idle_trees {
            .row {
                span title=(tree.path) { (tree.path.rsplit('/').next().unwrap_or_default()) }
                span.quiet.grow { (tree.describe()) }
            }
        }
    }
}

/// What a runner's agents can reach. A broken sandbox is among the runner's problems.
fn sandbox(state: Option<&SandboxState>) -> Markup {
    let Some(state) = state else {
        return html! { p.quiet { "It has not said what its agents can reach." } };
    };
    let words = sentence(&state.describe());
    match state.status {
        SandboxStatus::On => html! { p.quiet { "The sandbox is on. " (words) } },
        SandboxStatus::Off => html! { p.banner.wait { span { (words) } } },
        SandboxStatus::Broken => html! {},
    }
}

fn harness(tx: &ReadTx, state: &HarnessState) -> Markup {
    let now = tx.now();
    html! {
        @if let Some(key) = state.installed_key() {
            .row {
                (key)
                @if state.is_signed_out() { span.pill.bad { "Signed out" } }
                @if let Some(reset) = state.usage().and_then(|usage| usage.paused_until(now)) { span.pill.wait { "Paused for " (span(reset.since(now))) } }
            }
            @for window in state.usage().iter().flat_map(|usage| &usage.windows).filter(|window| window.resets_at > now) {
                label.row.quiet { meter max="100" high=(window.pause_at) value=(window.used_pct) {} (window.used_pct.round()) "% of " (window.label) }
                p.quiet { "Pauses at " (window.pause_at) "%, resets in " (span(window.resets_at.since(now))) }
            }
        }
    }
}
