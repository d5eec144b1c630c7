//! Where a flow's time and money go, and what its audit finds.

mod audit;
mod charts;

use itertools::Itertools;
use maud::{Markup, html};

use self::charts::{Bar, chart, table};
use crate::board::{Error, ReadTx, Result};
use crate::model::card::filter::CardFilter;
use crate::model::flow::metrics::{FIGURES, Metrics, MetricsQuery, Period, SUMMARY, WINS};
use crate::model::text::segment;
use crate::web::components::{card_url, empty, flow_url, nav_link};
use crate::web::filter::{filter_bar, filtered_url, hidden_fields};
use crate::web::frame::filtered_frame;

const WORK_LEGEND: Option<[&str; 2]> = Some(["First go", "Rework"]);
const WAIT_LEGEND: Option<[&str; 2]> = Some(["Queued", "Held for a person"]);

/// The page of the flow that comes first on the board, unless one is named.
pub fn page(tx: &ReadTx, key: Option<String>, query: &MetricsQuery) -> Result<String> {
    let filter = &query.filter;
    let keys = flows_in_order(tx)?;
    let Some(key) = key.as_ref().or(keys.first()) else {
        let content = html! {
            h1.visually-hidden { "Insights" }
            (empty("There is no flow to measure", html! { a href="/flows" { "Write one" } }))
        };
        return filtered_frame(tx, "Insights", filter, "", content);
    };
    let unknown_card = unknown_card(tx, query)?;
    let card = if unknown_card.is_some() { None } else { query.card.clone() };
    let (metrics, audit) = tx.insights(key, &MetricsQuery { card, ..query.clone() })?;
    let unfiltered = url(key, metrics.window, metrics.card.as_deref(), &CardFilter::default());
    let what_is_hidden = html! { "The runs of other cards are not counted." };
    let content = html! {
        .page.stack.roomy {
            (heading(&metrics, &keys, filter))
            (filter_bar(tx, filter, &unfiltered, what_is_hidden)?)
            @if let Some(card) = unknown_card {
                p.error-text role="alert" {
                    "There is no card " (card) ", so these figures are for the whole flow."
                }
            }
            (figures(&metrics, filter))
            (audit::section(&audit))
        }
    };
    filtered_frame(tx, "Insights", filter, "", content)
}

/// The flows' keys, in the order of their stages.
fn flows_in_order(tx: &ReadTx) -> Result<Vec<String>> {
    let mut flows = tx.flows()?;
    flows.sort_by_key(|view| {
        tx.stages().iter().position(|stage| stage.name == view.flow.trigger.stage)
    });
    Ok(flows.into_iter().map(|view| view.flow.key).collect())
}

/// The card that the query names, if the board has no such card.
fn unknown_card<'a>(tx: &ReadTx, query: &'a MetricsQuery) -> Result<Option<&'a str>> {
    let Some(card) = &query.card else { return Ok(None) };
    match tx.card_view(card) {
        Ok(_) => Ok(None),
        Err(Error::Refused(_)) => Ok(Some(card)),
        Err(fault) => Err(fault),
    }
}

fn url(flow_key: &str, window: Period, card: Option<&str>, filter: &CardFilter) -> String {
    let mut url = format!("/insights?flow={}&window={window}", segment(flow_key));
    if let Some(card) = card {
        url += &format!("&card={card}");
    }
    filtered_url(&url, filter)
}

/// The title, and the choice of a flow, a period or a card.
fn heading(metrics: &Metrics, flow_keys: &[String], filter: &CardFilter) -> Markup {
    let card = metrics.card.as_deref();
    html! {
        .row {
            h1.grow {
                "Insights"
                @if let Some(card) = card { " for " a href=(card_url(&card, "")) { (card) } }
                @if let Some(version) = metrics.version { ", version " (version) }
            }
            nav.segments aria-label="Flow" {
                @for key in flow_keys {
                    @let url = url(key, metrics.window, card, filter);
                    (nav_link(&url, *key == metrics.flow_key, key))
                }
            }
            nav.segments aria-label="Period" {
                @for &window in Period::ALL {
                    @let is_current = window == metrics.window && card.is_none();
                    @let url = url(&metrics.flow_key, window, None, filter);
                    (nav_link(&url, is_current, window.in_words()))
                }
            }
            form #one-card action="/insights" {
                input type="hidden" name="flow" value=(metrics.flow_key);
                input name="card" size="10" value=[card]
                    placeholder="One card" aria-label="Only this card";
                (hidden_fields(filter))
            }
        }
    }
}

fn figures(metrics: &Metrics, filter: &CardFilter) -> Markup {
    if metrics.nodes.is_empty() {
        let key = &metrics.flow_key;
        let remark = html! {
            "Figures come once a card " @if filter.is_set() { "that passes the filter " }
            "has been through " a href=(flow_url(key)) { (key) }
            " in this period."
        };
        return empty("Nothing to measure yet", remark);
    }
    let has_several_agents = !metrics.agents.iter().map(|one| &one.agent).all_equal();
    html! {
        dl #summary .stats {
            @for (heading, cell) in SUMMARY {
                .panel { dt.quiet { (heading) } dd { (cell(&metrics.summary)) } }
            }
        }
        (by_node(metrics))
        @if metrics.versions.len() > 1 { (by_version(metrics, filter)) }
        @if has_several_agents { (by_agent(metrics)) }
        @if !metrics.wins.is_empty() {
            section.stack {
                h2 { "Whose tries were picked" }
                (table("wins", "Agent that tried", &WINS, metrics.wins.iter().map(|one| (&one.agent, one))))
            }
        }
    }
}

fn by_node(metrics: &Metrics) -> Markup {
    let mut times = Vec::new();
    let mut waits = Vec::new();
    let mut spends = Vec::new();
    for node in &metrics.nodes {
        let name = &node.node_key;
        let figures = &node.figures;
        times.push(Bar::of_seconds(name, figures.work_total, figures.rework_total));
        waits.push(Bar::of_seconds(name, figures.wait_total, figures.held_total));
        spends.push(Bar::of_dollars(name, figures.cost_total, figures.cost_unknown));
    }
    let mut role_times = Vec::new();
    for role in &metrics.roles {
        let name = role.role.to_string();
        role_times.push(Bar::of_seconds(&name, role.work_total, role.rework_total));
    }
    let rows = metrics.nodes.iter().map(|node| (&node.node_key, &node.figures));
    html! {
        .panel-grid {
            (chart("Time by node", WORK_LEGEND, &times))
            (chart("Waiting before each node", WAIT_LEGEND, &waits))
            (chart("Spend by node", None, &spends))
            (chart("Time by role", WORK_LEGEND, &role_times))
        }
        (table("nodes", "Node", &FIGURES, rows))
    }
}

fn by_version(metrics: &Metrics, filter: &CardFilter) -> Markup {
    let this_page = url(&metrics.flow_key, metrics.window, metrics.card.as_deref(), filter);
    let mut times = Vec::new();
    let mut spends = Vec::new();
    let mut rows = Vec::new();
    for one in &metrics.versions {
        let name = format!("Version {}", one.version);
        let summary = &one.summary;
        let per_run = |total: f64| total / f64::from(summary.total_runs);
        times.push(Bar::of_seconds(
            &name,
            per_run(summary.work_total),
            per_run(summary.rework_total),
        ));
        spends.push(Bar::of_dollars(&name, summary.total_spend.map(per_run), summary.cost_unknown));
        let link = html! { a href={ (this_page) "&version=" (one.version) } { (name) } };
        rows.push((link, summary));
    }
    html! {
        .panel-grid {
            (chart("Mean working time a run, by version", WORK_LEGEND, &times))
            (chart("Spend a run, by version", None, &spends))
        }
        (table("versions", "Version", &SUMMARY, rows.into_iter()))
        (table("nodes-by-version", "Node and version", &FIGURES, metrics.nodes_by_version()))
    }
}

fn by_agent(metrics: &Metrics) -> Markup {
    let mut times = Vec::new();
    let mut spends = Vec::new();
    let mut rows = Vec::new();
    for one in &metrics.agents {
        let name = format!("{} at {}", one.agent, one.node_key);
        let figures = &one.figures;
        let mean = |total: f64| total / f64::from(figures.runs);
        times.push(Bar::of_seconds(&name, mean(figures.work_total), mean(figures.rework_total)));
        spends.push(Bar::of_dollars(&name, figures.cost_total.map(mean), figures.cost_unknown));
        rows.push((name, figures));
    }
    html! {
        .panel-grid {
            (chart("Mean time an attempt, by agent", WORK_LEGEND, &times))
            (chart("Spend an attempt, by agent", None, &spends))
        }
        (table("agents", "Agent", &FIGURES, rows.into_iter()))
    }
}
