//! Turns an error into a check that has failed.

use anyhow::Result;

use crate::model::board::health::HealthCheck;
use crate::model::text;

/// The failed check for an error. Relay's errors name the cause, and end with the next step.
pub fn failure(name: &str, error: &anyhow::Error) -> HealthCheck {
    let message = text::one_line(&format!("{error:#}"));
    let (cause, fix) =
        message.rsplit_once(". ").unwrap_or((&message, "Mend that, and run this again."));
    HealthCheck::fail(name, format!("{}.", cause.trim_end_matches('.')), fix)
}

/// The check, or a failed one if it could not be made.
pub fn or_failure(name: &str, check: Result<HealthCheck>) -> HealthCheck {
    check.unwrap_or_else(|error| failure(name, &error))
}
