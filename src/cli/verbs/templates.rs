//! `relay template`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::cli::connection::Connection;
use crate::cli::output::Output;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::queries::DryRunQuery;
use crate::model::board::builtin;
use crate::ops::templates;

/// List, export or apply templates
#[derive(Subcommand)]
#[command(after_help = "Example: relay template apply planned --dry-run")]
pub enum TemplateVerb {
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

impl TemplateVerb {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Self::List => list(output),
            Self::Export => {
                let template = Connection::open(output)?.send(endpoints::EXPORT_TEMPLATE)?;
                output.document(template.json())
            }
            Self::Apply { template, dry_run } => {
                let template = templates::template(&template)?;
                let apply =
                    endpoints::APPLY_TEMPLATE.query(&DryRunQuery { dry_run }).body(&template);
                Connection::open(output)?.show(apply, show::setup::template_changes)
            }
        }
    }
}

fn list(output: &Output) -> Result<()> {
    let mut data = Vec::new();
    let mut rows = Vec::new();
    for (name, tagline) in builtin::template_taglines() {
        data.push(json!({"name": name, "tagline": tagline}));
        rows.push([name.to_owned(), tagline]);
    }
    output.say(data, &show::layout::table(rows))
}
