//! A person's terminal in a card's tree. The tree is entered, set up and left as for an agent's step,
//! and all that the person starts is inside the sandbox.

pub mod socket;

use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;

use self::socket::PersonsTerminal;
use super::agent::interactive::InteractiveCli;
use super::attempt::RunningAttempt;
use super::launcher::JobLauncher;
use super::outcome::NodeResult;
use super::{node, set_up, shell_git};
use crate::model::protocol::{BranchStart, TerminalReport};
use crate::model::run::Outcome;
use crate::model::terminal::TerminalMode;
use crate::model::text;
use crate::runner::commands::Confinement;
use crate::runner::harnesses::allow_program;
use crate::runner::sandbox::HomeKind;
use crate::runner::supervisor::{CommandEnding, StopReason};

/// The variables that come from the person's own terminal. The runner's describe another, or none.
pub const VARIABLES: [&str; 15] = [
    "TERM",
    "TERMINFO",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "COLORTERM",
    "COLORFGBG",
    "NO_COLOR",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "SHELL",
    "EDITOR",
    "VISUAL",
    "PAGER",
    "LESS",
];

/// The board only names a few of them, and a report must stay small.
const LOOSE_FILES_MAX: usize = 1000;

/// Runs the job of a terminal. The verdict's detail is what the person is told as they leave.
pub(super) fn run(attempt: &mut RunningAttempt, mode: TerminalMode) -> Result<NodeResult> {
    let mut notes = Vec::new();
    // A person may be here to mend the set-up.
    if mode != TerminalMode::HandBack
        && let Err(error) = set_up::prepare(attempt, HomeKind::Agents)
    {
        attempt.context.job.control.check()?;
        notes.push(format!("{error:#}"));
    }
    let start_commit = attempt.tip()?;
    let start = BranchStart {
        lease_token: attempt.job().lease_token.clone(),
        branch: attempt.launcher.branch.clone(),
        git_sha: start_commit.clone(),
        took_in_commits: false,
        only_caught_up_with_the_base: false,
        remote_sha: None,
    };
    attempt.context.link.start_branch(attempt.context.job, &start)?;
    attempt.tree.begin(attempt.context)?;
    let position = attempt.tree.head_position()?;

    let ending = let_the_person_in(attempt, mode, &mut notes);
    // A job that was stopped can run no git. The next one takes out what it left.
    attempt.context.job.control.check()?;
    node::take_out_the_work(attempt, Some(&position))?;

    let tree = &attempt.tree.tree;
    let loose = tree.inside.loose()?;
    attempt.report.terminal = Some(TerminalReport {
        folder: attempt.launcher.agents_folder().to_string_lossy().into_owned(),
        loose: (mode != TerminalMode::Folder)
            .then(|| loose.iter().take(LOOSE_FILES_MAX).cloned().collect()),
    });
    if let Err(error) = ending {
        return Ok(NodeResult::blocked_by(&error));
    }
    if mode != TerminalMode::Folder {
        let tip = attempt.tip()?;
        let added = tree.layout.repo.count_between(&start_commit, &tip)?;
        let dropped = tree.layout.repo.count_between(&tip, &start_commit)?;
        notes.push(what_was_left(added, dropped, &loose));
    }
    Ok(NodeResult::new(Outcome::Succeeded, notes.join("\n")))
}

/// Moves the tree to a folder for the person's editor, and reports that. The job may run nothing in
/// the tree after this.
pub(super) fn hand_to_an_editor(attempt: &mut RunningAttempt) -> Result<()> {
    shell_git::leave_for_an_editor(attempt.launcher, &attempt.tree.tree)?;
    let folder = attempt.launcher.layout.move_to_an_editor()?.to_string_lossy().into_owned();
    attempt.report.terminal = Some(TerminalReport { folder, loose: None });
    Ok(())
}

/// Gives the person what they asked for, and returns when they have left it.
fn let_the_person_in(
    attempt: &mut RunningAttempt,
    mode: TerminalMode,
    notes: &mut Vec<String>,
) -> Result<()> {
    let launcher = attempt.launcher;
    let held = attempt.context.job;
    // The agent is to go on in its session after a shell or an editor too.
    let session = InteractiveCli::bring_the_session_here(launcher).unwrap_or_else(|error| {
        notes
            .push(format!("The agent's session cannot go on here, so a new one begins. {error:#}"));
        None
    });
    held.set_session_id(session.map(str::to_owned));
    let accept = |notes: &mut Vec<String>| -> Result<PersonsTerminal> {
        let terminal = socket::accept(&launcher.parts.terminals, &launcher.job.id, &held.control)?;
        for note in notes.drain(..) {
            writeln!(&terminal.device, "{}", text::printable(&note))?;
        }
        Ok(terminal)
    };
    match mode {
        TerminalMode::Folder | TerminalMode::HandBack => {}
        TerminalMode::Shell => {
            let terminal = accept(notes)?;
            let shell = terminal.variables.get("SHELL").map_or("/bin/sh", String::as_str);
            let mut confinement = launcher.confine(HomeKind::Agents)?;
            let argv = vec![allow_program(shell, &mut confinement)?.into()];
            // A job's git never opens an editor, and a person's must.
            confinement.job_sandbox.variables.remove(&OsString::from("GIT_EDITOR"));
            run_on(terminal, launcher, confinement, argv)?;
        }
        TerminalMode::Agent => {
            if launcher.job.agent().resume_session.is_none() {
                notes.push("The card's agent has no session here, so a new one begins.".to_owned());
            }
            let cli = InteractiveCli::new(launcher, session)?;
            let latest_before = cli.latest_session()?;
            let (confinement, argv) = cli.command();
            if let Some(code @ 1..) = run_on(accept(notes)?, launcher, confinement, argv)? {
                notes.push(format!("The agent's CLI exited with code {code}."));
            }
            // The person may have begun another session, or the CLI given this one another id.
            match cli.latest_session() {
                Ok(latest) if latest.is_some() && latest != latest_before => {
                    held.set_session_id(latest);
                }
                Ok(_) => {}
                Err(error) => {
                    notes.push(format!("If you began a new session, it is lost. {error}"))
                }
            }
        }
    }
    Ok(())
}

/// Runs a command on the person's terminal. Returns its exit code, unless the terminal was closed.
fn run_on(
    terminal: PersonsTerminal,
    launcher: &JobLauncher,
    mut confinement: Confinement,
    argv: Vec<OsString>,
) -> Result<Option<i32>> {
    let PersonsTerminal { device, variables: persons, connection } = terminal;
    let variables = &mut confinement.job_sandbox.variables;
    for name in ["CI", "COLUMNS", "LINES"] {
        variables.remove(&OsString::from(name));
    }
    for name in VARIABLES {
        match persons.get(name) {
            Some(value) => variables.insert(name.into(), value.into()),
            None => variables.remove(&OsString::from(name)),
        };
    }
    confinement.access.read.extend(persons.get("TERMINFO").map(Into::into));

    let mut launch = launcher.launch(&confinement, argv, Duration::MAX);
    launch.input = Some(device);
    let control = &launcher.commands.control;
    match confinement.supervisor.run_on_a_terminal(launch, control, connection) {
        Err(error) if error.is::<StopReason>() && control.check().is_ok() => Ok(None),
        ending => ending.map(CommandEnding::exit_code),
    }
}

fn what_was_left(commits: usize, dropped: usize, loose: &[String]) -> String {
    let mut words = match commits {
        0 => "You left no new commit.".to_owned(),
        _ => format!("You left {}.", text::count(commits, "new commit")),
    };
    if dropped > 0 {
        words += &format!(" You took {} off the branch.", text::count(dropped, "earlier commit"));
    }
    if !loose.is_empty() {
        words += &format!(" Not committed, and kept in the tree: {}.", text::some_of(loose));
    }
    words
}
