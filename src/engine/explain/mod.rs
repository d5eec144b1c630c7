//! Puts the scheduler's and the claim's own decisions into words. It decides nothing itself.

mod card;
mod machines;
mod runner;

use serde_json::{Value, json};

pub use self::card::{Case, explain};
pub use self::machines::{held, queued_job};
pub use self::runner::runner_problems;
use crate::model::card::diagnosis::{Diagnosis, Verdict};

fn says(verdict: Verdict, detail: impl Into<String>) -> Diagnosis {
    Diagnosis { verdict, detail: detail.into(), evidence: json!({}), fix: None }
}

impl Diagnosis {
    fn fix(self, fix: impl Into<String>) -> Self {
        Diagnosis { fix: Some(fix.into()), ..self }
    }

    fn with(mut self, name: &str, fact: Value) -> Self {
        self.evidence[name] = fact;
        self
    }
}
