//! The button that saves a whole flow, as Enable and Go back do.

use maud::{Markup, html};
use serde_json::json;

use crate::model::flow::Flow;
use crate::web::components::flow_url;

/// A button that saves this document, unless the flow has changed since the page was drawn.
pub fn save_button(flow: &Flow, label: &str, question: Option<&str>) -> Markup {
    html! {
        form data-api={ "PUT /api" (flow_url(&flow.key)) } data-question=[question] {
            input type="hidden" data-as="body" value=(json!(flow).to_string());
            button { (label) }
        }
    }
}
