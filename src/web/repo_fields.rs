//! The fields that say where a card's work goes.

use maud::{Markup, html};

use super::components::options;
use crate::board::{ReadTx, Result};

/// The menu of the board's repositories. `chosen` is the one that the board has saved, if any.
pub fn repo_menu(tx: &ReadTx, chosen: Option<&str>) -> Result<Markup> {
    let names = tx.repositories()?.into_iter().map(|repo| repo.name);
    Ok(html! { select name="repo" aria-label="Repository" { (options(names, chosen)) } })
}

/// The same menu with a label, unless the board has only one repository.
pub fn labelled_repo_menu(tx: &ReadTx, chosen: Option<&str>) -> Result<Markup> {
    Ok(html! {
        @if tx.has_several_repositories()? { label { "Repository" (repo_menu(tx, chosen)?) } }
    })
}

pub fn base_and_parent_fields(base: Option<&str>, parent: Option<&str>) -> Markup {
    html! {
        label {
            "Base, which it starts from and lands on"
            input name="base" data-as="optional" value=[base] spellcheck="false"
                placeholder="The usual branch";
        }
        label {
            "Parent, which it builds on"
            input name="on" data-as="optional" value=[parent] spellcheck="false"
                placeholder="A card that has not landed";
        }
    }
}
