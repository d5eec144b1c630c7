//! A card's owner, repository, branch, commits and blockers, and the forms that change them.

use itertools::Itertools;
use maud::{Markup, html};

use super::sections::unless_changed;
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::{CardSummary, CardView, Dependency};
use crate::model::ids::CardRef;
use crate::web::agent_menu::agent_menu;
use crate::web::components::{card_url, owner_names};
use crate::web::repo_fields::{base_and_parent_fields, labelled_repo_menu};

pub fn section(tx: &ReadTx, card: &CardView) -> Result<Markup> {
    let summary = &card.summary;
    let tag = summary.tag.as_deref().unwrap_or_default();
    Ok(html! {
        section #facts .stack {
            h2 { "Details" }
            (facts(card, tx.has_several_repositories()?))
            @if !summary.done && !summary.archived && summary.tries.is_none() {
                form #edit-agent .row data-api=(endpoints::EDIT_CARD.at(&summary.card_ref)) {
                    (agent_menu(tx, summary.agent.as_deref())?)
                    button.bottom { "Assign" }
                }
            }
            details #edit-details {
                summary.quiet { "Edit title, tag and blockers" }
                .stack {
                    (line_form(&summary.card_ref, "title", "Title", &summary.title))
                    (line_form(&summary.card_ref, "tag", "Tag", tag))
                    (blockers_form(card))
                }
            }
            (destination_form(tx, summary)?)
        }
    })
}

fn facts(card: &CardView, has_several_repos: bool) -> Markup {
    let summary = &card.summary;
    let commits = [("Approved", &summary.approved_sha), ("Landed", &summary.landed_sha)];
    html! {
        dl.facts {
            dt { "Owner" }
            dd { @if summary.owners.is_empty() { "Nobody" } @else { (owner_names(summary)) } }
            @if let Some(agents) = card.who_did_what() { dt { "Work by" } dd { (agents) } }
            @if let Some(tag) = &summary.tag { dt { "Tag" } dd { (tag) } }
            @if let Some(source) = &card.source {
                dt { "Source" }
                dd {
                    @match &source.url {
                        Some(url) => a href=(url) rel="noreferrer" { (source.key) },
                        None => (source.key),
                    }
                }
            }
            @if has_several_repos { dt { "Repository" } dd { (summary.repo) } }
            @if summary.repo_label.is_some() {
                @if let Some(base) = &summary.base { dt { "Base" } dd { code { (base) } } }
            }
            @if let Some(branch) = &summary.branch { dt { "Branch" } dd { code { (branch) } } }
            @for (label, commit) in commits {
                @if let Some(commit) = commit { dt { (label) } dd { code { (commit.short()) } } }
            }
            @if let Some(url) = &summary.pr_url {
                dt { "PR" }
                dd { a href=(url) rel="noreferrer" { (url) } }
            }
            @for (label, other) in [("Reverts", &card.reverts), ("Its revert", &card.reverted_by)] {
                @if let Some(other) = other {
                    dt { (label) }
                    dd { a href=(card_url(other, "")) { (other) } }
                }
            }
            (linked_cards("Waits for", &card.depends_on, " (done)"))
            (linked_cards("Blocks", &card.blocks, " (no longer held up)"))
        }
    }
}

fn linked_cards(label: &str, cards: &[Dependency], if_satisfied: &str) -> Markup {
    if cards.is_empty() {
        return html! {};
    }
    html! {
        dt { (label) }
        dd {
            @for card in cards {
                div {
                    a href=(card_url(&card.card_ref, "")) { (card.card_ref) } " " (card.title)
                    @if card.satisfied { (if_satisfied) }
                }
            }
        }
    }
}

fn line_form(card_ref: &CardRef, name: &str, label: &str, value: &str) -> Markup {
    html! {
        form.row id={ "edit-" (name) } data-api=(endpoints::EDIT_CARD.at(card_ref))
            data-edits=(name) {
            (unless_changed(name, value))
            label.grow { (label) input name=(name) value=(value); }
            button.bottom { "Save" }
        }
    }
}

fn blockers_form(card: &CardView) -> Markup {
    let blockers = card.depends_on.iter().map(|blocker| &blocker.card_ref).join(" ");
    html! {
        form #edit-blockers .row data-api=(endpoints::EDIT_CARD.at(&card.summary.card_ref)) {
            label.grow {
                "Waits for"
                input name="depends_on" data-as="list" value=(blockers)
                    placeholder="Refs, with spaces between";
            }
            button.bottom { "Save" }
        }
    }
}

/// The form for where a card's work goes, for as long as that can change.
fn destination_form(tx: &ReadTx, card: &CardSummary) -> Result<Markup> {
    if card.done || card.archived || card.try_of.is_some() || tx.work_has_begun(card.id)? {
        return Ok(html! {});
    }
    let base = tx.chosen_base_of(card.id)?;
    Ok(html! {
        details #edit-destination {
            summary.quiet {
                "Change " @if tx.has_several_repositories()? { "repository, " } "base or parent"
            }
            form #destination .stack data-api=(endpoints::EDIT_CARD.at(&card.card_ref)) {
                (labelled_repo_menu(tx, Some(&card.repo))?)
                (base_and_parent_fields(base.as_deref(), card.on.as_ref().map(CardRef::as_str)))
                .row { button { "Save" } }
            }
        }
    })
}
