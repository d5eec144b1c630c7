//! The button that saves a whole flow, as Enable and Go back do.

use maud::{Markup, html};
use serde_json::json;

use crate::model::api::endpoints;
use crate::model::flow::Flow;

/// A button that saves this document, unless the flow has changed since the page was drawn.
pub fn save_button(flow: &Flow, label: &str, question: Option<&str>) -> Markup {
    html! {
        form data-api=(endpoints::PUSH_FLOW.at(&flow.key)) data-question=[question] {
            input type="hidden" data-as="body" value=(json!(flow).to_string());
            button { (label) }
        }
    }
}
