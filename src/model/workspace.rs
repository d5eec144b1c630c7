//! A card's work in a repository.

use crate::model::ids::{
    AttemptId, BranchName, CardId, CommitId, JobId, RepoId, RunnerId, UncheckedCommitId,
    WorkspaceId,
};
use crate::model::runner::RunnerRepo;
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

/// A card's work in a repository, from its first commit to its landing.
///
/// A card that is worked on again after it has landed gets another.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub id: WorkspaceId,
    pub card_id: CardId,
    pub repo_id: RepoId,
    /// The branch that it starts from and lands on. It is fixed when its first job is claimed.
    pub base: Option<String>,
    /// A person named the base, for the card or its repository, so no runner's own replaces it.
    pub base_is_chosen: bool,
    /// The card that it builds on.
    pub parent_id: Option<CardId>,
    /// The commit after which its own begin, until a restack has put those on the base.
    pub parent_sha: Option<CommitId>,
    pub branch: Option<BranchName>,
    pub branch_origin: BranchOrigin,
    /// The commit that its branch was at before any node had run.
    pub start_sha: Option<CommitId>,
    /// The commit of the latest result that the board accepted.
    pub head_sha: Option<CommitId>,
    pub approved_sha: Option<CommitId>,
    /// Its head when a person last approved or rejected it.
    pub reviewed_sha: Option<CommitId>,
    /// The remote's copy of its branch, as last pushed or taken in.
    pub remote_sha: Option<CommitId>,
    pub landed_sha: Option<CommitId>,
    pub pr_url: Option<String>,
    /// The runner whose clone holds its branch and its tree.
    pub runner_id: Option<RunnerId>,
    /// A person has asked that runner to remove the tree.
    pub wants_its_tree_released: bool,
}

impl Workspace {
    pub fn has_landed(&self) -> bool {
        self.landed_sha.is_some()
    }

    pub fn chosen_base(&self) -> Option<&str> {
        if self.base_is_chosen { self.base.as_deref() } else { None }
    }

    /// The commit that it has yet to land, if it has one.
    pub fn unlanded_commit(&self) -> Option<&CommitId> {
        if self.has_landed() { None } else { self.head_sha.as_ref() }
    }
}

vocabulary! {
    /// Where a branch's name came from.
    BranchOrigin {
        /// The branch is not made yet. If the name is taken, the card gets it with a suffix.
        Proposed = "proposed",
        /// A person chose it, so it is adopted if it exists, and outlives the landing.
        Named = "named",
        /// The same, and a person has since named the base that all of its commits are to land on.
        Confirmed = "confirmed",
        /// A runner made the branch.
        Created = "created",
    }
}

/// Where a workspace and its commits are, which decides the runners that can work in it.
#[derive(Clone, Debug)]
pub struct WorkspaceLocation {
    pub repo_id: RepoId,
    /// The same for all of the repositories that are folders of one monorepo, and so share branches.
    pub git_repo_id: RepoId,
    /// The runner that had it last.
    pub holder: Option<RunnerId>,
    /// Its own, or before work has begun, the one that a person has named for its repository.
    pub base: Option<String>,
    pub base_is_chosen: bool,
    /// It has a parent, or still holds one's commits.
    pub is_stacked: bool,
    pub has_landed: bool,
    /// It has no commits, or the board has a checkpoint from which any clone can get them.
    pub commits_are_portable: bool,
    /// A person has left work in its holder's tree that no commit on the board has. Its steps wait
    /// for that runner for as long as it takes.
    pub has_a_persons_work: bool,
}

/// What a workspace is wanted for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WorkspaceUse {
    /// A run that has not begun. After a landing, that gets another workspace.
    NewRun,
    /// A run that has begun, in a flow that may be `pinned`.
    Run { is_pinned: bool },
    /// A job that only reads its commits, such as a talk turn.
    Reading,
}

impl WorkspaceLocation {
    /// Whether a runner other than its holder could go on with it.
    pub fn can_move(&self, wanted_for: WorkspaceUse) -> bool {
        match wanted_for {
            WorkspaceUse::Run { is_pinned } => self.commits_are_portable && !is_pinned,
            WorkspaceUse::NewRun | WorkspaceUse::Reading => {
                self.commits_are_portable || self.has_landed
            }
        }
    }

    /// Whether a runner would land it on another branch than its own base. One that names its clones
    /// takes the base from each job, and any other always lands on the same.
    pub fn conflicts_with_base(&self, served: &RunnerRepo) -> bool {
        let gets_another_workspace = self.has_landed && !self.base_is_chosen;
        if served.clone.is_some() || gets_another_workspace {
            return false;
        }
        match (&self.base, &served.base) {
            (Some(own), Some(runners)) => own != runners,
            (Some(_), None) => self.base_is_chosen,
            (None, _) => false,
        }
    }

    /// Whether the two may land on the same branch of the same git repository.
    pub fn may_land_with(&self, other: &WorkspaceLocation) -> bool {
        let is_unsettled = self.base.is_none() || other.base.is_none();
        self.git_repo_id == other.git_repo_id && (is_unsettled || self.base == other.base)
    }
}

/// A commit of a workspace, kept so that the board can show it and other clones can have it.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub workspace_id: WorkspaceId,
    pub git_sha: CommitId,
    pub base_sha: UncheckedCommitId,
    pub change_blob: String,
    pub bundle_blob: Option<String>,
    pub patch_blobs: Vec<String>,
    /// The archive of its changed files' contents.
    pub contents_blob: Option<String>,
    /// The attempt that made it.
    pub attempt_id: Option<AttemptId>,
    /// Where that attempt began, if one of the diffs is measured from there.
    pub step_start_sha: Option<CommitId>,
    /// The reviewed commit that it adds nothing to, as after a clean rebase.
    pub same_change_as: Option<CommitId>,
    /// Another runner could go on from it.
    pub is_portable: bool,
    pub paths: Vec<String>,
    pub created_at: Time,
}

/// What an agent that is still at work has committed. It is only ever shown.
#[derive(Clone, Debug)]
pub struct CommitsSoFar {
    pub workspace_id: WorkspaceId,
    /// They are shown only while this job has this lease.
    pub job_id: JobId,
    pub lease_hash: String,
    pub git_sha: CommitId,
    pub change_blob: String,
    pub patch_blobs: Vec<String>,
    pub contents_blob: Option<String>,
}

/// An attempt that changed a card's branch, and whose own diff the board has.
#[derive(Clone, Debug)]
pub struct StepChange {
    pub attempt_id: AttemptId,
    pub node_key: String,
    pub step_start_sha: CommitId,
    pub git_sha: CommitId,
}
