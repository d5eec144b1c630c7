//! Each thing that a person can be advised to do.

use crate::model::board::setting::Setting;
use crate::model::card::alarm::Alarm;
use crate::model::ids::{AttachmentId, AttemptId, CardRef, CommitId, EntryId, JobId, RunId};

/// A next step for a person, with all that is needed to take it.
///
/// An `attempt` is the card's latest, and a `question` its open one. A page sends them back, so
/// that its button cannot act on anything that came later.
#[derive(Clone, Debug, PartialEq)]
pub enum Remedy {
    // On a card.
    Restore {
        card: CardRef,
    },
    /// Give the card to an agent that is idle, or let that one take over by itself.
    UseAgent {
        card: CardRef,
        agent: String,
    },
    /// Give the card to one of these.
    ChooseAgent {
        card: CardRef,
        agents: Vec<String>,
    },
    Acknowledge {
        card: CardRef,
        alarms: Vec<Alarm>,
    },
    Review {
        card: CardRef,
        subject: ReviewTarget,
        /// Its evidence has a warning, or is pending.
        needs_a_look: bool,
    },
    /// Compare the card's tries, and pick one.
    PickATry {
        card: CardRef,
    },
    PickThisTry {
        card: CardRef,
        number: u32,
    },
    StartTries {
        card: CardRef,
    },
    /// Clear the branch that a person has named.
    ClearBranch {
        card: CardRef,
    },
    StopTries {
        card: CardRef,
    },
    RejectWithANote {
        card: CardRef,
    },
    RejectForTheDiff {
        card: CardRef,
    },
    Answer {
        card: CardRef,
        question: Option<EntryId>,
    },
    Comment {
        card: CardRef,
    },
    AddTasks {
        card: CardRef,
    },
    Retry {
        card: CardRef,
        attempt: Option<AttemptId>,
    },
    RetryOrAdvise {
        card: CardRef,
        attempt: Option<AttemptId>,
        question: Option<EntryId>,
    },
    RetryAtANode {
        card: CardRef,
        attempt: Option<AttemptId>,
        nodes: Vec<String>,
    },
    CancelRun {
        card: CardRef,
        run: RunId,
    },
    StopTalking {
        card: CardRef,
        turn: JobId,
    },
    HandToTheAgent {
        card: CardRef,
    },
    MarkReady {
        card: CardRef,
    },
    MoveTo {
        card: CardRef,
        stage: String,
    },
    MoveToAnotherStage {
        card: CardRef,
    },
    ClearBlockers {
        card: CardRef,
    },
    TakeOffTheStack {
        card: CardRef,
    },
    Detach {
        attachment: AttachmentId,
    },

    // On the board.
    CreateCard {
        stage: String,
    },
    ResumeBoard,
    ChangeSetting(Setting),
    /// `setting` is that of the first repository's same command.
    SetRepoCommand {
        repo: String,
        setting: Setting,
    },
    /// `resets_at` is in the board's time zone, as are the other times here.
    RaiseDailyLimit {
        setting: Setting,
        resets_at: String,
    },
    LiftOperatingHours,
    RaiseHarnessCap {
        harness: String,
        to: u32,
    },
    RaiseWipLimit {
        stage: String,
        to: u32,
    },
    AddQueueBefore {
        stage: String,
    },
    AddDoneAfter {
        stage: String,
    },
    EnableFlow {
        flow: String,
    },
    RemoveFlow {
        flow: String,
    },
    FetchFlowAgain {
        flow: String,
    },
    AddAgent,
    CreateAdminKey,
    CreateRunnerKey,
    See(ShowTarget),

    // On a runner's machine, where no page reaches.
    /// With no name, any runner will do.
    StartRunner {
        runner: Option<String>,
    },
    ServeRepository {
        repo: String,
    },
    UpdateRunner,
    RunUnconfined,
    InstallAgentCli,
    SignAgentCliIn,
    RaiseCapacity {
        runner: Option<String>,
    },
    FreeDiskOrMemory,
    CheckSilentRunner,
    StepIn {
        card: CardRef,
    },
    /// The way out for a card that waits for a runner which has a person's work.
    RemoveRunner {
        runner: String,
    },
    /// A line to type as it is, such as a harness's own for signing in.
    RunInATerminal {
        command: String,
    },

    // Nothing but patience.
    WaitUntilDue,
    WaitForTheJobToStop,
    WaitForTheUsageLimit {
        resets_at: String,
    },
    WaitAfterARestore {
        remaining: String,
    },
}

/// What a review names, so that it cannot decide on anything later.
#[derive(Clone, Debug, PartialEq)]
pub enum ReviewTarget {
    Commit(CommitId),
    /// A card with no commit, by the fingerprint of its text.
    Text {
        fingerprint: String,
    },
}

/// Something to look at, which both a command and a page show.
#[derive(Clone, Debug, PartialEq)]
pub enum ShowTarget {
    Board,
    Search,
    Card(CardRef),
    WhyItWaits(CardRef),
    Diff(CardRef),
    Runs(CardRef),
    Logs(CardRef),
    History(CardRef),
    Tasks(CardRef),
    Flows,
    Flow(String),
    Repositories,
    Rules,
    Runners,
    Triggers,
    Users,
    Keys,
    UnusedLinks,
}
