//! Signing in: `relay login` and `open`.

use anyhow::Result;
use clap::Args;

use crate::cli::connection::Connection;
use crate::cli::output::Output;
use crate::model::api::views::SignInLink;
use crate::ops::login;

/// Store a key for a board
#[derive(Args)]
#[command(after_help = "Example: relay login https://relay.example.com < key.txt")]
pub struct LoginArgs {
    /// The board's address, or a sign-in link
    url: String,
    /// The key, if it is not to be read from standard input
    #[arg(long, env = "RELAY_API_KEY", hide_env_values = true)]
    key: Option<String>,
    /// Allow plain http to another machine, as on a private network
    #[arg(long)]
    allow_http: bool,
}

impl LoginArgs {
    pub fn run(self, output: &Output) -> Result<()> {
        let identity = login::login(&self.url, self.key, self.allow_http)?;
        output.show_value(&identity, |me| match me.role {
            Some(role) => format!("Signed in to {} as {} ({role}).", me.board.name, me.name),
            None => format!("Signed in to {} as {}.", me.board.name, me.name),
        })
    }
}

/// Open the board or a card in a browser, signed in
#[derive(Args)]
#[command(after_help = "Example: relay open RLY-12")]
pub struct OpenArgs {
    /// The card [default: the board]
    #[arg(value_name = "REF")]
    card: Option<String>,
}

impl OpenArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let link = login::browser_link(&board.client, self.card.as_deref())?;
        if board.output.is_for_a_person() {
            login::open_in_a_browser(&link);
        }
        let sentence = format!("This link works once:\n  {link}");
        board.output.say(SignInLink { link }, &sentence)
    }
}
