//! The consequences of a change for flows and triggers: which stop, and which go another way.

use itertools::Itertools;

use crate::board::{ReadTx, Result};
use crate::engine::allowance::{BoardHold, BoardLimits};
use crate::engine::{explain, shape};
use crate::model::api::views::RunnerReadiness;
use crate::model::board::stage::{BoardStages, Stage};
use crate::model::card::diagnosis::{Diagnosis, ShapeProblem};
use crate::model::flow::{Flow, FlowHead, SEND_BACK};
use crate::model::ids::StageId;
use crate::model::remedy::Message;
use crate::model::run::agent_choice::AgentChoice;
use crate::model::text;

/// What the flows and triggers can do, at one instant.
pub struct FlowOutlook {
    columns: BoardStages,
    flows: Vec<FlowState>,
    /// Each trigger's name, and the stage that its cards go to.
    triggers: Vec<(String, StageId)>,
}

/// One flow, and whether it can run.
struct FlowState {
    head: FlowHead,
    sends_cards_back: bool,
    /// All that keeps it from starting a run.
    blocks: Vec<FlowBlock>,
}

/// Something that keeps a flow from starting a run.
#[derive(PartialEq)]
enum FlowBlock {
    LacksAgent(String),
    LacksTestCommand,
    Disabled,
    Paused(ShapeProblem),
    Held {
        hold: BoardHold,
        detail: Message,
    },
    /// None of the connected runners can run it, and this is what each lacks.
    NoRunner(Vec<RunnerReadiness>),
}

impl FlowState {
    fn can_run(&self) -> bool {
        self.blocks.is_empty()
    }
}

impl FlowBlock {
    /// Whether its nodes name something that the board does not have.
    fn is_a_lack(&self) -> bool {
        matches!(self, Self::LacksAgent(_) | Self::LacksTestCommand)
    }

    fn describe(&self) -> String {
        match self {
            Self::LacksAgent(name) => format!("It needs the agent {name}."),
            Self::LacksTestCommand => "It needs a test command.".to_owned(),
            Self::Disabled => "It will be disabled.".to_owned(),
            Self::Paused(problem) => format!("{} {}", problem.what, problem.why),
            Self::Held { detail, .. } => detail.to_string(),
            Self::NoRunner(runners) => runners
                .iter()
                .map(|one| format!("The runner {} lacks {}.", one.runner, one.lacks.join(", ")))
                .join(" "),
        }
    }

    /// Whether it is the same cause as another, whatever the figures are.
    fn is_the_same_as(&self, other: &FlowBlock) -> bool {
        match (self, other) {
            (Self::Held { hold, .. }, Self::Held { hold: other, .. }) => hold == other,
            _ => self == other,
        }
    }
}

impl FlowOutlook {
    fn flow(&self, key: &str) -> Option<&FlowState> {
        self.flows.iter().find(|flow| flow.head.key == key)
    }

    fn has_stage(&self, id: StageId) -> bool {
        self.columns.0.iter().any(|stage| stage.id == id)
    }

    /// Whether a flow that can run takes the cards in this stage.
    fn takes_cards_from(&self, stage: StageId) -> bool {
        let Some(work_stage) = self.columns.work_stage_for(stage) else { return false };
        let flow = self.flows.iter().find(|flow| flow.head.stage_id == work_stage.id);
        flow.is_some_and(FlowState::can_run)
    }
}

impl ReadTx<'_> {
    pub(super) fn flow_outlook(&self) -> Result<FlowOutlook> {
        let mut flows = Vec::new();
        for head in self.db.flows()? {
            let flow = self.db.shared_flow_version(&head.key, head.version)?;
            let mut blocks = self.lacks_of(&flow)?;
            let lacks_nothing = blocks.is_empty();
            blocks.extend(self.holds_on(&head)?);
            if lacks_nothing {
                blocks.extend(self.lack_of_a_runner(&head)?);
            }
            let sends_cards_back = flow.edges.iter().any(|edge| edge.to == SEND_BACK);
            flows.push(FlowState { head, sends_cards_back, blocks });
        }
        let first = self.columns.first().id;
        let triggers = self.db.triggers()?.into_iter();
        Ok(FlowOutlook {
            columns: self.columns.clone(),
            flows,
            triggers: triggers.map(|one| (one.name, one.stage_id.unwrap_or(first))).collect(),
        })
    }

    pub(super) fn consequences_for_flows(&self, before: &FlowOutlook) -> Result<Vec<String>> {
        let after = self.flow_outlook()?;
        let mut consequences = Vec::new();
        for old in &before.flows {
            let key = &old.head.key;
            let Some(new) = after.flow(key) else {
                if old.head.enabled {
                    consequences.push(format!("The flow {key} will be removed."));
                }
                continue;
            };
            let reasons = new_reasons(old, new);
            if !reasons.is_empty() {
                let fate = if old.can_run() { "stop" } else { "stay stopped" };
                consequences.push(format!("The flow {key} will {fate}. {}", reasons.join(" ")));
                continue;
            }
            if new.head.enabled && shape::problem(&after.columns, new.head.stage_id).is_none() {
                consequences.extend(self.new_source(&before.columns, old, new)?);
                consequences.extend(lost_destinations(before, &after, old, new));
            }
        }
        consequences.extend(consequences_for_triggers(before, &after));
        Ok(consequences)
    }

    fn lacks_of(&self, flow: &Flow) -> Result<Vec<FlowBlock>> {
        let agents = self.agents()?;
        let mut lacks = Vec::new();
        for node in &flow.nodes {
            if self
                .resolve_node(node, &self.find_repository(None)?, &AgentChoice::default())?
                .is_ok()
            {
                continue;
            }
            let lack = match &node.llm {
                Some(name) if self.choose_agent(&agents, Some(name)).is_err() => {
                    FlowBlock::LacksAgent(name.clone())
                }
                _ => FlowBlock::LacksTestCommand,
            };
            if !lacks.contains(&lack) {
                lacks.push(lack);
            }
        }
        Ok(lacks)
    }

    fn holds_on(&self, head: &FlowHead) -> Result<Vec<FlowBlock>> {
        let mut holds = Vec::new();
        if !head.enabled {
            holds.push(FlowBlock::Disabled);
        }
        if let Some(problem) = shape::problem(&self.columns, head.stage_id) {
            holds.push(FlowBlock::Paused(problem));
        }
        // A pause would hide what will hold the flow once the board is resumed.
        let allowance = BoardLimits { is_paused: false, quiet_until: None, ..self.allowance()? };
        if let Some(hold) = allowance.on_a_run(head.uses_agents, 0) {
            let detail = Diagnosis::from(explain::held(hold, &allowance)).detail;
            holds.push(FlowBlock::Held { hold, detail });
        }
        Ok(holds)
    }

    /// Why none of the connected runners can run a flow, if there are some and none can.
    fn lack_of_a_runner(&self, head: &FlowHead) -> Result<Option<FlowBlock>> {
        let allowance = self.allowance()?;
        let runners = self.connected_runners()?;
        let mut unready = Vec::new();
        for (runner, mut readiness) in runners.iter().zip(self.preflight(&head.key)?) {
            if allowance.shortage(runner).is_some() {
                readiness
                    .lacks
                    .push("the free disk or memory that the settings ask for".to_owned());
            }
            if readiness.lacks.is_empty() {
                return Ok(None);
            }
            unready.push(readiness);
        }
        Ok(if unready.is_empty() { None } else { Some(FlowBlock::NoRunner(unready)) })
    }

    /// Tells of a flow that will pull from another column.
    fn new_source(
        &self,
        columns_before: &BoardStages,
        old: &FlowState,
        new: &FlowState,
    ) -> Result<Option<String>> {
        let stage = new.head.stage_id;
        let Some(source) = self.columns.before(stage) else { return Ok(None) };
        let old_source = columns_before.before(old.head.stage_id);
        if old_source.is_some_and(|old| old.id == source.id) {
            return Ok(None);
        }
        let waiting = self.db.candidates(source.id, stage)?.len();
        let was_paused = shape::problem(columns_before, old.head.stage_id).is_some();
        let old_source = if was_paused { None } else { old_source };
        if old_source.is_none() && waiting == 0 {
            return Ok(None);
        }
        let mut news =
            format!("The flow {} will take its cards from {}", new.head.key, source.name);
        if let Some(old_source) = old_source {
            news += &format!(", and no longer from {}", old_source.name);
        }
        news.push('.');
        if waiting > 0 {
            news += &format!(" It will start on {} there.", text::count(waiting, "card"));
        }
        Ok(Some(news))
    }
}

/// What stops a flow now, and did not before. Enabling a flow stops nothing.
fn new_reasons(old: &FlowState, new: &FlowState) -> Vec<String> {
    let is_new = |block: &&FlowBlock| !old.blocks.iter().any(|known| known.is_the_same_as(block));
    let counts = |block: &&FlowBlock| block.is_a_lack() || old.head.enabled;
    new.blocks.iter().filter(is_new).filter(counts).map(FlowBlock::describe).collect()
}

/// Tells of a flow that can no longer put its cards where it did.
fn lost_destinations(
    before: &FlowOutlook,
    after: &FlowOutlook,
    old: &FlowState,
    new: &FlowState,
) -> Vec<String> {
    let key = &new.head.key;
    let is_gone = |stage: &Stage| !after.has_stage(stage.id);
    let mut consequences = Vec::new();
    if let Some(gone) = before.columns.after(old.head.stage_id).filter(|stage| is_gone(stage))
        && let Some(next) = after.columns.after(new.head.stage_id)
    {
        consequences.push(format!(
            "The flow {key} will put its cards in {}, and no longer in {}.",
            next.name, gone.name
        ));
    }
    if new.sends_cards_back
        && let Some(old_target) = before.columns.reject_target(old.head.stage_id)
    {
        match after.columns.reject_target(new.head.stage_id) {
            None => consequences.push(format!(
                "The flow {key} will have no stage to send cards back to, so those runs will fail."
            )),
            Some(target) if is_gone(old_target) => consequences.push(format!(
                "The flow {key} will send cards back to {}, and no longer to {}.",
                target.name, old_target.name
            )),
            Some(_) => {}
        }
    }
    consequences
}

fn consequences_for_triggers(before: &FlowOutlook, after: &FlowOutlook) -> Vec<String> {
    let mut consequences = Vec::new();
    for (name, stage) in &after.triggers {
        let Some((_, old_stage)) = before.triggers.iter().find(|(old, _)| old == name) else {
            continue;
        };
        let stage_name = &after.columns.get(*stage).name;
        if stage != old_stage {
            let old_name = &before.columns.get(*old_stage).name;
            consequences.push(format!(
                "The trigger {name} will put its cards in {stage_name}, and no longer in {old_name}."
            ));
        }
        if before.takes_cards_from(*old_stage) && !after.takes_cards_from(*stage) {
            consequences.push(format!(
                "The cards of the trigger {name} will wait in {stage_name}, with no flow to work on them."
            ));
        }
    }
    consequences
}
