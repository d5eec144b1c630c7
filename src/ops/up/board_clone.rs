//! Finds the clone whose board `relay up` starts. That is the one which it is typed in, unless that
//! has been added to another's board.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::ops::added_clones::AddedClone;
use crate::ops::clones;
use crate::ops::process::say;
use crate::ops::up_options::{SavedUpOptions, UpOptions};
use crate::repo::Repo;
use crate::runner::RunnerSetup;

/// Locks that clone. With `--data`, a clone keeps the board that it names itself, wherever it was.
pub fn open(typed_in: &Repo, options: &UpOptions) -> Result<RunnerSetup> {
    let Some(mut added) = AddedClone::of(typed_in)? else { return clones::open(typed_in.clone()) };
    let data = SavedUpOptions::of_clone(&added.board_clone)?.data_folder(&added.board_clone)?;
    let last_seen = clones::last_seen(&added.board_clone)?;
    let board_clone =
        last_seen.filter(|repo| repo.existing_id().as_ref() == Some(&added.board_clone));
    if let Some(named) = &options.data
        && (board_clone.is_none() || std::path::absolute(named)? != data)
    {
        let setup = clones::open(typed_in.clone())?;
        added.forget()?;
        return Ok(setup);
    }
    let Some(board_clone) = board_clone else {
        bail!(
            "This clone is on a board that was made in another, which is no longer where it was. If \
             that has moved, run `relay up` in its new place. To keep the board from this clone, \
             run `relay up --data {}`.",
            shlex::try_quote(&data.to_string_lossy())?
        );
    };
    if added.repo.common_dir != typed_in.common_dir {
        added.repo = typed_in.clone();
        added.save()?;
    }
    let fact = format!("This clone is on the board of {}", board_clone.root.display());
    let setup = clones::open(board_clone).with_context(|| fact.clone())?;
    say(format!("{fact}, so that one starts.\n"));
    Ok(setup)
}

/// Has this clone serve those that were added to its board while another clone kept that.
pub fn take_over_added_clones(setup: &RunnerSetup, data: &Path) -> Result<()> {
    let own_id = setup.repo.id()?;
    for mut added in AddedClone::all()? {
        let keeper = &added.board_clone;
        if *keeper != own_id && SavedUpOptions::of_clone(keeper)?.data_folder(keeper)? == data {
            added.board_clone = own_id.clone();
            added.save()?;
        }
    }
    Ok(())
}
