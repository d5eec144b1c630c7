//! What the ids that are text have in common. Each is made by its parser, and is a plain string in
//! JSON and SQL.

use crate::model::text;

const TEXT_SHOWN_BYTES: usize = 256;

/// The error for text that is not an id of the kind that was wanted.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{given:?} {problem}")]
pub struct InvalidId {
    given: String,
    problem: &'static str,
}

impl InvalidId {
    pub(super) fn new(given: &str, problem: &'static str) -> InvalidId {
        InvalidId { given: text::head(given, TEXT_SHOWN_BYTES).to_owned(), problem }
    }
}

/// Declares a string that only its own `FromStr` lets in.
macro_rules! checked_text {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(text: String) -> Result<$name, InvalidId> {
                text.parse()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }

        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                String::schema_name()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                String::json_schema(generator)
            }
        }
    };
}

pub(super) use checked_text;
