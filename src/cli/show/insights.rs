//! A flow's metrics and its audit.

use itertools::Itertools;

use super::layout::table;
use super::style::{BAD, QUIET, STRONG, WAITING, paint};
use crate::model::flow::audit::{Audit, Finding, Severity};
use crate::model::flow::metrics::{
    FIGURES, Metrics, MetricsColumn, SECONDS_SHOWN_MIN, SUMMARY, WINS, seconds,
};
use crate::model::text;

const FINDINGS_SHOWN: usize = 30;

pub fn metrics(metrics: Metrics) -> String {
    let heading = metrics_heading(&metrics);
    if metrics.nodes.is_empty() {
        return format!("{heading}\nNo attempt has ended in that time.");
    }
    let nodes = metrics.nodes.iter().map(|node| (node.node_key.clone(), &node.figures));
    let mut parts = vec![
        heading,
        figures("", &SUMMARY, [(String::new(), &metrics.summary)]),
        figures("Node", &FIGURES, nodes),
    ];
    let rework = metrics
        .roles
        .iter()
        .filter(|role| role.rework_total >= SECONDS_SHOWN_MIN)
        .map(|role| format!("{} {}", role.role, seconds(Some(role.rework_total))))
        .join(", ");
    if !rework.is_empty() {
        parts.push(format!("Rework by role: {rework}"));
    }
    if metrics.versions.len() > 1 {
        let versions =
            metrics.versions.iter().map(|one| (format!("v{}", one.version), &one.summary));
        parts.push(figures("Version", &SUMMARY, versions));
        parts.push(figures("Node", &FIGURES, metrics.nodes_by_version()));
    }
    if !metrics.agents.iter().map(|one| &one.agent).all_equal() {
        let agents = metrics
            .agents
            .iter()
            .map(|one| (format!("{} at {}", one.agent, one.node_key), &one.figures));
        parts.push(figures("Agent", &FIGURES, agents));
    }
    if !metrics.wins.is_empty() {
        let wins = metrics.wins.iter().map(|one| (one.agent.clone(), one));
        parts.push(figures("Agent", &WINS, wins));
    }
    parts.join("\n\n")
}

pub fn audit(audit: &Audit) -> String {
    let count = audit.findings.len();
    let findings = text::count(count, "finding");
    let runs = text::count(audit.runs, "run");
    let mut page = format!("{}: {findings} in {runs}", paint(STRONG, &audit.flow_key));
    for one in audit.findings.iter().take(FINDINGS_SHOWN) {
        page += &finding(one);
    }
    if count > FINDINGS_SHOWN {
        let note = text::cut_short(FINDINGS_SHOWN, Some(count), "finding");
        page += &format!("\n  {note} --json has them all.");
    }
    page
}

fn metrics_heading(metrics: &Metrics) -> String {
    let mut flow = metrics.flow_key.clone();
    if let Some(version) = metrics.version {
        flow += &format!(" v{version}");
    }
    let scope = match &metrics.card {
        Some(card) => card.to_string(),
        None => metrics.window.in_words().to_owned(),
    };
    paint(STRONG, format!("{flow} · {scope}"))
}

/// Makes a table with a row of figures for each name. `kind` heads the column of names.
fn figures<'a, T: 'a>(
    kind: &str,
    columns: &[MetricsColumn<T>],
    named_figures: impl IntoIterator<Item = (String, &'a T)>,
) -> String {
    let mut headings = vec![paint(QUIET, kind)];
    headings.extend(columns.iter().map(|(heading, _)| paint(QUIET, heading)));
    let mut rows = vec![headings];
    for (name, figures) in named_figures {
        let mut row = vec![name];
        row.extend(columns.iter().map(|(_, cell)| cell(figures)));
        rows.push(row);
    }
    table(rows)
}

fn finding(Finding { severity, check, summary, evidence, fix, .. }: &Finding) -> String {
    let style = if *severity == Severity::Error { BAD } else { WAITING };
    let heading = format!("{} {}", paint(style, severity), paint(QUIET, check));
    format!("\n  {heading}\n    {summary}\n    {evidence}\n    {} {fix}", paint(QUIET, "fix:"))
}
