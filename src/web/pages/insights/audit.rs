//! What a flow's audit finds.

use maud::{Markup, html};

use crate::model::flow::audit::{Audit, Finding, Severity};
use crate::model::text;
use crate::web::components::{card_url, folded_after, in_words, sentence};

const FINDINGS_UNFOLDED: usize = 20;

pub fn section(audit: &Audit) -> Markup {
    let rows: Vec<_> = audit.findings.iter().map(finding_row).collect();
    html! {
        section #audit .stack {
            h2 { "Audit" }
            .panel.list {
                (folded_after(FINDINGS_UNFOLDED, "finding", &rows))
                p.quiet {
                    (text::count(rows.len(), "finding")) " in " (text::count(audit.runs, "run")) ". "
                    "In a clone, " code { "relay audit " (audit.flow_key) }
                    " also compares the gates with its CI."
                }
            }
        }
    }
}

fn finding_row(finding: &Finding) -> Markup {
    let tone = if finding.severity == Severity::Error { "bad" } else { "wait" };
    html! {
        .stack {
            .row {
                span.pill.(tone) { (in_words(finding.check)) }
                p.grow { (sentence(&finding.summary)) }
                @if let (Some(card_ref), Some(run)) = (&finding.card_ref, finding.run_id) {
                    a href=(card_url(card_ref, &format!("/run?run={run}"))) { "See the run" }
                }
            }
            p.quiet { (sentence(&finding.evidence)) " " (finding.fix) }
        }
    }
}
