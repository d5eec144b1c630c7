//! The rules that agents follow.

use crate::model::board::rule::Rule;
use crate::model::ids::{RepoId, RuleId};
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Rule { id, repo_id, text, author, created_at, card_id, path, line });

impl ReadDb<'_> {
    pub fn rules(self) -> Result<Vec<Rule>> {
        self.all(sql!(rules / all), [])
    }

    pub fn find_rule(self, id: RuleId) -> Result<Option<Rule>> {
        self.optional(sql!(rules / get), [id])
    }

    /// The whole board's rules, and this repository's if one is given, oldest first.
    pub fn rules_in_force(self, repo: Option<RepoId>) -> Result<Vec<Rule>> {
        self.all(sql!(rules / in_force), [repo])
    }
}

impl WriteDb<'_> {
    pub fn insert_rule(self, rule: &Rule) -> Result<RuleId> {
        self.save(sql!(rules / insert), rule)?;
        Ok(RuleId(self.inserted_id()))
    }

    pub fn remove_rule(self, id: RuleId) -> Result<()> {
        self.execute(sql!(rules / remove), [id])
    }
}
