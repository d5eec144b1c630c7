//! Budgets, hours, and what a runner must have free.

use maud::{Markup, html};

use super::setting_fields::fields;
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::board::setting::Setting;

const BUDGETS: &[Setting] = &[
    Setting::DailyBudgetUsd,
    Setting::DailyBudgetTokens,
    Setting::DailyRunLimit,
    Setting::CardBudgetUsd,
    Setting::CardBudgetTokens,
    Setting::CardAttemptLimit,
];
const HOURS: &[Setting] = &[Setting::OperatingHours, Setting::TimeZone];
const RUNNER_LIMITS: &[Setting] =
    &[Setting::HarnessCaps, Setting::MinFreeDisk, Setting::MinFreeMemory];

pub fn section(tx: &ReadTx) -> Result<Markup> {
    let budget = tx.budget()?;
    Ok(html! {
        section #budgets.stack {
            h2 { "Budgets and hours" }
            @if let Some(hold) = &budget.hold { p.banner.wait { (hold.detail) } }
            form #limits.panel.stack data-api=(endpoints::CHANGE_SETTINGS) {
                dl.facts {
                    @for (name, amount) in budget.lines(&tx.info().settings) {
                        dt { (name) " today" }
                        dd { (amount) }
                    }
                }
                .fields { (fields(tx, BUDGETS)?) }
                @if let Some(sentence) = budget.blind_spot() { p.quiet { (sentence) } }
                .fields { (fields(tx, HOURS)?) }
                .fields { (fields(tx, RUNNER_LIMITS)?) }
                .row { button { "Save" } }
            }
        }
    })
}
