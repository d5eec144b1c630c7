//! The commands and the agent that flows use unless they name their own.

use maud::{Markup, html};

use super::setting_fields::fields;
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::board::setting::Setting;

pub fn section(tx: &ReadTx) -> Result<Markup> {
    Ok(html! {
        section #work .stack {
            h2 { "Work" }
            form #commands .panel.stack data-api=(endpoints::CHANGE_SETTINGS) {
                @if tx.has_several_repositories()? {
                    p.quiet {
                        "Each of the " a href="#repositories" { "repositories" }
                        " has its own test, set-up and preview commands."
                    }
                    .fields { (fields(tx, &[Setting::Evidence])?) }
                } @else {
                    (fields(tx, &[Setting::VerifyCommand, Setting::SetupCommand])?)
                    (fields(tx, &[Setting::PreviewCommand])?)
                    .fields { (fields(tx, &[Setting::Evidence, Setting::TestPaths])?) }
                }
                .fields { (fields(tx, &[Setting::DefaultAgent, Setting::FallbackAgents, Setting::LogRetention])?) }
                .row { button { "Save" } }
            }
        }
    })
}
