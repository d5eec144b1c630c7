//! Finds the board that `relay repo add` means. Other commands go to no `relay up` but their own
//! clone's, and a clone that is about to be added has none.

use std::path::Path;

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::client::Client;
use crate::client::logins::{self, Login, WorkingDirectory};
use crate::model::api::endpoints;
use crate::ops::added_clones::board_clone_of;
use crate::ops::clones;
use crate::ops::up_options::SavedUpOptions;
use crate::repo::Repo;
use crate::runner::RunnerSetup;

/// Connects to the board that the environment names. Or else it is that of the clone which the
/// command is typed in, that of the clone which is added, or the latest of the running `relay up`
/// and the boards that this machine has signed in to.
pub fn connect(added: &Repo) -> Result<Client> {
    if logins::is_chosen_by_the_environment() {
        return logins::connect(|| Ok(WorkingDirectory::Elsewhere));
    }
    let mut stored = logins::all()?;
    for repo in Repo::discover(Path::new(".")).iter().chain([added]) {
        let id = board_clone_of(repo)?;
        if id.is_some() && stored.iter().any(|login| login.clone_id == id) {
            return logins::connect(|| Ok(WorkingDirectory::InAClone { id }));
        }
    }
    stored.retain(|login| login.clone_id.is_none() || is_running(login));
    let running: Vec<_> = stored.iter().filter_map(|login| login.clone_id.as_deref()).collect();
    if running.len() > 1 {
        let mut places = Vec::new();
        for clone_id in running {
            places.extend(clones::last_seen(clone_id)?.map(|repo| repo.root));
        }
        bail!(
            "`relay up` is running in {}. Go to the one whose board you mean, and run `relay repo \
             add DIR` there.",
            places.iter().map(|root| root.display()).join(" and in ")
        );
    }
    match stored.pop() {
        Some(latest) => latest.client(),
        None => bail!(
            "There is no board to add it to. Run `relay up` in the board's first repository, or \
             `relay login URL`."
        ),
    }
}

/// The id of the clone whose `relay up` keeps this board, if one on this machine does.
pub fn clone_that_keeps(client: &Client) -> Result<Option<String>> {
    for login in logins::all()?.into_iter().rev() {
        if let Some(clone_id) = &login.clone_id
            && login.url == *client.address()
            && SavedUpOptions::exist_in(&RunnerSetup::folder_of_clone(clone_id)?)
            && is_running(&login)
        {
            return Ok(login.clone_id);
        }
    }
    Ok(None)
}

/// Whether a login's own board answers. Another may have taken its address, and not know its key.
fn is_running(login: &Login) -> bool {
    login.client().is_ok_and(|client| client.call(endpoints::GET_IDENTITY).is_ok())
}
