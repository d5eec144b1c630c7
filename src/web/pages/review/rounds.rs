//! Why a card is back in review, with each earlier comment beside the agent's reply to it.

use maud::{Markup, html};

use super::brief::shortened;
use crate::board::ReadTx;
use crate::model::api::views::{CardView, EntryView};
use crate::model::card::CardStatus;
use crate::model::card::review_comment::ReviewComment;
use crate::model::card::timeline::{AuthorType, EntryType};
use crate::model::text;
use crate::web::components::{age, sentence};
use crate::web::markdown::markdown;
use crate::web::output;

/// The rounds that this person has yet to see answered, and below those the earlier ones, folded.
pub fn rounds(tx: &ReadTx, card: &CardView) -> Markup {
    let start = start_of_the_news(tx, card).unwrap_or(card.timeline.len());
    let (earlier, news) = card.timeline.split_at(start);
    let earlier: Vec<_> = earlier.iter().filter(|entry| is_a_request(entry)).collect();
    if earlier.is_empty() && news.is_empty() {
        return html! {};
    }
    let is_in_review = card.summary.status == CardStatus::InReview;
    html! {
        section #rounds .panel.list aria-label="Earlier reviews" {
            @if !news.is_empty() {
                #why-back .stack {
                    h2 { @if is_in_review { "Why it is back" } @else { "Why it went back" } }
                    @for entry in news { (event(tx, card, entry)) }
                    @if !news.iter().any(|entry| is_a_setback(card, entry)) {
                        p { "It has new commits since then." }
                    }
                }
            }
            @if !earlier.is_empty() {
                details #earlier-rounds {
                    summary.quiet { (text::count(earlier.len(), "earlier round")) }
                    .stack { @for entry in earlier { (event(tx, card, entry)) } }
                }
            }
        }
    }
}

/// The index in the timeline from which it tells this person why the card is back, if it is.
///
/// That is their own last review, or for someone who is new to the card, anybody's.
fn start_of_the_news(tx: &ReadTx, card: &CardView) -> Option<usize> {
    let timeline = &card.timeline;
    let is_a_review = |entry: &EntryView| entry.kind.is_a_review(&entry.author);
    let last_review = timeline.iter().rposition(is_a_review).unwrap_or(0);
    let has_had_a_setback = timeline[last_review..].iter().any(|entry| is_a_setback(card, entry));
    if !has_had_a_setback && !has_unreviewed_commits(card) {
        return None;
    }
    let own_review = timeline.iter().rposition(|entry| is_a_review(entry) && is_own(tx, entry));
    Some(own_review.unwrap_or(last_review))
}

/// Whether a card is in review again, with another commit than the one that was last decided on.
fn has_unreviewed_commits(CardView { summary, .. }: &CardView) -> bool {
    summary.status == CardStatus::InReview
        && summary.reviewed_sha.is_some()
        && summary.reviewed_sha != summary.git_sha
}

/// Whether an entry tells of something after which the card needs another review.
fn is_a_setback(card: &CardView, entry: &EntryView) -> bool {
    let was_reviewed = card.summary.reviewed_sha.is_some();
    let is_an_earlier_review =
        |other: &EntryView| other.id < entry.id && other.kind.is_a_review(&other.author);
    match entry.kind {
        EntryType::TookIn => was_reviewed,
        EntryType::Rewound => card.timeline.iter().any(is_an_earlier_review),
        _ => is_a_request(entry),
    }
}

fn is_a_request(entry: &EntryView) -> bool {
    entry.kind == EntryType::ChangesRequested
}

fn is_own(tx: &ReadTx, entry: &EntryView) -> bool {
    entry.author.kind == AuthorType::User && entry.author.name == tx.identity().name
}

/// One entry of the timeline, if it is a review or a setback.
fn event(tx: &ReadTx, card: &CardView, entry: &EntryView) -> Markup {
    let author = if is_own(tx, entry) { "You" } else { &entry.author.name };
    let byline = |words: Markup| {
        html! { .activity { span { (words) } span.end { (age(tx, entry.inserted_at)) " ago" } } }
    };
    let content = match entry.kind {
        EntryType::ChangesRequested if entry.author.kind == AuthorType::Relay => html! {
            (byline(html! { strong { (author) } " " (how_it_moved(card, entry)) }))
            (output::of_entry(entry))
        },
        EntryType::ChangesRequested => html! {
            (byline(html! { strong { (author) } " requested changes" }))
            (note_and_comments(card, entry, author))
        },
        EntryType::Approved => byline(html! { strong { (author) } " approved it" }),
        EntryType::TookIn => byline(sentence(entry.text())),
        EntryType::Rewound => {
            byline(html! { strong { (author) } " rewound it, and left later work behind" })
        }
        _ => return html! {},
    };
    html! { .round.stack id={ "round-" (entry.id) } { (content) } }
}

/// The words of the move that follows a flow's request for changes, which name the flow's stage.
fn how_it_moved(card: &CardView, request: &EntryView) -> String {
    let next = card.timeline.iter().find(|entry| entry.id > request.id);
    match next {
        Some(entry) if entry.kind == EntryType::Moved => text::uncapitalised(entry.text()),
        _ => "sent the card back.".to_owned(),
    }
}

fn note_and_comments(card: &CardView, request: &EntryView, author: &str) -> Markup {
    let (note, _) = request.split_prose();
    let comments = card.review_comments.iter().filter(|comment| comment.entry_id == request.id);
    let may_yet_reply = card.summary.rejection.is_some();
    html! {
        @if !note.is_empty() { (shortened(note, markdown(note))) }
        @for comment in comments { (comment_and_reply(comment, author, may_yet_reply)) }
    }
}

fn comment_and_reply(comment: &ReviewComment, author: &str, may_yet_reply: bool) -> Markup {
    html! {
        article.thread id={ "comment-" (comment.id) } {
            header {
                code { (text::printable_name(&comment.place)) }
                @if comment.line.is_none() { " " span.quiet { "the whole file" } }
            }
            @if let Some(quote) = &comment.quote { (quoted_code(quote)) }
            .said { h3 { (author) } (markdown(&comment.body)) }
            .reply {
                h3 { "Agent" }
                @match &comment.reply {
                    Some(reply) => (shortened(reply, markdown(reply))),
                    None if may_yet_reply => p.quiet { "It has not replied yet." },
                    None => p.no-reply { "The agent gave no reply." },
                }
            }
        }
    }
}

fn quoted_code(quote: &str) -> Markup {
    html! {
        .quote {
            @for line in quote.lines() {
                code.good[line.starts_with('+')].bad[line.starts_with('-')] { (text::printable(line)) }
            }
        }
    }
}
