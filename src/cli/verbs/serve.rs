//! Running a board: `relay up`, `demo` and `serve`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::ops::{demo, serve, up};

/// Run a board and a runner for this repository
#[derive(Args)]
#[command(after_help = "Example: relay up --verify \"make test\" --copy .env")]
pub struct UpArgs {
    #[command(flatten)]
    options: up::UpOptions,
}

impl UpArgs {
    pub fn run(self) -> Result<()> {
        up::up(self.options)
    }
}

/// Try Relay on a sample repository, with no model, key or network
#[derive(Args)]
#[command(after_help = "Example: relay demo --exit")]
pub struct DemoArgs {
    /// Answer and approve too, and exit 0 only if every card landed
    #[arg(long)]
    exit: bool,
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: String,
}

impl DemoArgs {
    pub fn run(self) -> Result<()> {
        demo::demo(&self.listen, self.exit)
    }
}

/// Run the board alone, for a team
#[derive(Args)]
#[command(after_help = "On a new board, RELAY_ADMIN_KEY becomes the first admin's key.\n\n\
    Example: relay serve --data /var/lib/relay --public-url https://relay.example.com")]
pub struct ServeArgs {
    /// Where the board is kept [default: under your data directory]
    #[arg(long, value_name = "DIR", env = "RELAY_DATA")]
    data: Option<PathBuf>,
    /// The address to listen on
    #[arg(long, value_name = "ADDR", env = "RELAY_LISTEN", default_value = serve::DEFAULT_LISTEN)]
    listen: String,
    /// The address that people use, if a proxy stands in front
    #[arg(long, value_name = "URL", env = "RELAY_PUBLIC_URL")]
    public_url: Option<String>,
    /// For a new board: a built-in template's name, or a file
    #[arg(long, value_name = "T", env = "RELAY_TEMPLATE")]
    template: Option<String>,
}

impl ServeArgs {
    pub fn run(self) -> Result<()> {
        let ServeArgs { data, listen, public_url, template } = self;
        let admin_key = std::env::var("RELAY_ADMIN_KEY").ok();
        serve::serve(serve::ServeOptions { data, listen, public_url, template, admin_key })
    }
}
