//! The check of whether the board knows this clone.

use anyhow::Result;

use crate::client::Client;
use crate::model::api::views::RepoView;
use crate::model::board::health::HealthCheck;
use crate::model::repository::Repository;
use crate::ops::repositories;
use crate::repo::Repo;

/// Finds the board's repository that this folder is in.
///
/// It adds a check, unless the board's only repository is this one or has seen no clone yet.
pub fn identify(
    client: &Client,
    repo: &Repo,
    checks: &mut Vec<HealthCheck>,
) -> Result<Option<RepoView>> {
    let mut all = repositories::all(client)?;
    if all.len() <= 1 && all.iter().all(|only| only.name == Repository::UNNAMED) {
        return Ok(all.pop());
    }
    let own = repositories::of_the_clone(client, repo)?;
    if own.is_empty() {
        let detail = format!(
            "The board has {}, and this clone is of another repository, so a runner here would get \
             no work.",
            repositories::names(&all)
        );
        checks.push(HealthCheck::warn("clone", detail, "relay repo add"));
    } else if all.len() > 1 {
        let detail = format!("On the board, this clone has {}.", repositories::names(&own));
        checks.push(HealthCheck::ok("clone", detail));
    }
    Ok(repositories::meant_by(&own, &repo.path_to(".".as_ref())?).cloned())
}
