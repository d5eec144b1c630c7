//! `relay up`: a board and its runner, in one process. The board is made for one clone, and serves
//! those that are added to it too.

mod board_clone;
mod checks;
mod commands;
mod introduction;
mod other_clones;

use std::sync::Arc;

use anyhow::Result;

use self::commands::TypedCommands;
use self::other_clones::OtherClones;
use crate::client::Client;
use crate::client::logins::{self, Login};
use crate::model::api::requests::NewKey;
use crate::model::board::access::Role;
use crate::ops::default_branch::{self, DefaultBranchWatch};
use crate::ops::local_board::LocalBoard;
use crate::ops::up_options::SavedUpOptions;
pub use crate::ops::up_options::UpOptions;
use crate::ops::{clones, login, serve, templates, warnings};
use crate::repo::Repo;
use crate::runner::{self, ReadyClone, RunnerClones, RunnerSetup};

/// Starts the board and its runner, tells the person what it found, and runs until Ctrl-C.
pub fn up(options: UpOptions) -> Result<()> {
    let template = options.template.as_deref().map(templates::template).transpose()?;
    let typed_in = clones::find(&options.repo)?;
    let mut setup = board_clone::open(&typed_in, &options)?;
    default_branch::follow(&mut setup)?;
    let mut saved = SavedUpOptions::read(&setup.folder)?;
    saved.update_for_the_board(&options)?;
    let commands = take_up_the_clones_flags(typed_in, &setup, &mut saved, &options)?;
    saved.apply_to(&mut setup.config);
    if options.unconfined {
        setup.config.confine = false;
    }

    let data = saved.data_folder(&setup.repo.id()?)?;
    let listen = saved.listen.as_deref().unwrap_or(serve::DEFAULT_LISTEN);
    let opened = LocalBoard::open(setup, &data, listen, template, {
        let commands = commands.clone();
        move |tx, is_new| commands.apply(tx, is_new)
    });
    commands.say_if_typed_below_the_top(opened.as_ref().ok())?;
    let local = Arc::new(opened?);
    saved.save(&local.setup.folder)?;
    board_clone::take_over_added_clones(&local.setup, &data)?;

    let events = runner::events();
    let watch = DefaultBranchWatch::new(events.0.clone())?;
    watch.add(&local.setup);
    let mut clones = vec![ReadyClone::new(Arc::clone(&local.setup))?];
    let mut others = OtherClones::new(&local, saved, options.unconfined, watch.clone());
    clones.extend(others.open_new_ones()?);
    introduce(&local, &clones, &commands)?;
    checks::mention_other_boards(&local, &data)?;
    local.announce_the_inbox();

    let changes = Some(others.keep_following());
    local.run(RunnerClones { at_the_start: clones, changes }, events)?;
    watch.start_again_if_it_changed()
}

/// Remembers the flags that concern the clone in which they were typed, and reads its commands.
/// `saved` are the options of the board's own clone.
fn take_up_the_clones_flags(
    typed_in: Repo,
    setup: &RunnerSetup,
    saved: &mut SavedUpOptions,
    options: &UpOptions,
) -> Result<TypedCommands> {
    if typed_in.common_dir == setup.repo.common_dir {
        saved.update_for_the_clone(options)?;
        return TypedCommands::in_the_boards_clone(setup, options, saved.wants_no_preview);
    }
    let added = RunnerSetup::read(typed_in)?;
    let mut own = SavedUpOptions::read(&added.folder)?;
    own.update_for_the_clone(options)?;
    own.save(&added.folder)?;
    TypedCommands::in_an_added_clone(&added, options)
}

/// Signs this machine in, says what was found and what to do next, and warns of what is amiss.
fn introduce(local: &LocalBoard, clones: &[ReadyClone], commands: &TypedCommands) -> Result<()> {
    let name = persons_name(&local.setup.repo)?;
    let link = sign_in(local, &name)?;
    introduction::say_what_was_found(local, clones, &commands.detected)?;
    introduction::say_what_to_do_next(local, &name, &link)?;
    for clone in clones {
        warnings::warn_of_trouble(clone, clones.len() > 1)?;
        checks::warn_of_missing_programs(local, clone)?;
    }
    checks::warn_of_missing_agent_clis(local, &clones[0].executor.sandbox)?;
    login::open_in_a_browser(&link);
    Ok(())
}

fn persons_name(repo: &Repo) -> Result<String> {
    let name = repo.setting("user.name")?.or(std::env::var("USER").ok());
    match name {
        Some(name) if !name.trim().is_empty() => Ok(name),
        _ => Ok("admin".to_owned()),
    }
}

/// Signs this machine in as an admin. Returns a link that does the same for a browser.
fn sign_in(local: &LocalBoard, name: &str) -> Result<String> {
    let clone_id = Some(local.setup.repo.id()?);
    let stored = logins::all()?.into_iter().find(|login| login.clone_id == clone_id);
    let admin = NewKey { name: name.to_owned(), role: Role::Admin };
    let key = local.key_for(&admin, stored.map(|login| login.key))?;
    let link = login::browser_link(&Client::new(local.address.clone(), key.clone()), None)?;
    logins::store(Login { url: local.address.clone(), key, allow_http: true, clone_id })?;
    Ok(link)
}
