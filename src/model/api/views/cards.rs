//! A card, its timeline and its change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TriesProgress;
use crate::model::card::alarm::Alarm;
use crate::model::card::diagnosis::Diagnosis;
use crate::model::card::review;
use crate::model::card::review::ReviewSubject;
use crate::model::card::review_comment::ReviewComment;
use crate::model::card::source::{CardSource, SourceOutcome};
use crate::model::card::talk::TalkTurnStatus;
use crate::model::card::timeline::{Author, AuthorType, EntryType, Question, TimelineEntry};
use crate::model::card::tries::TryState;
use crate::model::card::{Attachment, CardStatus, CardText, OwnerKind, Rejection, Task};
use crate::model::evidence::Evidence;
use crate::model::ids::{
    BranchName, CardId, CardRef, CommitId, EntryId, JobId, StageId, UncheckedCommitId, UserId,
};
use crate::model::protocol::CommitDiff;
use crate::model::run::label::{StatusLabel, Tone};
use crate::model::run::output;
use crate::model::time::Time;
use crate::model::view_structs::views;

views! {
    /// A card as a list shows it.
    pub struct CardSummary {
        pub id: CardId,
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub title: String,
        pub tag: Option<String>,
        /// The agent that stands in for the board's default on this card.
        #[serde(default)]
        pub agent: Option<String>,
        pub status: CardStatus,
        pub status_since: Time,
        pub stage_id: StageId,
        pub stage: String,
        pub done: bool,
        pub archived: bool,
        pub needs_you: bool,
        /// It has an alarm that no person has acknowledged.
        #[serde(default)]
        pub has_an_alarm: bool,
        /// The name of its repository.
        #[serde(default)]
        pub repo: String,
        /// The branch that it starts from and lands on, once that is known.
        #[serde(default)]
        pub base: Option<String>,
        /// What a list says of those two, such as `api → release/2.2`. It names the repository if the
        /// board has several, and the base if that is not the repository's usual one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub repo_label: Option<String>,
        /// The card that it builds on.
        #[serde(default)]
        pub on: Option<CardRef>,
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
        /// Its tries, until one of them has been picked.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub tries: Option<TriesProgress>,
        /// For a try: the card that it is a try of.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub try_of: Option<CardRef>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub try_state: Option<TryState>,
    }

    /// The agent, or one of the people, that a card belongs to.
    pub struct Owner {
        #[serde(rename = "type")]
        pub kind: AuthorType,
        pub name: String,
        pub id: Option<UserId>,
    }

    /// An agent, and the nodes of a card that it has been started on.
    pub struct AgentWork { pub agent: String, pub nodes: Vec<String> }

    /// A stored file that no card has yet.
    pub struct UploadedFile { pub sha256: String }

    /// How many of a card's tasks are done.
    pub struct TaskProgress { pub done: u32, pub total: u32 }

    /// A card with its text, tasks, files and timeline.
    pub struct CardView {
        #[serde(flatten)]
        pub summary: CardSummary,
        #[serde(flatten)]
        pub text: CardText,
        /// It changes whenever the card's commit or text does. A review can name it.
        #[serde(default)]
        pub fingerprint: String,
        /// The item in another tracker that it was made from.
        #[serde(default)]
        pub source: Option<CardSource>,
        /// Its title and description were written outside the team.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub is_untrusted: bool,
        /// Says that its issue is closed, unlabelled or gone, until a person has been asked about that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub issue_notice: Option<String>,
        /// The board has the diff of the card's commit.
        #[serde(default)]
        pub has_a_diff: bool,
        /// What Relay has measured of that commit.
        #[serde(default)]
        pub evidence: Option<Evidence>,
        /// The timeline's entry for what the card last asked, while it waits for an answer.
        pub question_id: Option<EntryId>,
        /// The entries for all that it has put to people and is waiting on. That one is the last.
        #[serde(default)]
        pub unanswered: Vec<EntryId>,
        pub sub_tasks: Vec<Task>,
        pub depends_on: Vec<Dependency>,
        pub blocks: Vec<Dependency>,
        /// The cards below it, itself, and those above it, from the bottom up. It is empty for a card
        /// that is in no stack.
        #[serde(default)]
        pub stack: Vec<StackedCard>,
        /// Its commits begin after its parent's, so its diff is against this one and not the base.
        #[serde(default)]
        pub parent_sha: Option<CommitId>,
        /// The commits that restacks have turned into its own, newest first. They hold the same
        /// change, so a review of one of them still counts.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub restacked_from: Vec<CommitId>,
        /// The card whose landing this one undoes.
        #[serde(default)]
        pub reverts: Option<CardRef>,
        /// The card that undoes this one's latest landing.
        #[serde(default)]
        pub reverted_by: Option<CardRef>,
        /// The agents that have worked on it, in the order in which they began.
        #[serde(default)]
        pub worked_on_by: Vec<AgentWork>,
        pub overlaps: Vec<OverlappingCard>,
        #[serde(default)]
        pub alarms: Vec<Alarm>,
        pub attachments: Vec<Attachment>,
        pub mockups: Vec<Attachment>,
        pub timeline: Vec<EntryView>,
        /// The comments that went with requests for changes, oldest first, with the agent's replies.
        #[serde(default)]
        pub review_comments: Vec<ReviewComment>,
        /// How many comments on its diff the caller has written and not sent.
        #[serde(default)]
        pub your_draft_comments: usize,
    }

    /// One card of a stack.
    pub struct StackedCard {
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub title: String,
        /// The card that it builds on.
        pub on: Option<CardRef>,
        pub stage: String,
        pub status: CardStatus,
        pub archived: bool,
        pub approved: bool,
        pub landed: bool,
        /// It is finished, which a person can say of a card that has not landed.
        pub done: bool,
        pub being_restacked: bool,
        /// Its parent has changed or landed since its commits were made.
        pub out_of_date: bool,
    }

    /// Another open card that changes some of the same files.
    pub struct OverlappingCard {
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub paths: Vec<String>,
    }

    /// What a card changes, and the other cards that change the same files.
    pub struct DiffView {
        #[serde(flatten)]
        pub change: CommitDiff,
        pub overlaps: Vec<OverlappingCard>,
        /// An agent is still at work on it, so its commit is not the card's yet.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub in_progress: bool,
    }

    /// A card's commit, and whether another clone can get it from the board.
    pub struct CheckpointView {
        pub git_sha: CommitId,
        pub base_sha: UncheckedCommitId,
        pub branch: Option<BranchName>,
        pub has_bundle: bool,
    }

    /// Which attempt was given a steer, and what it said when it ended.
    pub struct SteerReceipt { pub node: String, pub session_kept: bool, pub reply: Option<String> }

    /// The reply to a steer. `restarted` names the agent nodes that were stopped to be given the
    /// note.
    pub struct SteerReply { pub comment: EntryView, pub restarted: Vec<String> }

    /// A message to a card's agent, and its reply.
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

    /// Another card that this one waits for, or that waits for it.
    pub struct Dependency {
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub title: String,
        pub satisfied: bool,
    }

    /// One entry of a card's timeline.
    pub struct EntryView {
        pub id: EntryId,
        #[serde(flatten)]
        pub content: EntryContent,
        #[serde(rename = "type")]
        pub kind: EntryType,
        pub author: Author,
        /// How much of its text is prose, if a program's output, its questions or its comments on
        /// a diff follow that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub prose_bytes: Option<u32>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub questions: Option<Vec<Question>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub receipt: Option<SteerReceipt>,
        pub inserted_at: Time,
    }

    /// A card, and why it waits.
    pub struct WaitingCard {
        #[serde(flatten)]
        pub card: CardSummary,
        pub why: Diagnosis,
        /// What Relay has measured of its commit, if it waits for a review of one.
        #[serde(default)]
        pub evidence: Option<Evidence>,
    }

    /// What became of one card of an import. `ref` is `None` in a dry run, for a card that would be
    /// new.
    pub struct ImportResult {
        pub title: String,
        #[serde(rename = "ref")]
        pub card_ref: Option<CardRef>,
        pub is_new: bool,
        pub outcome: SourceOutcome,
    }
}

/// The text of an entry, under the name that its kind has in the API.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EntryContent {
    Comment { body: String },
    Activity { text: String },
}

impl CardSummary {
    /// Nothing more will happen to it unless a person acts.
    pub fn is_at_rest(&self) -> bool {
        let has_a_try_that_asks = self.tries.as_ref().is_some_and(|tries| tries.needing_input > 0);
        let is_a_try_that_has_ended = self.try_state.is_some_and(TryState::has_ended);
        self.done
            || self.needs_you
            || self.archived
            || has_a_try_that_asks
            || is_a_try_that_has_ended
    }

    /// Where its tries stand, or where it stands as a try that has finished. Its status says neither.
    pub fn label_of_tries(&self) -> Option<StatusLabel> {
        match (&self.tries, self.try_state) {
            (Some(tries), _) => Some(tries.label()),
            (None, Some(_)) if self.archived => Some(StatusLabel::new(Tone::Plain, "Set aside")),
            (None, Some(TryState::Finished)) => Some(TryState::Finished.label()),
            _ => None,
        }
    }
}

impl StackedCard {
    /// Where it stands, in a few words.
    pub fn state(&self) -> String {
        let place = match self.status {
            _ if self.landed => return "landed".to_owned(),
            _ if self.done => return "done, not landed".to_owned(),
            _ if self.archived => return "archived".to_owned(),
            CardStatus::InReview => "in review".to_owned(),
            CardStatus::NeedsInput => "needs input".to_owned(),
            CardStatus::Failed => "stopped".to_owned(),
            CardStatus::Ready | CardStatus::Queued if self.approved => "approved".to_owned(),
            CardStatus::Ready | CardStatus::Queued | CardStatus::Working => {
                format!("in {}", self.stage)
            }
        };
        if self.being_restacked {
            format!("{place}, being restacked")
        } else if self.out_of_date {
            format!("{place}, behind its parent")
        } else {
            place
        }
    }
}

impl CardView {
    /// Such as `Claude (implement), Codex (implement, fix)`, if more than one agent has worked on it.
    pub fn who_did_what(&self) -> Option<String> {
        if self.worked_on_by.len() < 2 {
            return None;
        }
        let describe = |work: &AgentWork| format!("{} ({})", work.agent, work.nodes.join(", "));
        Some(self.worked_on_by.iter().map(describe).collect::<Vec<_>>().join(", "))
    }

    /// The card that it builds on, unless that has landed or is done.
    pub fn unlanded_parent(&self) -> Option<&StackedCard> {
        let parent = self.summary.on.as_ref()?;
        self.stack.iter().find(|card| card.card_ref == *parent && !card.landed && !card.done)
    }

    pub fn is_being_restacked(&self) -> bool {
        self.stack.iter().any(|one| one.card_ref == self.summary.card_ref && one.being_restacked)
    }

    /// What a review of the card would now decide on.
    pub fn subject(&self) -> ReviewSubject<'_> {
        ReviewSubject {
            git_sha: self.summary.git_sha.as_ref(),
            has_a_diff: self.has_a_diff,
            title: &self.summary.title,
            text: &self.text,
            tasks: &self.sub_tasks,
        }
    }

    /// Whether it has a commit to land that the board cannot show.
    pub fn lacks_its_diff(&self) -> bool {
        let CardSummary { git_sha, landed_sha, .. } = &self.summary;
        review::lacks_its_diff(git_sha.as_ref(), landed_sha.is_some(), self.has_a_diff)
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

impl From<TimelineEntry> for EntryView {
    fn from(entry: TimelineEntry) -> Self {
        let TimelineEntry { id, kind, author, text, prose_bytes, questions, inserted_at, .. } =
            entry;
        let content = if kind.is_comment() {
            EntryContent::Comment { body: text }
        } else {
            EntryContent::Activity { text }
        };
        EntryView { id, content, kind, author, prose_bytes, questions, receipt: None, inserted_at }
    }
}

impl WaitingCard {
    /// What is said first of a stoppage at this card. Other repositories and bases may go on.
    pub fn heading_of_a_stoppage(&self) -> &'static str {
        if self.card.repo_label.is_some() { "Some work has stopped." } else { "Work has stopped." }
    }
}
