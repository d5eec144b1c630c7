//! When a card's repository and base are worth naming, and how a list names them.

use crate::board::{ReadTx, Result};
use crate::model::ids::CardId;
use crate::model::repository::Repository;
use crate::model::workspace::Workspace;

impl ReadTx<'_> {
    pub fn has_several_repositories(&self) -> Result<bool> {
        Ok(self.all_repositories()?.iter().filter(|repo| !repo.is_removed).count() > 1)
    }

    /// The base that a person has named for a card, if any.
    pub fn chosen_base_of(&self, card: CardId) -> Result<Option<String>> {
        Ok(self.db.card(card)?.workspace.chosen_base().map(str::to_owned))
    }

    /// Names whichever of a workspace's repository and base a reader could not take for granted.
    pub(in crate::board) fn repo_label(
        &self,
        workspace: &Workspace,
        repo: &Repository,
    ) -> Result<Option<String>> {
        let names_the_repo = repo.is_removed || self.has_several_repositories()?;
        let unusual_base =
            workspace.chosen_base().filter(|base| repo.base.as_deref() != Some(base));
        Ok(match (names_the_repo, unusual_base) {
            (true, Some(base)) => Some(format!("{} → {base}", repo.name)),
            (true, None) => Some(repo.name.clone()),
            (false, Some(base)) => Some(format!("→ {base}")),
            (false, None) => None,
        })
    }
}
