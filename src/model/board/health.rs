//! The lines of `relay doctor`.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::model::view_structs::views;
use crate::model::vocabulary::vocabulary;

vocabulary! {
    /// How one check of `relay doctor` came out.
    CheckStatus { Ok = "ok", Warn = "warn", Fail = "fail" }
}

views! {
    /// One line of `relay doctor`: what was checked, what was found, and the next step.
    pub struct HealthCheck {
        pub check: String,
        pub status: CheckStatus,
        pub detail: String,
        pub fix: Option<String>,
    }

    /// What the board can tell of itself.
    pub struct Health {
        pub checks: Vec<HealthCheck>,
        /// For each flow that checks anything, the commands that it runs, to be held against CI.
        pub gates: BTreeMap<String, String>,
        /// A flow ships by pull request, so runners need `gh`.
        #[serde(default)]
        pub ships_by_pull_request: bool,
    }
}

impl HealthCheck {
    pub fn ok(check: &str, detail: impl Display) -> HealthCheck {
        HealthCheck {
            check: check.to_owned(),
            status: CheckStatus::Ok,
            detail: detail.to_string(),
            fix: None,
        }
    }

    pub fn warn(check: &str, detail: impl Display, fix: impl Display) -> HealthCheck {
        HealthCheck {
            status: CheckStatus::Warn,
            fix: Some(fix.to_string()),
            ..HealthCheck::ok(check, detail)
        }
    }

    pub fn fail(check: &str, detail: impl Display, fix: impl Display) -> HealthCheck {
        HealthCheck { status: CheckStatus::Fail, ..HealthCheck::warn(check, detail, fix) }
    }
}
