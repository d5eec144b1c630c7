//! The files that a person has viewed, and how they like diffs laid out. Nobody else sees either.

use std::collections::HashMap;

use crate::board::error::refuse;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::viewing::{DiffOptions, ViewedFile};
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;

impl ReadTx<'_> {
    /// The version of each file that the caller has marked as viewed, by its path.
    pub fn viewed_files(&self, card_ref: &str) -> Result<HashMap<String, String>> {
        Ok(self.db.viewed_files(self.card(card_ref)?.workspace.id, self.reviewer()?)?)
    }

    pub fn diff_options(&self) -> Result<DiffOptions> {
        Ok(self.db.diff_options(self.reviewer()?)?.unwrap_or_default())
    }
}

impl WriteTx<'_> {
    /// Sets the caller's mark on a file, or removes it.
    pub fn mark_file_viewed(&self, card_ref: &str, file: &ViewedFile) -> Result<()> {
        let workspace = self.card(card_ref)?.workspace.id;
        let user = self.reviewer()?;
        if file.path.is_empty() || file.path.len() > limits::PATH_BYTES {
            let message = format!("The path must have 1 to {} bytes.", limits::PATH_BYTES);
            return refuse(RefusalCode::Invalid, message);
        }
        if let Some(version) = &file.version {
            limits::key("a file's version", version)?;
        }
        self.db.save_viewed_file(workspace, user, file)?;
        if self.db.count_viewed_files(workspace, user)? as usize > limits::VIEWED_FILES {
            let message = format!(
                "The limit is {} viewed files on a card. Remove another mark first.",
                limits::VIEWED_FILES
            );
            return refuse(RefusalCode::TooLarge, message);
        }
        Ok(())
    }

    pub fn set_diff_options(&self, options: DiffOptions) -> Result<()> {
        Ok(self.db.save_diff_options(self.reviewer()?, options)?)
    }
}
