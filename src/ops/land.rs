//! `relay land` and `relay git-fetch`, which a flow's nodes run in their worktree.

use std::time::{Duration, Instant};

use anyhow::Result;
use backon::{BlockingRetryable, ExponentialBuilder};

pub use super::ship_node::ShipResult;
use super::ship_node::{ShipNode, variable};
use crate::client::Client;
use crate::model::run::Outcome;
use crate::model::time::span;
use crate::repo::{BaseBranch, RemoteOutage, Repo};
use crate::runner::job::outcome::NodeResult;
use crate::runner::job::requests::{self, JobRequest};
use crate::runner::publisher::Publisher;

const FETCH_WAIT_MAX: Duration = Duration::from_secs(60);

/// The flags of `relay land`.
#[derive(Clone, Copy)]
pub struct LandOptions {
    pub rebase_only: bool,
    pub unreviewed: bool,
    pub keep_commits: bool,
}

/// Lands the node's card on the base, or only rebases it.
pub fn land(connect: impl FnOnce() -> Result<Client>, options: LandOptions) -> Result<ShipResult> {
    ShipNode::run("land", connect, |node| {
        let result = if options.rebase_only {
            rebase(node, options.unreviewed)?
        } else {
            node.with_approval(options.unreviewed, |landing, tested| {
                node.refuse_an_open_alarm()?;
                landing.land(tested, options.keep_commits)
            })?
        };
        Ok(ShipResult::Final(result))
    })
}

fn rebase(node: &ShipNode, unreviewed: bool) -> Result<NodeResult> {
    let result = node.with_approval(unreviewed, |landing, _| {
        let finding = landing.rebase(|salvage| node.comment(&salvage.to_string()))?;
        // Relay's own runner does this in the sandbox, from addresses that the base names.
        if std::env::var_os(requests::VARIABLE).is_none() {
            node.tree.update_submodules()?;
        }
        Ok(finding)
    })?;
    if result.landed_sha.is_none() {
        return Ok(result);
    }
    // The flow goes past the tests to the node that records the landing.
    Ok(NodeResult::new(Outcome::Partial, format!("It is already on {}.", node.publisher.base)))
}

/// Brings the base up to date, and returns its name. It waits a while for a remote that is out of
/// reach, but not so long that an agent's CLI would stop the command.
pub fn git_fetch() -> Result<String> {
    let backoff = ExponentialBuilder::new()
        .with_jitter()
        .with_max_delay(Duration::from_secs(8))
        .without_max_times();
    let began = Instant::now();
    fetch_the_base
        .retry(backoff)
        .when(|error| error.is::<RemoteOutage>() && began.elapsed() < FETCH_WAIT_MAX)
        .notify(|error, wait| log::warn!("{}. Trying again in {}.", error.root_cause(), span(wait)))
        .call()
}

/// Fetches the base once, and returns its name. In a job, the runner does the fetching.
fn fetch_the_base() -> Result<String> {
    if requests::ask_the_runner(&JobRequest::FetchTheBase)?.is_some() {
        return variable("RELAY_BASE");
    }
    let repo = Repo::discover(&std::env::current_dir()?)?;
    let base = match std::env::var("RELAY_BASE") {
        Ok(name) => BaseBranch::named(&repo, &name)?,
        Err(_) => BaseBranch::detect(&repo)?,
    };
    let publisher = Publisher::new(repo, base);
    publisher.fetch_base()?;
    Ok(publisher.base.to_string())
}
