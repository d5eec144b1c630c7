//! What a flow's history, or its gates beside the repository's CI, show to be wrong with it.

use crate::model::flow::metrics::Period;
use crate::model::ids::{CardRef, RunId};
use crate::model::remedy::Message;
use crate::model::view_structs::views;
use crate::model::vocabulary::vocabulary;

views! {
    /// What an audit of one flow found.
    pub struct Audit {
        pub flow_key: String,
        pub window: Period,
        /// How many runs were examined.
        pub runs: usize,
        /// The worst first, and among those the newest.
        pub findings: Vec<Finding>,
    }

    /// One thing that an audit found wrong, with its evidence and a fix.
    pub struct Finding {
        pub severity: Severity,
        pub check: AuditCheck,
        pub flow_key: String,
        pub node_key: Option<String>,
        pub run_id: Option<RunId>,
        #[serde(rename = "ref")]
        pub card_ref: Option<CardRef>,
        pub summary: String,
        pub evidence: String,
        pub fix: Message,
    }
}

vocabulary! {
    /// How serious a finding is.
    Severity { Error = "error", Warning = "warning" }
}

vocabulary! {
    /// Which check of the audit made a finding.
    AuditCheck {
        FindingsDropped = "findings_dropped",
        VerdictFlipped = "verdict_flipped",
        PlannerNotMigrated = "planner_not_migrated",
        OutcomelessAttempts = "outcomeless_attempts",
        CiParity = "ci_parity",
    }
}
