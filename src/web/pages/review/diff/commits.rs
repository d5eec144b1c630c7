//! How a change came about: its commits' messages, and the steps that made them.

use maud::{Markup, html};

use crate::model::ids::{AttemptId, CardRef};
use crate::model::input::limits;
use crate::model::protocol::CommitSummary;
use crate::model::text;
use crate::model::workspace::StepChange;
use crate::web::components::{card_url, nav_link};

const SUBJECT_CHARS: usize = 80;

/// The commits, folded under the first one's subject, and with `steps` below them.
pub fn commits(commits: &[CommitSummary], steps: Option<Markup>) -> Markup {
    html! {
        @if let Some(first) = commits.first() {
            details #commits .panel {
                summary {
                    @if commits.len() >= limits::COMMITS_LISTED { "The last " }
                    (text::count(commits.len(), "commit")) " "
                    span.quiet {
                        (text::printable(&text::first_line(&first.message, SUBJECT_CHARS)))
                        @if commits.len() > 1 { ", …" }
                    }
                }
                ol.stack { @for commit in commits { (one_commit(commit)) } }
            }
        }
        @if let Some(steps) = steps { .row { span.quiet { "The change of one step" } (steps) } }
    }
}

/// A link to the change of each step. A node that has made several is numbered.
pub fn step_links(card_ref: &CardRef, steps: &[StepChange], current: Option<AttemptId>) -> Markup {
    html! {
        nav #step-links .segments aria-label="The change of one step" {
            @for (index, step) in steps.iter().enumerate() {
                @let is_of_this_node = |other: &&StepChange| other.node_key == step.node_key;
                @let earlier = steps[..index].iter().filter(is_of_this_node).count();
                @let label = html! { (step.node_key) @if earlier > 0 { " " (earlier + 1) } };
                @let url = card_url(card_ref, &format!("/steps/{}", step.attempt_id));
                (nav_link(&url, current == Some(step.attempt_id), label))
            }
        }
    }
}

fn one_commit(commit: &CommitSummary) -> Markup {
    let message = text::printable(&commit.message);
    let (subject, body) = message.split_once('\n').unwrap_or((&message, ""));
    html! {
        li {
            .row {
                strong.grow { (subject) }
                span.quiet { (text::printable_name(&commit.author)) }
                code.quiet { (commit.git_sha.short()) }
            }
            @if !body.trim().is_empty() { p.as-typed { (body.trim_matches('\n')) } }
        }
    }
}
