//! Verbs for flows and templates.

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use crate::cli::connect;
use crate::cli::output::{Output, as_json, for_a_terminal};
use crate::cli::show::setup;
use crate::client::segment;
use crate::model::views::FlowView;
use crate::model::{builtin, text};
use crate::ops::templates;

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
            Verb::Flow { key: Some(key), delete: true, .. } => output.confirm(
                connect()?.send::<Value>("DELETE", &path(&key), &json!({}))?,
                format!("Removed the flow {key}."),
            ),
            Verb::Flow { key: Some(key), enable, disable, .. } => {
                let client = connect()?;
                let mut flow: Value = client.get(&path(&key))?;
                if enable || disable {
                    flow["enabled"] = enable.into();
                    return output.show(client.send::<Value>("PUT", &path(&key), &flow)?, |flow| {
                        setup::flows(vec![flow])
                    });
                }
                let readiness = client
                    .get(&format!("{}/preflight", path(&key)))
                    .map_err(Into::into)
                    .and_then(for_a_terminal);
                output.show(flow, |flow| {
                    setup::flow(flow) + &readiness.map(setup::readiness).unwrap_or_default()
                })
            }
            Verb::FlowPush { key, file } => {
                let (flow, client) = (templates::flow(&file)?, connect()?);
                let before = client.get::<Value>(&path(&key)).ok();
                let after: Value = client.send("PUT", &path(&key), &flow)?;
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
                output.show(&template, |_: Value| as_json(&template))
            }
            Verb::Template(Template::Apply { template, dry_run }) => {
                let (template, path) = (
                    templates::template(&template)?,
                    format!("/template?dry_run={}", u8::from(dry_run)),
                );
                output.show(
                    connect()?.send::<Value>("PUT", &path, &template)?,
                    setup::template_changes,
                )
            }
        }
    }
}
