//! What follows from each setting's type.

use relay::model::board::setting::Setting;
use relay::model::board::settings::Settings;
use serde_json::{Value, json};

use crate::support::world::request;

/// What a setting holds after `relay settings NAME TYPED`, or why that is refused.
fn typed(name: &str, typed: &str) -> Result<Value, String> {
    let setting = Setting::named(name)?;
    let changes = request(json!({name: setting.value_type().parse(typed)}));
    Ok(Settings::default().with(&changes)?.value(setting))
}

#[test]
fn each_field_of_the_settings_is_a_declared_setting() {
    let fields = json!(Settings::default());
    let mut fields: Vec<_> = fields.as_object().unwrap().keys().collect();
    let mut declared = Setting::WORDS.to_vec();
    fields.sort_unstable();
    declared.sort_unstable();
    assert_eq!(fields, declared);
}

#[test]
fn what_is_typed_is_read_by_the_settings_type() {
    for (name, text, expected) in [
        ("verify_command", "true", json!("true")),
        ("verify_command", "none", json!("none")),
        ("default_agent", "42", json!("42")),
        ("daily_budget_usd", "$12.5", json!(12.5)),
        ("card_budget_usd", "none", Value::Null),
        ("card_budget_usd", "", json!(50.0)),
        ("min_free_disk_mb", "none", json!(0)),
        ("harness_caps", r#"{"codex": 2, "other": "none"}"#, json!({"codex": 2})),
    ] {
        assert_eq!(typed(name, text), Ok(expected), "{name} {text}");
    }
    for (name, text) in [("lease_shared_s", "none"), ("daily_run_limit", "$3"), ("time_zone", "1")]
    {
        assert!(typed(name, text).is_err(), "{name} {text}");
    }
}

#[test]
fn a_number_takes_its_minimum_and_nothing_below_it() {
    for setting in Setting::ALL.iter().filter(|setting| **setting != Setting::HarnessCaps) {
        let Some(minimum) = setting.value_type().minimum() else { continue };
        assert!(typed(setting.as_str(), &minimum.to_string()).is_ok(), "{setting}");
        let refusal = typed(setting.as_str(), &(i64::from(minimum) - 1).to_string()).unwrap_err();
        assert!(refusal.contains(setting.value_type().describe()), "{refusal}");
    }
}
