//! Stages, and the order that they stand in on the board.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::card::CardStatus;
use crate::model::ids::StageId;
use crate::model::input::limits;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::text;
use crate::model::vocabulary::vocabulary;

/// A column of the board, or a sub-lane of one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stage {
    pub id: StageId,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: StageType,
    pub category: Category,
    pub position: u32,
    pub wip_limit: Option<u32>,
    pub parent_id: Option<StageId>,
    pub reject_to_id: Option<StageId>,
    /// An enabled flow works here.
    pub ai_enabled: bool,
}

vocabulary! {
    /// What happens to the cards in a stage.
    StageType {
        Queue = "queue", Planning = "planning", Work = "work", Review = "review", Done = "done",
    }
}

vocabulary! {
    /// How far along the cards in a stage count as being.
    Category {
        Unstarted = "unstarted", Planning = "planning", InProgress = "in_progress",
        Complete = "complete",
    }
}

vocabulary! {
    /// A lane under a work or planning stage, for cards that have been through its flow.
    Sublane { Review = "review", Done = "done" }
}

impl StageType {
    pub fn is_worked(self) -> bool {
        matches!(self, Self::Work | Self::Planning)
    }

    pub fn can_be_pulled_from(self) -> bool {
        matches!(self, Self::Queue | Self::Done)
    }

    /// The statuses that a card may have here. It takes the first on entry, if its own is not among
    /// them.
    pub fn statuses(self) -> &'static [CardStatus] {
        match self {
            Self::Queue | Self::Done => &[CardStatus::Ready, CardStatus::Queued],
            Self::Planning | Self::Work => &[
                CardStatus::Working,
                CardStatus::Ready,
                CardStatus::NeedsInput,
                CardStatus::Failed,
            ],
            Self::Review => &[CardStatus::InReview],
        }
    }

    pub fn category(self) -> Category {
        match self {
            Self::Queue => Category::Unstarted,
            Self::Planning => Category::Planning,
            Self::Work | Self::Review => Category::InProgress,
            Self::Done => Category::Complete,
        }
    }
}

impl Sublane {
    pub fn kind(self) -> StageType {
        match self {
            Self::Review => StageType::Review,
            Self::Done => StageType::Done,
        }
    }

    pub fn name_under(self, parent: &str) -> String {
        match self {
            Self::Review => format!("{parent}:Review"),
            Self::Done => format!("{parent}:Done"),
        }
    }
}

/// How a request names a stage.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a stage's name or id")]
pub enum StageName {
    Id(StageId),
    Name(String),
}

/// A stage's name as it is stored, or the refusal of it.
pub fn checked_name(name: &str) -> Result<String, Refusal> {
    if name.contains(':') {
        let message = "A colon in a stage's name marks a sub-lane. Remove it, or use sublanes.";
        return Err(RefusalCode::Invalid.because(message));
    }
    limits::line("stage's name", name, limits::NAME_CHARS)
}

/// Whether two names differ only in case and white space.
pub fn same_name(one: &str, other: &str) -> bool {
    one.to_lowercase().split_whitespace().eq(other.to_lowercase().split_whitespace())
}

/// Every stage of a board, sub-lanes included, from left to right. Never empty.
#[derive(Clone, Debug)]
pub struct BoardStages(pub Vec<Stage>);

impl BoardStages {
    pub fn first(&self) -> &Stage {
        &self.0[0]
    }

    /// Whether a flow takes the first stage's cards, there or in the next.
    pub fn has_a_flow_on_the_first(&self) -> bool {
        let first = self.first();
        first.ai_enabled || self.after(first.id).is_some_and(|next| next.ai_enabled)
    }

    pub fn last(&self) -> &Stage {
        &self.0[self.0.len() - 1]
    }

    pub fn get(&self, id: StageId) -> &Stage {
        &self.0[self.index(id)]
    }

    pub fn before(&self, id: StageId) -> Option<&Stage> {
        self.0[..self.index(id)].last()
    }

    pub fn after(&self, id: StageId) -> Option<&Stage> {
        self.0.get(self.index(id) + 1)
    }

    pub fn named(&self, name: &str) -> Option<&Stage> {
        self.0.iter().find(|stage| same_name(&stage.name, name))
    }

    pub fn find(&self, wanted: &StageName) -> Result<&Stage, Refusal> {
        let name = match wanted {
            StageName::Id(id) => id.to_string(),
            StageName::Name(name) => name.clone(),
        };
        let by_id = || self.0.iter().find(|stage| stage.id.to_string() == name);
        let found = match wanted {
            StageName::Id(_) => by_id(),
            StageName::Name(_) => self.named(&name).or_else(by_id),
        };
        found.ok_or_else(|| {
            let hint = text::suggest(&name, self.0.iter().map(|stage| stage.name.as_str()));
            RefusalCode::UnknownStages
                .because(format!("This board has no stage named {name:?}. {hint}"))
        })
    }

    /// The stage and its sub-lanes, which a WIP limit counts together.
    pub fn with_sublanes(&self, id: StageId) -> impl Iterator<Item = &Stage> {
        self.0.iter().filter(move |stage| stage.id == id || stage.parent_id == Some(id))
    }

    /// The stage whose flow would take a card from this one: itself, or the next.
    pub fn work_stage_for(&self, id: StageId) -> Option<&Stage> {
        let stage = self.get(id);
        let taker = if stage.kind.can_be_pulled_from() { self.after(id)? } else { stage };
        taker.kind.is_worked().then_some(taker)
    }

    /// Whether this is a top-level done stage.
    pub fn is_finished(&self, id: StageId) -> bool {
        let stage = self.get(id);
        stage.kind == StageType::Done && stage.parent_id.is_none()
    }

    /// Where a card goes when it is rejected or sent back from here.
    pub fn reject_target(&self, id: StageId) -> Option<&Stage> {
        let stage = self.get(id);
        if let Some(target) = stage.parent_id.or(stage.reject_to_id) {
            return Some(self.get(target));
        }
        self.0[..self.index(id)].iter().rfind(|earlier| earlier.kind.is_worked())
    }

    fn index(&self, id: StageId) -> usize {
        self.0.iter().position(|stage| stage.id == id).expect("foreign keys keep stage ids valid")
    }
}
