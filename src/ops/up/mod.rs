//! `relay up`: a board and its runner for one repository, in one process.

mod checks;
mod introduction;

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};

use crate::board::{self, WriteTx};
use crate::client::Client;
use crate::client::logins::{self, Login};
use crate::model::api::requests::NewKey;
use crate::model::board::access::Role;
use crate::ops::detect::{self, DetectedCommands};
use crate::ops::local_board::LocalBoard;
use crate::ops::process::say;
use crate::ops::up_options::SavedUpOptions;
pub use crate::ops::up_options::UpOptions;
use crate::ops::{clones, default_branch, login, serve, templates, warnings};
use crate::repo::Repo;
use crate::runner::{self, RunnerSetup};

/// Starts the board and its runner, tells the person what it found, and runs until Ctrl-C.
pub fn up(options: UpOptions) -> Result<()> {
    let template = options.template.as_deref().map(templates::template).transpose()?;
    let mut setup = clones::open(&options.repo)?;
    say_if_below_the_top(&options.repo, &setup.repo)?;
    default_branch::follow(&mut setup)?;
    let mut saved = SavedUpOptions::read(&setup.folder)?;
    saved.update(&options)?;
    saved.apply_to(&mut setup.config);
    if options.unconfined {
        setup.config.confine = false;
    }

    let data = saved.data_folder(&setup.repo.id()?)?;
    let listen = saved.listen.as_deref().unwrap_or(serve::DEFAULT_LISTEN);
    let mut detected = detect_the_commands(&setup, options.verify.as_deref())?;
    if saved.wants_no_preview {
        detected.preview = None;
    }
    let local = LocalBoard::open(setup, &data, listen, template, {
        let detected = detected.clone();
        move |tx, is_new| {
            set_the_commands(tx, options, &detected, is_new)?;
            checks::check_that_a_card_could_finish(tx, &detected)
        }
    })?;
    saved.save(&local.setup.folder)?;

    let executor = local.setup.executor(&local.setup.folder)?;
    let sandbox = &executor.sandbox;
    let name = persons_name(&local.setup.repo)?;
    let link = sign_in(&local, &name)?;
    introduction::say_what_was_found(&local, sandbox.state(), &detected)?;
    introduction::say_what_to_do_next(&local, &name, &link)?;
    warnings::warn_of_trouble(&local.setup, sandbox.state())?;
    checks::warn_of_missing_agent_clis(&local, sandbox)?;
    checks::warn_of_missing_programs(&local)?;
    checks::mention_other_boards(&local, &data)?;
    local.announce_the_inbox();
    login::open_in_a_browser(&link);

    let events = runner::events();
    let watch = default_branch::DefaultBranchWatch::start(&local.setup, events.0.clone())?;
    local.run(executor, events)?;
    watch.start_again_if_it_changed()
}

fn say_if_below_the_top(folder: &Path, repo: &Repo) -> Result<()> {
    if let Ok(below) = folder.canonicalize()?.strip_prefix(&repo.root)
        && below != Path::new("")
    {
        say(format!(
            "Relay works on the whole repository at {}, not only on {}. Set-up and the tests run \
             at its top.\n",
            repo.root.display(),
            below.display()
        ));
    }
    Ok(())
}

/// Guesses the commands from the base, which is what cards start from. The checkout may be on
/// another branch, or have files that are ignored.
fn detect_the_commands(setup: &RunnerSetup, given: Option<&str>) -> Result<DetectedCommands> {
    let mut detected = DetectedCommands::default();
    // The manifest may be in a commit that is still to be pushed, of which the person is warned.
    for revision in [setup.base.full_ref().as_str(), "HEAD"] {
        if let Some(commit) = setup.repo.commit_of(revision)? {
            detected = detect::guess(&setup.repo.files_of(&commit)?, given);
        }
        if detected.verify.is_some() || detected.setup.is_some() || detected.preview.is_some() {
            break;
        }
    }
    Ok(detected)
}

/// Sets the board's commands: as the flags give them, or else as they are, or else as detected.
fn set_the_commands(
    tx: &mut WriteTx,
    options: UpOptions,
    detected: &DetectedCommands,
    is_new: bool,
) -> board::Result<()> {
    let current = tx.info().settings.clone();
    let verify = options.verify.or(current.verify_command).or(detected.verify.clone());
    let mut setup = options.setup.or(current.setup_command);
    // On a board that is not new, a person may have cleared it.
    if setup.is_none() && is_new {
        setup = detected.setup.clone();
    }
    let preview = options.preview.or(current.preview_command).or(detected.preview.clone());
    let mut changes = Map::new();
    changes.insert("verify_command".to_owned(), Value::from(verify));
    changes.insert("setup_command".to_owned(), Value::from(setup));
    changes.insert("preview_command".to_owned(), Value::from(preview));
    tx.change_settings(&changes)?;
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
