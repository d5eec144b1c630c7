//! Fields and buttons that several sections of Settings have.

use std::fmt::Display;

use maud::{Markup, html};

use crate::board::ReadTx;
use crate::web::components::{copyable, is_an_admin};

/// A line of text that is sent as null when it is empty.
pub fn optional_text(label: &str, name: &str, value: Option<&str>, example: &str) -> Markup {
    html! {
        label { (label) input name=(name) data-as="optional" value=[value] placeholder=(example); }
    }
}

/// A field that replaces a secret. The secret is not shown, and stays if the field is left empty.
pub fn replacement_secret(label: &str, name: &str) -> Markup {
    html! {
        label {
            (label)
            input name=(name) data-as="optional" data-secret spellcheck="false"
                placeholder="Hidden. Type to replace it";
        }
    }
}

/// The field for the name of something new, which goes into the path of the form's request.
pub fn new_name(label: &str) -> Markup {
    html! { input.grow name="_name" required placeholder=(label) aria-label=(label); }
}

/// A form's second button, which removes what the form edits. `what` is such as `the stage Code`.
///
/// The route must tell of consequences, since those are asked about together with this.
pub fn remove_button(request: impl Display, what: &str) -> Markup {
    html! {
        button.plain data-api=(request) data-question={ "Remove " (what) "?" } { "Remove" }
    }
}

/// A form that is folded away until someone wants to edit it, or to read it if they may not.
pub fn folded_form(tx: &ReadTx, name: &str, form: Markup) -> Markup {
    let verb = if is_an_admin(tx) { "Edit" } else { "Show" };
    html! { details { summary.quiet aria-label={ (verb) " " (name) } { (verb) } (form) } }
}

/// Where a form with `data-reveals` in the same section puts its secret.
pub fn revealed_secret() -> Markup {
    html! {
        .revealed.stack data-keep hidden {
            p { "Pass this on. It is shown only now." }
            (copyable(""))
        }
    }
}
