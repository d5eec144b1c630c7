//! `relay doctor`. It changes nothing, and goes on past a check that fails.

mod machine;
mod sandbox;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::DoctorQuery;
use crate::model::api::views::{Identity, Version};
use crate::model::board::health::Check;
use crate::model::text;
use crate::model::time::{Time, span};
use crate::ops::audit;
use crate::repo::Repo;

const CLOCKS_APART_MAX: Duration = Duration::from_secs(30);

pub fn examine(client: Result<Client>, is_deep: bool) -> Vec<Check> {
    let (mut checks, repo) = (Vec::new(), Repo::discover(".".as_ref()));
    let client = reach_the_board(client, &mut checks);
    if let Some(client) = &client {
        match client.call(endpoints::GET_HEALTH.query(&DoctorQuery { deep: is_deep })) {
            Ok(health) => {
                checks.extend(health.checks);
                checks.extend(repo.as_ref().ok().map(|repo| against_ci(health.gates, &repo.root)));
            }
            Err(error) => {
                checks.push(Check::fail("health", error.to_string(), "Look at the daemon's log."))
            }
        }
    }
    match repo {
        Ok(repo) => checks.extend(machine::examine(&repo, client.as_ref())),
        Err(error) if Path::new(".git").exists() => checks.push(failure("repository", &error)),
        Err(_) => {}
    }
    checks
}

/// Gives the client back if the board takes its key.
fn reach_the_board(client: Result<Client>, checks: &mut Vec<Check>) -> Option<Client> {
    let client = client.inspect_err(|error| checks.push(failure("board", error))).ok()?;
    let board: Version = client
        .call(endpoints::GET_VERSION)
        .map_err(|error| checks.push(failure("board", &error.into())))
        .ok()?;
    checks.push(Check::ok("board", format!("{} answers.", client.address())));
    let me = client.call(endpoints::GET_IDENTITY).map_err(anyhow::Error::from);
    checks.push(match &me {
        Ok(Identity { name, role: Some(role), .. }) => {
            Check::ok("key", format!("Signed in as {name} ({role})."))
        }
        Ok(_) => {
            Check::ok("key", "This is a job's token, which is not shown the board's own checks.")
        }
        Err(error) => failure("key", error),
    });
    checks.push(compare_versions(&board, &Version::of_this_build()));
    checks.extend(compare_clocks(&client));
    me.is_ok_and(|me| me.role.is_some()).then_some(client)
}

fn compare_versions(board: &Version, own: &Version) -> Check {
    let name =
        |version: &Version| format!("{} ({})", version.version, text::short_sha(&version.sha));
    let detail = format!("The board is {}, and this is {}.", name(board), name(own));
    if board.runner_version > own.runner_version {
        Check::fail("versions", detail + " A runner here would get no work.", "relay update")
    } else if name(board) != name(own) {
        Check::warn("versions", detail, "relay update")
    } else {
        Check::ok("versions", format!("Both are {}.", name(own)))
    }
}

fn compare_clocks(client: &Client) -> Option<Check> {
    let (sent, board, received) = (
        Time::from(jiff::Timestamp::now()),
        client.call(endpoints::GET_TIME).ok()?,
        Time::from(jiff::Timestamp::now()),
    );
    let apart = board.since(received).max(sent.since(board));
    Some(match apart > CLOCKS_APART_MAX {
        true => Check::warn(
            "clocks",
            format!(
                "The board's clock and this one are {} apart, which shifts usage limits and ages.",
                span(apart)
            ),
            "Turn on time sync on both, as with `timedatectl set-ntp true`.",
        ),
        false => Check::ok("clocks", "The board's clock agrees with this one."),
    })
}

fn against_ci(gates: BTreeMap<String, String>, checkout: &Path) -> Check {
    match gates.into_iter().find_map(|(flow, lines)| audit::against_ci(&flow, lines, checkout)) {
        None => Check::ok("ci", "CI has no check that the gates lack."),
        Some(finding) => Check::warn(
            "ci",
            format!("No gate of the flow {} runs {}", finding.flow_key, finding.evidence),
            finding.fix,
        ),
    }
}

/// Relay's errors name the cause, and then the next step.
fn failure(check: &str, error: &anyhow::Error) -> Check {
    let said = text::one_line(&format!("{error:#}"));
    let (cause, fix) = said.rsplit_once(". ").unwrap_or((&said, "Mend that, and run this again."));
    Check::fail(check, format!("{}.", cause.trim_end_matches('.')), fix)
}
