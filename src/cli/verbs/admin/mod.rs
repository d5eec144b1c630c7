//! Verbs for an admin.

mod agents;
mod channels;
mod data;
mod keys;
mod settings;
mod stages;
mod triggers;
mod users;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::connect;
use crate::cli::output::Output;

#[derive(Subcommand)]
pub enum Verb {
    /// Add, list or remove people
    #[command(subcommand, after_help = "Example: relay user add NAME --role admin")]
    User(users::Verb),
    /// Create, list or revoke keys
    #[command(subcommand, after_help = "Example: relay key create build-box --role runner")]
    Key(keys::Verb),
    /// List, add, edit or remove stages
    #[command(subcommand, after_help = "Example: relay stage edit Code --wip-limit 6")]
    Stage(stages::Verb),
    /// List, set or remove the agents that flows can name
    #[command(
        subcommand,
        after_help = "Example: relay agent set Quick --harness claude-code --model haiku"
    )]
    Agent(agents::AgentVerb),
    /// List, show, set or remove the descriptions of agent CLIs
    #[command(subcommand, after_help = "Example: relay harness show codex")]
    Harness(agents::HarnessVerb),
    /// List, set, fire or remove the webhooks and schedules that make cards
    #[command(
        subcommand,
        after_help = "Example: relay trigger add ci --preset github-workflow --stage \"Next up\""
    )]
    Trigger(triggers::Verb),
    /// List, set, test or remove the channels that are told when a card needs a person
    #[command(
        subcommand,
        after_help = "Example: relay notify add team slack https://hooks.slack.com/services/…"
    )]
    Notify(channels::Verb),
    /// Show what agents have used today, and what that holds back
    #[command(after_help = "Example: relay budget")]
    Budget,
    #[command(flatten)]
    Data(data::Verb),
    /// Show the board's settings, or change one
    #[command(after_help = "Example: relay settings verify_command \"cargo test\"")]
    Settings {
        /// The setting
        name: Option<String>,
        /// Its new value; "" puts back the default, and none lifts a limit
        value: Option<String>,
    },
}

impl Verb {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Verb::User(verb) => verb.run(&connect()?, output),
            Verb::Key(verb) => verb.run(output),
            Verb::Stage(verb) => verb.run(&connect()?, output),
            Verb::Agent(verb) => verb.run(&connect()?, output),
            Verb::Harness(verb) => verb.run(&connect()?, output),
            Verb::Trigger(verb) => verb.run(&connect()?, output),
            Verb::Notify(verb) => verb.run(&connect()?, output),
            Verb::Data(verb) => verb.run(output),
            Verb::Budget => settings::budget(&connect()?, output),
            Verb::Settings { name: Some(name), value: Some(value) } => {
                settings::change(&connect()?, output, &name, value)
            }
            Verb::Settings { name, .. } => settings::show(&connect()?, output, name),
        }
    }
}
