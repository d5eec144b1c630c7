//! Budgets, hours, and what a runner must have free.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};

pub fn section(tx: &ReadTx) -> Result<Markup> {
    let (settings, budget) = (&tx.info().settings, tx.budget()?);
    let values = serde_json::json!(settings);
    let limit = |label: &str, name: &str| {
        let value = values
            .pointer(&format!("/{}", name.replace('.', "/")))
            .filter(|value| !value.is_null());
        html! { label { (label) input type="number" name=(name) min="0" step=[name.ends_with("_usd").then_some("any")] data-blank="none" placeholder="No limit" value=[value.and_then(|value| value.as_f64())]; } }
    };
    Ok(html! {
        section #budgets.stack {
            h2 { "Budgets and hours" }
            @if let Some(hold) = &budget.hold { p.banner.wait { (hold.detail) } }
            form #limits.panel.stack data-api="PATCH /api/settings" {
                dl.facts { @for (name, amount) in budget.lines(settings) { dt { (name) " today" } dd { (amount) } } }
                .fields {
                    (limit("Dollars a day", "daily_budget_usd"))
                    (limit("Tokens a day", "daily_budget_tokens"))
                    (limit("Runs with agents a day", "daily_run_limit"))
                    (limit("Dollars a card", "card_budget_usd"))
                    (limit("Tokens a card", "card_budget_tokens"))
                    (limit("Agent attempts a card", "card_attempt_limit"))
                }
                @if let Some(sentence) = budget.blind_spot() { p.quiet { (sentence) } }
                .fields {
                    label { "Operating hours" input name="operating_hours" data-as="optional" value=[values["operating_hours"].as_str()] placeholder="Always, or Mon-Fri 09:00-18:00"; }
                    label { "Time zone" input name="time_zone" value=(settings.time_zone); }
                }
                .fields {
                    @for harness in tx.harnesses()? { (limit(&format!("Jobs at once on {}", harness.key), &format!("harness_caps.{}", harness.key))) }
                    label { "Free disk a runner needs, in MB" input type="number" name="min_free_disk_mb" min="0" value=(settings.min_free_disk_mb); }
                    label { "Free memory a runner needs, in MB" input type="number" name="min_free_memory_mb" min="0" value=(settings.min_free_memory_mb); }
                }
                .row { button { "Save" } }
            }
        }
    })
}
