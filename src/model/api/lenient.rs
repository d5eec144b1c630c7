//! Reads the parts of a message that must not fail all of it, such as those that a newer board may
//! have added to.
//!
//! These functions are for `#[serde(deserialize_with)]`. They drop unknown fields at every depth,
//! even from a type that refuses them when a person's document is read.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::model::ids::{CommitId, UncheckedCommitId};

/// Reads a value without its unknown fields. Any other fault fails the reply.
pub fn known_fields<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned,
{
    let value = Value::deserialize(deserializer)?;
    T::deserialize(KnownFields(value)).map_err(serde::de::Error::custom)
}

/// Reads an optional value, and gives `None` with a warning if it cannot be read.
pub fn optional<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned,
{
    let value = Option::<Value>::deserialize(deserializer)?;
    Ok(value.and_then(read_or_warn))
}

/// Reads an optional commit id, and gives `None` for any other text.
pub fn commit_id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<CommitId>, D::Error> {
    let given = Option::<UncheckedCommitId>::deserialize(deserializer)?;
    Ok(given.and_then(|given| given.checked()))
}

/// Reads an optional value that a runner sent, and gives `None` if it cannot be read.
pub fn if_readable<'de, D, T>(deserializer: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned,
{
    let value = Value::deserialize(deserializer)?;
    Ok(serde_json::from_value(value).unwrap_or_else(|error| {
        log::debug!("Leaving out a part of what a runner sent: {error}.");
        None
    }))
}

/// Reads a list, and leaves out with a warning each item that cannot be read.
pub fn list<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned,
{
    let items = Vec::<Value>::deserialize(deserializer)?;
    Ok(items.into_iter().filter_map(read_or_warn).collect())
}

fn read_or_warn<T: DeserializeOwned>(value: Value) -> Option<T> {
    let name = value["key"].as_str().or(value["ref"].as_str()).unwrap_or("a value").to_owned();
    match T::deserialize(KnownFields(value)) {
        Ok(item) => Some(item),
        Err(error) => {
            log::warn!(
                "Leaving {name} out of the board's reply, since this version of Relay cannot read \
                 it ({error}). Run `relay update`."
            );
            None
        }
    }
}

/// A JSON value that shows each struct only the fields that the struct names.
///
/// Serde names no fields for a flattened struct or inside an enum, so those are read as usual.
struct KnownFields(Value);

impl<'de> Deserializer<'de> for KnownFields {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        match self.0 {
            Value::Array(items) => {
                SeqDeserializer::new(items.into_iter().map(KnownFields)).deserialize_any(visitor)
            }
            Value::Object(object) => {
                let entries = object.into_iter().map(|(name, value)| (name, KnownFields(value)));
                MapDeserializer::new(entries).deserialize_any(visitor)
            }
            plain => plain.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        if let Value::Object(object) = &mut self.0 {
            object.retain(|name, _| fields.contains(&name.as_str()));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> serde_json::Result<V::Value> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> serde_json::Result<V::Value> {
        self.0.deserialize_enum(name, variants, visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl IntoDeserializer<'_, serde_json::Error> for KnownFields {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::model::api::views::Identity;
    use crate::model::board::builtin;
    use crate::model::harness::Harness;
    use crate::model::protocol::{
        Assignment, HarnessList, HeartbeatReply, PriorAttempt, ReportReply,
    };

    fn read<T: serde::de::DeserializeOwned>(reply: Value) -> T {
        serde_json::from_value(reply).unwrap()
    }

    fn example_reply(call: &str) -> Value {
        let contract = include_str!("../../../fixtures/runner-contract.json");
        serde_json::from_str::<Value>(contract).unwrap()[call]["reply"].take()
    }

    /// Adds a field to each object in the value but those whose keys are the author's own.
    fn with_new_fields(mut value: Value) -> Value {
        match &mut value {
            Value::Array(items) => {
                for item in items {
                    *item = with_new_fields(item.take());
                }
            }
            Value::Object(fields) => {
                let is_of_variables = fields.keys().any(|name| *name == name.to_uppercase());
                for (name, field) in fields.iter_mut() {
                    if name != "overrides" {
                        *field = with_new_fields(field.take());
                    }
                }
                if !is_of_variables {
                    fields.insert("added_later".to_owned(), json!({"any": ["thing"]}));
                }
            }
            _ => {}
        }
        value
    }

    #[test]
    fn a_harness_in_a_reply_may_have_unknown_fields_at_every_depth() {
        for harness in builtin::harnesses() {
            let newer = with_new_fields(json!(harness));
            assert!(serde_json::from_value::<Harness>(newer.clone()).is_err());

            let list: HarnessList = read(json!({"harnesses": [newer], "digest": "1"}));
            assert_eq!(json!(list.harnesses), json!([harness]));

            let mut job = with_new_fields(example_reply("claim"));
            job["harness"] = newer;
            assert_eq!(json!(read::<Assignment>(job).agent().harness), json!(harness));
        }
    }

    #[test]
    fn a_harness_that_cannot_be_read_is_left_out_of_the_list_but_fails_a_job() {
        let placeholder = json!({"key": "a", "command": "cli {added_later}"});
        let word = json!({"key": "b", "command": "cli", "usage": {"source": "added_later"}});
        let plain = json!({"key": "c", "command": "cli"});
        let list: HarnessList =
            read(json!({"harnesses": [placeholder, word, plain], "digest": "1"}));
        assert_eq!(json!(list.harnesses), json!([plain]));

        let mut job = example_reply("claim");
        job["harness"] = placeholder;
        assert!(serde_json::from_value::<Assignment>(job).is_err());
    }

    #[test]
    fn an_unknown_word_in_an_optional_place_is_left_out() {
        let new_release = json!({"ref": "RLY-1", "status": "new"});
        let report: ReportReply = read(
            json!({"status": "ok", "run_state": "new", "outcome": "new", "release": new_release}),
        );
        assert!(report.run_state.is_none() && report.outcome.is_none() && report.release.is_none());

        let mut heartbeat = example_reply("heartbeat");
        heartbeat["release_held"] = json!([new_release, {"ref": "RLY-2", "status": "done"}]);
        let releases = read::<HeartbeatReply>(heartbeat).release_held;
        assert_eq!(releases.len(), 1);
        assert_eq!(releases[0].card_ref.as_str(), "RLY-2");

        let attempt: PriorAttempt = read(json!({"number": 1, "outcome": "new", "died": false}));
        assert_eq!(attempt.outcome, None);

        let board = json!({"id": "1", "name": "Ours", "key": "OUR", "paused": false});
        let identity: Identity = read(json!({"name": "a", "role": "new", "board": board}));
        assert_eq!(identity.role, None);
    }
}
