//! The form field for a setting, which follows from the setting's type.

use maud::{Markup, html};
use serde_json::Value;

use crate::board::{ReadTx, Result};
use crate::model::board::setting::{NO_LIMIT, Setting, SettingType, Switch};

/// The labelled fields for these settings, with the board's values in them.
pub fn fields(tx: &ReadTx, settings: &[Setting]) -> Result<Markup> {
    Ok(html! { @for setting in settings { (field(tx, *setting)?) } })
}

fn field(tx: &ReadTx, setting: Setting) -> Result<Markup> {
    let value = tx.info().settings.value(setting);
    let value_type = setting.value_type();
    let control = match value_type {
        SettingType::ShellLine | SettingType::TimeZone => text_box(setting, &value, None),
        SettingType::Switch => switch_menu(setting, &value),
        SettingType::PathPatterns => text_box(setting, &value, Some("checks/** !src/testing/**")),
        SettingType::Hours => text_box(setting, &value, Some("Always, or Mon-Fri 09:00-18:00")),
        SettingType::AgentNames => text_box(setting, &value, Some("None, or Codex,Gemini")),
        SettingType::AgentName => agent_menu(tx, setting, &value)?,
        SettingType::DollarLimit | SettingType::CountLimit => {
            limit_box(setting.as_str(), value_type, &value)
        }
        SettingType::Seconds | SettingType::Days | SettingType::MinimumMegabytes => html! {
            input type="number" name=(setting) min=[value_type.minimum()] value=[value.as_u64()];
        },
        SettingType::LimitPerHarness => return limit_for_each_harness(tx, setting, &value),
    };
    Ok(html! { label { (setting.label()) (control) } })
}

fn text_box(setting: Setting, value: &Value, placeholder: Option<&str>) -> Markup {
    html! { input name=(setting) data-as="optional" value=[value.as_str()] placeholder=[placeholder]; }
}

/// A number, which is left blank for no limit.
fn limit_box(name: &str, value_type: SettingType, value: &Value) -> Markup {
    let step = if value_type == SettingType::DollarLimit { "any" } else { "1" };
    html! {
        input type="number" name=(name) min=[value_type.minimum()] step=(step)
            data-blank=(NO_LIMIT) placeholder="No limit" value=[value.as_f64()];
    }
}

fn limit_for_each_harness(tx: &ReadTx, setting: Setting, limits: &Value) -> Result<Markup> {
    Ok(html! {
        @for harness in tx.harnesses()? {
            @let name = format!("{setting}.{}", harness.key);
            label {
                (setting.label()) " on " (harness.key)
                (limit_box(&name, setting.value_type(), &limits[&harness.key]))
            }
        }
    })
}

fn agent_menu(tx: &ReadTx, setting: Setting, chosen: &Value) -> Result<Markup> {
    Ok(html! {
        select name=(setting) data-as="optional" {
            option value="" { "The first that a runner has" }
            @for agent in tx.agents()? { option selected[*chosen == agent.name] { (agent.name) } }
        }
    })
}

fn switch_menu(setting: Setting, chosen: &Value) -> Markup {
    html! {
        select name=(setting) {
            @for word in Switch::WORDS { option selected[chosen == word] { (word) } }
        }
    }
}
