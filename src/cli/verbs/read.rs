//! Verbs that change nothing.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use serde_json::{Value, json};

use super::{Card, RESTART_PATIENCE, diagnosis, diff, logs, search};
use crate::cli::output::{self, Output};
use crate::cli::show::style::{QUIET, paint};
use crate::cli::{connect, show};
use crate::client::Client;
use crate::model::api::views::{CardSummary, CardView, Version};
use crate::model::card::diagnosis::Diagnosis;
use crate::model::text;

const NEEDS_A_PERSON: u8 = 3;
const LONGEST_POLL: Duration = Duration::from_secs(25);

#[derive(Subcommand)]
pub enum Verb {
    /// Show the board
    #[command(after_help = "Example: relay board --done")]
    Board {
        /// Show the last stage's cards too
        #[arg(long)]
        done: bool,
    },
    /// Show a card
    #[command(after_help = "Example: relay card RLY-12 --field status")]
    Card(Card),
    /// Find cards by the words in them
    #[command(after_help = "Example: relay search login timeout")]
    Search {
        /// Each must begin a word of the card's title, tag or text, or be anywhere in a script that
        /// has no spaces
        #[arg(required = true)]
        words: Vec<String>,
        /// Look among archived cards instead
        #[arg(long)]
        archived: bool,
        /// Show at most this many, newest first
        #[arg(long, default_value_t = 50)]
        limit: u32,
    },
    /// List what needs a person, longest wait first
    #[command(after_help = "Example: relay inbox")]
    Inbox,
    /// Say why a card is where it is, and what would move it
    #[command(after_help = "Example: relay why RLY-12")]
    Why(Card),
    /// Show a card's runs and each attempt's verdict and cost
    #[command(after_help = "Example: relay runs RLY-12")]
    Runs(Card),
    /// Show the output of a card's latest run
    #[command(after_help = "Example: relay logs RLY-12 -f")]
    Logs {
        #[command(flatten)]
        card: Card,
        /// Keep printing until the card is done or needs a person
        #[arg(short, long, conflicts_with_all = ["json", "field"])]
        follow: bool,
        /// Begin with its first run
        #[arg(long, conflicts_with_all = ["json", "field"])]
        all: bool,
    },
    /// Show what a card's branch changes
    #[command(after_help = "Example: relay diff RLY-12 --stat")]
    Diff(diff::Arguments),
    /// Save an attachment
    #[command(after_help = "Example: relay attachment 7 --output design.png")]
    Attachment {
        /// Its number, as `relay card` shows it
        id: u64,
        /// The file to write [default: standard output]
        #[arg(short, long = "output", value_name = "PATH")]
        path: Option<PathBuf>,
    },
    /// List the runners and what they are doing
    #[command(after_help = "Example: relay runners")]
    Runners,
    /// List the jobs that are queued or running, in the order of claiming
    #[command(after_help = "Example: relay queue")]
    Queue,
    /// Wait until a card is done (exit 0) or needs a person (exit 3)
    #[command(after_help = "Example: relay wait RLY-12 --timeout 600")]
    Wait {
        #[command(flatten)]
        card: Card,
        /// Give up after this many seconds, with exit 1
        #[arg(long, value_name = "S")]
        timeout: Option<u32>,
    },
    /// Show this binary's version, and the board's
    #[command(after_help = "Example: relay version")]
    Version,
}

impl Verb {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let get = |path: &str| -> Result<Value> { Ok(connect()?.get(path)?) };
        let stoppage = || {
            get("/stoppage")
                .and_then(output::for_a_terminal)
                .map(show::cards::stoppage)
                .unwrap_or_default()
        };
        match self {
            Verb::Board { done } => output
                .show(get(&format!("/board?include_done={}", u8::from(done)))?, |view| {
                    stoppage() + &show::cards::board(view, done)
                }),
            Verb::Card(card) => {
                let client = connect()?;
                output.show(card.get(&client, "")?, |view: CardView| {
                    show::cards::card(view, diagnosis(&client, &card.card_ref).as_ref())
                })
            }
            Verb::Search { words, archived, limit } => {
                search::print(&connect()?, &words.join(" "), archived, limit as usize, output)
            }
            Verb::Inbox => {
                output.show(get("/inbox")?, |items| stoppage() + &show::cards::inbox(items))
            }
            Verb::Why(card) => {
                output.show(get(&card.path("/diagnosis"))?, |diagnosis: Diagnosis| {
                    format!(
                        "{} {}",
                        paint(QUIET, format!("{}:", diagnosis.verdict)),
                        show::cards::why(&diagnosis)
                    )
                })
            }
            Verb::Runs(card) => output.show(get(&card.path("/runs"))?, show::runs::runs),
            Verb::Logs { card, follow, all } if output.is_for_a_person() => {
                logs::print(connect()?, &card, follow, all)
            }
            Verb::Logs { card, .. } => output.confirm(get(&card.path("/logs"))?, ""),
            Verb::Diff(arguments) => diff::print(&connect()?, &arguments, output),
            Verb::Attachment { id, path } => {
                save(&connect()?.download(&format!("/attachments/{id}"))?, path)
            }
            Verb::Runners => output.show(get("/runners")?, show::runners::runners),
            Verb::Queue => output.show(get("/queue")?, show::runs::queue),
            Verb::Wait { card, timeout } => return wait(connect()?, &card, timeout, output),
            Verb::Version => version(output),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

fn save(bytes: &[u8], path: Option<PathBuf>) -> Result<()> {
    if let Some(path) = path {
        return std::fs::write(&path, bytes)
            .with_context(|| format!("Could not write {}", path.display()));
    }
    ensure!(
        !std::io::stdout().is_terminal(),
        "A file's bytes could upset this terminal. Pass --output PATH."
    );
    output::write_exactly(bytes)
}

fn wait(client: Client, card: &Card, timeout_s: Option<u32>, output: &Output) -> Result<ExitCode> {
    let deadline = timeout_s.map(|seconds| Instant::now() + Duration::from_secs(seconds.into()));
    let mut data = card.get(&client, "")?;
    loop {
        let summary: CardSummary = serde_json::from_value(data.clone())?;
        let why = || {
            diagnosis(&client, summary.card_ref.as_str())
                .map(|diagnosis| show::cards::why(&diagnosis))
                .unwrap_or_default()
        };
        if summary.is_at_rest() {
            output.show(data, |_: Value| format!("{}: {}", summary.card_ref, why()))?;
            let is_finished = summary.done && !summary.needs_you;
            return Ok(if is_finished {
                ExitCode::SUCCESS
            } else {
                ExitCode::from(NEEDS_A_PERSON)
            });
        }
        let left = deadline
            .map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
        ensure!(
            !left.is_zero(),
            "Time is up, and {} is still in {}. {}",
            summary.card_ref,
            summary.stage,
            anstream::adapter::strip_str(&why())
        );
        let patient = client.clone().with_patience(left.min(RESTART_PATIENCE));
        data =
            card.get(&patient, &format!("?wait={}", left.min(LONGEST_POLL).as_secs_f64().ceil()))?;
    }
}

fn version(output: &Output) -> Result<()> {
    let line =
        |version: &Version| format!("{} ({})", version.version, text::short_sha(&version.sha));
    let board = connect().and_then(|client| Ok(client.get::<Version>("/version")?)).ok();
    let mut data = json!(Version::of_this_build());
    data["board"] = json!(board);
    let board = board.map(|board| format!("\nboard {}", line(&board))).unwrap_or_default();
    output.confirm(data, format!("relay {}{board}", line(&Version::of_this_build())))
}
