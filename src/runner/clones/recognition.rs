//! Shows a clone to a board that has had work, and has never been told which repository that was in.

use anyhow::Result;

use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::views::RepoView;
use crate::model::repository::CloneIdentity;
use crate::repo::Repo;

/// If the clone has a commit by which the board knows a repository, has the board take it for that
/// one, and returns that.
pub fn recognise_by_commits(
    client: &Client,
    repo: &Repo,
    identity: &CloneIdentity,
) -> Result<Option<RepoView>> {
    for known in client.call(endpoints::LIST_REPOS)? {
        for commit in &known.known_by_commits {
            if repo.has_commit(commit)? {
                let own = client.call(endpoints::RECOGNISE_CLONE.body(identity))?;
                return Ok(own.into_iter().find(|own| own.id == known.id));
            }
        }
    }
    Ok(None)
}
