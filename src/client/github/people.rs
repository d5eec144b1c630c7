//! Accounts on GitHub, and what each may do in the repository.

use serde::Deserialize;

use super::api::GitHub;
use super::error::{Error, Result};
use crate::model::forge::Permission;
use crate::model::text::segment;

/// An account, as a reply names it.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Account {
    pub login: String,
}

/// An account's access to a repository. GitHub gives `maintain` as `write`, and `triage` as `read`.
#[derive(Deserialize)]
struct Access {
    permission: String,
}

impl GitHub {
    /// The name of the account that `gh` is signed in as.
    pub fn signed_in_as(&self) -> Result<String> {
        Ok(self.get("user")?.json::<Account>()?.login)
    }

    /// What a person may do in the repository, through any team or organisation.
    ///
    /// The `author_association` on what they write cannot tell: it shows a private member of an
    /// organisation as a `CONTRIBUTOR`, and a `MEMBER` may have no access at all.
    pub fn permission_of(&self, login: &str) -> Result<Permission> {
        let path = self.path(&format!("collaborators/{}/permission", segment(login)));
        let access: Access = match self.get(&path) {
            // The account has been deleted, or is an app's.
            Err(Error::NotFound { .. }) => return Ok(Permission::None),
            reply => reply?.json()?,
        };
        Ok(match access.permission.as_str() {
            "admin" => Permission::Admin,
            "write" => Permission::Write,
            "read" => Permission::Read,
            _ => Permission::None,
        })
    }
}
