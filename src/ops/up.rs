//! `relay up`: sets up a station for one repository, and tells the person what it found.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value};

use super::detect::{self, Guess};
use super::station::Station;
use super::up_flags::UpFlags;
use super::{clones, default_branch, login, say, serve, templates, warnings};
use crate::board::{self, ReadTx};
use crate::client::Client;
use crate::client::logins::{self, Login};
use crate::model::api::requests::NewKey;
use crate::model::board::access::{Caller, Role};
use crate::model::board::stage::same_name;
use crate::model::flow::{Node, NodeType};
use crate::model::harness::{Agent, how_to_install_one};
use crate::model::protocol::SandboxState;
use crate::model::refusal::Code;
use crate::model::text;
use crate::repo::Repo;
use crate::runner::sandbox::Sandbox;
use crate::runner::{self, Setup, harnesses};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Options {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub repo: PathBuf,
    /// For a new board: a built-in template's name, or a file
    #[arg(long, value_name = "T")]
    pub template: Option<String>,
    /// The command that runs the project's tests, if not the one detected
    #[arg(long, value_name = "CMD")]
    pub verify: Option<String>,
    /// The command that makes a new worktree ready; "" for none
    #[arg(long, value_name = "CMD")]
    pub setup: Option<String>,
    /// An ignored file to copy into each new worktree; may be repeated
    #[arg(long, value_name = "PATH")]
    pub copy: Vec<String>,
    /// A path that agents and tests may write, or a socket that they may use; "" forgets them all
    #[arg(long, value_name = "PATH")]
    pub allow: Vec<String>,
    /// A path that agents and tests may read; "" forgets them all
    #[arg(long, value_name = "PATH")]
    pub allow_read: Vec<String>,
    /// Run with no sandbox, for this start only
    #[arg(long)]
    pub unconfined: bool,
    /// The address to listen on [default: the last one, or 127.0.0.1:7878]
    #[arg(long, value_name = "ADDR", env = "RELAY_LISTEN")]
    pub listen: Option<String>,
    /// Where the board is kept [default: under your data directory]
    #[arg(long, value_name = "DIR")]
    pub data: Option<PathBuf>,
}

pub fn up(options: Options) -> Result<()> {
    let template = options.template.as_deref().map(templates::template).transpose()?;
    let mut setup = clones::open(&options.repo)?;
    say_if_below_the_top(&options.repo, &setup.repo)?;
    default_branch::follow(&mut setup)?;
    let mut flags = UpFlags::read(&setup.folder)?;
    flags.update(&options)?;
    flags.apply_to(&mut setup.config);
    if options.unconfined {
        setup.config.confine = false;
    }
    let clone_id = setup.repo.id()?;
    let data = flags.data_folder(&clone_id)?;
    let guess = guess_the_commands(&setup, options.verify.as_deref())?;
    let detected = guess.clone();
    let station = Station::open(
        setup,
        &data,
        flags.listen.as_deref().unwrap_or(serve::DEFAULT_LISTEN),
        template,
        move |tx, is_new| {
            let current = tx.info().settings.clone();
            let verify = options.verify.or(current.verify_command).or(detected.verify.clone());
            let setup = options
                .setup
                .or(current.setup_command)
                .or(detected.setup.clone().filter(|_| is_new));
            let mut changes = Map::new();
            changes.insert("verify_command".to_owned(), Value::from(verify));
            changes.insert("setup_command".to_owned(), Value::from(setup));
            tx.change_settings(&changes)?;
            check_that_a_card_could_finish(tx, &detected)
        },
    )?;

    flags.save(&station.setup.folder)?;
    let executor = station.setup.executor(&station.setup.folder)?;
    let sandbox = &executor.sandbox;
    let person = station.person()?;
    let stored =
        logins::all()?.into_iter().find(|login| login.clone_id.as_ref() == Some(&clone_id));
    let key = station.key_for(&person, stored.map(|login| login.key))?;
    let link = login::browser_link(&Client::new(station.address.clone(), key.clone()), None)?;
    logins::store(Login {
        url: station.address.clone(),
        key,
        allow_http: true,
        clone_id: Some(clone_id),
    })?;
    station.introduce(&person, &link, sandbox.state(), &guess)?;
    warnings::warn_of_trouble(&station.setup, sandbox.state())?;
    station.warn_of_missing_agent_clis(sandbox)?;
    station.warn_of_missing_programs()?;
    station.mention_other_boards(&data)?;
    station.announce_the_inbox();
    login::open_in_a_browser(&link);
    let events = runner::events();
    let watch = default_branch::Watch::start(&station.setup, events.0.clone())?;
    station.run(executor, events)?;
    watch.start_again_if_it_changed()
}

fn say_if_below_the_top(folder: &Path, repo: &Repo) -> Result<()> {
    if let Ok(below) = folder.canonicalize()?.strip_prefix(&repo.root)
        && below != Path::new("")
    {
        say(format!(
            "Relay works on the whole repository at {}, not only on {}. Set-up and the tests run at its \
             top.\n",
            repo.root.display(),
            below.display()
        ));
    }
    Ok(())
}

/// It goes by the base, which is what cards start from. The checkout may be on another branch, or
/// have files that are ignored.
fn guess_the_commands(Setup { repo, base, .. }: &Setup, given: Option<&str>) -> Result<Guess> {
    let mut guess = Guess::default();
    // The manifest may be in a commit that is still to be pushed, of which the person is warned.
    for revision in [base.full_ref().as_str(), "HEAD"] {
        if guess.verify.is_none()
            && guess.setup.is_none()
            && let Some(commit) = repo.commit_of(revision)?
        {
            guess = detect::guess(&repo.files_of(&commit)?, given);
        }
    }
    Ok(guess)
}

impl Station {
    fn person(&self) -> Result<NewKey> {
        let configured = self.setup.repo.setting("user.name")?;
        let name = configured.or(std::env::var("USER").ok()).filter(|name| !name.trim().is_empty());
        Ok(NewKey { name: name.unwrap_or_else(|| "admin".to_owned()), role: Role::Admin })
    }

    fn introduce(
        &self,
        person: &NewKey,
        link: &str,
        sandbox: &SandboxState,
        guess: &Guess,
    ) -> Result<()> {
        let Setup { repo, base, config, .. } = &self.setup;
        let (settings, harnesses, flows) = self.board.read(&Caller::Relay, |tx| {
            Ok((tx.info().settings.clone(), tx.harnesses()?, tx.flows()?))
        })?;
        let lands = match &base.remote {
            Some(remote) => format!("approved work is pushed to {} on {remote}", base.branch),
            None => format!("there is no remote, so approved work lands on your local {base}"),
        };
        let mut lacking = repo.ignored_files()?;
        lacking.retain(|file| !file.contains('/') && !config.copy.contains(file));

        say(format!("Relay is up for {} at {}\n", repo.name(), self.address));
        say(format!("  Base     {base}; {lands}"));
        say(format!("  Tests    {}", settings.verify_command.as_deref().unwrap_or("none")));
        if settings.verify_command == guess.verify {
            guess.gaps.iter().for_each(|gap| say(format!("           {gap}")));
        }
        let no_setup = "none; pass --setup COMMAND if a fresh clone needs one";
        say(format!("  Set-up   {}", settings.setup_command.as_deref().unwrap_or(no_setup)));
        for agent in runner::check_sign_ins(repo, config, &harnesses)?.describe() {
            say(format!("  Agent    {agent}"));
        }
        say(format!("  Sandbox  {}", sandbox.describe()));
        if !config.copy.is_empty() {
            let note = |path: &String| {
                format!(
                    "{path}{}",
                    if repo.root.join(path).exists() { "" } else { " (which is missing)" }
                )
            };
            say(format!(
                "  Copies   {}",
                config.copy.iter().map(note).collect::<Vec<_>>().join(", ")
            ));
        }
        if !lacking.is_empty() {
            say(format!(
                "  Lacking  new worktrees will not have {}; pass --copy PATH for any they need",
                text::some_of(&lacking)
            ));
        }
        say(format!(
            "\nThis machine is signed in as {}. This link opens the board, once:\n  {link}",
            person.name
        ));
        let stages = self.board.read(&Caller::Relay, |tx| Ok(tx.stages().to_vec()))?;
        let source = stages.iter().find(|stage| {
            flows.iter().any(|flow| flow.derived.pulls_from.as_ref() == Some(&stage.name))
        });
        let stage = source.map(|stage| format!(" --stage {:?}", stage.name)).unwrap_or_default();
        say(format!(
            "\nWrite a card there, or in another terminal:\n  relay create \"What you want done\"{stage}\n"
        ));
        Ok(())
    }

    fn warn_of_missing_programs(&self) -> Result<()> {
        let settings = self.board.read(&Caller::Relay, |tx| Ok(tx.info().settings.clone()))?;
        let commands = settings.setup_command.iter().chain(&settings.verify_command);
        let commands: Vec<_> = commands.map(String::as_str).collect();
        let is_installed = |program: &str| runner::sandbox::find_program(program).is_some();
        for advice in detect::programs::missing(&commands, is_installed) {
            log::warn!("{advice}");
        }
        Ok(())
    }

    /// Someone who sees an empty board may have been expecting the one that they had.
    fn mention_other_boards(&self, data: &Path) -> Result<()> {
        if Store::name_and_cards(data)?.is_some_and(|(_, cards)| cards == 0) {
            for sentence in clones::other_boards(&self.setup)? {
                log::warn!("This board is empty. {sentence}");
            }
        }
        Ok(())
    }

    fn warn_of_missing_agent_clis(&self, sandbox: &Sandbox) -> Result<()> {
        let (default_agent, agents, harnesses, flows) = self.board.read(&Caller::Relay, |tx| {
            Ok((
                tx.info().settings.default_agent.clone(),
                tx.agents()?,
                tx.harnesses()?,
                tx.flows()?,
            ))
        })?;
        let nodes = flows.iter().flat_map(|view| &view.flow.nodes);
        let named: Vec<_> = nodes.flat_map(|node| &node.llm).chain(&default_agent).collect();
        for Agent { name, harness: key, .. } in &agents {
            let is_used = named.iter().any(|other| same_name(other, name));
            let harness = harnesses.iter().find(|harness| harness.key == *key);
            if is_used && !harness.is_some_and(harnesses::is_installed) {
                log::warn!(
                    "The agent {name:?} needs {key}, which is not installed here. Install it, or run `relay agent set {name:?} --harness KEY`."
                );
            } else if let Some(harness) = harness.filter(|_| is_used && sandbox.is_on())
                && let Some(advice) = harnesses::missing_folder(harness, &sandbox.allowed_paths())
            {
                log::warn!("{advice}");
            }
        }
        Ok(())
    }
}

/// Better said now than after an agent has been paid for work that cannot be tested.
fn check_that_a_card_could_finish(tx: &ReadTx, guess: &Guess) -> board::Result<()> {
    let flows =
        tx.flows()?.into_iter().map(|view| view.flow).filter(|flow| flow.enabled == Some(true));
    let nodes: Vec<Node> = flows.flat_map(|flow| flow.nodes).collect();
    let harnesses = tx.harnesses()?;
    let mut lacks = Vec::new();
    if tx.info().settings.verify_command.is_none()
        && nodes.iter().any(Node::needs_the_verify_command)
    {
        let example =
            guess.build.as_ref().map(|build| format!(" To go by the build alone, name `{build}`."));
        lacks.push(format!(
            "Relay found no test command in this repository. Name it: `relay up --verify \"COMMAND\"`.{}",
            example.unwrap_or_default()
        ));
        lacks.extend(guess.gaps.iter().cloned());
    }
    if nodes.iter().any(|node| node.kind == NodeType::Agent)
        && !harnesses.iter().any(harnesses::is_installed)
    {
        let programs: Vec<_> = harnesses.iter().map(|harness| harness.command.program()).collect();
        let install = how_to_install_one(&harnesses);
        lacks.push(format!(
            "Relay found no agent CLI on PATH ({}). Install one, as with `{install}`, or try `relay demo`.",
            programs.join(", ")
        ));
    }
    if lacks.is_empty() { Ok(()) } else { Err(Code::Invalid.because(lacks.join("\n")).into()) }
}
