//! Verbs that stop work or get it going again.

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::{Card, report};
use crate::cli::output::Output;
use crate::client::Client;
use crate::model::api::requests::{Cancel, Retry};
use crate::model::api::views::{Cancelled, Restarted, ResumedRun};
use crate::model::runner::state::TreeRelease;
use crate::model::text;

#[derive(Subcommand)]
pub enum Verb {
    /// Revive a card's failed or blocked run, or start again after a cancel
    #[command(after_help = "Example: relay retry RLY-12 --at fix")]
    Retry {
        #[command(flatten)]
        card: Card,
        /// The node to go on from [default: where it stopped]
        #[arg(long, value_name = "NODE")]
        at: Option<String>,
    },
    /// Say that you have seen a card's alarm, so that its work goes on
    #[command(after_help = "Example: relay acknowledge RLY-12")]
    Acknowledge(Card),
    /// Stop a card's run; its commits stay
    #[command(after_help = "Example: relay cancel RLY-12 --reason \"Wrong approach\"")]
    Cancel {
        #[command(flatten)]
        card: Card,
        /// For the timeline
        #[arg(long)]
        reason: Option<String>,
    },
    /// Count a stopped run's task as done, and go on to the next
    #[command(after_help = "Example: relay advance RLY-12")]
    Advance(Card),
    /// Have the runner remove a card's worktree; its work is kept
    #[command(after_help = "Example: relay release-worktree RLY-12")]
    ReleaseWorktree(Card),
    /// Retry every run that has failed or is blocked
    #[command(after_help = "Example: relay restart-stalled")]
    RestartStalled,
    /// Start nothing new; jobs under way finish
    #[command(after_help = "Example: relay pause")]
    Pause,
    /// Let a paused board work again
    #[command(after_help = "Example: relay resume")]
    Resume,
}

impl Verb {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let board = |verb| client.send::<Value>("POST", &format!("/board/{verb}"), &json!({}));
        let revived =
            |run: ResumedRun| format!("Run {} is under way, at {}.", run.run_id, run.node);
        match self {
            Verb::Retry { card, at } => {
                output.show(card.post(client, "retry", &Retry { at })?, revived)
            }
            Verb::Acknowledge(card) => {
                let card = card.post(client, "acknowledge", &json!({}))?;
                report(client, output, card, |card| {
                    format!("Acknowledged the alarm on {}. It is in {}.", card.card_ref, card.stage)
                })
            }
            Verb::ReleaseWorktree(card) => {
                let release = card.post(client, "release-worktree", &json!({}))?;
                output.show(release, |release: TreeRelease| release.describe())
            }
            Verb::Advance(card) => output.show(card.post(client, "advance", &json!({}))?, revived),
            Verb::Cancel { card, reason } => {
                output.show(card.post(client, "cancel", &Cancel { reason })?, |run: Cancelled| {
                    format!(
                        "Cancelled the run on {} at {}. `relay retry {0}` starts a new one.",
                        run.card_ref, run.node
                    )
                })
            }
            Verb::RestartStalled => output.show(board("restart-stalled")?, |tally: Restarted| {
                let refused = (tally.refused > 0).then(|| {
                    format!(" {} could not be; `relay retry REF` says why.", tally.refused)
                });
                format!(
                    "Restarted {}.{}",
                    text::count(tally.restarted, "run"),
                    refused.unwrap_or_default()
                )
            }),
            Verb::Pause => output.confirm(
                board("pause")?,
                "Paused. Jobs under way finish, and nothing starts until `relay resume`.",
            ),
            Verb::Resume => output.confirm(board("resume")?, "Resumed."),
        }
    }
}
