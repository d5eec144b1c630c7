//! Small pieces of markup that several pages show.

use std::fmt::Display;
use std::time::Duration;

use itertools::Itertools;
use maud::{Markup, html};

use crate::board::ReadTx;
use crate::model::api::endpoints;
use crate::model::api::views::CardSummary;
use crate::model::board::access::Role;
use crate::model::card::{CardStatus, OwnerKind};
use crate::model::ids::CardRef;
use crate::model::run::label::{StatusLabel, Tone};
use crate::model::text;
use crate::model::time::{Time, span};

/// The address of one of a card's pages. `tab` is empty, or a path such as `/run`.
pub fn card_url(card_ref: &impl Display, tab: &str) -> String {
    format!("/cards/{card_ref}{tab}")
}

pub fn flow_url(key: &str) -> String {
    format!("/flows/{}", text::segment(key))
}

/// Whether the person who sees the page is an admin.
pub fn is_an_admin(tx: &ReadTx) -> bool {
    tx.identity().role == Some(Role::Admin)
}

/// How long ago something was, such as `3m`, with its date for a pointer that rests on it.
pub fn age(tx: &ReadTx, since: Time) -> Markup {
    let whole_seconds = Duration::from_secs(tx.now().since(since).as_secs());
    let date = tx.info().settings.local(since);
    html! { time datetime=(since) title=(date) { (span(whole_seconds)) } }
}

/// One of Relay's own messages, in which backticks mark a command or a name.
pub fn sentence(text: &str) -> Markup {
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

/// A word of the API, such as `fan_out`, as it is written in a sentence.
pub fn in_words(word: impl Display) -> String {
    word.to_string().replace('_', " ")
}

/// A pill that says whose turn a card is. A card that is only ready has none.
pub fn status_pill(card: &CardSummary) -> Markup {
    let label = match card.status {
        _ if !card.has_an_alarm
            && let Some(label) = card.label_of_tries() =>
        {
            label
        }
        _ if card.archived => StatusLabel::new(Tone::Plain, "Archived"),
        _ if card.has_an_alarm => StatusLabel::new(Tone::Bad, "Alarm"),
        _ if card.done => StatusLabel::new(Tone::Plain, "Done"),
        CardStatus::NeedsInput => StatusLabel::new(Tone::Waiting, "Needs input"),
        CardStatus::InReview => StatusLabel::new(Tone::Waiting, "To review"),
        CardStatus::Failed if card.cancelled_by.is_some() => {
            StatusLabel::new(Tone::Waiting, "Cancelled")
        }
        CardStatus::Failed => StatusLabel::new(Tone::Bad, "Failed"),
        _ if card.active_owner == Some(OwnerKind::Human) => {
            StatusLabel::new(Tone::Plain, owner_names(card))
        }
        CardStatus::Working if card.gone_quiet => StatusLabel::new(Tone::Waiting, "Gone quiet"),
        CardStatus::Working => {
            StatusLabel::new(Tone::Live, card.current_node.as_deref().unwrap_or("Working"))
        }
        CardStatus::Queued => StatusLabel::new(Tone::Plain, "Queued"),
        CardStatus::Ready => return html! {},
    };
    pill(&label)
}

pub fn owner_names(card: &CardSummary) -> String {
    card.owners.iter().map(|owner| &owner.name).join(", ")
}

/// A card's repository and base, as far as they are worth naming.
pub fn repo_label(card: &CardSummary) -> Markup {
    html! { @if let Some(label) = &card.repo_label { span.repo-label { (label) } } }
}

/// A card's tag and how many of its tasks are done, as far as it has those.
pub fn tag_and_tasks(card: &CardSummary) -> Markup {
    let tasks = &card.sub_task_progress;
    html! {
        @if let Some(tag) = &card.tag { span { "#" (tag) } }
        @if tasks.total > 0 { span { (tasks.done) "/" (tasks.total) " tasks" } }
    }
}

pub fn pill(label: &StatusLabel) -> Markup {
    html! { span.pill.(tone_class(label.tone)) { (label.words) } }
}

/// The CSS class that gives an element a tone's colour.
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
pub fn action(request: impl Display, label: &str) -> Markup {
    html! { form data-api=(request) { button { (label) } } }
}

/// A button that makes one request with no body, and then confirms that in these words.
pub fn action_that_says(request: impl Display, label: &str, confirmation: &str) -> Markup {
    html! { form data-api=(request) data-says=(confirmation) { button { (label) } } }
}

/// A button that gives a card to `agent`, or to a person such as `user:3`.
pub fn set_owner(card_ref: &CardRef, owner: &str, label: &str, confirmation: &str) -> Markup {
    html! {
        form data-api=(endpoints::EDIT_CARD.at(card_ref)) data-says=(confirmation) {
            input type="hidden" name="owners.0" value=(owner);
            button { (label) }
        }
    }
}

pub fn hand_to_the_agent(card_ref: &CardRef) -> Markup {
    set_owner(card_ref, "agent", "Hand to the agent", "The agent has the card.")
}

/// A link in a row of tabs or segments.
pub fn nav_link(url: &str, is_current: bool, label: impl maud::Render) -> Markup {
    html! { a href=(url) aria-current=[is_current.then_some("page")] { (label) } }
}

/// A menu's options. `chosen` is the one that the board has saved, if any.
pub fn options<T: AsRef<str>>(words: impl IntoIterator<Item = T>, chosen: Option<&str>) -> Markup {
    html! {
        @for word in words {
            option selected[chosen == Some(word.as_ref())] { (word.as_ref()) }
        }
    }
}

/// A command or a secret, beside a button that copies it.
pub fn copyable(text: impl maud::Render) -> Markup {
    html! {
        .copyable {
            pre.output tabindex="0" { (text) }
            button type="button" { "Copy" }
        }
    }
}

/// The note under a list that is cut short. `rest` says where the others are.
pub fn cut_short(shown: usize, total: Option<usize>, noun: &str, rest: Markup) -> Markup {
    html! { p.quiet.cut-short { (text::cut_short(shown, total, noun)) " " (rest) } }
}

/// The rows of a list, with those past the first `shown` folded away.
pub fn folded_after(shown: usize, noun: &str, rows: &[Markup]) -> Markup {
    let (first, rest) = rows.split_at(shown.min(rows.len()));
    html! {
        @for row in first { (row) }
        @if !rest.is_empty() {
            details #rest-of-list {
                summary.quiet { (text::count(rest.len(), &format!("more {noun}"))) }
                .stack { @for row in rest { (row) } }
            }
        }
    }
}

/// What a page shows in place of a list that has nothing in it.
pub fn empty(heading: &str, next_step: Markup) -> Markup {
    html! { .empty { h2 { (heading) } p { (next_step) } } }
}

/// A card's title, and the tabs of its three pages. `current` names one of those.
pub fn card_head(card: &CardSummary, current: &str) -> Markup {
    html! {
        header.card-head {
            p.row.quiet {
                span { (card.card_ref) }
                @if let Some(tried) = &card.try_of {
                    span { "a try of " a href=(card_url(tried, "/tries")) { (tried) } }
                }
                (repo_label(card))
                span { (card.stage) }
                (status_pill(card))
            }
            h1 { (card.title) }
            nav.tabs aria-label="This card" {
                @for (name, tab) in [("Card", ""), ("Run", "/run"), ("Review", "/review")] {
                    (nav_link(&card_url(&card.card_ref, tab), name == current, name))
                }
            }
        }
    }
}
