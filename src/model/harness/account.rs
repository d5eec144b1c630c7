//! The part of a harness that tells, from variables and settings, which account its CLI will use.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::harness::sandbox::HomePath;
use crate::model::input::json_path::{Condition, JsonPath};

/// One way for a CLI to reach a model, such as a cloud provider.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Account {
    /// Who is paid, as it reads after the word "billing".
    pub bills: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_a_subscription: bool,
    /// The CLI is set to use this account if any of these holds.
    pub when: Vec<Selector>,
    /// Variables that jobs get only then.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<String>,
    /// Where the CLI's settings name more such variables.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credentials_in: Option<NamedCredentials>,
    /// Files that hold its sign-in. Jobs may read them if none of those variables is set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<HomePath>,
}

/// A test of how the person has set a CLI up. It holds if each part that is given does.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Selector {
    /// A variable that is set, and is not `0` or `false`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// Text in the harness's command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_command: Option<String>,
    /// Files, under `~` or absolute, of which one must exist and fit `contains` and `holds`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contains: Option<String>,
    /// A condition on the file, which is TOML if its name ends so, and otherwise JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holds: Option<Condition>,
}

/// The places in a CLI's settings that name variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedCredentials {
    pub files: Vec<String>,
    pub paths: Vec<JsonPath>,
    /// Text that comes before each name. Without it, each value is a name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}
