//! `relay import`.

use anyhow::Result;
use clap::Args;

use crate::cli::connection::{Connection, this_boards_repository};
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::queries::DryRunQuery;
use crate::model::api::requests::ImportRequest;
use crate::model::text;
use crate::ops::import::{self, ReadOptions};

/// Make cards from Markdown, CSV, GitHub's issues, or an export of Jira, Linear or Trello
#[derive(Args)]
#[command(after_help = "For issues: gh issue list --limit 10000 --json title,body,labels,url | \
    relay import -\n\n\
    Example: relay import backlog.csv --dry-run")]
pub struct ImportArgs {
    /// The file, or - for standard input
    file: String,
    /// Where cards go that name no stage [default: the first stage]
    #[arg(long)]
    stage: Option<String>,
    /// Their repository [default: that of this clone or folder]
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// For cards that have none
    #[arg(long)]
    tag: Option<String>,
    /// The address of the Jira site or Linear workspace, for each card's link
    #[arg(long, value_name = "URL")]
    site: Option<String>,
    /// A status or a list to leave out, besides the finished ones. It may be repeated
    #[arg(long, value_name = "NAME")]
    leave_out: Vec<String>,
    /// For a file that is not Unicode, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Only show what it reads
    #[arg(long)]
    dry_run: bool,
}

impl ImportArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let options =
            ReadOptions { encoding: self.encoding, site: self.site, leave_out: self.leave_out };
        let file = import::read(&self.file, &options)?;
        let repo = this_boards_repository(&board.client, self.repo)?;
        let mut request = ImportRequest { cards: file.cards, repo };
        for card in &mut request.cards {
            if card.stage.is_none() {
                card.stage = self.stage.clone();
            }
            if card.tag.is_none() {
                card.tag = self.tag.clone();
            }
        }
        let query = DryRunQuery { dry_run: self.dry_run };
        board.show(endpoints::IMPORT_CARDS.query(&query).body(&request), |results| {
            let page = show::board::imported(&request, &results, &file.notes, self.dry_run);
            // The file's own text is in it.
            text::printable(&page)
        })
    }
}
