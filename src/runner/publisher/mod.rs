//! The only code that fetches, pushes or signs with the person's credentials. It works on the clone,
//! and runs nothing that a job wrote.

pub mod landing;
mod listing;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;

pub use self::listing::RemoteListing;
use crate::model::forge::defuse;
use crate::model::ids::{BranchName, CardRef, CommitId};
use crate::model::protocol::{AssignedParent, Assignment};
use crate::repo::{
    BaseBranch, DirectLauncher, Launcher, Remote, RemoteOutage, Repo, Submodule, SubmoduleMirrors,
};
use crate::runner::secrets::Masker;
use crate::runner::supervisor::LOOK_FOR_A_STOP_EVERY;

/// The lock that lets one fetch run at a time in a clone, with the last outage that one met, and
/// when. Cards that start together would otherwise race for the lock of the same ref.
type FetchLock = Mutex<Option<(Instant, RemoteOutage)>>;

/// Each clone's lock, by its git folder.
static FETCHING: Mutex<BTreeMap<PathBuf, Arc<FetchLock>>> = Mutex::new(BTreeMap::new());

/// Fetches, pushes and signs for one clone and its base.
#[derive(Clone)]
pub struct Publisher {
    pub repo: Repo,
    pub base: BaseBranch,
    /// Where the commits of the card that it is for begin, if that card is in a stack.
    pub parent: Option<AssignedParent>,
    /// The card that it is for, if that has another base than the clone's own.
    card_with_its_own_base: Option<CardRef>,
    launcher: Arc<dyn Launcher>,
    /// The branch of the card that it is for, if any.
    card_branch: Option<BranchName>,
    listing: Arc<Mutex<Option<RemoteListing>>>,
}

impl Publisher {
    pub fn new(repo: Repo, base: BaseBranch) -> Publisher {
        Publisher {
            repo,
            base,
            parent: None,
            card_with_its_own_base: None,
            launcher: Arc::new(DirectLauncher),
            card_branch: None,
            listing: Arc::default(),
        }
    }

    /// The same, with its commands run another way, as under a job's lease.
    pub fn through(&self, launcher: Arc<dyn Launcher>) -> Publisher {
        Publisher {
            launcher,
            ..Publisher::new(self.repo.remembering_settings(), self.base.clone())
        }
    }

    /// The same, for a card that has this base. With none, that is the clone's own.
    pub fn on_the_base_of(&self, card_ref: &CardRef, base: Option<&BranchName>) -> Publisher {
        let Some(base) = base.filter(|base| **base != self.base.branch) else {
            return self.clone();
        };
        Publisher {
            base: self.base.sibling(base),
            card_with_its_own_base: Some(card_ref.clone()),
            listing: Arc::default(),
            ..self.clone()
        }
    }

    /// The same, with the base and the parent that a job names.
    pub fn for_a_job(&self, job: &Assignment) -> Publisher {
        let on_its_base = self.on_the_base_of(&job.card_ref, job.base.as_ref());
        Publisher { parent: job.parent.clone(), ..on_its_base }
    }

    /// The same, for a node of a card with this branch. It fetches that or the base only if a
    /// [`RemoteListing`] shows a change. `earlier` is the one that the node before it ended with.
    pub fn for_a_card(self, branch: &BranchName, earlier: Option<RemoteListing>) -> Publisher {
        let card_branch = Some(branch.to_owned());
        Publisher { card_branch, listing: Arc::new(Mutex::new(earlier)), ..self }
    }

    /// Takes away the remote's last listing, so that the next fetch asks it again.
    pub fn take_the_listing(&self) -> Option<RemoteListing> {
        self.listing.lock().take()
    }

    /// Returns the base's commit, fresh from the remote if there is one.
    pub fn fetch_base(&self) -> Result<CommitId> {
        let base = &self.base;
        let Some(remote) = &base.remote else {
            return self.repo.commit_of(&base.full_ref())?.with_context(|| {
                format!(
                    "This clone has no branch {base}. Make it, or {}.",
                    self.how_to_change_the_base()
                )
            });
        };
        let fetched = self.fetch_branch(&base.branch).with_context(|| {
            format!(
                "Could not fetch {base}. Check that `git fetch {remote}` works here without a prompt"
            )
        })?;
        fetched.with_context(|| {
            let how = self.how_to_change_the_base();
            format!("{remote} has no branch {}. Push it, or {how}.", base.branch)
        })
    }

    /// Fetches the base, which must hold what the cards that this one waits for have landed.
    pub fn fetch_base_that_holds(&self, landings: &[CommitId]) -> Result<CommitId> {
        let commit = self.fetch_base()?;
        for landed in landings {
            // A shallow clone cannot tell, and what it has just fetched is newer.
            ensure!(
                self.repo.is_ancestor(landed, &commit)? || self.repo.is_shallow(),
                "A card that this one waits for landed as {landed}, which {} does not have. Put it \
                 back, or remove the blocker.",
                self.base
            );
        }
        Ok(commit)
    }

    /// Fetches the base if the clone has never had it, as with a card's own base.
    pub fn fetch_a_missing_base(&self) -> Result<()> {
        if self.repo.commit_of(&self.base.full_ref())?.is_none() {
            self.fetch_base()?;
        }
        Ok(())
    }

    /// The commit after which a card's own begin: its parent's, or else where it leaves the base.
    pub fn start_of(&self, tip: &CommitId) -> Result<CommitId> {
        match self.start_in_its_stack(tip)? {
            Some(start) => Ok(start),
            None => self.repo.fork_point(&self.base.commit(&self.repo)?, tip),
        }
    }

    /// The newest commit of the card's parent that `tip` is built on, unless the base has that too.
    pub fn start_in_its_stack(&self, tip: &CommitId) -> Result<Option<CommitId>> {
        let Some(parent) = &self.parent else { return Ok(None) };
        let repo = &self.repo;
        if let Some(landed) = &parent.landed_sha
            && repo.is_ancestor(landed, tip)?
        {
            return Ok(None);
        }
        let base = self.base.commit(repo)?;
        let is_on_its_old_start = repo.is_ancestor(&parent.git_sha, tip)?;
        for commit in parent.newer.iter().chain([&parent.git_sha]) {
            // A parent that was rewound offers an earlier commit. What it left is not this card's.
            let is_earlier =
                *commit != parent.git_sha && repo.is_ancestor(commit, &parent.git_sha)?;
            if is_earlier && is_on_its_old_start {
                continue;
            }
            if repo.is_ancestor(commit, tip)? && !repo.is_ancestor(commit, &base)? {
                return Ok(Some(commit.clone()));
            }
        }
        Ok(None)
    }

    /// The branches of the base's remote, and the clone's own.
    pub fn all_branches(&self) -> Result<BTreeSet<BranchName>> {
        let mut names = BTreeSet::from_iter(self.repo.local_branches()?);
        if let Some(remote) = self.remote() {
            names.extend(self.one_at_a_time(|| remote.branches(&[]))?.into_keys());
        }
        Ok(names)
    }

    /// Returns the commit of a branch on the base's remote, if there is such a branch.
    pub fn fetch_branch(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        let Some(remote) = self.remote() else { return Ok(None) };
        if let Some(card_branch) = &self.card_branch
            && (*branch == self.base.branch || branch.as_str().starts_with(card_branch.as_str()))
        {
            let mut listing = self.list(&remote, card_branch)?;
            let Some(commit) = listing.branches.remove(branch) else { return Ok(None) };
            let fetched = self.repo.commit_of(&self.base.sibling(branch).full_ref())?;
            if fetched.as_ref() == Some(&commit) {
                return Ok(fetched);
            }
        }
        self.one_at_a_time(|| remote.fetch(branch))
    }

    /// The remote's base, and its branches whose names begin with this one.
    pub fn branches_like(&self, name: &BranchName) -> Result<Vec<BranchName>> {
        let Some(remote) = self.remote() else { return Ok(Vec::new()) };
        Ok(self.list(&remote, name)?.branches.into_keys().collect())
    }

    /// Fetches what a tree needs in order to hold a commit, and cannot fetch itself: the files that
    /// a partial clone lacks, and LFS files.
    pub fn fetch_files(&self, commit: &CommitId) -> Result<()> {
        let remote = self.remote();
        if let Some(remote) = &remote
            && self.repo.is_partial()?
        {
            remote.fetch_missing_files(commit)?;
        }
        if self.repo.uses_lfs(commit)? {
            // Without its filter, git would fill the tree with pointers and say nothing.
            ensure!(
                self.repo.has_the_lfs_filter()?,
                "This repository uses Git LFS, which is not set up on this runner. Install it, and run \
                 `git lfs install`."
            );
            if let Some(remote) = &remote {
                remote.fetch_lfs_files(commit)?;
            }
        }
        Ok(())
    }

    /// Fetches into `folder` the submodules that the base names, as far as it and `wanted` need.
    pub fn fetch_submodules(&self, folder: &Path, wanted: &CommitId) -> Result<Vec<Submodule>> {
        let base = self.base.commit(&self.repo)?;
        if !self.repo.has_submodules(&base)? {
            return Ok(Vec::new());
        }
        let url = match &self.base.remote {
            Some(remote) => self.repo.remote_url(remote)?,
            None => self.repo.root.to_string_lossy().into_owned(),
        };
        let mirrors = SubmoduleMirrors {
            folder: folder.to_owned(),
            launcher: Arc::clone(&self.launcher),
            silence_max: self.repo.silence_max()?,
        };
        self.one_at_a_time(|| mirrors.update(&self.repo, &url, &base, wanted))
    }

    /// Makes a card's commits fit to be pushed: with known secrets masked in their messages, those
    /// defused if the card's text is untrusted, and signed if the person signs. The commits up to
    /// `pushed` stay as they are. Returns the new tip.
    pub fn prepare_commits(
        &self,
        tip: &CommitId,
        pushed: Option<&CommitId>,
        masker: &Masker,
        is_untrusted: bool,
    ) -> Result<CommitId> {
        let base = self.base.commit(&self.repo)?;
        let mut without = vec![&base];
        // Commits that were taken off the base are not the card's, and are known by their ids.
        let dropped = self.repo.dropped_fork(&self.base.full_ref(), tip)?;
        without.extend(dropped.as_ref());
        let parents = self.start_in_its_stack(tip)?;
        without.extend(parents.as_ref());
        if let Some(pushed) = pushed
            && self.repo.has_commit(pushed)?
        {
            without.push(pushed);
        }
        let edit = |message: &str| {
            let masked = masker.mask(message);
            if is_untrusted { defuse(&masked) } else { masked }
        };
        self.repo
            .edit_and_sign(tip, &without, edit, Arc::clone(&self.launcher))
            .context("Could not sign the card's commits. Check git's signing on this runner")
    }

    /// Uploads the LFS files of a push to any remote, which git has described to a `pre-push` hook.
    pub fn push_lfs_files(&self, remote: &str, url: &str, updates: &[u8]) -> Result<()> {
        if !self.repo.has_lfs_files()? {
            return Ok(());
        }
        Remote::new(&self.repo, remote, Arc::clone(&self.launcher)).push_lfs_files(url, updates)
    }

    /// The base's remote, if it has one.
    pub fn remote(&self) -> Option<Remote> {
        let name = self.base.remote.as_ref()?;
        Some(Remote::new(&self.repo, name, Arc::clone(&self.launcher)))
    }

    fn how_to_change_the_base(&self) -> String {
        match &self.card_with_its_own_base {
            Some(card) => {
                format!(
                    "choose another base and retry. `relay base {card} BRANCH` does that for the card, \
                     and `relay repo edit NAME --base BRANCH` for its repository"
                )
            }
            None => "if the runner is set to the wrong branch, mend \"base\" in .relay/runner.json"
                .to_owned(),
        }
    }

    fn list(&self, remote: &Remote, card_branch: &BranchName) -> Result<RemoteListing> {
        let mut last = self.listing.lock();
        if let Some(listing) = &*last
            && listing.card_branch == *card_branch
            && listing.is_fresh()
        {
            return Ok(listing.clone());
        }
        let listing =
            self.one_at_a_time(|| RemoteListing::ask(remote, &self.base.branch, card_branch))?;
        Ok(last.insert(listing).clone())
    }

    /// Runs a fetch when its turn comes. If one ahead of it meets an outage while it waits, that is its
    /// answer too, so that a silent remote is not waited out once for each job in the line.
    fn one_at_a_time<T>(&self, fetch: impl FnOnce() -> Result<T>) -> Result<T> {
        let asked_at = Instant::now();
        let fetching = Arc::clone(FETCHING.lock().entry(self.repo.common_dir.clone()).or_default());
        let mut last_outage = loop {
            self.launcher.check()?;
            if let Some(lock) = fetching.try_lock_for(LOOK_FOR_A_STOP_EVERY) {
                break lock;
            }
        };
        if let Some((met_at, outage)) = &*last_outage
            && *met_at > asked_at
        {
            return Err(outage.clone().into());
        }
        let fetched = fetch();
        if let Err(error) = &fetched {
            let outage = error.downcast_ref::<RemoteOutage>();
            *last_outage = outage.map(|outage| (Instant::now(), outage.clone()));
        }
        fetched
    }
}
