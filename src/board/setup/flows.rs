//! Reading and pushing flows. Each changed push is a new version, and old versions stay.

use std::collections::BTreeSet;

use crate::board::error::{refuse, refuse_with};
use crate::board::{ReadTx, Result, WriteTx};
use crate::engine::admit::{self, ClaimObstacle};
use crate::engine::shape;
use crate::model::api::views::{FlowVersion, FlowView, NeighbourStages, RunnerReadiness};
use crate::model::board::stage::{Stage, StageName};
use crate::model::flow::{Flow, FlowHead, FlowTrigger, Node, NodeType};
use crate::model::harness::Agent;
use crate::model::ids::StageId;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::Remedy;
use crate::model::runner::Runner;
use crate::model::text;

impl ReadTx<'_> {
    pub fn flows(&self) -> Result<Vec<FlowView>> {
        self.db.flows()?.iter().map(|head| self.flow_view(head)).collect()
    }

    pub fn flow(&self, key: &str) -> Result<FlowView> {
        self.flow_view(&self.flow_head(key)?)
    }

    /// A flow's versions, newest first.
    pub fn flow_versions(&self, key: &str) -> Result<Vec<FlowVersion>> {
        Ok(self.db.flow_versions(&self.flow_head(key)?.key)?)
    }

    /// One version of a flow. It is in the stage that the flow has now, so that pushing it is a way
    /// back.
    pub fn flow_at(&self, key: &str, version: u32) -> Result<Flow> {
        let head = self.flow_head(key)?;
        if !(1..=head.version).contains(&version) {
            return refuse(
                RefusalCode::NotFound,
                format!("The flow {key} has versions 1 to {}.", head.version),
            );
        }
        self.document(&FlowHead { version, ..head })
    }

    /// What each connected runner lacks of the CLIs, sub-agents and skills that the flow names.
    pub fn preflight(&self, key: &str) -> Result<Vec<RunnerReadiness>> {
        let flow = self.document(&self.flow_head(key)?)?;
        let agents = self.agents()?;
        let mut readiness = Vec::new();
        for runner in self.connected_runners()?.iter() {
            let mut lacks = BTreeSet::new();
            if runner.has_a_broken_sandbox() {
                lacks.insert("a sandbox that works".to_owned());
            }
            for node in flow.nodes.iter().filter(|node| node.kind == NodeType::Agent) {
                lacks.extend(self.missing_cli(node, runner, &agents));
                lacks.extend(missing_capabilities(node, runner));
            }
            let lacks = lacks.into_iter().collect();
            readiness.push(RunnerReadiness { runner: runner.name.clone(), lacks });
        }
        Ok(readiness)
    }

    /// What keeps a runner from starting the node's agent, in words that follow "lacks".
    fn missing_cli(&self, node: &Node, runner: &Runner, agents: &[Agent]) -> Option<String> {
        let Ok(Agent { harness, .. }) = self.choose_agent(agents, node.llm.as_deref()) else {
            return Some(format!(
                "the agent {}, which the board does not have",
                node.llm.as_ref()?
            ));
        };
        match admit::harness_obstacle(harness, runner, self.now)? {
            ClaimObstacle::HarnessMissing => Some(format!("the CLI {harness}")),
            ClaimObstacle::SignedOut => Some(format!("a sign-in for {harness}")),
            _ => None,
        }
    }

    /// The enabled flow that works in this stage.
    pub(in crate::board) fn flow_in(&self, stage: StageId) -> Result<Option<FlowHead>> {
        Ok(self.db.flows()?.into_iter().find(|head| head.stage_id == stage && head.enabled))
    }

    pub(in crate::board) fn flow_head(&self, key: &str) -> Result<FlowHead> {
        let heads = self.db.flows()?;
        let hint = text::suggest(key, heads.iter().map(|head| head.key.as_str()));
        let missing = || RefusalCode::NotFound.because(format!("There is no flow {key:?}. {hint}"));
        Ok(heads.into_iter().find(|head| head.key == key).ok_or_else(missing)?)
    }

    /// The current version, with its stage under the name that it has now.
    fn document(&self, head: &FlowHead) -> Result<Flow> {
        let trigger = FlowTrigger { stage: self.columns.get(head.stage_id).name.clone() };
        Ok(Flow { trigger, ..self.db.flow_version(&head.key, head.version)? })
    }

    fn flow_view(&self, head: &FlowHead) -> Result<FlowView> {
        let name = |stage: Option<&Stage>| stage.map(|stage| stage.name.clone());
        Ok(FlowView {
            flow: Flow {
                version: Some(head.version),
                enabled: Some(head.enabled),
                ..self.document(head)?
            },
            derived: NeighbourStages {
                pulls_from: name(self.columns.before(head.stage_id)),
                lands_on: name(self.columns.after(head.stage_id)),
            },
            problem: shape::problem(&self.columns, head.stage_id),
        })
    }
}

impl WriteTx<'_> {
    /// Saves a flow, as a new version if it has changed. Also says whether the flow is new.
    pub fn push_flow(&mut self, key: &str, mut flow: Flow) -> Result<(FlowView, bool)> {
        if flow.key != key {
            let message = format!(
                "The document is the flow {:?}, not {key:?}. Make the two agree.",
                flow.key
            );
            return refuse(RefusalCode::KeyMismatch, message);
        }
        let stage = self.columns.find(&StageName::Name(flow.trigger.stage.clone()))?;
        let heads = self.db.flows()?;
        check_stage(stage, key, &heads)?;
        let current = heads.iter().find(|head| head.key == key);
        if let Some(sent) = flow.version.take()
            && let Some(current) = current
            && sent != current.version
        {
            let message = format!(
                "The document is version {sent} of {key}, which is now at {}.",
                current.version
            );
            return refuse_with(
                RefusalCode::StaleVersion,
                message,
                Remedy::FetchFlowAgain { flow: key.to_owned() },
            );
        }
        let enabled = flow.enabled.take().or(current.map(|head| head.enabled)).unwrap_or(true);
        flow.trigger.stage = stage.name.clone();
        let version = match current {
            Some(head) if self.document(head)? == flow => head.version,
            _ => self.db.add_flow_version(&flow, &self.author().name, self.now)?,
        };
        let head = FlowHead {
            uses_agents: flow.uses_agents(),
            key: flow.key,
            stage_id: stage.id,
            version,
            enabled,
            pinned: flow.pinned,
            isolation: flow.isolation,
        };
        self.db.save_flow(&head)?;
        self.columns = self.db.columns()?;
        Ok((self.flow_view(&head)?, current.is_none()))
    }

    /// Removes a flow. Runs under way finish on the version that they have.
    pub fn remove_flow(&mut self, key: &str) -> Result<()> {
        self.db.delete_flow(&self.flow_head(key)?.key)?;
        self.columns = self.db.columns()?;
        Ok(())
    }
}

/// Refuses a stage that cannot have this flow.
fn check_stage(Stage { id, name, kind, .. }: &Stage, key: &str, heads: &[FlowHead]) -> Result<()> {
    if !kind.is_worked() {
        return refuse(
            RefusalCode::Invalid,
            format!("{name} is a {kind} stage. Put the flow in a work or planning stage."),
        );
    }
    match heads.iter().find(|head| head.stage_id == *id && head.key != key) {
        Some(FlowHead { key: other, .. }) => refuse_with(
            RefusalCode::StageOccupied,
            format!("{name} already has the flow {other}. Push to that key, or remove that flow."),
            Remedy::RemoveFlow { flow: other.clone() },
        ),
        None => Ok(()),
    }
}

/// The sub-agent and the skill that a node names, if a runner says that it does not have them.
fn missing_capabilities(node: &Node, runner: &Runner) -> Vec<String> {
    let mut missing = Vec::new();
    let Some(capabilities) = &runner.capabilities else { return missing };
    if let Some(name) = &node.agent
        && !capabilities.has_agent(name)
    {
        missing.push(format!("the sub-agent {name}"));
    }
    if let Some(name) = node.skill()
        && !capabilities.skills.contains(name)
    {
        missing.push(format!("the skill /{name}"));
    }
    missing
}
