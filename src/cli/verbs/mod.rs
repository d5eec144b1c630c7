//! The verbs. Each has its help, its arguments and its body in the file of its subject.
//!
//! This file only puts them in the groups and the order of `relay --help`, and calls them.

mod agents;
mod attachments;
mod backups;
mod board;
mod cards;
mod channels;
mod diff;
mod evidence;
mod fields;
mod filter;
mod flows;
mod history;
mod import;
mod insights;
mod keys;
mod login;
mod logs;
mod manual;
mod node;
mod owners;
mod preview;
mod questions;
mod repositories;
mod revert;
mod review;
mod rewind;
mod rules;
mod runners;
mod runs;
mod search;
mod serve;
mod set_up;
mod settings;
mod shell;
mod stacks;
mod stages;
mod talk;
mod tasks;
mod templates;
mod tries;
mod triggers;
mod users;
mod why;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Command, Subcommand};

use super::connection::Connection;
use super::output::Output;

/// Any verb.
#[derive(Subcommand)]
pub enum Verb {
    #[command(flatten)]
    Run(RunVerb),
    #[command(flatten)]
    Read(ReadVerb),
    #[command(flatten)]
    Write(WriteVerb),
    #[command(flatten)]
    Tasks(tasks::TaskVerb),
    #[command(flatten)]
    HandOver(HandOverVerb),
    #[command(flatten)]
    Recover(RecoverVerb),
    #[command(flatten)]
    Node(NodeVerb),
    #[command(flatten)]
    Flows(FlowsVerb),
    #[command(flatten)]
    Admin(AdminVerb),
    #[command(flatten)]
    SetUp(SetUpVerb),
}

type AddVerbs = fn(Command) -> Command;

/// Each heading in `relay --help`, and what adds its verbs to a command.
pub const GROUPS: [(&str, AddVerbs); 10] = [
    ("Run", RunVerb::augment_subcommands),
    ("Read", ReadVerb::augment_subcommands),
    ("Write a card", WriteVerb::augment_subcommands),
    ("Tasks", tasks::TaskVerb::augment_subcommands),
    ("Hand over", HandOverVerb::augment_subcommands),
    ("Recover", RecoverVerb::augment_subcommands),
    ("Inside a node", NodeVerb::augment_subcommands),
    ("Flows", FlowsVerb::augment_subcommands),
    ("Admin", AdminVerb::augment_subcommands),
    ("Set-up", SetUpVerb::augment_subcommands),
];

impl Verb {
    /// Runs the verb. `command` builds the whole parser, for the verbs that describe it.
    pub fn run(self, output: &Output, command: fn() -> Command) -> Result<ExitCode> {
        match self {
            Verb::Run(verb) => return verb.run(output),
            Verb::Read(verb) => return verb.run(output),
            Verb::Write(verb) => verb.run(&Connection::open(output)?)?,
            Verb::Tasks(verb) => verb.run(&Connection::open(output)?)?,
            Verb::HandOver(verb) => verb.run(&Connection::open(output)?)?,
            Verb::Recover(verb) => verb.run(&Connection::open(output)?)?,
            Verb::Node(verb) => return verb.run(output),
            Verb::Flows(verb) => verb.run(output)?,
            Verb::Admin(verb) => verb.run(output)?,
            Verb::SetUp(verb) => return verb.run(output, command),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A verb that starts a board or a runner, or signs in.
#[derive(Subcommand)]
pub enum RunVerb {
    Up(serve::UpArgs),
    Demo(serve::DemoArgs),
    Serve(serve::ServeArgs),
    Start(runners::StartArgs),
    Sandbox(runners::SandboxArgs),
    Login(login::LoginArgs),
    Open(login::OpenArgs),
}

impl RunVerb {
    fn run(self, output: &Output) -> Result<ExitCode> {
        match self {
            Self::Up(verb) => verb.run()?,
            Self::Demo(verb) => verb.run()?,
            Self::Serve(verb) => verb.run()?,
            Self::Start(verb) => verb.run()?,
            Self::Sandbox(verb) => return verb.run(),
            Self::Login(verb) => verb.run(output)?,
            Self::Open(verb) => verb.run(&Connection::open(output)?)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A verb that changes nothing.
#[derive(Subcommand)]
pub enum ReadVerb {
    Board(board::BoardArgs),
    Card(cards::CardArgs),
    Search(search::SearchArgs),
    Inbox(board::InboxArgs),
    Why(why::WhyArgs),
    Runs(runs::RunsArgs),
    Logs(logs::LogsArgs),
    Diff(diff::DiffArgs),
    Evidence(evidence::EvidenceArgs),
    Attachment(attachments::AttachmentArgs),
    Runners(runners::RunnersArgs),
    Queue(runners::QueueArgs),
    Wait(why::WaitArgs),
    Version(set_up::VersionArgs),
}

impl ReadVerb {
    fn run(self, output: &Output) -> Result<ExitCode> {
        let board = || Connection::open(output);
        match self {
            Self::Board(verb) => verb.run(&board()?)?,
            Self::Card(verb) => verb.run(&board()?)?,
            Self::Search(verb) => verb.run(&board()?)?,
            Self::Inbox(verb) => verb.run(&board()?)?,
            Self::Why(verb) => verb.run(&board()?)?,
            Self::Runs(verb) => verb.run(&board()?)?,
            Self::Logs(verb) => verb.run(&board()?)?,
            Self::Diff(verb) => verb.run(&board()?)?,
            Self::Evidence(verb) => verb.run(&board()?)?,
            Self::Attachment(verb) => verb.run(&board()?)?,
            Self::Runners(verb) => verb.run(&board()?)?,
            Self::Queue(verb) => verb.run(&board()?)?,
            Self::Wait(verb) => return verb.run(&board()?),
            Self::Version(verb) => verb.run(output)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A verb that writes a card.
#[derive(Subcommand)]
pub enum WriteVerb {
    Create(cards::CreateArgs),
    Import(import::ImportArgs),
    #[command(flatten)]
    Field(fields::FieldVerb),
    History(history::HistoryArgs),
    Depends(cards::DependsArgs),
    Stack(stacks::StackArgs),
    Comment(cards::CommentArgs),
    Attach(attachments::AttachArgs),
    Detach(attachments::DetachArgs),
    Mockups(attachments::MockupsArgs),
    Archive(cards::ArchiveArgs),
    Restore(cards::RestoreArgs),
}

impl WriteVerb {
    fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::Create(verb) => verb.run(board),
            Self::Import(verb) => verb.run(board),
            Self::Field(verb) => verb.run(board),
            Self::History(verb) => verb.run(board),
            Self::Depends(verb) => verb.run(board),
            Self::Stack(verb) => verb.run(board),
            Self::Comment(verb) => verb.run(board),
            Self::Attach(verb) => verb.run(board),
            Self::Detach(verb) => verb.run(board),
            Self::Mockups(verb) => verb.run(board),
            Self::Archive(verb) => verb.run(board),
            Self::Restore(verb) => verb.run(board),
        }
    }
}

/// A verb that passes a card between people and the agent.
#[derive(Subcommand)]
pub enum HandOverVerb {
    Move(cards::MoveArgs),
    Status(cards::StatusArgs),
    Own(owners::OwnArgs),
    Release(owners::ReleaseArgs),
    Take(owners::TakeArgs),
    Shell(shell::ShellArgs),
    NeedsInput(questions::NeedsInputArgs),
    Answer(questions::AnswerArgs),
    Approve(review::ApproveArgs),
    Reject(review::RejectArgs),
    #[command(subcommand)]
    Rule(rules::RuleVerb),
    Assign(cards::AssignArgs),
    Try(tries::TryArgs),
    Pick(tries::PickArgs),
    Steer(talk::SteerArgs),
    Talk(talk::TalkArgs),
    Checkout(review::CheckoutArgs),
    Preview(preview::PreviewArgs),
}

impl HandOverVerb {
    fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::Move(verb) => verb.run(board),
            Self::Status(verb) => verb.run(board),
            Self::Own(verb) => verb.run(board),
            Self::Release(verb) => verb.run(board),
            Self::Take(verb) => verb.run(board),
            Self::Shell(verb) => verb.run(board),
            Self::NeedsInput(verb) => verb.run(board),
            Self::Answer(verb) => verb.run(board),
            Self::Approve(verb) => verb.run(board),
            Self::Reject(verb) => verb.run(board),
            Self::Rule(verb) => verb.run(board),
            Self::Assign(verb) => verb.run(board),
            Self::Try(verb) => verb.run(board),
            Self::Pick(verb) => verb.run(board),
            Self::Steer(verb) => verb.run(board),
            Self::Talk(verb) => verb.run(board),
            Self::Checkout(verb) => verb.run(board),
            Self::Preview(verb) => verb.run(board),
        }
    }
}

/// A verb that stops work, or gets it going again.
#[derive(Subcommand)]
pub enum RecoverVerb {
    Retry(runs::RetryArgs),
    Rewind(rewind::RewindArgs),
    Acknowledge(review::AcknowledgeArgs),
    Cancel(runs::CancelArgs),
    Revert(revert::RevertArgs),
    Advance(runs::AdvanceArgs),
    ReleaseWorktree(runners::ReleaseWorktreeArgs),
    RestartStalled(runs::RestartStalledArgs),
    Pause(board::PauseArgs),
    Resume(board::ResumeArgs),
}

impl RecoverVerb {
    fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::Retry(verb) => verb.run(board),
            Self::Rewind(verb) => verb.run(board),
            Self::Acknowledge(verb) => verb.run(board),
            Self::Cancel(verb) => verb.run(board),
            Self::Revert(verb) => verb.run(board),
            Self::Advance(verb) => verb.run(board),
            Self::ReleaseWorktree(verb) => verb.run(board),
            Self::RestartStalled(verb) => verb.run(board),
            Self::Pause(verb) => verb.run(board),
            Self::Resume(verb) => verb.run(board),
        }
    }
}

/// A verb for a flow's node to run.
#[derive(Subcommand)]
pub enum NodeVerb {
    Outcome(node::OutcomeArgs),
    Reply(review::ReplyArgs),
    GitFetch(node::GitFetchArgs),
    Land(node::LandArgs),
    #[command(subcommand)]
    PullRequest(node::PullRequestVerb),
}

impl NodeVerb {
    fn run(self, output: &Output) -> Result<ExitCode> {
        match self {
            Self::Outcome(verb) => verb.run(output)?,
            Self::Reply(verb) => verb.run(&Connection::open(output)?)?,
            Self::GitFetch(verb) => verb.run(output)?,
            Self::Land(verb) => return verb.run(output),
            Self::PullRequest(verb) => return verb.run(output),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A verb for flows and templates.
#[derive(Subcommand)]
pub enum FlowsVerb {
    Flow(flows::FlowArgs),
    FlowPush(flows::FlowPushArgs),
    FlowCheck(flows::FlowCheckArgs),
    FlowStats(insights::FlowStatsArgs),
    Audit(insights::AuditArgs),
    #[command(subcommand)]
    Template(templates::TemplateVerb),
}

impl FlowsVerb {
    fn run(self, output: &Output) -> Result<()> {
        let board = || Connection::open(output);
        match self {
            Self::Flow(verb) => verb.run(&board()?),
            Self::FlowPush(verb) => verb.run(output),
            Self::FlowCheck(verb) => verb.run(output),
            Self::FlowStats(verb) => verb.run(&board()?),
            Self::Audit(verb) => verb.run(&board()?),
            Self::Template(verb) => verb.run(output),
        }
    }
}

/// A verb for an admin.
#[derive(Subcommand)]
pub enum AdminVerb {
    #[command(subcommand)]
    User(users::UserVerb),
    #[command(subcommand)]
    Key(keys::KeyVerb),
    #[command(subcommand)]
    Repo(repositories::RepoVerb),
    #[command(subcommand)]
    Stage(stages::StageVerb),
    #[command(subcommand)]
    Agent(agents::AgentVerb),
    #[command(subcommand)]
    Harness(agents::HarnessVerb),
    #[command(subcommand)]
    Trigger(triggers::TriggerVerb),
    #[command(subcommand)]
    Notify(channels::NotifyVerb),
    Budget(settings::BudgetArgs),
    Backup(backups::BackupArgs),
    RestoreBackup(backups::RestoreBackupArgs),
    Export(backups::ExportArgs),
    Settings(settings::SettingsArgs),
}

impl AdminVerb {
    fn run(self, output: &Output) -> Result<()> {
        let board = || Connection::open(output);
        match self {
            Self::User(verb) => verb.run(&board()?),
            Self::Key(verb) => verb.run(output),
            Self::Repo(verb) => verb.run(output),
            Self::Stage(verb) => verb.run(&board()?),
            Self::Agent(verb) => verb.run(&board()?),
            Self::Harness(verb) => verb.run(&board()?),
            Self::Trigger(verb) => verb.run(&board()?),
            Self::Notify(verb) => verb.run(&board()?),
            Self::Budget(verb) => verb.run(&board()?),
            Self::Backup(verb) => verb.run(output),
            Self::RestoreBackup(verb) => verb.run(output),
            Self::Export(verb) => verb.run(&board()?),
            Self::Settings(verb) => verb.run(&board()?),
        }
    }
}

/// A verb that fits Relay into a repository, a machine or another tool.
#[derive(Subcommand)]
pub enum SetUpVerb {
    Init(set_up::InitArgs),
    Doctor(set_up::DoctorArgs),
    Update(set_up::UpdateArgs),
    #[command(subcommand)]
    Setup(set_up::ChecklistVerb),
    Mcp(set_up::McpArgs),
    Completions(manual::CompletionsArgs),
    ManPages(manual::ManPagesArgs),
}

impl SetUpVerb {
    fn run(self, output: &Output, command: fn() -> Command) -> Result<ExitCode> {
        match self {
            Self::Init(verb) => verb.run(output)?,
            Self::Doctor(verb) => return verb.run(output),
            Self::Update(verb) => return verb.run(output),
            Self::Setup(verb) => verb.run(&Connection::open(output)?)?,
            Self::Mcp(verb) => verb.run()?,
            Self::Completions(verb) => verb.run(command())?,
            Self::ManPages(verb) => verb.run(command())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
