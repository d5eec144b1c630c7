//! Runs a card's app in a tree of its own, for a runner's job or for `relay preview`.

use std::fs::File;
use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::address::{ReservedPorts, public_addresses};
use super::startup::{FirstAnswer, Startup, StartupState};
use crate::model::board::setting::Setting;
use crate::model::preview::DJANGO_SERVER_VARIABLE;
use crate::model::repository::CommandsPlace;
use crate::model::time::HumanDuration;
use crate::runner::commands::{TreeCommands, variables};
use crate::runner::link::JobLog;
use crate::runner::sandbox::{Forwarder, HomeKind, LOOPBACK, Serving, Variables};
use crate::runner::supervisor::{CommandEnding, OutputOptions};
use crate::runner::trees::{CommitToJudge, SetUpRequest, TreePool, TreeTools, Trees};

/// A preview is the card's own code, so it must not write the verdicts' home.
const HOME: HomeKind = HomeKind::Agents;
const DJANGO_SERVER: &str = include_str!("../../../../scaffold/django_server.py");

/// A commit's app, and how it is to be run.
pub struct PreviewApp<'a> {
    pub subject: CommitToJudge<'a>,
    pub setup_command: Option<&'a str>,
    pub command: &'a str,
    /// The host at which it is served, besides loopback.
    pub host: Option<&'a str>,
    /// How long it may print nothing before its port has answered.
    pub silence_max: Duration,
    pub time_limit: Duration,
}

impl PreviewApp<'_> {
    /// Sets a tree up, starts the app, and calls `on_answer` once its port answers.
    ///
    /// It succeeds at the time limit. If it is stopped before that, the error is a `StopReason`.
    pub fn serve(
        &self,
        trees: &Trees,
        tools: TreeTools,
        log: &mut JobLog,
        on_answer: impl FnOnce(FirstAnswer) -> Result<()> + Send,
    ) -> Result<()> {
        let ports = ReservedPorts::find()?;
        let mut serving = Serving { port: ports.first, public_addresses: Vec::new() };
        if let Some(host) = self.host {
            serving.public_addresses = public_addresses(host, serving.port)?;
        }
        let taken = trees.take_a_tree_of(TreePool::Preview, self.subject, tools, log)?;
        let branch = self.subject.branch.map_or("", |branch| branch.as_str());
        let mut commands = trees
            .commands_in(&taken.tree.layout, self.subject.card_ref, branch, tools)
            .with_ci_set();
        commands.variables.extend(self.variables(serving.port));

        let request = SetUpRequest {
            tree: &taken.tree,
            commands: commands.clone(),
            command: self.setup_command,
            home: HOME,
            is_unused: true,
        };
        if let Some(failure) = trees.set_up(request, tools, log)? {
            bail!("Set-up {}. {}", failure.ran.describe_end(), failure.advice());
        }
        self.run(&commands, &serving, log, on_answer)
    }

    fn variables(&self, port: u16) -> Variables {
        let mut all = variables([
            ("PORT", port.to_string().into()),
            ("RELAY_PORT", port.to_string().into()),
            ("BROWSER", "none".into()),
            // Python would hold its output back from the log.
            ("PYTHONUNBUFFERED", "1".into()),
            (DJANGO_SERVER_VARIABLE, DJANGO_SERVER.into()),
        ]);
        if let Some(host) = self.host {
            // Dev servers refuse a host name that they have not been told of.
            all.extend(variables([
                ("RELAY_PREVIEW_HOST", host.into()),
                ("__VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS", host.into()),
                ("RAILS_DEVELOPMENT_HOSTS", host.into()),
            ]));
        }
        all
    }

    fn run(
        &self,
        commands: &TreeCommands,
        serving: &Serving,
        log: &mut JobLog,
        on_answer: impl FnOnce(FirstAnswer) -> Result<()> + Send,
    ) -> Result<()> {
        let executor = commands.commands.executor;
        let tree = &commands.layout.tree;
        let confinement = commands.confine(HOME)?;
        let argv = vec!["/bin/sh".into(), "-c".into(), self.command.into()];
        let mut launch = commands.launch(&confinement, argv, self.time_limit)?;
        let directory = launch.directory.clone();
        // Many watchers stop at the end of their input.
        let (input, _kept_open) = std::io::pipe()?;
        launch.input = Some(File::from(OwnedFd::from(input)));
        let is_confined = launch.policy.is_some();
        match &mut launch.policy {
            Some(policy) => policy.serve(serving.clone()),
            None => log.line("[The sandbox is off, so this app could get the board's cookie.]"),
        }
        log.line(format!("$ {}", self.command));

        let mut forwarders = Vec::new();
        let on_answer = |answer: FirstAnswer| {
            if !is_confined {
                forwarders = forward_to_loopback(&serving.public_addresses, answer.port)?;
            }
            on_answer(answer)
        };
        let own_ports = || ports_in(tree, executor.supervisor.listening_ports());
        let startup = Startup::new(serving.port, self.silence_max);
        let options = OutputOptions { reads_events: false, masker: log.masker.clone() };
        let mut listener = startup.listener(log);
        let control = &commands.commands.control;
        let ending = startup.watch_during(own_ports, on_answer, || {
            executor.supervisor.run(launch, control, options, &mut listener)
        })?;
        let refusal = confinement.explain(&directory, &listener.end_of_the_output());
        self.explain_the_end(
            ending,
            startup.finish(),
            serving.port,
            refusal,
            &commands.commands_place,
        )
    }

    /// Turns any end but the time limit into an error, which says what to do about it.
    fn explain_the_end(
        &self,
        ending: CommandEnding,
        state: StartupState,
        port: u16,
        refusal: Option<String>,
        place: &CommandsPlace,
    ) -> Result<()> {
        let command = place.name_of(Setting::PreviewCommand);
        let how_to_change_it = format!("Mend the app, or change {command}.");
        let advice = refusal.as_deref().unwrap_or(&how_to_change_it);
        match (state, ending) {
            (StartupState::NotAnnounced(error), _) => Err(error),
            (StartupState::Answered, CommandEnding::Exited(code)) => {
                bail!("The preview command exited with code {code}.")
            }
            (StartupState::Answered, _) => Ok(()),
            (StartupState::Waiting { .. }, CommandEnding::Exited(0)) => bail!(
                "The preview command ended before its port answered. It must serve the app and \
                 keep running, in the foreground. {advice}"
            ),
            (StartupState::Waiting { .. }, CommandEnding::Exited(code)) => bail!(
                "The preview command exited with code {code} before its port answered. {advice}"
            ),
            (StartupState::Waiting { ports }, _) if ports.is_empty() || ports.contains(&port) => {
                bail!(
                    "The preview command did not answer HTTP on $PORT, which was {port}. It may \
                     print nothing for {} as it starts. {advice}",
                    HumanDuration(self.silence_max)
                )
            }
            (StartupState::Waiting { ports }, _) => bail!(
                "The preview command listened on port {}, and not on $PORT, which was {port}. \
                 {how_to_change_it}",
                ports.iter().join(" and ")
            ),
        }
    }
}

/// The ports on which the processes in one tree listen.
fn ports_in(tree: &Path, listeners: Vec<(u16, std::path::PathBuf)>) -> Vec<u16> {
    let own = listeners.into_iter().filter(|(_, folder)| folder.starts_with(tree));
    own.map(|(port, _)| port).sorted().dedup().collect()
}

/// Makes an app that runs with no sandbox reachable at these addresses, unless it is already.
fn forward_to_loopback(addresses: &[IpAddr], port: u16) -> Result<Vec<Forwarder>> {
    let mut forwarders = Vec::new();
    for ip in addresses {
        match Forwarder::start(SocketAddr::new(*ip, port), LOOPBACK) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {}
            started => forwarders.push(started?),
        }
    }
    Ok(forwarders)
}
