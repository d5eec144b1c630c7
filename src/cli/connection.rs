//! What a verb that needs the board is given: a client, and the output that it prints to.

use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::confirm;
use super::output::{Output, for_a_terminal};
use crate::client::logins::{self, WorkingDirectory};
use crate::client::{Client, Received};
use crate::model::api::description::PreparedEndpoint;
use crate::model::api::description::reply::JsonReply;
use crate::model::api::endpoints;
use crate::ops::{added_clones, repositories};
use crate::repo::Repo;

/// A command's connection to its board.
pub struct Connection<'a> {
    pub client: Client,
    pub output: &'a Output,
}

impl<'a> Connection<'a> {
    pub fn open(output: &'a Output) -> Result<Connection<'a>> {
        Ok(Connection { client: connect()?, output })
    }

    /// Sends a request, and first tells of any other work that it would stop or release.
    pub fn send<Q, R: JsonReply>(
        &self,
        endpoint: PreparedEndpoint<Q, R>,
    ) -> Result<Received<R::Value>> {
        confirm::send(&self.client, self.output, &endpoint.into_request()).map(Received::new)
    }

    /// Sends a request, and prints its reply. `render` lays that out for a person.
    pub fn show<Q, R: JsonReply<Value: DeserializeOwned>>(
        &self,
        endpoint: PreparedEndpoint<Q, R>,
        render: impl FnOnce(R::Value) -> String,
    ) -> Result<()> {
        self.output.show(self.send(endpoint)?, render)
    }

    /// Sends a request, and prints its reply. A person gets the sentence instead.
    pub fn say<Q, R: JsonReply>(
        &self,
        endpoint: PreparedEndpoint<Q, R>,
        sentence: &str,
    ) -> Result<()> {
        self.output.say(self.send(endpoint)?, sentence)
    }

    /// Asks for something that only adds to what a person is shown, so that the verb succeeds
    /// without it. Its text is safe to put on a terminal.
    pub fn try_to_get<Q, R: JsonReply<Value: DeserializeOwned>>(
        &self,
        endpoint: PreparedEndpoint<Q, R>,
    ) -> Option<R::Value> {
        match self.send(endpoint).and_then(for_a_terminal) {
            Ok(value) => Some(value),
            Err(error) => {
                log::debug!("Part of the output is left out. {error:#}");
                None
            }
        }
    }

    /// Whether what a person is shown needs to name a repository.
    pub fn has_several_repositories(&self) -> bool {
        self.try_to_get(endpoints::LIST_REPOS).is_some_and(|repos| repos.len() > 1)
    }
}

/// Makes a client for the board that a command in this directory goes to.
pub fn connect() -> Result<Client> {
    connect_in(".".as_ref())
}

/// Makes a client for the board that a command in another folder would go to.
pub fn connect_in(folder: &Path) -> Result<Client> {
    logins::connect(|| match Repo::discover(folder) {
        Ok(repo) => Ok(WorkingDirectory::InAClone { id: added_clones::board_clone_of(&repo)? }),
        Err(_) => Ok(WorkingDirectory::Elsewhere),
    })
}

/// The name of the repository for new cards: the one that is `given`, or else the clone or folder
/// that the command is run in. It is `None` where the board decides, as in a job.
pub fn this_boards_repository(client: &Client, given: Option<String>) -> Result<Option<String>> {
    match given {
        Some(name) if !name.trim().is_empty() => Ok(Some(name)),
        _ => repositories::of_this_folder(client),
    }
}

/// Finds the clone that the command is run in.
pub fn this_repository() -> Result<Repo> {
    Repo::discover(".".as_ref())
}
