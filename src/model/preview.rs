//! A preview: a card's app, running so that a reviewer can try it.

use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use super::board::setting::Setting;
use super::ids::{CardId, CommitId, JobId};
use super::remedy::{Message, Remedy};
use super::text;
use super::vocabulary::vocabulary;

/// How long a runner keeps a preview.
pub const LIFETIME: Duration = Duration::from_secs(30 * 60);
/// How many previews one runner has at once.
pub const PER_RUNNER_MAX: usize = 4;

/// How many seconds a preview's command may print nothing before its port has answered.
pub const SILENCE_MAX_S: u64 = 60;

/// The variable in which a preview's command gets the script that serves a Django app.
pub const DJANGO_SERVER_VARIABLE: &str = "RELAY_DJANGO_SERVER";

/// A preview that a person has asked a runner for.
#[derive(Clone, Debug)]
pub struct Preview {
    pub job_id: JobId,
    pub card_id: CardId,
    pub git_sha: CommitId,
    pub author: String,
    /// Its link, once its port has answered.
    pub url: Option<String>,
    pub ending: Option<PreviewEnding>,
    /// Why it has ended, or what is wrong with its first page.
    pub detail: Option<String>,
}

vocabulary! {
    /// How a preview ended.
    PreviewEnding { Stopped = "stopped", Failed = "failed" }
}

vocabulary! {
    /// How far a preview has come.
    PreviewStatus {
        Queued = "queued",
        Starting = "starting",
        Running = "running",
        Stopped = "stopped",
        Failed = "failed",
    }
}

impl Preview {
    pub fn status(&self, was_claimed: bool) -> PreviewStatus {
        match self.ending {
            Some(PreviewEnding::Stopped) => PreviewStatus::Stopped,
            Some(PreviewEnding::Failed) => PreviewStatus::Failed,
            None if self.url.is_some() => PreviewStatus::Running,
            None if was_claimed => PreviewStatus::Starting,
            None => PreviewStatus::Queued,
        }
    }
}

impl PreviewStatus {
    pub fn is_live(self) -> bool {
        !matches!(self, PreviewStatus::Stopped | PreviewStatus::Failed)
    }
}

/// Says that a preview has reached its [`LIFETIME`].
pub fn time_is_up() -> String {
    format!("Its {} minutes were up.", LIFETIME.as_secs() / 60)
}

/// Warns of an app whose answer to `GET /` had this status, if that shows a fault.
///
/// A sound app may have no such page, or ask for a sign-in. Django refuses a host name with 400.
pub fn first_page_warning(status: Option<u16>) -> Option<String> {
    let status = status.filter(|status| matches!(status, 400 | 500..=599))?;
    Some(format!("The app's first page answered with HTTP error {status}. Its output may say why."))
}

/// The address of a preview at this host, which by default is loopback.
///
/// Cookies ignore ports, so it never has the host name of the board at `board_url`.
pub fn link(host: Option<&str>, port: u16, board_url: &str) -> Result<String, String> {
    let mut host = host.unwrap_or("localhost");
    check_host(host)?;
    if host.eq_ignore_ascii_case(host_of(board_url)) {
        if !is_local(host) {
            return Err(format!(
                "The runner's preview_host is {host}, which is the board's host name too, so \
                 browsers would send the board's cookie there. Set it to another name or address \
                 of that machine."
            ));
        }
        host = if host == "localhost" { "127.0.0.1" } else { "localhost" };
    }
    if host.parse::<Ipv6Addr>().is_ok() {
        return Ok(format!("http://[{host}]:{port}/"));
    }
    Ok(format!("http://{host}:{port}/"))
}

/// What a person is told where a repository has no preview command. `repo` is its name, unless it is
/// the first.
pub fn no_command(repo: Option<&str>) -> Message {
    let setting = Setting::PreviewCommand;
    let lack = "has no preview command, which would serve the app on $PORT.";
    match repo {
        None => Message::from(format!("This board {lack}")).with(Remedy::ChangeSetting(setting)),
        Some(repo) => Message::from(format!("The repository {repo} {lack}"))
            .with(Remedy::SetRepoCommand { repo: repo.to_owned(), setting }),
    }
}

/// Refuses a `preview_host` that is not a host name or the address of one machine.
pub fn check_host(host: &str) -> Result<(), String> {
    let is_a_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let is_valid = match host.parse::<IpAddr>() {
        Ok(address) => !address.is_unspecified(),
        Err(_) => host.len() <= 253 && host.split('.').all(is_a_label),
    };
    if is_valid {
        return Ok(());
    }
    Err(format!(
        "preview_host cannot be {host:?}. Give the name or IP address by which browsers reach the \
         runner, with no scheme or port"
    ))
}

/// Whether a browser takes this host for its own machine.
pub fn is_local(host: &str) -> bool {
    text::is_loopback(host) || host.ends_with(".localhost")
}

/// The host name in a URL, without the brackets of an IPv6 address.
pub fn host_of(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let host = match rest.strip_prefix('[') {
        Some(address) => address.split(']').next(),
        None => rest.split([':', '/']).next(),
    };
    host.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_never_has_the_boards_host_name() {
        for (host, board, expected) in [
            (None, "http://127.0.0.1:7878", Some("http://localhost:1/")),
            (None, "http://LOCALHOST:7878", Some("http://127.0.0.1:1/")),
            (Some("127.0.0.1"), "http://127.0.0.1:7878", Some("http://localhost:1/")),
            (Some("::1"), "http://[::1]:7878", Some("http://localhost:1/")),
            (Some("fd00::7"), "https://board.example", Some("http://[fd00::7]:1/")),
            (Some("box.example"), "https://board.example/relay", Some("http://box.example:1/")),
            (Some("Board.example"), "https://board.example/relay", None),
            (Some("box.example:80"), "https://board.example", None),
            (Some("board.example/@x"), "https://board.example", None),
            (Some("0.0.0.0"), "https://board.example", None),
        ] {
            assert_eq!(link(host, 1, board).ok().as_deref(), expected, "{host:?} {board}");
        }
    }
}
