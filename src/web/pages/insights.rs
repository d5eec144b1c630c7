//! Where a flow's time and money go, and what its audit finds.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::flow::audit::{Audit, Severity};
use crate::model::flow::metrics::{
    self, Column, FIGURES, Metrics, MetricsQuery, Period, SUMMARY, seconds,
};
use crate::model::text::{self, segment};
use crate::web::frame::frame;
use crate::web::parts::{card_url, cut_short, empty, sentence};

const FINDINGS_SHOWN: usize = 20;
const WORK_LEGEND: [&str; 2] = ["First go", "Rework"];
const NO_LEGEND: [&str; 2] = ["", ""];

/// A bar in two parts, and what is written beside it.
struct Bar {
    name: String,
    parts: [f64; 2],
    words: String,
}

/// The flow that comes first on the board, unless one is named.
pub fn page(tx: &ReadTx, key: Option<String>, query: &MetricsQuery) -> Result<String> {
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
                h1.grow {
                    "Insights"
                    @if let Some(card) = &metrics.card { " for " a href=(card_url(card, "")) { (card) } }
                    @if let Some(version) = query.version { ", version " (version) }
                }
                nav.segments aria-label="Flow" {
                    @for flow in &flows {
                        a href={ (link(&flow.key, query.window)) (of_the_card) } aria-current=[(flow.key == key).then_some("page")] {
                            (flow.key)
                        }
                    }
                }
                nav.segments aria-label="Period" {
                    @for &window in Period::ALL {
                        a href=(link(&key, window)) aria-current=[(window == query.window && metrics.card.is_none()).then_some("page")] {
                            (window.in_words())
                        }
                    }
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
                @if metrics.versions.len() > 1 { (by_version(&metrics, &(link(&key, query.window) + &of_the_card))) }
                @if metrics.agents.iter().any(|one| one.agent != metrics.agents[0].agent) { (by_agent(&metrics)) }
            }
            (findings(&audit))
        }
    };
    frame(tx, "Insights", content)
}

fn by_node(Metrics { nodes, roles, .. }: &Metrics) -> Markup {
    let (mut times, mut waits, mut spends) = (Vec::new(), Vec::new(), Vec::new());
    for node in nodes {
        let (name, all) = (&node.node_key, &node.figures);
        times.push(time_bar(name, [all.work_total, all.rework_total]));
        waits.push(time_bar(name, [all.wait_total, all.held_total]));
        spends.push(cost_bar(name, all.cost_total, all.cost_unknown));
    }
    let by_role =
        roles.iter().map(|one| time_bar(&one.role.to_string(), [one.work_total, one.rework_total]));
    html! {
        .tiles {
            (chart("Time by node", WORK_LEGEND, times))
            (chart("Waiting before each node", ["Queued", "Held for a person"], waits))
            (chart("Spend by node", NO_LEGEND, spends))
            (chart("Time by role", WORK_LEGEND, by_role.collect()))
        }
        (table("nodes", "Node", &FIGURES, nodes.iter().map(|node| (html! { (node.node_key) }, &node.figures))))
    }
}

fn by_version(metrics @ Metrics { versions, .. }: &Metrics, link: &str) -> Markup {
    let (mut times, mut spends) = (Vec::new(), Vec::new());
    for one in versions {
        let (name, all) = (format!("Version {}", one.version), &one.summary);
        let runs = f64::from(all.total_runs);
        times.push(time_bar(&name, [all.work_total / runs, all.rework_total / runs]));
        spends.push(cost_bar(&name, all.total_spend.map(|spend| spend / runs), all.cost_unknown));
    }
    let rows = versions.iter().map(|one| {
        (
            html! { a href={ (link) "&version=" (one.version) } { "Version " (one.version) } },
            &one.summary,
        )
    });
    html! {
        .tiles {
            (chart("Mean working time a run, by version", WORK_LEGEND, times))
            (chart("Spend a run, by version", NO_LEGEND, spends))
        }
        (table("versions", "Version", &SUMMARY, rows))
        (table("nodes-by-version", "Node and version", &FIGURES, metrics.nodes_by_version().map(|(name, figures)| (html! { (name) }, figures))))
    }
}

fn by_agent(Metrics { agents, .. }: &Metrics) -> Markup {
    let (mut times, mut spends) = (Vec::new(), Vec::new());
    for one in agents {
        let (name, all) = (format!("{} at {}", one.agent, one.node_key), &one.figures);
        let runs = f64::from(all.runs);
        times.push(time_bar(&name, [all.work_total / runs, all.rework_total / runs]));
        spends.push(cost_bar(&name, all.cost_total.map(|spend| spend / runs), all.cost_unknown));
    }
    html! {
        .tiles {
            (chart("Mean time an attempt, by agent", WORK_LEGEND, times))
            (chart("Spend an attempt, by agent", NO_LEGEND, spends))
        }
        (table("agents", "Agent", &FIGURES, agents.iter().map(|one| (html! { (one.agent) " at " (one.node_key) }, &one.figures))))
    }
}

fn time_bar(name: &str, parts: [f64; 2]) -> Bar {
    let parts = if parts[0] + parts[1] < metrics::SECONDS_SHOWN_MIN { [0.0; 2] } else { parts };
    Bar { name: name.to_owned(), parts, words: seconds(Some(parts[0] + parts[1])) }
}

fn cost_bar(name: &str, known: Option<f64>, unknown: u32) -> Bar {
    let parts = [known.unwrap_or(0.0), 0.0];
    Bar { name: name.to_owned(), parts, words: metrics::cost(known, unknown) }
}

fn chart(heading: &str, legend: [&str; 2], bars: Vec<Bar>) -> Markup {
    let longest =
        bars.iter().map(|bar| bar.parts[0] + bar.parts[1]).fold(f64::MIN_POSITIVE, f64::max);
    let share = |part: f64| format!("{:.2}%", 100.0 * part / longest);
    html! {
        section.panel.stack {
            .row {
                h2.grow { (heading) }
                @for (tone, name) in ["first", "second"].into_iter().zip(legend).filter(|(_, name)| !name.is_empty()) {
                    span.quiet.legend.(tone) { (name) }
                }
            }
            .chart {
                @for Bar { name, parts: [first, second], words } in bars {
                    span { (name) }
                    svg height="14" aria-hidden="true" {
                        rect.first width=(share(first)) height="14" {}
                        rect.second x=(share(first)) width=(share(second)) height="14" {}
                    }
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
                            @if let Some((card, run)) = finding.card_ref.as_ref().zip(finding.run_id) {
                                a href={ (card_url(card, "/run")) "?run=" (run) } { "See the run" }
                            }
                        }
                        p.quiet { (sentence(&finding.evidence)) " " (finding.fix) }
                    }
                }
                @if findings.len() > FINDINGS_SHOWN {
                    (cut_short(FINDINGS_SHOWN, Some(findings.len()), "finding", html! {
                        code { "relay audit " (flow_key) " --json" } " has them all."
                    }))
                }
                p.quiet { (text::count(findings.len(), "finding")) " in " (text::count(*runs, "run")) ". In a clone, " code { "relay audit " (flow_key) } " also compares the gates with its CI." }
            }
        }
    }
}
