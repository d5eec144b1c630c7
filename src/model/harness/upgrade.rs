//! Brings a copy of one of release 0.1.0's harnesses up to date, and keeps its owner's changes.

use serde_json::{Value, json};

use crate::model::harness::Harness;
use crate::model::harness::builtin;

/// The fields that describe the CLI itself, and that have changed since that release.
const UPGRADED: [&str; 7] = [
    "credentials",
    "subscription_credentials",
    "fallback_credentials",
    "pass_env",
    "accounts",
    "stream",
    "session_records",
];

impl Harness {
    /// The harness with what the built-in one for its program has gained since release 0.1.0.
    pub fn upgraded(&self) -> Harness {
        let interactive = self.interactive.clone().or_else(|| {
            let name = self.command.cli_name();
            let current = builtin::harnesses().iter().find(|one| one.command.cli_name() == name)?;
            current.interactive.as_ref()?.for_a_copy(&self.command, &current.command)
        });
        Harness { interactive, ..self.with_upgraded_fields() }
    }

    /// One that has `accounts` was written since that release, and stays as it is.
    fn with_upgraded_fields(&self) -> Harness {
        let has_the_same_cli =
            |other: &&Harness| other.command.cli_name() == self.command.cli_name();
        let released = builtin::released_harnesses().iter().find(has_the_same_cli);
        let current = builtin::harnesses().iter().find(has_the_same_cli);
        let (None, Some(released), Some(current)) = (&self.accounts, released, current) else {
            return self.clone();
        };
        let released = json!(released);
        let current = json!(current);
        let mut own = json!(self);
        for name in UPGRADED {
            let merged = merge(&released[name], &current[name], &own[name]);
            if !merged.is_null() {
                own[name] = merged;
            }
        }
        serde_json::from_value(own).expect("each merged value is whole, and from a valid harness")
    }
}

/// Makes in `own` the changes that lead from `released` to `current`. A rule counts as one value.
fn merge(released: &Value, current: &Value, own: &Value) -> Value {
    match (released, current, own) {
        _ if own == released => current.clone(),
        (Value::Array(released), Value::Array(current), Value::Array(own)) => {
            // The owner's items come first, since the first rule that fits applies.
            let added =
                own.iter().filter(|item| !released.contains(item) && !current.contains(item));
            let kept = current.iter().filter(|item| own.contains(item) || !released.contains(item));
            added.chain(kept).cloned().collect()
        }
        (Value::Object(_), Value::Object(fields), Value::Object(_)) if own["when"].is_null() => {
            let mut merged = own.clone();
            for (name, value) in fields {
                merged[name] = merge(&released[name], value, &own[name]);
            }
            merged
        }
        _ => own.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upgraded(harness: Value) -> Value {
        json!(serde_json::from_value::<Harness>(harness).unwrap().upgraded())
    }

    #[test]
    fn a_stored_copy_of_a_released_harness_runs_as_the_built_in_one_does() {
        assert_eq!(builtin::released_harnesses().len(), 4);
        for (stored, current) in builtin::released_harnesses().iter().zip(builtin::harnesses()) {
            assert_eq!(stored.upgraded().inside_the_sandbox(), current.inside_the_sandbox());
            assert_eq!(current.upgraded(), *current);
        }
    }

    #[test]
    fn the_owners_changes_stay() {
        let current = json!(builtin::harnesses()[1]);
        let own_rule = json!({"when": ".type == \"x\"", "message": ".text", "refusal": "auth"});
        let own_tokens = json!({"when": ".type == \"x\"", "sum": [".n"], "whole_session": false});
        let mut stored = json!(builtin::released_harnesses()[1]);
        stored["command"] = json!("/opt/codex exec --json -");
        stored["credentials"] = json!(["OPENAI_API_KEY", "OUR_KEY"]);
        stored["stream"]["errors"].as_array_mut().unwrap().push(own_rule.clone());
        stored["stream"]["tokens"] = own_tokens.clone();

        let mut expected = current.clone();
        expected.as_object_mut().unwrap().remove("sandbox");
        expected["command"] = stored["command"].clone();
        let interactive = current["interactive"]["command"].as_str().unwrap();
        expected["interactive"]["command"] = json!(format!("/opt/{interactive}"));
        expected["credentials"] = json!(["OUR_KEY", "CODEX_ACCESS_TOKEN"]);
        expected["stream"]["errors"].as_array_mut().unwrap().insert(0, own_rule);
        expected["stream"]["tokens"] = own_tokens;
        assert_eq!(upgraded(stored), expected);
    }

    #[test]
    fn other_harnesses_gain_no_rules_for_output() {
        let of_another_cli = json!({"key": "a", "command": "acme"});
        assert_eq!(upgraded(of_another_cli.clone()), of_another_cli);

        let mut written_since = json!({"key": "a", "command": "codex", "accounts": []});
        let result = upgraded(written_since.clone());
        written_since["interactive"] = json!(builtin::harnesses()[1].interactive);
        assert_eq!(result, written_since);

        assert!(upgraded(json!({"key": "a", "command": "codex"}))["stream"].is_null());
    }
}
