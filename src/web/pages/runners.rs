//! The machines, and the jobs that wait for them.

use maud::{Markup, html};

use crate::board::{Result, Tx};
use crate::model::protocol::{HarnessState, SandboxState, SandboxStatus, TrialStatus};
use crate::model::text::segment;
use crate::model::time::span;
use crate::model::views::RunnerView;
use crate::web::frame::frame;
use crate::web::parts::{action, age, card_url, empty, post, sentence};

pub fn page(tx: &Tx, address: &str) -> Result<String> {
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

fn machine(tx: &Tx, runner: &RunnerView) -> Markup {
    let (used, total) = (runner.used, runner.capacity);
    let sandbox_status = runner.sandbox.as_ref().map(|sandbox| sandbox.status);
    let trial_status = runner.base_trial.as_ref().map(|trial| trial.status);
    html! {
        article.panel.stack {
            .row {
                h2.grow { (runner.name) }
                @if runner.has_left { span.pill { "Stopped " (age(tx, runner.last_seen_at)) " ago" } }
                @else if !runner.connected { span.pill.bad { "Silent for " (age(tx, runner.last_seen_at)) } }
                @else if runner.outdated { span.pill.wait { "Outdated" } }
                @else if sandbox_status == Some(SandboxStatus::Broken) { span.pill.bad { "Sandbox broken" } }
                @else if runner.short_of.is_some() || trial_status == Some(TrialStatus::CannotRun) { span.pill.wait { "Takes no job" } }
                @else if trial_status == Some(TrialStatus::Red) { span.pill.wait { "The base is red" } }
                @else { span.pill.good { "Connected" } }
            }
            @if runner.outdated { p { "It gets no work until it has this board's version of Relay." } }
            @if let Some(lack) = &runner.short_of { p { "It is short of " (lack) "." } }
            (sandbox(runner.sandbox.as_ref()))
            dl.facts {
                dt { "Slots" } dd { (used.exclusive) " of " (total.exclusive) " exclusive, " (used.shared_clean) " of " (total.shared_clean) " shared" }
                dt { "Agent CLIs" } dd { @for state in &runner.harnesses { (harness(tx, state)) } }
                @if let Some(trial) = &runner.base_trial { dt { "Base" } dd { (sentence(&trial.to_string())) } }
                dt { "Worktrees" }
                dd {
                    @if runner.held.is_empty() && runner.idle_trees.is_empty() { "None" }
                    @for tree in &runner.held {
                        .row {
                            a href=(card_url(&tree.card_ref, "")) title=[&tree.path] { (tree.card_ref) }
                            span.quiet.grow { (tree.state) }
                            @if tree.state != "running" { (action(&post(&segment(&tree.card_ref), "release-worktree"), "Release")) }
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
        }
    }
}

/// What a runner's agents can reach.
fn sandbox(state: Option<&SandboxState>) -> Markup {
    let Some(state) = state else {
        return html! { p.quiet { "It has not said what its agents can reach." } };
    };
    let words = sentence(&state.describe());
    match state.status {
        SandboxStatus::On => html! { p.quiet { "The sandbox is on. " (words) } },
        SandboxStatus::Off => html! { p.banner.wait { span { (words) } } },
        SandboxStatus::Broken => html! {
            p.banner.bad { span { (words) } }
            p { (sentence(SandboxState::REMEDY)) }
        },
    }
}

fn harness(tx: &Tx, state: &HarnessState) -> Markup {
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
