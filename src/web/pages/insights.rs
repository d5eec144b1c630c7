//! Where a flow's time and money go, and what its audit finds.

use maud::{Markup, html};

use crate::board::{Result, Tx};
use crate::model::audit::{Audit, Severity};
use crate::model::metrics::{
    self, Column, FIGURES, Figures, Metrics, MetricsQuery, Period, SUMMARY, Summary, seconds,
};
use crate::model::text::{self, segment};
use crate::web::frame::frame;
use crate::web::parts::{card_url, empty, sentence};

const FINDINGS_SHOWN: usize = 20;

/// A bar in two parts, and what is written beside it.
struct Bar {
    name: String,
    parts: [f64; 2],
    words: String,
}

/// The flow that comes first on the board, unless one is named.
pub fn page(tx: &Tx, key: Option<String>, query: &MetricsQuery) -> Result<String> {
    let mut flows: Vec<_> = tx.flows()?.into_iter().map(|view| view.flow).collect();
    flows.sort_by_key(|flow| tx.stages().iter().position(|stage| stage.name == flow.trigger.stage));
    let Some(key) = key.or(flows.first().map(|flow| flow.key.clone())) else {
        return frame(
            tx,
            "Insights",
            html! { h1.unseen { "Insights" } (empty("There is no flow to measure", html! { a href="/flows" { "Write one" } })) },
        );
    };
    let unknown_card = query.card.as_ref().filter(|card| tx.card_view(card).is_err());
    let query =
        &MetricsQuery { card: query.card.clone().filter(|_| unknown_card.is_none()), ..*query };
    let (metrics, audit) = tx.insights(&key, query)?;
    let link =
        |key: &str, window: Period| format!("/insights?flow={}&window={window}", segment(key));
    let of_the_card = metrics.card.as_ref().map(|card| format!("&card={card}")).unwrap_or_default();
    let content = html! {
        .page.stack.roomy {
            .row {
                h1.grow { "Insights" @if let Some(card) = &metrics.card { " for " a href=(card_url(card, "")) { (card) } } @if let Some(version) = query.version { ", version " (version) } }
                nav.segments aria-label="Flow" { @for flow in &flows { a href={ (link(&flow.key, query.window)) (of_the_card) } aria-current=[(flow.key == key).then_some("page")] { (flow.key) } } }
                nav.segments aria-label="Period" {
                    @for &window in Period::ALL { a href=(link(&key, window)) aria-current=[(window == query.window && metrics.card.is_none()).then_some("page")] { (window.in_words()) } }
                }
                form #one-card action="/insights" {
                    input type="hidden" name="flow" value=(key);
                    input name="card" size="10" placeholder="One card" aria-label="Only this card" value=[&metrics.card];
                }
            }
            @if let Some(card) = unknown_card { p.trouble role="alert" { "There is no card " (card) ", so these figures are for the whole flow." } }
            @if metrics.nodes.is_empty() {
                (empty("Nothing to measure yet", html! { "Figures come once a card has been through " a href={ "/flows/" (segment(&key)) } { (key) } " in this period." }))
            } @else {
                dl #summary.stats { @for (heading, cell) in SUMMARY { .panel { dt.quiet { (heading) } dd { (cell(&metrics.summary)) } } } }
                (by_node(&metrics))
                (side_by_side(&metrics, &(link(&key, query.window) + &of_the_card)))
            }
            (findings(&audit))
        }
    };
    frame(tx, "Insights", content)
}

fn by_node(Metrics { nodes, roles, .. }: &Metrics) -> Markup {
    let bars = |bar: fn(String, &Figures) -> Bar| {
        nodes.iter().map(|node| bar(node.node_key.clone(), &node.figures)).collect::<Vec<_>>()
    };
    html! {
        .tiles {
            (chart("Time by node", ["First go", "Rework"], bars(|name, node| time_bar(name, [node.work_total, node.rework_total]))))
            (chart("Waiting before each node", ["Queued", "Held for a person"], bars(|name, node| time_bar(name, [node.wait_total, node.held_total]))))
            (chart("Spend by node", ["", ""], bars(|name, node| cost_bar(name, node.cost_total, node.cost_unknown))))
            (chart("Time by role", ["First go", "Rework"], roles.iter().map(|role| time_bar(role.role.to_string(), [role.work_total, role.rework_total])).collect()))
        }
        (table("nodes", "Node", &FIGURES, nodes.iter().map(|node| (html! { (node.node_key) }, &node.figures))))
    }
}

fn side_by_side(metrics @ Metrics { versions, agents, .. }: &Metrics, link: &str) -> Markup {
    let of_versions = |bar: fn(String, &Summary, f64) -> Bar| {
        versions
            .iter()
            .map(|one| {
                bar(format!("Version {}", one.version), &one.summary, one.summary.total_runs.into())
            })
            .collect::<Vec<_>>()
    };
    let of_agents = |bar: fn(String, &Figures, f64) -> Bar| {
        agents
            .iter()
            .map(|one| {
                bar(
                    format!("{} at {}", one.agent, one.node_key),
                    &one.figures,
                    one.figures.runs.into(),
                )
            })
            .collect::<Vec<_>>()
    };
    html! {
        @if versions.len() > 1 {
            .tiles {
                (chart("Mean working time a run, by version", ["First go", "Rework"], of_versions(|name, all, runs| time_bar(name, [all.work_total / runs, all.rework_total / runs]))))
                (chart("Spend a run, by version", ["", ""], of_versions(|name, all, runs| cost_bar(name, all.total_spend.map(|spend| spend / runs), all.cost_unknown))))
            }
            (table("versions", "Version", &SUMMARY, versions.iter().map(|one| (html! { a href={ (link) "&version=" (one.version) } { "Version " (one.version) } }, &one.summary))))
            (table("nodes-by-version", "Node and version", &FIGURES, metrics.nodes_by_version().map(|(name, figures)| (html! { (name) }, figures))))
        }
        @if agents.iter().any(|one| one.agent != agents[0].agent) {
            .tiles {
                (chart("Mean time an attempt, by agent", ["First go", "Rework"], of_agents(|name, all, runs| time_bar(name, [all.work_total / runs, all.rework_total / runs]))))
                (chart("Spend an attempt, by agent", ["", ""], of_agents(|name, all, runs| cost_bar(name, all.cost_total.map(|spend| spend / runs), all.cost_unknown))))
            }
            (table("agents", "Agent", &FIGURES, agents.iter().map(|one| (html! { (one.agent) " at " (one.node_key) }, &one.figures))))
        }
    }
}

fn time_bar(name: String, parts: [f64; 2]) -> Bar {
    let parts = if parts[0] + parts[1] < metrics::SECONDS_SHOWN_MIN { [0.0; 2] } else { parts };
    Bar { name, parts, words: seconds(Some(parts[0] + parts[1])) }
}

fn cost_bar(name: String, known: Option<f64>, unknown: u32) -> Bar {
    Bar { name, parts: [known.unwrap_or(0.0), 0.0], words: metrics::cost(known, unknown) }
}

fn chart(heading: &str, legend: [&str; 2], bars: Vec<Bar>) -> Markup {
    let longest =
        bars.iter().map(|bar| bar.parts[0] + bar.parts[1]).fold(f64::MIN_POSITIVE, f64::max);
    let share = |part: f64| format!("{:.2}%", 100.0 * part / longest);
    html! {
        section.panel.stack {
            .row { h2.grow { (heading) } @for (tone, name) in ["first", "second"].into_iter().zip(legend).filter(|(_, name)| !name.is_empty()) { span.quiet.legend.(tone) { (name) } } }
            .chart {
                @for Bar { name, parts: [first, second], words } in bars {
                    span { (name) }
                    svg height="14" aria-hidden="true" { rect.first width=(share(first)) height="14" {} rect.second x=(share(first)) width=(share(second)) height="14" {} }
                    span.quiet { (words) }
                }
            }
        }
    }
}

fn table<'a, T: 'a>(
    id: &str,
    kind: &str,
    columns: &[Column<T>],
    rows: impl Iterator<Item = (Markup, &'a T)>,
) -> Markup {
    html! {
        .panel.figures id=(id) tabindex="0" role="region" aria-label={ "Figures by " (kind.to_lowercase()) } {
            table {
                tr { th scope="col" { (kind) } @for (heading, _) in columns { th scope="col" { (heading) } } }
                @for (name, row) in rows { tr { th scope="row" { (name) } @for (_, cell) in columns { td { (cell(row)) } } } }
            }
        }
    }
}

fn findings(Audit { runs, findings, flow_key, .. }: &Audit) -> Markup {
    html! {
        section #audit.stack {
            h2 { "Audit" }
            .panel.list {
                @for finding in findings.iter().take(FINDINGS_SHOWN) {
                    .stack {
                        .row {
                            span.pill.(if finding.severity == Severity::Error { "bad" } else { "wait" }) { (finding.check.as_str().replace('_', " ")) }
                            p.grow { (sentence(&finding.summary)) }
                            @if let Some((card, run)) = finding.card_ref.as_ref().zip(finding.run_id) { a href={ (card_url(card, "/run")) "?run=" (run) } { "See the run" } }
                        }
                        p.quiet { (sentence(&finding.evidence)) " " (sentence(&finding.fix)) }
                    }
                }
                p.quiet { (text::count(findings.len(), "finding")) " in " (text::count(*runs, "run")) ". In a clone, " code { "relay audit " (flow_key) } " also compares the gates with its CI." }
            }
        }
    }
}
