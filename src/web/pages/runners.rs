//! The runners, and the jobs that wait for them.

use maud::{Markup, html};

use super::remedy::advice;
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::{JobView, RunnerRepoView, RunnerView};
use crate::model::harness::usage::UsageWindow;
use crate::model::protocol::{HarnessState, HeldTree, SandboxState, SandboxStatus};
use crate::model::runner::state::RunnerProblem;
use crate::model::text::segment;
use crate::model::time::{Time, span};
use crate::web::components::{
    action_that_says, age, card_url, empty, in_words, is_an_admin, pill, sentence, tone_class,
};
use crate::web::frame::frame;

/// `address` is the one at which runners reach the board.
pub fn page(tx: &ReadTx, address: &str) -> Result<String> {
    let runners = tx.runners()?;
    let queue = tx.queue()?;
    let has_several_repos = tx.has_several_repositories()?;
    let content = html! {
        .page.stack.roomy {
            h1 { "Runners" }
            @if runners.is_empty() {
                (empty("No runner has called in", html! {
                    "In a clone of the repository, run " code { "relay login " (address) }
                    " and then " code { "relay start" } "."
                }))
            }
            .panel-grid {
                @for runner in &runners { (runner_panel(tx, runner, has_several_repos)) }
            }
            section.stack {
                h2 { "Queue" }
                @if queue.is_empty() {
                    p.quiet { "No job is queued or running." }
                } @else {
                    ol.panel.list { @for job in &queue { (job_row(tx, job)) } }
                }
            }
        }
    };
    frame(tx, "Runners", content)
}

fn job_row(tx: &ReadTx, job: &JobView) -> Markup {
    let tab = if job.run_id.is_some() { "/run" } else { "/review" };
    html! {
        li.row {
            a href=(card_url(&job.card_ref, tab)) { (job.card_ref) }
            span.grow { (job.node) }
            @if let Some(runner) = &job.runner {
                span.pill.live { (runner) }
            } @else if let Some(verdict) = job.waits_for {
                span.pill { (in_words(verdict)) }
            } @else {
                span.pill { "queued" }
            }
            span.quiet { (age(tx, job.since)) }
        }
    }
}

fn runner_panel(tx: &ReadTx, runner: &RunnerView, has_several_repos: bool) -> Markup {
    let has_no_cli = runner.harnesses.iter().all(|state| state.installed_key().is_none());
    html! {
        article.panel.stack aria-label=(runner.name) {
            .row {
                h2.grow { (runner.name) }
                (pill(&runner.label(tx.now())))
                @if !runner.connected && is_an_admin(tx) { (remove_button(&runner.name)) }
            }
            @for problem in &runner.problems { (problem_banner(problem)) }
            (sandbox(runner.sandbox.as_ref()))
            dl.facts {
                dt { "Slots" }
                dd { (runner.slots_in_use()) }
                dt { "Agent CLIs" }
                dd {
                    @if has_no_cli { "None" }
                    @for state in &runner.harnesses { (agent_cli(state, tx.now())) }
                }
                @if has_several_repos {
                    dt { "Repositories" }
                    dd { (repositories(&runner.repos)) }
                } @else if let Some(trial) = runner.repos.first().and_then(sound_trial) {
                    dt { "Base" }
                    dd { (trial) }
                }
                dt { "Worktrees" }
                dd { (worktrees(runner)) }
            }
        }
    }
}

fn repositories(repos: &[RunnerRepoView]) -> Markup {
    html! {
        @if repos.is_empty() { "None of the board's" }
        @for repo in repos {
            p {
                (repo.name)
                @if let Some(trial) = sound_trial(repo) { " " span.quiet { (trial) } }
            }
        }
    }
}

/// What a runner found on a repository's base. A trial that went wrong is among its problems instead.
fn sound_trial(repo: &RunnerRepoView) -> Option<Markup> {
    let trial = repo.base_trial.as_ref().filter(|trial| !trial.is_a_problem())?;
    Some(sentence(&trial.detail))
}

fn remove_button(name: &str) -> Markup {
    html! {
        form data-api=(endpoints::REMOVE_RUNNER.at(name))
            data-question={ "Remove the runner " (name) "? It is listed again if it calls in." } {
            button.plain { "Remove" }
        }
    }
}

fn problem_banner(problem: &RunnerProblem) -> Markup {
    html! {
        .banner.(tone_class(problem.state.label().tone)) {
            .stack.grow {
                p { (problem.detail) }
                @if let Some(fix) = &problem.fix { (advice(fix)) }
            }
        }
    }
}

fn worktrees(runner: &RunnerView) -> Markup {
    html! {
        @if runner.held.is_empty() && runner.idle_trees.is_empty() { "None" }
        @for tree in &runner.held { (held_tree(runner, tree)) }
        @for tree in &runner.idle_trees {
            .row {
                span title=(tree.path) { (tree.path.rsplit('/').next().unwrap_or(&tree.path)) }
                span.quiet.grow { (tree.describe()) }
            }
        }
    }
}

fn held_tree(runner: &RunnerView, tree: &HeldTree) -> Markup {
    // The runner names the card, so this may be any text.
    let card_ref = segment(&tree.card_ref);
    html! {
        .row {
            a href=(card_url(&card_ref, "")) title=[&tree.path] { (tree.card_ref) }
            @if let Some(release) = runner.release_of(&tree.card_ref) {
                span.quiet.grow.wraps { (release) }
            } @else {
                span.quiet.grow { (tree.state) }
                @if tree.state != "running" {
                    @let request = endpoints::RELEASE_WORKTREE.at(&tree.card_ref);
                    (action_that_says(request, "Release", "Asked the runner to release it."))
                }
            }
        }
    }
}

/// What a runner's agents can reach. A broken sandbox is among the runner's problems.
fn sandbox(state: Option<&SandboxState>) -> Markup {
    let Some(state) = state else {
        return html! { p.quiet { "It has not said what its agents can reach." } };
    };
    let reach = sentence(&state.describe());
    match state.status {
        SandboxStatus::On => html! { p.quiet { "The sandbox is on. " (reach) } },
        SandboxStatus::Off => html! { p.banner.wait { span { (reach) } } },
        SandboxStatus::Broken => html! {},
    }
}

/// An agent CLI with its usage, if it is installed.
fn agent_cli(state: &HarnessState, now: Time) -> Markup {
    let Some(key) = state.installed_key() else { return html! {} };
    let paused_until = state.usage().and_then(|usage| usage.paused_until(now));
    html! {
        .row {
            (key)
            @if state.is_signed_out() { span.pill.bad { "Signed out" } }
            @if let Some(reset) = paused_until {
                span.pill.wait { "Paused for " (span(reset.since(now))) }
            }
        }
        @if let Some(usage) = state.usage() {
            @for window in &usage.windows {
                @if window.resets_at > now { (usage_window(window, now)) }
            }
        }
    }
}

fn usage_window(window: &UsageWindow, now: Time) -> Markup {
    html! {
        label.row.quiet {
            meter max="100" high=(window.pause_at) value=(window.used_pct) {}
            (window.used_pct.round()) "% of " (window.label)
        }
        p.quiet {
            "Pauses at " (window.pause_at) "%, resets in " (span(window.resets_at.since(now)))
        }
    }
}
