//! `relay up`: sets up a station for one repository, and tells the person what it found.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Map, Value};

use super::station::Station;
use super::up_flags::UpFlags;
use super::{detect, doctor, login, say, serve, start, templates};
use crate::board::{self, Tx};
use crate::client::logins::{self, Login};
use crate::client::{Client, home};
use crate::model::access::{Caller, Role};
use crate::model::flow::{Node, NodeType};
use crate::model::harness::{Agent, how_to_install_one};
use crate::model::health::Grade;
use crate::model::protocol::SandboxState;
use crate::model::refusal::Code;
use crate::model::requests::NewKey;
use crate::model::stage::same_name;
use crate::model::text;
use crate::repo::Repo;
use crate::runner::publisher::Publisher;
use crate::runner::sandbox::Sandbox;
use crate::runner::{self, Setup, harnesses};

pub struct Options {
    pub repo: PathBuf,
    pub template: Option<String>,
    pub verify: Option<String>,
    pub setup: Option<String>,
    pub copy: Vec<String>,
    pub allow: Vec<String>,
    pub allow_read: Vec<String>,
    pub unconfined: bool,
    pub listen: Option<String>,
    pub data: Option<PathBuf>,
}

pub fn up(options: Options) -> Result<()> {
    let template = options.template.as_deref().map(templates::template).transpose()?;
    let mut setup = Setup::read(Repo::discover(&options.repo)?)?.lock()?;
    let mut flags = UpFlags::read(&setup.folder)?;
    flags.update(&options)?;
    flags.apply_to(&mut setup.config);
    if options.unconfined {
        setup.config.confine = false;
    }
    let clone_id = setup.repo.id()?;
    let data = match &flags.data {
        Some(data) => data.clone(),
        None => home::data()?.join("boards").join(&clone_id),
    };
    let detected = detect::commands(&setup.repo.root);
    let station = Station::open(
        setup,
        &data,
        flags.listen.as_deref().unwrap_or(serve::DEFAULT_LISTEN),
        template,
        move |tx, is_new| {
            let current = tx.info().settings.clone();
            let verify = options.verify.or(current.verify_command).or(detected.verify);
            let setup =
                options.setup.or(current.setup_command).or(detected.setup.filter(|_| is_new));
            let mut changes = Map::new();
            changes.insert("verify_command".to_owned(), Value::from(verify));
            changes.insert("setup_command".to_owned(), Value::from(setup));
            tx.change_settings(&changes)?;
            check_that_a_card_could_finish(tx)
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
    station.introduce(&person, &link, sandbox.state())?;
    start::warn_of_trouble(&station.setup, sandbox.state())?;
    station.warn_of_missing_agent_clis(sandbox)?;
    warn_of_an_open_remote(&station.setup);
    station.announce_the_inbox();
    login::open_in_a_browser(&link);
    station.run(executor, runner::events())
}

/// Asks in the background, since the remote may be slow to answer.
fn warn_of_an_open_remote(setup: &Setup) {
    let publisher = Publisher::new(setup.repo.clone(), setup.base.clone());
    std::thread::spawn(move || {
        if let Some(check) = doctor::sandbox::open_remote(&publisher)
            && check.status == Grade::Warn
        {
            log::warn!("{} {}", check.detail, check.fix.unwrap_or_default());
        }
    });
}

impl Station {
    fn person(&self) -> Result<NewKey> {
        let configured = self.setup.repo.setting("user.name")?;
        let name = configured.or(std::env::var("USER").ok()).filter(|name| !name.trim().is_empty());
        Ok(NewKey { name: name.unwrap_or_else(|| "admin".to_owned()), role: Role::Admin })
    }

    fn introduce(&self, person: &NewKey, link: &str, sandbox: &SandboxState) -> Result<()> {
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
        let no_setup = "none; pass --setup COMMAND if a fresh clone needs one";
        say(format!("  Set-up   {}", settings.setup_command.as_deref().unwrap_or(no_setup)));
        for agent in harnesses::Inventory::take(&harnesses).describe() {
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
fn check_that_a_card_could_finish(tx: &Tx) -> board::Result<()> {
    let flows =
        tx.flows()?.into_iter().map(|view| view.flow).filter(|flow| flow.enabled == Some(true));
    let nodes: Vec<Node> = flows.flat_map(|flow| flow.nodes).collect();
    let harnesses = tx.harnesses()?;
    let mut lacks = Vec::new();
    if tx.info().settings.verify_command.is_none()
        && nodes.iter().any(Node::needs_the_verify_command)
    {
        lacks.push("Relay found no test command in this repository. Name it: `relay up --verify \"COMMAND\"`.".to_owned());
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
