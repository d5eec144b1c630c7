//! Small pieces that several pages show.

use std::fmt::Display;

use std::time::Duration;

use maud::{Markup, html};

use crate::board::ReadTx;
use crate::model::api::views::CardSummary;
use crate::model::card::{OwnerKind, Status};
use crate::model::ids::CardRef;
use crate::model::run::Outcome;
use crate::model::run::label::{Label, Tone};
use crate::model::text;
use crate::model::time::{Time, span};

pub fn card_url(card_ref: &impl Display, tab: &str) -> String {
    format!("/cards/{card_ref}{tab}")
}

/// For `data-api`.
pub fn post(card_ref: &impl Display, verb: &str) -> String {
    format!("POST /api/cards/{card_ref}/{verb}")
}

pub fn age(tx: &ReadTx, since: Time) -> Markup {
    let whole_seconds = Duration::from_secs(tx.now().since(since).as_secs());
    html! { time datetime=(since) title=(tx.info().settings.local(since)) { (span(whole_seconds)) } }
}

/// One of Relay's own messages, in which backticks mark a command or a name.
pub fn sentence(text: &str) -> Markup {
    html! { @for (index, piece) in text.split('`').enumerate() { @if index % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

/// Whose turn it is.
pub fn turn(card: &CardSummary) -> Markup {
    let people =
        || card.owners.iter().map(|owner| owner.name.as_str()).collect::<Vec<_>>().join(", ");
    let (tone, words) = match card.status {
        _ if card.archived => ("", "Archived".to_owned()),
        _ if card.has_an_alarm => ("bad", "Alarm".to_owned()),
        _ if card.done => ("", "Done".to_owned()),
        Status::NeedsInput => ("wait", "Needs input".to_owned()),
        Status::InReview => ("wait", "To review".to_owned()),
        Status::Failed if card.cancelled_by.is_some() => ("wait", "Cancelled".to_owned()),
        Status::Failed => ("bad", "Failed".to_owned()),
        _ if card.active_owner == Some(OwnerKind::Human) => ("", people()),
        Status::Working if card.gone_quiet => ("wait", "Gone quiet".to_owned()),
        Status::Working => ("live", card.current_node.clone().unwrap_or("Working".to_owned())),
        Status::Queued => ("", "Queued".to_owned()),
        Status::Ready => return html! {},
    };
    html! { span.pill.(tone) { (words) } }
}

pub fn outcome(outcome: Outcome) -> Markup {
    pill(&outcome.label())
}

pub fn pill(label: &Label) -> Markup {
    html! { span.pill.(tone_class(label.tone)) { (label.words) } }
}

pub fn tone_class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "",
        Tone::Live => "live",
        Tone::Good => "good",
        Tone::Waiting => "wait",
        Tone::Bad => "bad",
    }
}

/// A button that makes one request with no body.
pub fn action(request: &str, label: &str) -> Markup {
    html! { form data-api=(request) { button { (label) } } }
}

/// The note under a list that is cut short. `rest` says where the others are.
pub fn cut_short(shown: usize, total: Option<usize>, noun: &str, rest: Markup) -> Markup {
    html! { p.quiet.cut-short { (text::cut_short(shown, total, noun)) " " (rest) } }
}

pub fn empty(heading: &str, next_step: Markup) -> Markup {
    html! { .empty { h2 { (heading) } p { (next_step) } } }
}

/// A card's title, and the tabs of its three pages.
pub fn card_head(card: &CardSummary, current: &str) -> Markup {
    html! {
        header.card-head {
            p.row.quiet { span { (card.card_ref) } span { (card.stage) } (turn(card)) }
            h1 { (card.title) }
            nav.tabs aria-label="This card" {
                @for (name, tab) in [("Card", ""), ("Run", "/run"), ("Review", "/review")] {
                    a href=(card_url(&card.card_ref, tab)) aria-current=[(name == current).then_some("page")] { (name) }
                }
            }
        }
    }
}

pub fn hand_to_the_agent(card_ref: &CardRef) -> Markup {
    html! {
        form data-api={ "PATCH /api/cards/" (card_ref) } {
            input type="hidden" name="owners.0" value="agent";
            button { "Hand to the agent" }
        }
    }
}
