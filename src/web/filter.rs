//! The menus that filter a page's cards, and the links and forms that carry the filter on.

use maud::{Markup, html};

use crate::board::{FilterChoices, ReadTx, Result};
use crate::model::board::stage::same_name;
use crate::model::card::filter::CardFilter;
use crate::model::text::{self, segment};

/// An address with the filter added to its query.
pub fn filtered_url(url: &str, filter: &CardFilter) -> String {
    let mut url = url.to_owned();
    for (name, value) in filter.parts() {
        let separator = if url.contains('?') { '&' } else { '?' };
        url += &format!("{separator}{name}={}", segment(value));
    }
    url
}

/// The hidden fields with which a form that opens a page keeps the filter.
pub fn hidden_fields(filter: &CardFilter) -> Markup {
    html! { @for (name, value) in filter.parts() { input type="hidden" name=(name) value=(value); } }
}

/// The row of menus, if there is anything to choose. `scripts/filter.js` puts a choice in the address.
///
/// While a filter is set, the row also says what that hides, and links to the page without it.
pub fn filter_bar(
    tx: &ReadTx,
    filter: &CardFilter,
    unfiltered_url: &str,
    what_is_hidden: Markup,
) -> Result<Markup> {
    let FilterChoices { repos, tags, owners, agents } = tx.filter_choices()?;
    let owners = owners.into_iter().map(|owner| (owner.value, owner.label)).collect();
    let menus = [
        menu("repo", "Repository", "All repositories", &filter.repo, as_labelled(repos)),
        menu("tag", "Tag", "Any tag", &filter.tag, as_labelled(tags)),
        menu("owner", "Owner", "Any owner", &filter.owner, owners),
        menu("agent", "Agent", "Any agent", &filter.agent, as_labelled(agents)),
    ];
    Ok(html! {
        @if menus.iter().any(Option::is_some) {
            #filter .row role="group" aria-label="Filter" {
                @for menu in menus.iter().flatten() { (menu) }
                p role="status" { @if filter.is_set() { (what_is_hidden) } }
                @if filter.is_set() { a href=(unfiltered_url) { "Clear the filter" } }
            }
        }
    })
}

/// Says how many of the cards that need a person are hidden, if any are.
pub fn hidden_waiting(count: usize) -> Markup {
    let verb = if count == 1 { "needs" } else { "need" };
    html! {
        @if count > 0 {
            span.pill.wait { (text::count(count, "hidden card")) " " (verb) " you" }
        }
    }
}

fn as_labelled(values: Vec<String>) -> Vec<(String, String)> {
    values.into_iter().map(|value| (value.clone(), value)).collect()
}

/// The menu for one part of the filter, unless it would offer nothing. Each choice is a value and
/// its label.
fn menu(
    name: &str,
    label: &str,
    label_of_all: &str,
    chosen: &Option<String>,
    mut choices: Vec<(String, String)>,
) -> Option<Markup> {
    let is_chosen = |value: &str| chosen.as_deref().is_some_and(|chosen| same_name(chosen, value));
    // What the address names is shown, even if no card has it any more.
    if let Some(chosen) = chosen
        && !choices.iter().any(|(value, _)| is_chosen(value))
    {
        choices.push((chosen.clone(), chosen.clone()));
    }
    if choices.is_empty() {
        return None;
    }
    Some(html! {
        select.is-set[chosen.is_some()] name=(name) aria-label=(label) autocomplete="off" {
            option value="" { (label_of_all) }
            @for (value, label) in &choices {
                // The id keeps an option the same element when an update adds another above it.
                option id={ "filter-" (name) "-" (segment(value)) } value=(value)
                    selected[is_chosen(value)] { (label) }
            }
        }
    })
}
