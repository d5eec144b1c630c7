//! Verbs that write a card.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::history::History;
use super::{Card, report};
use crate::cli::input::{Text, read_optional};
use crate::cli::output::Output;
use crate::cli::show;
use crate::client::Client;
use crate::model::api::requests::{Import, NewAttachment, NewCard, NewComment};
use crate::model::api::views::{CardSummary, CardView};
use crate::model::board::stage::StageName;
use crate::model::card::Attachment;
use crate::model::input::limits;
use crate::model::text;
use crate::ops::import;

#[derive(Subcommand)]
pub enum Verb {
    /// Write a new card
    #[command(
        after_help = "Example: relay create \"Fix the login timeout\" --stage \"Next up\" --description @notes.md"
    )]
    Create {
        /// What is wanted, in a line
        title: String,
        /// Where it goes [default: the first stage]
        #[arg(long)]
        stage: Option<String>,
        /// What is wanted, in full
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        description: Option<Text>,
        /// A short label
        #[arg(long)]
        tag: Option<String>,
        /// Cards that must be done first
        #[arg(long, value_name = "REFS", value_delimiter = ',')]
        depends_on: Vec<String>,
    },
    /// Make cards from a Markdown list, a CSV file, or the JSON of `gh issue list`
    #[command(
        after_help = "For issues: gh issue list --json title,body,labels,url | relay import -\n\nExample: relay import backlog.csv --dry-run"
    )]
    Import {
        /// The file, or - for standard input
        file: String,
        /// Where cards go that name no stage [default: the first stage]
        #[arg(long)]
        stage: Option<String>,
        /// For cards that have none
        #[arg(long)]
        tag: Option<String>,
        /// For a file that is not Unicode, such as windows-1252
        #[arg(long, value_name = "NAME", default_value = "utf-8")]
        encoding: String,
        /// Only show what it reads
        #[arg(long)]
        dry_run: bool,
    },
    /// Set a card's title
    #[command(after_help = "Example: relay title RLY-12 \"Fix the login timeout\"")]
    Title(Field),
    /// Set a card's description
    #[command(after_help = "Example: relay describe RLY-12 @notes.md")]
    Describe(Field),
    /// Set a card's spec
    #[command(after_help = "Example: relay spec RLY-12 - < spec.md")]
    Spec(Field),
    /// Set a card's acceptance criteria
    #[command(after_help = "Example: relay criteria RLY-12 \"- A session lasts 8 hours\"")]
    Criteria(Field),
    /// Set a card's plan
    #[command(after_help = "Example: relay plan RLY-12 @plan.md")]
    Plan(Field),
    /// Set a card's tag
    #[command(after_help = "Example: relay tag RLY-12 bug")]
    Tag(Field),
    /// Name a card's branch; one that exists is adopted
    #[command(after_help = "Example: relay branch RLY-12 fix/login")]
    Branch(Field),
    /// Set a card's pull request link
    #[command(after_help = "Example: relay pr RLY-12 https://example.com/pull/7")]
    Pr(Field),
    /// Set a card's result, as JSON
    #[command(after_help = "Example: relay result RLY-12 '{\"summary\": \"Fixed\"}'")]
    Result(Field),
    /// List the earlier versions of a card's text, show one, or put it back
    #[command(after_help = "Example: relay history RLY-12 7 --restore")]
    History(History),
    /// Set the cards that must be done before this one
    #[command(after_help = "Example: relay depends RLY-12 RLY-10 RLY-11")]
    Depends {
        #[command(flatten)]
        card: Card,
        /// Replaces the list. With none, shows it
        #[arg(value_name = "BLOCKERS", value_delimiter = ',')]
        blockers: Vec<String>,
        /// Remove them all
        #[arg(long, conflicts_with = "blockers")]
        clear: bool,
    },
    /// Comment on a card; its next agent step reads it
    #[command(after_help = "Example: relay comment RLY-12 \"Keep the old flag working\"")]
    Comment {
        #[command(flatten)]
        card: Card,
        /// What to say
        #[arg(allow_hyphen_values = true)]
        text: Text,
    },
    /// Attach files to a card
    #[command(after_help = "Example: relay attach RLY-12 crash.log")]
    Attach {
        #[command(flatten)]
        card: Card,
        /// Each at most 25 MiB
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Remove an attachment, and delete its file from the board
    #[command(after_help = "Example: relay detach 7")]
    Detach {
        /// Its number, as `relay card` shows it
        id: u64,
    },
    /// Attach designs to a card, or list them
    #[command(after_help = "Example: relay mockups RLY-12 login.png")]
    Mockups {
        #[command(flatten)]
        card: Card,
        /// With none, lists those that it has
        files: Vec<PathBuf>,
    },
    /// Take a card off the board, and cancel its run
    #[command(after_help = "Example: relay archive RLY-12")]
    Archive(Card),
    /// Bring an archived card back
    #[command(after_help = "Example: relay restore RLY-12")]
    Restore(Card),
}

#[derive(Args)]
pub struct Field {
    #[command(flatten)]
    card: Card,
    /// The new value; "" clears it. With none, shows it
    #[arg(allow_hyphen_values = true)]
    text: Option<Text>,
    /// Save only if the text that this replaces has this SHA-256
    #[arg(long, value_name = "SHA256", requires = "text")]
    expect: Option<String>,
}

impl Verb {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let set = |field: Field, name| {
            field.set(client, output, name, |text| text.read().map(Value::from))
        };
        match self {
            Verb::Create { title, stage, description, tag, depends_on } => {
                let (stage, description) =
                    (stage.map(StageName::Name), read_optional(&description)?);
                let new = NewCard {
                    title,
                    stage,
                    description,
                    tag,
                    depends_on: Some(depends_on),
                    ..NewCard::default()
                };
                report(client, output, client.create("/cards", &new)?, |card| {
                    format!("Created {} in {}.", card.card_ref, card.stage)
                })
            }
            Verb::Import { file, stage, tag, encoding, dry_run } => {
                let import::Reading { mut cards, left_out } = import::read(&file, &encoding)?;
                for card in &mut cards {
                    card.stage = card.stage.take().or(stage.clone());
                    card.tag = card.tag.take().or(tag.clone());
                }
                let request = Import { cards };
                let imported: Value = client.send(
                    "POST",
                    &format!("/import?dry_run={}", u8::from(dry_run)),
                    &request,
                )?;
                output.show(imported, |imported| {
                    text::printable(&show::cards::imported(
                        &request.cards,
                        imported,
                        &left_out,
                        dry_run,
                    ))
                })
            }
            Verb::Title(field) => set(field, "title"),
            Verb::Describe(field) => set(field, "description"),
            Verb::Spec(field) => set(field, "spec"),
            Verb::Criteria(field) => set(field, "acceptance_criteria"),
            Verb::Plan(field) => set(field, "plan"),
            Verb::Tag(field) => set(field, "tag"),
            Verb::Branch(field) => set(field, "branch"),
            Verb::Pr(field) => set(field, "pr_url"),
            Verb::Result(field) => field.set(client, output, "ai_result", Text::read_json),
            Verb::History(history) => history.run(client, output),
            Verb::Depends { card, blockers, clear } => {
                let only_shows = blockers.is_empty() && !clear;
                let data = if only_shows {
                    card.get(client, "")?
                } else {
                    card.patch(client, &json!({"depends_on": blockers}))?
                };
                output.show(data, |view: CardView| {
                    let refs = view
                        .depends_on
                        .into_iter()
                        .map(|blocker| blocker.card_ref.to_string())
                        .collect();
                    format!(
                        "{} waits for {}.",
                        view.summary.card_ref,
                        show::list(refs, "no other card").replace('\n', ", ")
                    )
                })
            }
            Verb::Comment { card, text } => output.confirm(
                client
                    .create::<Value>(&card.path("/comments"), &NewComment { body: text.read()? })?,
                "Commented.",
            ),
            Verb::Mockups { card, files } if files.is_empty() => {
                output.show(&card.get(client, "")?["mockups"], show::cards::attachments)
            }
            Verb::Mockups { card, files } => attach(client, output, &card, &files, true),
            Verb::Attach { card, files } => attach(client, output, &card, &files, false),
            Verb::Detach { id } => {
                let removed: Value =
                    client.send("DELETE", &format!("/attachments/{id}"), &json!({}))?;
                output.show(removed, |file: Attachment| format!("Removed {}.", file.filename))
            }
            Verb::Archive(card) => output.show(
                card.post_confirmed(client, output, "archive", &json!({}))?,
                |card: CardSummary| format!("Archived {}.", card.card_ref),
            ),
            Verb::Restore(card) => {
                report(client, output, card.post(client, "restore", &json!({}))?, |card| {
                    format!("Restored {} to {}.", card.card_ref, card.stage)
                })
            }
        }
    }
}

impl Field {
    fn set(
        self,
        client: &Client,
        output: &Output,
        name: &str,
        read: impl Fn(&Text) -> Result<Value>,
    ) -> Result<()> {
        let Some(text) = &self.text else {
            return output.show(self.card.get(client, "")?, |mut card: Value| {
                show::setup::setting(card[name].take())
            });
        };
        let mut patch = json!({name: read(text)?});
        if let Some(digest) = &self.expect {
            patch["expect"] = json!({name: digest});
        }
        output.show(self.card.patch(client, &patch)?, |card: Value| {
            let verb = if card[name].is_null() { "Cleared" } else { "Set" };
            format!(
                "{verb} the {} of {}.",
                match name {
                    "pr_url" => "PR link".to_owned(),
                    "ai_result" => "result".to_owned(),
                    _ => name.replace('_', " "),
                },
                card["ref"].as_str().unwrap_or_default()
            )
        })
    }
}

/// Every file is read before the first is sent, so that a mistyped name attaches none.
fn attach(
    client: &Client,
    output: &Output,
    card: &Card,
    files: &[PathBuf],
    mockup: bool,
) -> Result<()> {
    let uploads: Vec<_> = files.iter().map(|path| upload(path, mockup)).collect::<Result<_>>()?;
    let mut attached: Vec<_> = uploads
        .iter()
        .map(|upload| card.post(client, "attachments", upload))
        .collect::<Result<_>>()?;
    let sentence = format!(
        "Attached {}.",
        uploads.iter().map(|file| file.filename.as_str()).collect::<Vec<_>>().join(", ")
    );
    output.confirm(if attached.len() == 1 { attached.remove(0) } else { attached.into() }, sentence)
}

fn upload(path: &Path, mockup: bool) -> Result<NewAttachment> {
    let filename = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    limits::attachment(&filename, path.metadata().map_or(0, |about| about.len()))?;
    let bytes =
        std::fs::read(path).with_context(|| format!("Could not read {}", path.display()))?;
    Ok(NewAttachment {
        filename,
        content_type: None,
        data_base64: BASE64_STANDARD.encode(bytes),
        mockup,
    })
}
