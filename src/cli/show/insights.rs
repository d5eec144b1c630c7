//! A flow's versions, metrics and audit.

use super::style::{BAD, QUIET, STRONG, WAITING, paint};
use super::{local, table};
use crate::model::api::views::FlowVersion;
use crate::model::flow::audit::{Audit, Finding, Severity};
use crate::model::flow::metrics::{Column, FIGURES, Metrics, SECONDS_SHOWN_MIN, SUMMARY, seconds};
use crate::model::text;

const FINDINGS_SHOWN: usize = 30;

pub fn versions(versions: Vec<FlowVersion>) -> String {
    table(
        versions
            .into_iter()
            .map(|one| [format!("v{}", one.version), local(one.created_at), one.author]),
    )
    .join("\n")
}

pub fn metrics(metrics: Metrics) -> String {
    let scope = metrics.card.as_deref().unwrap_or(metrics.window.in_words());
    let mut parts = vec![paint(
        STRONG,
        format!(
            "{}{} · {scope}",
            metrics.flow_key,
            metrics.version.map(|version| format!(" v{version}")).unwrap_or_default()
        ),
    )];
    if metrics.nodes.is_empty() {
        return parts.concat() + "\nNo attempt has ended in that time.";
    }
    parts.push(figures("", &SUMMARY, [(String::new(), &metrics.summary)]));
    parts.push(figures(
        "Node",
        &FIGURES,
        metrics.nodes.iter().map(|node| (node.node_key.clone(), &node.figures)),
    ));
    let roles: Vec<_> = metrics
        .roles
        .iter()
        .filter(|role| role.rework_total >= SECONDS_SHOWN_MIN)
        .map(|role| format!("{} {}", role.role, seconds(Some(role.rework_total))))
        .collect();
    if !roles.is_empty() {
        parts.push(format!("Rework by role: {}", roles.join(", ")));
    }
    if metrics.versions.len() > 1 {
        parts.push(figures(
            "Version",
            &SUMMARY,
            metrics.versions.iter().map(|one| (format!("v{}", one.version), &one.summary)),
        ));
        parts.push(figures("Node", &FIGURES, metrics.nodes_by_version()));
    }
    if metrics.agents.iter().any(|one| one.agent != metrics.agents[0].agent) {
        parts.push(figures(
            "Agent",
            &FIGURES,
            metrics
                .agents
                .iter()
                .map(|one| (format!("{} at {}", one.agent, one.node_key), &one.figures)),
        ));
    }
    parts.join("\n\n")
}

pub fn audit(audit: &Audit) -> String {
    let finding = |Finding { severity, check, summary, evidence, fix, .. }: &Finding| {
        let label = paint(if *severity == Severity::Error { BAD } else { WAITING }, severity);
        format!(
            "\n  {label} {}\n    {summary}\n    {evidence}\n    {} {fix}",
            paint(QUIET, check),
            paint(QUIET, "fix:")
        )
    };
    let (found, runs) =
        (text::count(audit.findings.len(), "finding"), text::count(audit.runs, "run"));
    let mut rest = String::new();
    if audit.findings.len() > FINDINGS_SHOWN {
        let note = text::cut_short(FINDINGS_SHOWN, Some(audit.findings.len()), "finding");
        rest = format!("\n  {note} --json has them all.");
    }
    format!(
        "{}: {found} in {runs}{}{rest}",
        paint(STRONG, &audit.flow_key),
        audit.findings.iter().take(FINDINGS_SHOWN).map(finding).collect::<String>()
    )
}

fn figures<'a, T: 'a>(
    kind: &str,
    columns: &[Column<T>],
    rows: impl IntoIterator<Item = (String, &'a T)>,
) -> String {
    let headings = [kind]
        .into_iter()
        .chain(columns.iter().map(|(heading, _)| *heading))
        .map(|heading| paint(QUIET, heading))
        .collect();
    let rows = rows.into_iter().map(|(name, row)| {
        [name].into_iter().chain(columns.iter().map(|(_, cell)| cell(row))).collect::<Vec<_>>()
    });
    table([headings].into_iter().chain(rows)).join("\n")
}
