//! `relay doctor`. It changes nothing, and goes on past a check that fails.

mod failure;
mod machine;
mod pull_requests;
mod repository;
mod sandbox;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use self::failure::failure;
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::DoctorQuery;
use crate::model::api::views::BuildInfo;
use crate::model::board::health::HealthCheck;
use crate::model::text;
use crate::model::time::{Time, span};
use crate::ops::ci_files;
use crate::repo::Repo;

const CLOCKS_APART_MAX: Duration = Duration::from_secs(30);

/// Makes every check: of the board, and of the clone around the current folder if there is one.
pub fn examine(client: Result<Client>, is_deep: bool) -> Vec<HealthCheck> {
    let mut checks = Vec::new();
    let repo = Repo::discover(".".as_ref());
    let client = match reach_the_board(client, &mut checks) {
        Ok(client) => client,
        Err(error) => {
            checks.push(failure("board", &error));
            None
        }
    };
    if let Some(client) = &client {
        let mut own = None;
        if let Ok(repo) = &repo {
            match repository::identify(client, repo, &mut checks) {
                Ok(found) => own = found,
                // The checks of the board and of the clone each say what is wrong with theirs.
                Err(error) => log::debug!("The clone could not be identified. {error:#}"),
            }
        }
        let is_the_boards_clone = own.is_some();
        // A monorepo's CI is for more than one of its folders.
        own.take_if(|own| own.folder.is_some());
        let query = DoctorQuery { deep: is_deep, repo: own.as_ref().map(|own| own.name.clone()) };
        match client.call(endpoints::GET_HEALTH.query(&query)) {
            Ok(health) => {
                checks.extend(health.checks);
                if let Ok(repo) = &repo
                    && own.is_some()
                {
                    checks.push(against_ci(health.gates, &repo.root));
                }
                if let Ok(repo) = &repo
                    && is_the_boards_clone
                    && health.ships_by_pull_request
                {
                    checks.extend(pull_requests::examine(repo));
                }
            }
            Err(error) => {
                checks.push(HealthCheck::fail(
                    "health",
                    error.to_string(),
                    "Look at the daemon's log.",
                ));
            }
        }
    }
    match repo {
        Ok(repo) => checks.extend(machine::examine(&repo, client.as_ref())),
        Err(error) if Path::new(".git").exists() => checks.push(failure("repository", &error)),
        // Outside a clone there is only the board to check.
        Err(_) => {}
    }
    checks
}

/// Checks the connection to the board. Gives the client back if it has a person's or a runner's key.
fn reach_the_board(
    client: Result<Client>,
    checks: &mut Vec<HealthCheck>,
) -> Result<Option<Client>> {
    let client = client?;
    let version = client.call(endpoints::GET_VERSION)?;
    checks.push(HealthCheck::ok("board", format!("{} answers.", client.address())));
    let mut has_a_key = false;
    let key = match client.call(endpoints::GET_IDENTITY) {
        Ok(me) => match me.role {
            Some(role) => {
                has_a_key = true;
                HealthCheck::ok("key", format!("Signed in as {} ({role}).", me.name))
            }
            None => HealthCheck::ok(
                "key",
                "This is a job's token, which is not shown the board's own checks.",
            ),
        },
        Err(error) => failure("key", &error.into()),
    };
    checks.push(key);
    checks.push(compare_versions(&version, &BuildInfo::of_this_build()));
    match compare_clocks(&client) {
        Ok(check) => checks.push(check),
        Err(error) => log::debug!("The board did not give its time. {error:#}"),
    }
    Ok(has_a_key.then_some(client))
}

fn compare_versions(board: &BuildInfo, own: &BuildInfo) -> HealthCheck {
    let name =
        |version: &BuildInfo| format!("{} ({})", version.version, text::short_sha(&version.sha));
    let detail = format!("The board is {}, and this is {}.", name(board), name(own));
    if board.runner_version > own.runner_version {
        HealthCheck::fail("versions", detail + " A runner here would get no work.", "relay update")
    } else if name(board) != name(own) {
        HealthCheck::warn("versions", detail, "relay update")
    } else {
        HealthCheck::ok("versions", format!("Both are {}.", name(own)))
    }
}

fn compare_clocks(client: &Client) -> Result<HealthCheck> {
    let sent_at = Time::from(jiff::Timestamp::now());
    let boards_time = client.call(endpoints::GET_TIME)?;
    let received_at = Time::from(jiff::Timestamp::now());
    let apart = boards_time.since(received_at).max(sent_at.since(boards_time));
    if apart <= CLOCKS_APART_MAX {
        return Ok(HealthCheck::ok("clocks", "The board's clock agrees with this one."));
    }
    let detail = format!(
        "The board's clock and this one are {} apart, which shifts usage limits and ages.",
        span(apart)
    );
    let fix = "Turn on time sync on both, as with `timedatectl set-ntp true`.";
    Ok(HealthCheck::warn("clocks", detail, fix))
}

/// Compares CI with the gates. `gates` has each flow's shell lines, by its key.
fn against_ci(gates: BTreeMap<String, String>, checkout: &Path) -> HealthCheck {
    for (flow, lines) in gates {
        if let Some(finding) = ci_files::against_ci(&flow, lines, checkout) {
            let detail = format!("No gate of the flow {flow} runs {}", finding.evidence);
            return HealthCheck::warn("ci", detail, finding.fix);
        }
    }
    HealthCheck::ok("ci", "CI has no check that the gates lack.")
}
