//! Starting a board or a runner, and signing in.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use crate::cli::connect;
use crate::cli::output::Output;
use crate::model::api::views::Identity;
use crate::ops::serve::DEFAULT_LISTEN;
use crate::ops::{demo, login, sandbox, serve, start, up};

#[derive(Subcommand)]
pub enum Verb {
    /// Run a board and a runner for this repository
    #[command(after_help = "Example: relay up --verify \"make test\" --copy .env")]
    Up(up::Options),
    /// Try Relay on a sample repository, with no model, key or network
    #[command(after_help = "Example: relay demo --exit")]
    Demo {
        /// Answer and approve too, and exit 0 only if every card landed
        #[arg(long)]
        exit: bool,
        /// The address to listen on; port 0 picks a free one
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
        listen: String,
    },
    /// Run the board alone, for a team
    #[command(
        after_help = "On a new board, RELAY_ADMIN_KEY becomes the first admin's key.\n\nExample: relay serve --data /var/lib/relay --public-url https://relay.example.com"
    )]
    Serve {
        /// Where the board is kept [default: under your data directory]
        #[arg(long, value_name = "DIR", env = "RELAY_DATA")]
        data: Option<PathBuf>,
        /// The address to listen on
        #[arg(long, value_name = "ADDR", env = "RELAY_LISTEN", default_value = DEFAULT_LISTEN)]
        listen: String,
        /// The address that people use, if a proxy stands in front
        #[arg(long, value_name = "URL", env = "RELAY_PUBLIC_URL")]
        public_url: Option<String>,
        /// For a new board: a built-in template's name, or a file
        #[arg(long, value_name = "T", env = "RELAY_TEMPLATE")]
        template: Option<String>,
    },
    /// Run a runner for this repository
    #[command(after_help = "Example: relay start --name build-box")]
    Start {
        /// What the board calls it [default: FOLDER@HOST]
        #[arg(long, value_name = "N")]
        name: Option<String>,
        /// Make one claim, run the job if there is one, and exit
        #[arg(long)]
        once: bool,
        /// Say what it would offer, and claim nothing
        #[arg(long)]
        dry_run: bool,
        /// How many seconds a claim waits for a job
        #[arg(long, value_name = "S")]
        interval: Option<NonZeroU32>,
    },
    /// Run a command in the sandbox, as a gate would
    #[command(after_help = "Example: relay sandbox -- make test")]
    Sandbox {
        /// The card whose files it runs on [default: the base]
        #[arg(value_name = "REF")]
        card: Option<String>,
        /// The program and its arguments
        #[arg(value_name = "COMMAND", last = true, required = true)]
        argv: Vec<OsString>,
    },
    /// Store a key for a board
    #[command(after_help = "Example: relay login https://relay.example.com < key.txt")]
    Login {
        /// The board's address, or a sign-in link
        url: String,
        /// The key, if it is not to be read from standard input
        #[arg(long, env = "RELAY_API_KEY", hide_env_values = true)]
        key: Option<String>,
        /// Allow plain http to another machine, as on a private network
        #[arg(long)]
        allow_http: bool,
    },
    /// Open the board or a card in a browser, signed in
    #[command(after_help = "Example: relay open RLY-12")]
    Open {
        /// The card [default: the board]
        #[arg(value_name = "REF")]
        card: Option<String>,
    },
}

impl Verb {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        let done = match self {
            Verb::Sandbox { card, argv } => {
                return Ok(sandbox::run(connect(), card.as_deref(), argv)?.into());
            }
            Verb::Up(options) => up::up(options),
            Verb::Demo { exit, listen } => demo::demo(&listen, exit),
            Verb::Serve { data, listen, public_url, template } => {
                let admin_key = std::env::var("RELAY_ADMIN_KEY").ok();
                serve::serve(serve::Options { data, listen, public_url, template, admin_key })
            }
            Verb::Start { name, once, dry_run, interval } => {
                start::start(connect()?, start::Options { name, once, dry_run, interval })
            }
            Verb::Login { url, key, allow_http } => {
                output.show(login::login(&url, key, allow_http)?, |me: Identity| {
                    let role = me.role.map(|role| format!(" ({role})")).unwrap_or_default();
                    format!("Signed in to {} as {}{role}.", me.board.name, me.name)
                })
            }
            Verb::Open { card } => {
                let link = login::browser_link(&connect()?, card.as_deref())?;
                if output.is_for_a_person() {
                    login::open_in_a_browser(&link);
                }
                output.confirm(
                    serde_json::json!({"link": link}),
                    format!("This link works once:\n  {link}"),
                )
            }
        };
        done.map(|()| ExitCode::SUCCESS)
    }
}
