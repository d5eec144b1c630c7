//! Verbs for flows and templates.

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::remove;
use crate::cli::output::{Output, for_a_terminal};
use crate::cli::show::{insights, setup};
use crate::cli::{confirm, connect};
use crate::client::segment;
use crate::model::api::views::FlowView;
use crate::model::board::builtin;
use crate::model::flow::metrics::Period;
use crate::model::text;
use crate::ops::{audit, templates};
use crate::repo::Repo;

#[derive(Subcommand)]
pub enum Verb {
    /// List the flows, or show one; --json gives a document to edit
    #[command(after_help = "Example: relay flow code --json > code.json")]
    #[command(group = clap::ArgGroup::new("change").requires("key"))]
    Flow {
        /// The flow
        key: Option<String>,
        /// Let it take cards
        #[arg(long, group = "change")]
        enable: bool,
        /// Stop it taking cards; runs under way finish
        #[arg(long, group = "change")]
        disable: bool,
        /// Remove it; runs under way finish
        #[arg(long, group = "change")]
        delete: bool,
        /// List its versions
        #[arg(long, group = "change")]
        history: bool,
        /// Print an earlier version, which flow-push brings back
        #[arg(long, group = "change", value_name = "VERSION")]
        at: Option<u32>,
    },
    /// Add or change a flow; runs under way keep their version
    #[command(after_help = "Example: relay flow-push code code.json")]
    FlowPush {
        /// The flow, which the document must also name
        key: String,
        /// The document, or - for standard input
        file: String,
    },
    /// Report every problem in a flow's file, with no board
    #[command(after_help = "Example: relay flow-check code.json")]
    FlowCheck {
        /// The document, or - for standard input
        file: String,
    },
    /// Show where a flow's time and money go, by node, version and agent
    #[command(after_help = "Example: relay flow-stats code --window 7d")]
    FlowStats {
        /// The flow
        key: String,
        /// 7d, 30d or all
        #[arg(long, default_value = "30d")]
        window: Period,
        /// Only this card's runs, all of them
        #[arg(long, value_name = "REF")]
        card: Option<String>,
        /// Only runs of this version
        #[arg(long, value_name = "VERSION")]
        at: Option<u32>,
    },
    /// Look for faults in the flows' history, and for checks that only CI runs
    #[command(after_help = "Example: relay audit code")]
    Audit {
        /// The flow [default: all]
        key: Option<String>,
        /// 7d, 30d or all
        #[arg(long, default_value = "30d")]
        window: Period,
    },
    /// List, export or apply templates
    #[command(subcommand, after_help = "Example: relay template apply planned --dry-run")]
    Template(Template),
}

#[derive(Subcommand)]
pub enum Template {
    /// List the built-in templates
    List,
    /// Print the live board as a template
    Export,
    /// Add a template's stages and replace its flows, keeping every card
    Apply {
        /// A built-in template's name, or a file
        template: String,
        /// Only show what would change
        #[arg(long)]
        dry_run: bool,
    },
}

impl Verb {
    pub fn run(self, output: &Output) -> Result<()> {
        let path = |key: &str| format!("/flows/{}", segment(key));
        match self {
            Verb::Flow { key: None, .. } => {
                output.show(connect()?.get::<Value>("/flows")?, setup::flows)
            }
            Verb::Flow { key: Some(key), delete: true, .. } => {
                remove(&connect()?, output, &path(&key), "flow", &key)
            }
            Verb::Flow { key: Some(key), history: true, .. } => output.show(
                connect()?.get::<Value>(&format!("{}/versions", path(&key)))?,
                insights::versions,
            ),
            Verb::Flow { key: Some(key), at: Some(version), .. } => {
                let flow: Value = connect()?.get(&format!("{}/versions/{version}", path(&key)))?;
                output.document(&flow)
            }
            Verb::Flow { key: Some(key), enable, disable, .. } => {
                let client = connect()?;
                let mut flow: Value = client.get(&path(&key))?;
                if enable || disable {
                    flow["enabled"] = enable.into();
                    let saved = confirm::send(&client, output, "PUT", &path(&key), &flow)?;
                    return output.show(saved, |flow| setup::flows(vec![flow]));
                }
                let readiness = client
                    .get(&format!("{}/preflight", path(&key)))
                    .map_err(Into::into)
                    .and_then(for_a_terminal);
                output.show(flow, |flow| {
                    setup::flow(flow) + &readiness.map(setup::readiness).unwrap_or_default()
                })
            }
            Verb::FlowStats { key, window, card, at } => {
                let card = card.map(|card| format!("&card={}", segment(&card)));
                let version = at.map(|version| format!("&version={version}"));
                let path = format!(
                    "{}/metrics?window={window}{}{}",
                    path(&key),
                    card.unwrap_or_default(),
                    version.unwrap_or_default()
                );
                output.show(connect()?.get::<Value>(&path)?, insights::metrics)
            }
            Verb::Audit { key, window } => {
                let checkout = Repo::discover(".".as_ref()).ok().map(|repo| repo.root);
                let audits =
                    audit::audit(&connect()?, key.as_deref(), window, checkout.as_deref())?;
                let aside = if checkout.is_some() {
                    ""
                } else {
                    "\nRun this in a clone to compare the gates with its CI too."
                };
                match key {
                    Some(_) => output.show(&audits[0], |audit| insights::audit(&audit) + aside),
                    None => output.show(audits, |all: Vec<_>| {
                        all.iter().map(insights::audit).collect::<Vec<_>>().join("\n") + aside
                    }),
                }
            }
            Verb::FlowPush { key, file } => {
                let (flow, client) = (templates::flow(&file)?, connect()?);
                let before = client.get::<Value>(&path(&key)).ok();
                let after = confirm::send(&client, output, "PUT", &path(&key), &flow)?;
                let deed = if before.as_ref() == Some(&after) {
                    "Nothing has changed."
                } else {
                    "Pushed."
                };
                output.show(after, |flow: FlowView| format!("{deed}\n{}", setup::flows(vec![flow])))
            }
            Verb::FlowCheck { file } => {
                let flow = templates::flow(&file)?;
                output.confirm(
                    &flow,
                    format!(
                        "The flow {} is valid, with {}.",
                        flow.key,
                        text::count(flow.nodes.len(), "node")
                    ),
                )
            }
            Verb::Template(Template::List) => {
                let rows: Vec<_> = builtin::template_taglines()
                    .map(|(name, tagline)| [name.to_owned(), tagline])
                    .collect();
                let data: Vec<_> = rows
                    .iter()
                    .map(|[name, tagline]| json!({"name": name, "tagline": tagline}))
                    .collect();
                output.confirm(data, crate::cli::show::table(rows).join("\n"))
            }
            Verb::Template(Template::Export) => {
                let template: Value = connect()?.get("/template")?;
                output.document(&template)
            }
            Verb::Template(Template::Apply { template, dry_run }) => {
                let template = templates::template(&template)?;
                let path = format!("/template?dry_run={}", u8::from(dry_run));
                output.show(
                    confirm::send(&connect()?, output, "PUT", &path, &template)?,
                    setup::template_changes,
                )
            }
        }
    }
}
