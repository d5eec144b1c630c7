//! The rules that agents follow. Unlike the other settings, any person can change them.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::RuleView;
use crate::web::components::{age, card_url};

pub fn section(tx: &ReadTx) -> Result<Markup> {
    Ok(html! {
        section #rules .stack {
            h2 { "Rules" }
            p.quiet {
                "Every agent step is given these, and reviewing steps check the change against them. "
                "A comment in Review becomes one if you tick its box."
            }
            .panel.list {
                @for rule in tx.rule_views()? { (row(tx, &rule)) }
                (form_to_add(tx)?)
            }
        }
    })
}

fn row(tx: &ReadTx, rule: &RuleView) -> Markup {
    let question = format!("Remove rule {}?", rule.id);
    html! {
        .rule id={ "rule-" (rule.id) } {
            div {
                p.as-typed { (rule.text) }
                p.quiet {
                    "Rule " (rule.id) ", for " (rule.scope()) ". "
                    "By " (rule.author) ", " (age(tx, rule.created_at)) " ago"
                    @if let Some(card) = &rule.card {
                        ", in a review of " a href=(card_url(card, "")) { (card) }
                    }
                    @if let Some(place) = rule.place() { ", on " code { (place) } }
                    "."
                }
            }
            form data-api=(endpoints::REMOVE_RULE.at(&rule.id)) data-confirm=(question) {
                button.plain aria-label={ "Remove rule " (rule.id) } { "Remove" }
            }
        }
    }
}

fn form_to_add(tx: &ReadTx) -> Result<Markup> {
    Ok(html! {
        form #add-rule .stack data-api=(endpoints::ADD_RULE) data-says="Added." {
            textarea name="text" rows="2" required aria-label="New rule"
                placeholder="A new rule, such as: Keep money in whole cents." {}
            .row {
                @if tx.has_several_repositories()? {
                    select name="repo" data-as="optional" aria-label="Where the rule holds" {
                        option value="" { "The whole board" }
                        @for repo in tx.repositories()? { option { (repo.name) } }
                    }
                }
                button { "Add rule" }
            }
        }
    })
}
