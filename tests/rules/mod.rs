//! The board's rules, as scripts run against the real board and store on a virtual clock.
//! `script` has the language.

mod admission;
mod alarms;
mod audit;
mod cards;
mod checked;
mod choosing;
mod consequences;
mod decisions;
mod defusing;
mod deliveries;
mod fan_out;
mod finished_cards;
mod foreach;
mod ids;
mod issues;
mod leases;
mod metrics;
mod notifications;
mod pages;
mod passing_trouble;
mod previews;
mod pull_requests;
mod reasons;
mod recovery;
mod remedies;
mod removed_runners;
mod repeats;
mod review_comments;
mod rewinds;
mod rework;
mod routing;
mod sandboxes;
mod scheduling;
mod script;
mod search;
mod settings;
mod sources;
mod terminals;
mod tries;
mod triggers;
mod validation;
mod workspaces;

/// Each case starts with the runner `a` connected and card 1 pulled into the flow.
macro_rules! cases {
    ($($name:ident($flow:expr) $script:literal)+) => {$(
        #[test]
        fn $name() {
            let (nodes, edges) = $flow;
            let template = crate::support::template_with(crate::support::flow(nodes, edges));
            super::script::run(&template, concat!("runner 2\nnew\n", $script));
        }
    )+};
}

/// Each case starts with an empty board and no runner.
macro_rules! board_cases {
    ($($name:ident($template:expr) $script:literal)+) => {$(
        #[test]
        fn $name() {
            super::script::run(&$template, $script);
        }
    )+};
}

use {board_cases, cases};

/// A flow's nodes and edges, as [`crate::support::flow`] takes them.
type Graph = (&'static str, &'static str);

const ONE: Graph = ("a: {}", "start>a a.succeeded>done");
const TWO: Graph = ("a: {}, b: {}", "start>a a.succeeded>b b.succeeded>done");
const ESCALATING: Graph = ("a: {type: 'agent'}", "start>a a.succeeded>done a.failed>needs_input");

fn one_flow() -> serde_json::Value {
    crate::support::template_with(crate::support::flow(ONE.0, ONE.1))
}
