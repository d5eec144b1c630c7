//! The small language in which a harness says where things are in its CLI's events.
//!
//! A path is `.a.b[0]`, with `[]` for every element or field. A condition is `PATH == JSON`,
//! `PATH != JSON` or `PATH in [JSON, …]`, joined by `and`. It cannot loop, call out or read the
//! environment.

use crate::model::input::limits;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A path into a JSON value, such as `.a.b[0]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct JsonPath {
    source: String,
    steps: Vec<Step>,
}

/// One step of a path: a field, an element, or all of them.
#[derive(Clone, Debug, PartialEq)]
enum Step {
    Key(String),
    Index(usize),
    Each,
}

impl JsonPath {
    /// Every value at this path that is not null.
    pub fn find<'a>(&self, root: &'a Value) -> Vec<&'a Value> {
        let mut found = vec![root];
        for step in &self.steps {
            let values = found.into_iter();
            found = match step {
                Step::Key(key) => values.filter_map(|value| value.get(key)).collect(),
                Step::Index(index) => values.filter_map(|value| value.get(index)).collect(),
                Step::Each => values.flat_map(children).collect(),
            };
        }
        found.retain(|value| !value.is_null());
        found
    }

    pub fn texts<'a>(&self, root: &'a Value) -> impl Iterator<Item = &'a str> + use<'a> {
        self.find(root).into_iter().filter_map(Value::as_str).filter(|text| !text.is_empty())
    }
}

fn children(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    }
}

impl TryFrom<String> for JsonPath {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let steps = parse_steps(&source)
            .ok_or_else(|| format!("{source:?} is not a path such as .a.b[0] or .a[].b"))?;
        Ok(JsonPath { source, steps })
    }
}

impl From<JsonPath> for String {
    fn from(path: JsonPath) -> String {
        path.source
    }
}

fn parse_steps(source: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    if source == "." {
        return Some(steps);
    }
    for part in source.strip_prefix('.')?.split('.') {
        let (key, mut brackets) = part.split_at(part.find('[').unwrap_or(part.len()));
        let is_a_word = key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
        if key.is_empty() || !is_a_word {
            return None;
        }
        steps.push(Step::Key(key.to_owned()));
        while !brackets.is_empty() {
            let (index, rest) = brackets.strip_prefix('[')?.split_once(']')?;
            steps.push(if index.is_empty() {
                Step::Each
            } else {
                Step::Index(index.parse().ok()?)
            });
            brackets = rest;
        }
    }
    Some(steps)
}

/// A test of a JSON value, such as `.type == "result" and .error != null`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Condition {
    source: String,
    comparisons: Vec<Comparison>,
}

/// One `==`, `!=` or `in` of a condition.
#[derive(Clone, Debug, PartialEq)]
struct Comparison {
    path: JsonPath,
    equal: bool,
    /// It is equal if it equals any of these.
    values: Vec<Value>,
}

impl Condition {
    /// Whether the event passes. A missing value counts as null, and a path with `[]` equals any
    /// one of its elements.
    pub fn holds(&self, event: &Value) -> bool {
        self.comparisons.iter().all(|Comparison { path, equal, values }| {
            let found = path.find(event);
            let is_equal = values.iter().any(|value| {
                if value.is_null() { found.is_empty() } else { found.contains(&value) }
            });
            is_equal == *equal
        })
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let comparisons = parse_comparisons(&source).ok_or_else(|| {
            format!("{source:?} is not a condition such as .type == \"result\" and .error != null")
        })?;
        if comparisons.len() > limits::COMPARISONS {
            return Err(format!("a condition has a limit of {} comparisons", limits::COMPARISONS));
        }
        Ok(Condition { source, comparisons })
    }
}

impl From<Condition> for String {
    fn from(condition: Condition) -> String {
        condition.source
    }
}

fn parse_comparisons(mut rest: &str) -> Option<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    loop {
        rest = rest.trim_start();
        let end_of_the_path = rest.find(|c: char| c == '=' || c == '!' || c.is_whitespace())?;
        let (path, operation) = rest.split_at(end_of_the_path);
        let (operator, operand) = operation.trim_start().split_at_checked(2)?;
        let mut documents = serde_json::Deserializer::from_str(operand).into_iter::<Value>();
        let values = match (operator, documents.next()?.ok()?) {
            ("==" | "!=", value) => vec![value],
            ("in", Value::Array(values)) if values.len() <= limits::COMPARISONS => values,
            _ => return None,
        };
        let path = path.to_owned().try_into().ok()?;
        comparisons.push(Comparison { path, equal: operator != "!=", values });
        match operand[documents.byte_offset()..].trim() {
            "" => return Some(comparisons),
            more => rest = more.strip_prefix("and ")?,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_compare_paths_with_json() {
        let event = serde_json::json!({"type": "a and b", "items": [{"n": 1}, {"n": 2}]});
        for (source, expected) in [
            (r#".type == "a and b""#, true),
            (r#".type != "x" and .items[1].n == 2"#, true),
            (".items[].n == 2 and .items[0].n == 2", false),
            (".items[0][] == 1", true),
            (".missing == null", true),
            (".items != null", true),
            (".items[1].n in [2, 3] and .missing in [1, null]", true),
            (".items[0].n in [2, 3]", false),
        ] {
            let condition = Condition::try_from(source.to_owned()).unwrap();
            assert_eq!(condition.holds(&event), expected, "{source}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for source in
            ["", "type == 1", ".a = 1", ".a == ", ".a == 1 or .b == 2", ".a[x] == 1", ".a in 1"]
        {
            assert!(Condition::try_from(source.to_owned()).is_err(), "{source}");
        }
    }
}
