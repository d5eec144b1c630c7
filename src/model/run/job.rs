//! Jobs, which carry work of every kind to runners.

use std::time::Duration;

use crate::model::board::settings::Settings;
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::{
    AttemptId, CardId, FanOutBranchId, JobId, RunId, RunnerId, StageId, WorkspaceId, random_hex,
};
use crate::model::protocol::JobKind;
use crate::model::run::agent_choice::{AgentChoice, PastRefusal};
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;
use crate::model::workspace::{Workspace, WorkspaceLocation, WorkspaceUse};

/// A piece of work on its way to a runner, or in one's hands, with its latest lease.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub card_id: CardId,
    pub workspace_id: WorkspaceId,
    pub work: Work,
    pub state: JobState,
    /// No runner may claim it before this.
    pub not_before: Option<Time>,
    /// It is given up if no runner has claimed it by then.
    pub claim_by: Option<Time>,
    /// How often it has been claimed since it last gave any result.
    pub claims: u32,
    /// How many times in a row it has found its remote out of reach.
    pub outages: u32,
    /// Who has it, or had it last.
    pub runner_id: Option<RunnerId>,
    pub claim_seq: Option<i64>,
    pub claimed_at: Option<Time>,
    /// It outlives the lease, so that a late result counts until the job is given out again.
    pub lease_hash: Option<String>,
    /// It is set for as long as the job's processes may be alive, also after it is revoked.
    pub lease_until: Option<Time>,
    /// The hash of the key that the job's processes are given.
    pub token_hash: Option<String>,
}

vocabulary! {
    /// Where a job stands. One that is queued or claimed is called live.
    JobState { Queued = "queued", Claimed = "claimed", Done = "done", Revoked = "revoked" }
}

/// What a job is to do. Whatever differs between the kinds is a `match` on this.
#[derive(Clone, Debug)]
pub enum Work {
    /// An attempt at a node of a run.
    Node(NodeWork),
    /// The talk turn that has the job's id.
    Talk,
    /// The experiments of the measurement that names the job.
    Evidence,
    /// The preview that has the job's id.
    Preview,
    /// The restack that has the job's id.
    Restack,
    /// Making the commit of the revert that the job's card carries out.
    Revert,
    /// The person's terminal that has the job's id.
    Terminal,
}

/// The attempt that a job carries, with what each claim must know of its node.
#[derive(Clone, Debug)]
pub struct NodeWork {
    pub attempt_id: AttemptId,
    pub run_id: RunId,
    pub fan_out_branch_id: Option<FanOutBranchId>,
    pub isolation: Isolation,
    pub node_type: NodeType,
    /// The agent that the node names, if it does.
    pub llm: Option<String>,
    /// The refusals that ended the attempts just before this one. A person's retry forgets them.
    pub refusals: Vec<PastRefusal>,
}

/// A queued or claimed job, with what decides who may take it.
#[derive(Clone, Debug)]
pub struct LiveJob {
    pub job: Job,
    pub location: WorkspaceLocation,
    /// The stage that its card is in.
    pub stage_id: StageId,
    /// Its card is a revert that goes ahead of others.
    pub is_urgent: bool,
    /// Such a card that is on its way to the same base, in the same stage.
    pub behind_a_revert: Option<CardId>,
    pub run_is_pinned: bool,
    pub has_lost_its_runner: bool,
    /// The only runner that may take it now, if there is just one.
    pub pinned_to: Option<RunnerId>,
    /// A revoked job of the same card and kind may still have processes.
    pub behind_a_stopping_job: bool,
    /// Its card has an alarm that no person has acknowledged.
    pub has_an_alarm: bool,
    /// The key of the harness that its agent runs on.
    pub harness: Option<String>,
    pub agent: AgentChoice,
}

impl Job {
    /// A new job, which any runner may claim at once.
    pub fn queued(workspace: &Workspace, work: Work) -> Job {
        let random = random_hex(12);
        // A log is named by this id, or by an attempt's number. The prefix keeps the two apart.
        let id = match work {
            Work::Node(_) => random,
            _ => format!("{}-{random}", work.kind()),
        };
        Job {
            id: JobId(id),
            card_id: workspace.card_id,
            workspace_id: workspace.id,
            work,
            state: JobState::Queued,
            not_before: None,
            claim_by: None,
            claims: 0,
            outages: 0,
            runner_id: None,
            claim_seq: None,
            claimed_at: None,
            lease_hash: None,
            lease_until: None,
            token_hash: None,
        }
    }

    /// Whether the board has a result from its latest claim, so that another is a repeat.
    pub fn has_been_reported(&self) -> bool {
        let is_waiting_to_try_again = self.state == JobState::Queued && self.claims == 0;
        self.state == JobState::Done || is_waiting_to_try_again
    }

    /// The name of its log's file, without the extension.
    pub fn log_name(&self) -> String {
        match &self.work {
            Work::Node(node) => node.attempt_id.to_string(),
            _ => self.id.to_string(),
        }
    }

    /// The class of slot that it fills, if any, with its card.
    pub fn slot(&self) -> Option<(Isolation, CardId)> {
        match &self.work {
            Work::Node(node) => Some((node.isolation, self.card_id)),
            // They share their card's slot, so experiments hold up none of that card's nodes.
            Work::Evidence | Work::Restack | Work::Revert => {
                Some((Isolation::Exclusive, self.card_id))
            }
            Work::Talk | Work::Preview | Work::Terminal => None,
        }
    }

    /// The attempt that it carries, if it is a job of a run.
    pub fn node(&self) -> Option<&NodeWork> {
        match &self.work {
            Work::Node(node) => Some(node),
            _ => None,
        }
    }
}

impl Work {
    pub fn kind(&self) -> JobKind {
        match self {
            Work::Node(_) => JobKind::Node,
            Work::Talk => JobKind::Talk,
            Work::Evidence => JobKind::Evidence,
            Work::Preview => JobKind::Preview,
            Work::Restack => JobKind::Restack,
            Work::Revert => JobKind::Revert,
            Work::Terminal => JobKind::Terminal,
        }
    }

    /// Whether it works on its card's own commits, or in the tree that cards share.
    pub fn isolation(&self) -> Isolation {
        match self {
            Work::Node(node) => node.isolation,
            Work::Talk
            | Work::Evidence
            | Work::Preview
            | Work::Restack
            | Work::Revert
            | Work::Terminal => Isolation::Exclusive,
        }
    }

    /// How long its lease lasts without a heartbeat.
    pub fn lease_length(&self, settings: &Settings) -> Duration {
        match self {
            Work::Node(node) => settings.lease(node.isolation),
            Work::Terminal => settings.lease(Isolation::Exclusive),
            // These write nothing of the card's, so the shorter lease is safe.
            Work::Talk | Work::Evidence | Work::Preview | Work::Restack | Work::Revert => {
                settings.lease(Isolation::SharedClean)
            }
        }
    }

    /// Whether its card cannot go on until it has ended.
    pub fn holds_its_card(&self) -> bool {
        matches!(self, Work::Node(_) | Work::Restack | Work::Revert)
    }

    /// Its place in the queue. Lower ranks are handed out first.
    pub fn rank(&self) -> u8 {
        match self {
            // A person is waiting for it.
            Work::Talk | Work::Preview | Work::Terminal => 0,
            Work::Node(_) | Work::Restack | Work::Revert => 1,
            Work::Evidence => 2,
        }
    }
}

impl LiveJob {
    /// The latest refusal that still keeps it from its harness on a runner.
    pub fn refusal_on(&self, runner: RunnerId, now: Time) -> Option<&PastRefusal> {
        let harness = self.harness.as_deref()?;
        self.job.node()?.refusals.iter().rfind(|refusal| refusal.applies_to(harness, runner, now))
    }

    /// Whether a runner other than its workspace's holder could do it.
    pub fn can_move(&self) -> bool {
        self.location.can_move(match self.job.work {
            Work::Terminal => WorkspaceUse::Run { is_pinned: true },
            Work::Node(_) => WorkspaceUse::Run {
                is_pinned: self.run_is_pinned || self.location.has_a_persons_work,
            },
            Work::Talk | Work::Evidence | Work::Preview | Work::Restack | Work::Revert => {
                WorkspaceUse::Reading
            }
        })
    }
}
