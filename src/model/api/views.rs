//! What the API answers with, and the command line reads back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::api::lenient;
use crate::model::board::access::{Key, Role};
use crate::model::board::settings::Settings;
use crate::model::board::stage::Stage;
use crate::model::card::alarm::Alarm;
use crate::model::card::diagnosis::{Diagnosis, ShapeProblem, Verdict};
use crate::model::card::review::Subject;
use crate::model::card::talk::TalkTurnStatus;
use crate::model::card::timeline::{Author, AuthorType, Entry, EntryType, Question};
use crate::model::card::{Attachment, CardText, OwnerKind, Rejection, Status, Task};
use crate::model::flow::{Flow, Isolation, NodeType};
use crate::model::ids::{
    AttemptId, BranchName, CardId, CardRef, CommitId, EntryId, JobId, RunId, StageId, TaskId,
    UncheckedCommitId, UserId,
};
use crate::model::protocol::{
    BaseTrial, Capacity, Change, HarnessState, HeldTree, IdleTree, Resources, SandboxState,
};
use crate::model::run::failure::FailureCode;
use crate::model::run::job::JobState;
use crate::model::run::output;
use crate::model::run::spend::Spent;
use crate::model::run::{Outcome, Run, RunStatus};
use crate::model::runner::state::{RunnerProblem, RunnerState};
use crate::model::text;
use crate::model::time::Time;
use crate::model::view_structs::views;

views! {
    pub struct Version {
        pub version: String,
        pub sha: String,
        pub built_at: Time,
        pub runner_version: u32,
    }

    pub struct BoardView {
        pub board: BoardName,
        pub stages: Vec<Stage>,
        pub cards: Vec<CardSummary>,
        /// How many cards wait for a person.
        pub needs_you: usize,
    }

    pub struct BoardName { pub id: String, pub name: String, pub key: String, pub paused: bool }

    /// A card as a list shows it.
    pub struct CardSummary {
        pub id: CardId,
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub title: String,
        pub tag: Option<String>,
        pub status: Status,
        pub status_since: Time,
        pub stage_id: StageId,
        pub stage: String,
        pub done: bool,
        pub archived: bool,
        pub needs_you: bool,
        /// It has an alarm that no person has acknowledged.
        #[serde(default)]
        pub has_an_alarm: bool,
        pub branch: Option<BranchName>,
        pub git_sha: Option<CommitId>,
        pub approved_sha: Option<CommitId>,
        pub reviewed_sha: Option<CommitId>,
        pub remote_sha: Option<CommitId>,
        pub landed_sha: Option<CommitId>,
        pub pr_url: Option<String>,
        pub owners: Vec<Owner>,
        pub active_owner: Option<OwnerKind>,
        pub rejection: Option<Rejection>,
        pub sub_task_progress: TaskProgress,
        /// Where its active run stands.
        pub current_node: Option<String>,
        /// The runner that has its job has stopped calling in.
        pub gone_quiet: bool,
        /// Who cancelled its run, if that is why its status is `failed`.
        pub cancelled_by: Option<String>,
    }

    pub struct Owner {
        #[serde(rename = "type")]
        pub kind: AuthorType,
        pub name: String,
        pub id: Option<UserId>,
    }

    /// A stored file that no card has yet.
    pub struct Upload { pub sha256: String }

    pub struct TaskProgress { pub done: u32, pub total: u32 }

    pub struct CardView {
        #[serde(flatten)]
        pub summary: CardSummary,
        #[serde(flatten)]
        pub text: CardText,
        /// It changes whenever the card's commit or text does. A review can name it.
        #[serde(default)]
        pub fingerprint: String,
        /// The board has the diff of the card's commit.
        #[serde(default)]
        pub has_a_diff: bool,
        /// The timeline's entry for what the card last asked, while it waits for an answer.
        pub question_id: Option<EntryId>,
        /// The entries for all that it has put to people and is waiting on. That one is the last.
        #[serde(default)]
        pub unanswered: Vec<EntryId>,
        pub sub_tasks: Vec<Task>,
        pub depends_on: Vec<Dependency>,
        pub blocks: Vec<Dependency>,
        pub overlaps: Vec<Overlap>,
        #[serde(default)]
        pub alarms: Vec<Alarm>,
        pub attachments: Vec<Attachment>,
        pub mockups: Vec<Attachment>,
        pub timeline: Vec<EntryView>,
    }

    /// Another open card that changes some of the same files.
    pub struct Overlap {
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub paths: Vec<String>,
    }

    pub struct DiffView {
        #[serde(flatten)]
        pub change: Change,
        pub overlaps: Vec<Overlap>,
    }

    pub struct CheckpointView {
        pub git_sha: CommitId,
        pub base_sha: UncheckedCommitId,
        pub branch: Option<BranchName>,
        pub has_bundle: bool,
    }

    /// Which attempt was given a steer, and what it said when it ended.
    pub struct SteerReceipt { pub node: String, pub session_kept: bool, pub reply: Option<String> }

    /// `restarted` names the agent nodes that were stopped to be given the note.
    pub struct Steered { pub comment: EntryView, pub restarted: Vec<String> }

    pub struct TalkTurnView {
        pub id: JobId,
        pub status: TalkTurnStatus,
        pub author: String,
        pub prompt: String,
        pub reply: Option<String>,
        pub transcript: String,
        pub cost: Option<f64>,
        pub tokens: Option<i64>,
        pub created_at: Time,
    }

    /// What one connected runner lacks for a flow.
    #[derive(PartialEq)]
    pub struct RunnerReadiness { pub runner: String, pub lacks: Vec<String> }

    pub struct Dependency {
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub title: String,
        pub satisfied: bool,
    }

    pub struct EntryView {
        pub id: EntryId,
        #[serde(flatten)]
        pub content: EntryContent,
        #[serde(rename = "type")]
        pub kind: EntryType,
        pub author: Author,
        /// How much of its text is prose, if a program's output or its questions follow that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub prose_bytes: Option<u32>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub questions: Option<Vec<Question>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub receipt: Option<SteerReceipt>,
        pub inserted_at: Time,
    }

    pub struct RunView {
        #[serde(flatten)]
        pub run: Run,
        #[serde(rename = "node_executions")]
        pub attempts: Vec<AttemptView>,
    }

    pub struct AttemptView {
        pub id: AttemptId,
        pub node_key: String,
        pub node_type: NodeType,
        pub visit: u32,
        pub attempt: u32,
        pub outcome: Option<Outcome>,
        pub detail: Option<String>,
        /// How much of the detail is prose, if a program's output follows that.
        pub prose_bytes: Option<u32>,
        /// Why the board did not count the success that it reported.
        #[serde(default, deserialize_with = "lenient::optional")]
        pub failure_code: Option<FailureCode>,
        pub git_sha: Option<CommitId>,
        pub session_id: Option<String>,
        pub no_changes: bool,
        pub cost: Option<f64>,
        pub tokens: Option<i64>,
        pub sub_task_id: Option<TaskId>,
        pub runner: Option<String>,
        pub started_at: Option<Time>,
        pub finished_at: Option<Time>,
        pub agent: Option<String>,
        pub check_exit: Option<i32>,
        pub artifact: Option<String>,
        /// It has put a question to a person.
        pub asked: bool,
    }

    /// A stretch of one attempt's output.
    pub struct LogPage {
        #[serde(rename = "execution_id")]
        pub attempt_id: AttemptId,
        pub node_key: String,
        pub offset: u64,
        pub next_offset: u64,
        pub size: u64,
        pub text: String,
    }

    pub struct Cancelled {
        pub status: String,
        pub run_id: RunId,
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub previous_status: RunStatus,
        pub node: String,
    }

    pub struct ResumedRun { pub status: String, pub run_id: RunId, pub node: String, pub retries: u32 }

    pub struct Restarted { pub status: String, pub restarted: usize, pub refused: usize }

    pub struct WaitingCard {
        #[serde(flatten)]
        pub card: CardSummary,
        pub why: Diagnosis,
    }

    pub struct RunnerView {
        pub name: String,
        pub host: Option<String>,
        pub version: u32,
        /// That of its first problem, if it has any.
        pub state: RunnerState,
        /// The most serious comes first.
        pub problems: Vec<RunnerProblem>,
        pub outdated: bool,
        pub connected: bool,
        /// It said that it was stopping, as against falling silent.
        pub has_left: bool,
        pub last_seen_at: Time,
        pub capacity: Capacity,
        pub used: Capacity,
        pub harnesses: Vec<HarnessState>,
        pub held: Vec<HeldTree>,
        /// The refs of the cards in `held` whose trees a person has asked it to release.
        pub releasing: Vec<String>,
        pub idle_trees: Vec<IdleTree>,
        /// What it found when it ran the board's commands on the base, if it has.
        pub base_trial: Option<BaseTrial>,
        pub jobs: Vec<JobView>,
        pub free: Resources,
        /// What it has too little of to take a job.
        pub short_of: Option<String>,
        /// `None` for a runner that has never said.
        pub sandbox: Option<SandboxState>,
        /// What its agents can reach, in sentences.
        pub reach: Option<String>,
    }

    pub struct JobView {
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub run_id: RunId,
        pub node: String,
        pub state: JobState,
        pub isolation: Isolation,
        pub harness: Option<String>,
        pub runner: Option<String>,
        pub since: Time,
        /// Why a queued job has not been claimed.
        pub waits_for: Option<Verdict>,
    }

    /// A flow that can be pushed back as it is: `derived` and `problem` are ignored on input.
    pub struct FlowView {
        #[serde(flatten)]
        pub flow: Flow,
        pub derived: NeighbourStages,
        pub problem: Option<ShapeProblem>,
    }

    pub struct FlowVersion {
        pub version: u32,
        pub author: String,
        pub created_at: Time,
    }

    pub struct NeighbourStages { pub pulls_from: Option<String>, pub lands_on: Option<String> }

    /// The day so far, and what it holds back.
    pub struct BudgetView {
        pub today: Spent,
        pub runs_today: u32,
        pub day_ends_at: Time,
        /// Why no agent starts now, if the budgets or the hours are why.
        pub hold: Option<Diagnosis>,
        /// Their CLIs report no cost, so no budget in dollars counts them.
        pub unpriced_agents: Vec<String>,
    }

    /// `ref` is `None` in a dry run, for a card that would be new.
    pub struct Imported {
        pub title: String,
        #[serde(rename = "ref")]
        pub card_ref: Option<CardRef>,
        pub is_new: bool,
    }

    pub struct TemplateChanges {
        pub applied: bool,
        pub changes: Vec<String>,
        /// What the changes stop, or send another way.
        #[serde(default)]
        pub consequences: Vec<String>,
    }

    /// The only time that a key is shown.
    pub struct MintedKey {
        #[serde(flatten)]
        pub record: Key,
        pub key: String,
    }

    /// A number that changes whenever the board does.
    pub struct Changed {
        pub revision: u64,
    }

    /// The last thing in a backup's archive, so one without it was cut short.
    pub struct BackupLabel {
        pub board: String,
        pub version: String,
        pub taken_at: Time,
    }

    pub struct Link { pub link: String }

    /// `key` is there if the link gave one.
    pub struct Session { pub key: Option<String>, pub proof: String }

    /// `role` is `None` for a job token.
    pub struct Identity {
        pub name: String,
        #[serde(default, deserialize_with = "lenient::optional")]
        pub role: Option<Role>,
        pub user_id: Option<UserId>,
        pub board: BoardName,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EntryContent {
    Comment { body: String },
    Activity { text: String },
}

impl CardSummary {
    /// Nothing more will happen to it unless a person acts.
    pub fn is_at_rest(&self) -> bool {
        self.done || self.needs_you || self.archived
    }
}

impl CardView {
    /// What a review of the card would now decide on.
    pub fn subject(&self) -> Subject<'_> {
        Subject {
            git_sha: self.summary.git_sha.as_ref(),
            has_a_diff: self.has_a_diff,
            title: &self.summary.title,
            text: &self.text,
            tasks: &self.sub_tasks,
        }
    }

    /// Whether it has a commit to land that the board cannot show.
    pub fn lacks_its_diff(&self) -> bool {
        self.summary.git_sha.is_some() && self.summary.landed_sha.is_none() && !self.has_a_diff
    }
}

impl AttemptView {
    pub fn name(&self) -> String {
        let task = self.sub_task_id.map(|id| format!(", task {id}")).unwrap_or_default();
        let visit = if self.visit > 1 { format!(", visit {}", self.visit) } else { String::new() };
        let again =
            if self.attempt > 1 { format!(", attempt {}", self.attempt) } else { String::new() };
        format!("{}{task}{visit}{again}", self.node_key)
    }
}

impl BudgetView {
    /// Each figure of the day, beside its limit.
    pub fn lines(&self, settings: &Settings) -> [(&'static str, String); 3] {
        let of =
            |limit: Option<String>| limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
        let unknown = (self.today.unpriced > 0).then(|| {
            format!(
                ", and {} of unknown cost",
                text::count(self.today.unpriced as usize, "attempt")
            )
        });
        [
            (
                "Cost",
                format!("${:.2}", self.today.cost)
                    + &of(settings.daily_budget_usd.map(|limit| format!("${limit:.2}")))
                    + &unknown.unwrap_or_default(),
            ),
            (
                "Tokens",
                self.today.tokens.to_string()
                    + &of(settings.daily_budget_tokens.map(|limit| limit.to_string())),
            ),
            (
                "Runs",
                self.runs_today.to_string()
                    + &of(settings.daily_run_limit.map(|limit| limit.to_string())),
            ),
        ]
    }

    pub fn blind_spot(&self) -> Option<String> {
        let agents = Some(self.unpriced_agents.join(", ")).filter(|names| !names.is_empty())?;
        Some(format!(
            "A budget in dollars cannot count these agents, whose CLIs report no cost: {agents}. Limit them by tokens, runs or attempts."
        ))
    }
}

impl EntryView {
    pub fn text(&self) -> &str {
        let (EntryContent::Comment { body: text } | EntryContent::Activity { text }) =
            &self.content;
        text
    }

    /// Its prose, and the output or the list of questions that follows that.
    pub fn split_prose(&self) -> (&str, &str) {
        output::split_prose(self.text(), self.prose_bytes)
    }
}

impl From<Entry> for EntryView {
    fn from(entry: Entry) -> Self {
        let Entry { id, kind, author, text, prose_bytes, questions, inserted_at, .. } = entry;
        let content = if kind.is_comment() {
            EntryContent::Comment { body: text }
        } else {
            EntryContent::Activity { text }
        };
        EntryView { id, content, kind, author, prose_bytes, questions, receipt: None, inserted_at }
    }
}

impl Version {
    pub fn of_this_build() -> Self {
        Version {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            sha: env!("RELAY_BUILD_SHA").to_owned(),
            built_at: Time(env!("RELAY_BUILD_SECONDS").parse::<i64>().unwrap_or_default() * 1000),
            runner_version: crate::model::protocol::RUNNER_VERSION,
        }
    }
}

impl BackupLabel {
    pub const FILE: &str = "backup.json";
}
