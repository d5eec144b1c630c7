//! Gives the repository in which `relay up` is typed its set-up, test and preview commands.

use std::path::PathBuf;

use anyhow::Result;

use super::checks;
use crate::board::{self, WriteTx};
use crate::model::api::requests::RepoPatch;
use crate::model::refusal::RefusalCode;
use crate::model::repository::{CloneIdentity, RepoCommands};
use crate::ops::detect::{self, DetectedCommands};
use crate::ops::local_board::LocalBoard;
use crate::ops::process::say;
use crate::ops::repositories;
use crate::ops::up_options::UpOptions;
use crate::runner::RunnerSetup;

/// The commands that the flags give and those that were detected, with where that was.
#[derive(Clone)]
pub struct TypedCommands {
    /// They are for the whole of the board's own clone. In any other, nothing is detected.
    pub detected: DetectedCommands,
    given: RepoCommands,
    clone: CloneIdentity,
    root: PathBuf,
    /// The path from the clone's top to where `relay up` was typed.
    folder: String,
    is_the_boards_clone: bool,
}

impl TypedCommands {
    pub fn in_the_boards_clone(
        setup: &RunnerSetup,
        options: &UpOptions,
        wants_no_preview: bool,
    ) -> Result<TypedCommands> {
        let given = options.verify.as_deref();
        let mut detected = detect::guess_on_the_base(&setup.repo, &setup.base, "", given)?;
        if wants_no_preview {
            detected.preview = None;
        }
        let typed = TypedCommands::in_an_added_clone(setup, options)?;
        Ok(TypedCommands { detected, is_the_boards_clone: true, ..typed })
    }

    pub fn in_an_added_clone(setup: &RunnerSetup, options: &UpOptions) -> Result<TypedCommands> {
        Ok(TypedCommands {
            detected: DetectedCommands::default(),
            given: RepoCommands {
                verify_command: options.verify.clone(),
                setup_command: options.setup.clone(),
                preview_command: options.preview.clone(),
                test_paths: None,
            },
            clone: setup.repo.identity(&setup.base)?,
            root: setup.repo.root.clone(),
            folder: setup.repo.path_to(&options.repo)?,
            is_the_boards_clone: false,
        })
    }

    /// Sets the repository's commands: as the flags give them, or else as they are, or else as
    /// detected. It then refuses a board on which no card could finish.
    pub fn apply(self, tx: &mut WriteTx, is_new: bool) -> board::Result<()> {
        if self.is_the_boards_clone {
            tx.take_for_the_original_repository(&self.clone)?;
        }
        let own = tx.identify_clone(&self.clone)?;
        let Some(repo) = repositories::meant_by(&own, &self.folder) else {
            if self.given == RepoCommands::default() {
                return checks::check_that_a_card_could_finish(tx, &DetectedCommands::default());
            }
            let message = "This folder is in none of the board's repositories, so there is none to \
                           give that command. Start without it, and then run `relay repo edit`.";
            return Err(RefusalCode::Invalid.because(message).into());
        };
        let detected = if repo.folder.is_none() { self.detected } else { Default::default() };
        let current = repo.commands.clone();
        let mut setup = self.given.setup_command.or(current.setup_command);
        // On a board that is not new, a person may have cleared it.
        if setup.is_none() && is_new {
            setup = detected.setup.clone();
        }
        let verify = self.given.verify_command.or(current.verify_command);
        let preview = self.given.preview_command.or(current.preview_command);
        let wanted = RepoCommands {
            verify_command: verify.or(detected.verify.clone()),
            setup_command: setup,
            preview_command: preview.or(detected.preview.clone()),
            test_paths: current.test_paths,
        };
        if wanted != repo.commands {
            let patch = RepoPatch {
                verify_command: Some(wanted.verify_command),
                setup_command: Some(wanted.setup_command),
                preview_command: Some(wanted.preview_command),
                ..RepoPatch::default()
            };
            tx.edit_repo(&repo.name, patch)?;
        }
        checks::check_that_a_card_could_finish(tx, &detected)
    }

    /// Tells someone in a sub-folder that Relay works on the whole clone, unless the board has that
    /// folder as a repository.
    pub fn say_if_typed_below_the_top(&self, local: Option<&LocalBoard>) -> Result<()> {
        if self.folder.is_empty() {
            return Ok(());
        }
        if let Some(local) = local {
            let own = local.repositories_of(&self.clone)?;
            if repositories::meant_by(&own, &self.folder).is_none_or(|repo| repo.folder.is_some()) {
                return Ok(());
            }
        }
        say(format!(
            "Relay works on the whole repository at {}, not only on {}. Set-up and the tests run \
             at its top.\n",
            self.root.display(),
            self.folder
        ));
        Ok(())
    }
}
