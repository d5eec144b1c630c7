//! `relay repo add`: puts a clone or one of its folders on a board, with the commands that it finds.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use backon::{BackoffBuilder, ConstantBuilder};

use super::board_to_add_to;
use super::description::describe_commands;
use super::lookup::{self, base_named, usual_base};
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::requests::NewRepo;
use crate::model::api::views::RepoView;
use crate::model::repository::CloneIdentity;
use crate::model::text;
use crate::ops::added_clones::AddedClone;
use crate::ops::detect::{self, DetectedCommands};
use crate::ops::up_options::SavedUpOptions;
use crate::ops::{clones, default_branch};
use crate::repo::{BaseBranch, Repo};
use crate::runner::publisher::Publisher;
use crate::runner::{RunnerSetup, recognise_by_commits};
use crate::store::Store;

/// For about ten seconds, while `relay up` tries the clone's sandbox.
const UNTIL_IT_IS_SERVED: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(50)).with_max_times(200);

/// The arguments of `relay repo add`.
#[derive(clap::Args)]
pub struct AddOptions {
    /// A clone, or a folder of a monorepo
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// What the board calls it [default: the folder's name]
    #[arg(long, value_name = "N")]
    name: Option<String>,
    /// The repository of that name has moved to this clone's remote, and is to land only there
    #[arg(long, conflicts_with_all = ["base", "verify", "setup", "preview"])]
    moved: bool,
    /// The branch that its cards land on [default: the remote's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// The command that runs its tests, if not the one detected
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// The command that makes a new worktree ready, if not the one detected; "" for none
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// The command that serves its app on $PORT, if not the one detected; "" for none
    #[arg(long, value_name = "CMD")]
    preview: Option<String>,
}

/// A repository that is on the board now, and what the person is told of it.
pub struct AddedRepo {
    pub repo: RepoView,
    pub lines: Vec<String>,
}

/// Adds a repository. If `relay up` keeps the board on this machine, that serves the clone from now on.
pub fn add(options: AddOptions) -> Result<AddedRepo> {
    ensure!(
        options.folder.is_dir(),
        "{} is not a folder. Give the path of a clone, or of a folder in one.",
        options.folder.display()
    );
    let clone = clones::find(&options.folder)?;
    let folder = clone.path_to(&options.folder)?;
    let client = board_to_add_to::connect(&clone)?;
    let board = client.call(endpoints::GET_IDENTITY)?.board;
    let board = format!("the board {} at {}", board.name, client.address());
    let mut setup = RunnerSetup::read(clone)?;
    default_branch::follow(&mut setup)?;
    let identity = setup.repo.identity(&setup.base)?;
    let board_clone = board_to_add_to::clone_that_keeps(&client)?;

    let mut known =
        recognise_by_commits(&client, &setup.repo, &identity)?.filter(|_| folder.is_empty());
    if board_clone.is_some() && options.changes_nothing() {
        let own = client.call(endpoints::IDENTIFY_CLONE.body(&identity))?;
        known = own.into_iter().find(|repo| repo.folder.as_deref().unwrap_or_default() == folder);
    }
    let mut detected = DetectedCommands::default();
    let (repo, opening) = match known {
        Some(repo) => {
            let mut opening = format!("{} is already on {board}.", repo.name);
            if !options.changes_nothing() {
                opening += " `relay repo edit` changes it.";
            }
            (repo, opening)
        }
        None => {
            detected = detect_the_commands(&setup, &folder, &options)?;
            let has_moved = options.moved;
            let new = options.into_request(identity.clone(), &folder, &detected);
            let repo = client.call(endpoints::ADD_REPO.body(&new));
            let repo = repo.with_context(|| format!("Nothing was added to {board}"))?;
            let opening = if has_moved {
                format!(
                    "{} is now at {}. A runner gets its cards once its clone has that remote.",
                    repo.name,
                    repo.remotes.join(", ")
                )
            } else {
                format!("Added {} to {board}.", repo.name)
            };
            (repo, opening)
        }
    };

    let mut lines = vec![opening, String::new()];
    lines.extend(describe(&repo, &setup, &detected)?);
    lines.push(String::new());
    lines.extend(advice_on_a_missing_test_command(&repo, &detected));
    match board_clone {
        Some(board_clone) => {
            lines.extend(tell_relay_up(&client, &setup, identity, &repo, board_clone)?);
            lines.push(wait_until_it_is_served(&client, &repo)?);
        }
        None if repo.runners.is_empty() => lines.push(format!(
            "No runner has it yet. Run `relay start` in {}, or add `--repo DIR` to a runner.",
            setup.repo.root.display()
        )),
        None => lines.push(format!("It is served by {}.", repo.runners.join(", "))),
    }
    Ok(AddedRepo { repo, lines })
}

/// Makes this clone's repository the board's, if the board is new. Otherwise the first runner would
/// decide that, in whatever clone it is started. Only an admin's key can do so.
pub fn show_a_new_board(client: &Client, clone: &Repo, base: &BaseBranch) -> Result<()> {
    if lookup::all(client)?.iter().any(|repo| repo.awaits_a_clone) {
        let new = NewRepo { clone: Some(clone.identity(base)?), ..NewRepo::default() };
        client.call(endpoints::ADD_REPO.body(&new))?;
    }
    Ok(())
}

impl AddOptions {
    fn changes_nothing(&self) -> bool {
        let AddOptions { folder: _, name, moved, base, verify, setup, preview } = self;
        !moved && [name, base, verify, setup, preview].iter().all(|flag| flag.is_none())
    }

    fn into_request(self, clone: CloneIdentity, folder: &str, found: &DetectedCommands) -> NewRepo {
        NewRepo {
            name: self.name,
            has_moved: self.moved,
            clone: Some(clone),
            folder: Some(folder.to_owned()),
            base: self.base,
            verify_command: self.verify.or(found.verify.clone()),
            setup_command: self.setup.or(found.setup.clone()),
            preview_command: self.preview.or(found.preview.clone()),
            ..NewRepo::default()
        }
    }
}

/// Guesses the folder's commands from the base that its cards will have, which must have that folder.
fn detect_the_commands(
    setup: &RunnerSetup,
    folder: &str,
    options: &AddOptions,
) -> Result<DetectedCommands> {
    let repo = &setup.repo;
    let base = base_named(options.base.as_deref(), &setup.base)?;
    if base != setup.base {
        let commit = match base.remote {
            Some(_) => Publisher::new(repo.clone(), base.clone()).fetch_branch(&base.branch)?,
            None => repo.tip(&base.branch)?,
        };
        ensure!(commit.is_some(), "There is no branch {base}. Correct --base, or make it first.");
    }
    if !folder.is_empty() {
        let files = repo.files_of(&base.commit(repo)?)?;
        ensure!(
            files.after(&format!("{folder}/")).next().is_some(),
            "{base} has no folder {folder}, and cards start from there. Commit it and push it \
             first, or for the whole clone, run `relay repo add` at its top."
        );
    }
    detect::guess_on_the_base(repo, &base, folder, options.verify.as_deref())
}

fn describe(
    repo: &RepoView,
    setup: &RunnerSetup,
    detected: &DetectedCommands,
) -> Result<Vec<String>> {
    let mut lines = vec![format!("  Clone    {}", setup.repo.root.display())];
    if let Some(folder) = &repo.folder {
        lines.push(format!("  Folder   {folder}; its commands run there"));
    }
    let how_to_set_up = format!("run `relay repo edit {} --setup COMMAND`", repo.name);
    let base = usual_base(repo, &setup.base)?;
    lines.extend(describe_commands(repo, &base, detected, &how_to_set_up));
    Ok(lines)
}

fn advice_on_a_missing_test_command(repo: &RepoView, found: &DetectedCommands) -> Option<String> {
    if repo.commands.verify_command.is_some() {
        return None;
    }
    let mut advice = format!(
        "It has no test command, so a card that needs one will wait. Name it: `relay repo edit {} \
         --verify \"COMMAND\"`.",
        repo.name
    );
    if let Some(build) = &found.build {
        advice += &format!(" To go by the build alone, name `{build}`.");
    }
    Some(advice)
}

/// Records the clone for the `relay up` of `board_clone`. Returns what the person should know of that.
fn tell_relay_up(
    client: &Client,
    setup: &RunnerSetup,
    identity: CloneIdentity,
    repo: &RepoView,
    board_clone: String,
) -> Result<Vec<String>> {
    let id = setup.repo.id()?;
    if id == board_clone {
        return Ok(Vec::new());
    }
    let mut notes = Vec::new();
    let serving = other_clone_that_serves(client, repo, &id, &board_clone)?;
    if let Some(root) = &serving {
        notes.push(format!("Its cards are worked on in the clone at {}.", root.display()));
    }
    let own_data = SavedUpOptions::read(&setup.folder)?.data_folder(&id)?;
    let boards_data = SavedUpOptions::of_clone(&board_clone)?.data_folder(&board_clone)?;
    if own_data != boards_data
        && let Some((_, cards @ 1..)) = Store::name_and_cards(&own_data)?
    {
        notes.push(format!(
            "The board that this clone had keeps its {} in {}. It is this clone's again after \
             `relay repo rm {}`.",
            text::count(cards, "card"),
            own_data.display(),
            repo.name
        ));
    }
    clones::record(setup)?;
    let is_spare = serving.is_some();
    AddedClone { id, repo: setup.repo.clone(), identity, board_clone, is_spare }.save()?;
    Ok(notes)
}

/// Where `relay up` has another clone of a repository. It forgets any that has gone.
fn other_clone_that_serves(
    client: &Client,
    repo: &RepoView,
    own_id: &str,
    board_clone: &str,
) -> Result<Option<PathBuf>> {
    let is_of_it = |clone: &CloneIdentity| -> Result<bool> {
        let own = client.call(endpoints::IDENTIFY_CLONE.body(clone))?;
        Ok(own.iter().any(|other| other.id == repo.id))
    };
    if let Some(first) = clones::last_seen(board_clone)?
        && lookup::of_the_clone(client, &first)?.iter().any(|other| other.id == repo.id)
    {
        return Ok(Some(first.root));
    }
    for other in AddedClone::on_the_board_of(board_clone)? {
        if other.id == own_id || other.is_spare || !is_of_it(&other.identity)? {
            continue;
        }
        if other.is_still_there() {
            return Ok(Some(other.repo.root));
        }
        other.forget()?;
    }
    Ok(None)
}

/// Waits a while for `relay up` to begin serving a repository, and says whether it has.
fn wait_until_it_is_served(client: &Client, repo: &RepoView) -> Result<String> {
    let mut is_served = false;
    for pause in UNTIL_IT_IS_SERVED.build() {
        let all = lookup::all(client)?;
        is_served = all.iter().any(|other| other.id == repo.id && !other.runners.is_empty());
        if is_served {
            break;
        }
        std::thread::sleep(pause);
    }
    if !is_served {
        return Ok("`relay up` does not serve it yet. Its terminal says why.".to_owned());
    }
    Ok(format!("`relay up` serves it. `relay create --repo {}` writes a card in it.", repo.name))
}
