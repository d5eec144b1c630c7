//! The files that people have viewed, and how they like diffs laid out.

use std::collections::HashMap;

use crate::model::card::viewing::{DiffOptions, ViewedFile};
use crate::model::ids::{UserId, WorkspaceId};
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(DiffOptions { side_by_side, hide_white_space });

impl ReadDb<'_> {
    /// The version of each file that a person has marked, by its path.
    pub fn viewed_files(
        self,
        workspace: WorkspaceId,
        user: UserId,
    ) -> Result<HashMap<String, String>> {
        let rows: Vec<(String, String)> = self.all(sql!(viewing / files), (workspace, user))?;
        Ok(rows.into_iter().collect())
    }

    pub fn count_viewed_files(self, workspace: WorkspaceId, user: UserId) -> Result<u32> {
        self.value(sql!(viewing / count_files), (workspace, user))
    }

    pub fn diff_options(self, user: UserId) -> Result<Option<DiffOptions>> {
        self.optional(sql!(viewing / options), [user])
    }
}

impl WriteDb<'_> {
    /// Sets a file's mark, or removes it.
    pub fn save_viewed_file(
        self,
        workspace: WorkspaceId,
        user: UserId,
        ViewedFile { path, version }: &ViewedFile,
    ) -> Result<()> {
        match version {
            Some(version) => {
                self.execute(sql!(viewing / mark_file), (workspace, user, path, version))
            }
            None => self.execute(sql!(viewing / unmark_file), (workspace, user, path)),
        }
    }

    pub fn expire_viewed_files(self) -> Result<()> {
        self.execute(sql!(viewing / expire_files), [])
    }

    pub fn save_diff_options(self, user: UserId, options: DiffOptions) -> Result<()> {
        let DiffOptions { side_by_side, hide_white_space } = options;
        self.execute(sql!(viewing / save_options), (user, side_by_side, hide_white_space))
    }
}
