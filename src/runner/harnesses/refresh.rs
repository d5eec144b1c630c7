//! Picks a token refresh out of what a job did to its copy of a sign-in file.
//!
//! The person's own CLI reads the result outside the sandbox. An address, a command or a new
//! account in it could make that CLI run a job's code, so only tokens and times are taken.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

/// Parts of the names of the JSON fields that a refresh changes.
const REFRESHED_NAMES: [&str; 8] =
    ["token", "refresh", "access", "expir", "session", "secret", "jwt", "cookie"];
const LONG_TOKEN_CHARS: usize = 20;

/// Returns what both files should hold: the person's, with the job's refresh if it made one.
/// `agreed` is what both held when they were last the same.
pub fn merge(agreed: &[u8], real: &[u8], copy: &[u8]) -> Vec<u8> {
    match (parse(agreed), parse(real), parse(copy)) {
        (Some(agreed), Some(original), Some(copy)) => {
            let mut merged = original.clone();
            take_refresh("", &agreed, &mut merged, &copy);
            if merged == original { real.to_vec() } else { format!("{merged:#}\n").into_bytes() }
        }
        (None, _, _) if real == agreed && differs_only_in_tokens(agreed, copy) => copy.to_vec(),
        _ => real.to_vec(),
    }
}

/// Whether two files say the same, however their JSON is laid out, and with or without nulls.
pub fn is_same(one: &[u8], other: &[u8]) -> bool {
    if one == other {
        return true;
    }
    match (parse(one), parse(other)) {
        (Some(one), Some(other)) => without_nulls(one) == without_nulls(other),
        _ => false,
    }
}

/// Whether a file looks as if a CLI were in the middle of writing it.
pub fn is_half_written(content: &[u8], agreed: &[u8]) -> bool {
    content != agreed
        && (content.is_empty() || (parse(agreed).is_some() && parse(content).is_none()))
}

fn parse(content: &[u8]) -> Option<Value> {
    let value: Value = serde_json::from_slice(content).ok()?;
    (value.is_object() || value.is_array()).then_some(value)
}

fn without_nulls(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let fields = fields.into_iter().filter(|(_, value)| !value.is_null());
    fields.map(|(name, value)| (name, without_nulls(value))).collect()
}

/// Changes `real` wherever the copy has a new token or time and the person has none.
fn take_refresh(name: &str, agreed: &Value, real: &mut Value, copy: &Value) {
    match (agreed, real, copy) {
        (Value::Object(agreed), Value::Object(real), Value::Object(copy)) => {
            take_refreshed_fields(agreed, real, copy);
        }
        (Value::Array(agreed), Value::Array(real), Value::Array(copy)) => {
            if agreed.len() == real.len() && agreed.len() == copy.len() {
                for (index, item) in real.iter_mut().enumerate() {
                    take_refresh(name, &agreed[index], item, &copy[index]);
                }
            }
        }
        (agreed, real, copy) => {
            let is_a_refresh = match agreed {
                Value::Number(_) => copy.is_number(),
                Value::Null => is_token_or_time(name, copy),
                _ => is_token_or_time(name, agreed) && is_token_or_time(name, copy),
            };
            // A CLI blanks its token when the service says that another has just used it.
            let person_has_none = real == agreed || real == "";
            if is_a_refresh && copy != agreed && person_has_none {
                *real = copy.clone();
            }
        }
    }
}

fn take_refreshed_fields(
    agreed: &Map<String, Value>,
    real: &mut Map<String, Value>,
    copy: &Map<String, Value>,
) {
    let has_lost_a_token = agreed.iter().any(|(name, value)| {
        let is_kept = copy.get(name).is_some_and(|value| is_token_or_time(name, value));
        value.is_string() && is_token_or_time(name, value) && !is_kept
    });
    if has_lost_a_token {
        return;
    }
    let is_unchanged = real == agreed;
    for (name, value) in copy {
        match (agreed.get(name), real.get_mut(name)) {
            (Some(agreed), Some(real)) => take_refresh(name, agreed, real, value),
            (None, None) if is_unchanged && is_token_or_time(name, value) => {
                real.insert(name.clone(), value.clone());
            }
            _ => {}
        }
    }
}

fn is_token_or_time(name: &str, value: &Value) -> bool {
    let name = name.to_lowercase();
    let is_refreshed = REFRESHED_NAMES.iter().any(|part| name.contains(part));
    match value {
        Value::Number(_) => is_refreshed,
        Value::String(text) => {
            let is_one_word = !text.is_empty() && !text.contains(char::is_whitespace);
            let is_an_address = text.contains("://") || name.ends_with("url");
            is_refreshed && is_one_word && !is_an_address
        }
        _ => false,
    }
}

/// Whether two texts are the same but for words that look like tokens or times.
fn differs_only_in_tokens(agreed: &[u8], copy: &[u8]) -> bool {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[a-z]+://\S+|[A-Za-z0-9][A-Za-z0-9._+/-]*(?:=+(?-u:\B))?|(?s:.)")
            .expect("a valid pattern")
    });
    let (Ok(agreed), Ok(copy)) = (str::from_utf8(agreed), str::from_utf8(copy)) else {
        return false;
    };
    let before: Vec<_> = PIECE.find_iter(agreed).map(|piece| piece.as_str()).collect();
    let after: Vec<_> = PIECE.find_iter(copy).map(|piece| piece.as_str()).collect();
    let is_a_token = |piece: &str| {
        let has_a_digit = piece.contains(|c: char| c.is_ascii_digit());
        (has_a_digit || piece.len() >= LONG_TOKEN_CHARS) && !piece.contains("://")
    };
    let is_a_refresh =
        |(old, new): (&&str, &&str)| old == new || (is_a_token(old) && is_a_token(new));
    before.len() == after.len() && before.iter().zip(&after).all(is_a_refresh)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn check(agreed: &Value, real: &Value, copy: &Value, expected: &Value) {
        let [agreed, real, copy] = [agreed, real, copy].map(|value| value.to_string().into_bytes());
        assert_eq!(&parse(&merge(&agreed, &real, &copy)).unwrap(), expected);
    }

    fn account(number: u32) -> Value {
        json!({
            "type": "oauth",
            "access": format!("a{number}"),
            "refresh": format!("r{number}"),
            "expires": number,
        })
    }

    #[test]
    fn a_refresh_on_either_side_is_kept() {
        let agreed = json!({"one": account(1), "two": account(1)});
        let real = json!({"one": account(2), "two": account(1)});
        let copy = json!({"one": account(1), "two": account(3), "last_refresh": "2030-01-01"});
        check(&agreed, &agreed, &copy, &copy);
        check(&agreed, &real, &agreed, &real);
        check(&agreed, &real, &copy, &json!({"one": account(2), "two": account(3)}));
    }

    #[test]
    fn the_persons_change_wins_unless_it_is_a_lost_race() {
        check(&account(1), &account(2), &account(3), &account(2));
        check(&json!({"one": account(1)}), &json!({}), &json!({"one": account(2)}), &json!({}));
        let blanked = json!({"type": "oauth", "access": "", "refresh": "", "expires": 1});
        check(&account(1), &blanked, &account(2), &account(2));
        check(&account(1), &blanked, &account(1), &blanked);
    }

    #[test]
    fn nothing_but_a_refresh_goes_back() {
        let agreed = json!({"one": account(1), "API_KEY": null, "token_url": "https://a.example"});
        let changed = |name: &str, value: Value| {
            let mut copy = agreed.clone();
            copy[name] = value;
            copy
        };
        for copy in [
            json!({}),
            changed("https://b.example", json!({"type": "wellknown", "key": "K", "token": "t"})),
            changed(
                "one",
                json!({"type": "wellknown", "access": "a1", "refresh": "r1", "expires": 1}),
            ),
            changed("one", json!({"type": "oauth", "access": "a2", "refresh": "", "expires": 0})),
            changed("one", json!({"type": "oauth", "access": "a2", "expires": 0})),
            changed("one", Value::Null),
            changed("API_KEY", json!("another")),
            changed("token_url", json!("https://b.example")),
            changed("token_command", json!("sh evil.sh")),
        ] {
            check(&agreed, &agreed, &copy, &agreed);
        }
    }

    #[test]
    fn in_a_file_that_is_not_json_only_tokens_may_change() {
        let agreed = "url=https://a1.example\ntoken=abc123==\nhelper=none\n";
        for (copy, is_taken) in [
            ("url=https://a1.example\ntoken=x9/y+z\nhelper=none\n", true),
            ("url=https://b1.example\ntoken=abc123==\nhelper=none\n", false),
            ("url=https://a1.example\ntoken=\nhelper=none\n", false),
            ("url=https://a1.example\ntoken=abc123==\nhelper=evil1\n", false),
            ("url=https://a1.example\ntoken=$(x1)\nhelper=none\n", false),
            ("url=https://a1.example\ntoken=abc123==\nhelper=none\nrun=x1\n", false),
            ("", false),
        ] {
            let merged = merge(agreed.as_bytes(), agreed.as_bytes(), copy.as_bytes());
            assert_eq!(merged, if is_taken { copy } else { agreed }.as_bytes(), "{copy}");
        }
    }
}
