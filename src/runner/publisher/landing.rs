//! Puts an approved and tested tree on the base, once, and only ever by a fast-forward.
//!
//! It runs in a shell node, whose git hands the repository's hooks to the sandbox.

use anyhow::{Context, Result, ensure};

use super::Publisher;
use crate::model::forge::defuse;
pub use crate::model::forge::issue::CARD_TRAILER as TRAILER;
use crate::model::ids::{BranchName, CardRef, CommitId};
use crate::model::text;
use crate::repo::{BaseBranch, MergeOutcome, RebaseOutcome, RemoteOutage, Salvage, WorkingTree};

const MESSAGE_BODY_BYTES: usize = 16 * 1024;

/// A card that is to land.
pub struct Landing<'a> {
    pub publisher: &'a Publisher,
    pub tree: &'a WorkingTree,
    pub branch: &'a BranchName,
    pub card_ref: &'a CardRef,
    pub title: &'a str,
    /// The card's text came from outside the team.
    pub is_untrusted: bool,
    /// The issue that the card is for, as a commit's message names one to close it.
    pub closes: Option<&'a str>,
    pub approved: &'a CommitId,
    /// What the diff that was approved was measured from.
    pub approved_from: Option<CommitId>,
}

/// What a step of landing found. An error is trouble that neither the card nor its agent can mend.
#[derive(Debug)]
pub enum LandingResult {
    Landed(CommitId),
    AlreadyLanded(CommitId),
    NothingToLand,
    Rebased,
    BaseMoved,
    Pushed(CommitId),
    /// Someone has pushed to the card's branch.
    BranchMoved,
    /// The card must go back, for this reason.
    Unfit(String),
}

/// What the run's last gate said, if it has one.
pub enum LastGate {
    NoGate,
    Passed(CommitId),
    Failed,
}

impl Landing<'_> {
    /// Puts the card's branch on top of the base.
    pub fn rebase(&self, announce: impl FnOnce(Salvage) -> Result<()>) -> Result<LandingResult> {
        let repo = &self.publisher.repo;
        let base_commit = self.publisher.fetch_base()?;
        if let Some(commit) = self.earlier_landing(&base_commit)? {
            return Ok(LandingResult::AlreadyLanded(commit));
        }
        self.tree.abandon_a_rebase(self.branch)?;
        let head = self.tree.head()?;
        let dropped = self.dropped_start(&head, &base_commit)?;
        if dropped.is_none() && repo.is_ancestor(&base_commit, &head)? {
            return Ok(LandingResult::Rebased);
        }
        // git would fetch these as it went, where no silence is noticed and no outage waited out.
        self.publisher.fetch_files(&base_commit)?;
        // A rebase that was stopped as it began has written files, and left no other sign.
        if let Some(salvage) =
            self.tree.salvage_loose_files(repo, self.card_ref.as_str(), |_| Ok(()))?
        {
            announce(salvage)?;
        }
        let files = match self.tree.rebase_from(self.branch, dropped.as_ref(), &base_commit)? {
            RebaseOutcome::Done => return Ok(LandingResult::Rebased),
            RebaseOutcome::Failed(failure) => return Err(failure.into()),
            RebaseOutcome::Conflicts(files) => files.join(", "),
        };
        Ok(LandingResult::Unfit(explain_conflict(&self.publisher.base, &files, dropped.as_ref())))
    }

    /// Makes the commit to land, and advances the base to it.
    pub fn land(&self, tested: &LastGate, keep_commits: bool) -> Result<LandingResult> {
        let repo = &self.publisher.repo;
        let base = self.publisher.fetch_base()?;
        let head = self.tree.head()?;
        if let Some(commit) = self.earlier_landing(&base)? {
            return Ok(LandingResult::AlreadyLanded(commit));
        }
        if self.dropped_start(&head, &base)?.is_some() {
            return Ok(LandingResult::BaseMoved);
        }
        if let Some(reason) = self.unfitness(&head, &base, tested)? {
            return Ok(LandingResult::Unfit(reason));
        }
        if !repo.is_ancestor(&base, &head)? {
            return Ok(LandingResult::BaseMoved);
        }
        if repo.tree_of(&head)? == repo.tree_of(&base)? {
            return Ok(LandingResult::NothingToLand);
        }
        self.tree.detach_at(&head)?;
        let published =
            self.commit(&head, &base, keep_commits).and_then(|commit| self.publish(commit, &base));
        self.tree.force_onto(self.branch)?;
        published
    }

    /// Puts the approved and tested commits on the card's branch on the remote, over nothing but
    /// what Relay has taken in.
    pub fn push_for_review(
        &self,
        tested: &LastGate,
        taken_in: Option<&CommitId>,
    ) -> Result<LandingResult> {
        let Publisher { repo, base, .. } = self.publisher;
        let remote = self
            .publisher
            .remote()
            .context("A pull request needs a remote, and this clone has none.")?;
        let base_commit = self.publisher.fetch_base()?;
        let head = self.tree.head()?;
        if self.dropped_start(&head, &base_commit)?.is_some() {
            return Ok(LandingResult::BaseMoved);
        }
        if let Some(reason) = self.unfitness(&head, &base_commit, tested)? {
            return Ok(LandingResult::Unfit(reason));
        }
        if repo.tree_of(&head)? == repo.tree_of(&base_commit)? {
            return Ok(LandingResult::NothingToLand);
        }
        let theirs = self.publisher.fetch_branch(self.branch)?;
        if let Some(theirs) = theirs.as_ref()
            && Some(theirs) != taken_in
            && !repo.is_ancestor(theirs, &head)?
        {
            return Ok(LandingResult::BranchMoved);
        }
        remote.push_over(self.tree, &head, self.branch, theirs.as_ref()).with_context(|| {
            let remote = base.remote.as_deref().unwrap_or_default();
            format!("{remote} did not take the push to {}. The approval stands", self.branch)
        })?;
        Ok(LandingResult::Pushed(head))
    }

    /// The commit on the base as which this approval has landed already, if it has.
    fn earlier_landing(&self, base: &CommitId) -> Result<Option<CommitId>> {
        self.publisher.repo.find_trailer(self.approved, base, TRAILER, &self.trailer_value())
    }

    /// The commit that the branch is built on, if that has been taken off the base. Its diff never
    /// showed that commit or those before it, so the card must not bring them back.
    fn dropped_start(&self, head: &CommitId, base_commit: &CommitId) -> Result<Option<CommitId>> {
        let Publisher { repo, base, .. } = self.publisher;
        // The branch may have been rebased since its approval, on commits that are gone now.
        if let Some(fork) = repo.dropped_fork(&base.full_ref(), head)?
            && !repo.is_ancestor(&fork, self.approved)?
        {
            return Ok(Some(fork));
        }
        let Some(start) = &self.approved_from else { return Ok(None) };
        let is_dropped = !repo.is_ancestor(start, base_commit)? && repo.is_ancestor(start, head)?;
        Ok(if is_dropped { Some(start.clone()) } else { None })
    }

    /// What the approved diff makes of a commit of the base.
    fn approved_change_on(&self, commit: &CommitId) -> Result<MergeOutcome> {
        let start = match &self.approved_from {
            Some(start) if !self.publisher.repo.is_ancestor(start, commit)? => Some(start),
            _ => None,
        };
        self.tree.merge(commit, start, self.approved)
    }

    /// Why the branch must not be pushed as it is, if there is a reason.
    fn unfitness(
        &self,
        head: &CommitId,
        base: &CommitId,
        tested: &LastGate,
    ) -> Result<Option<String>> {
        let repo = &self.publisher.repo;
        let files = repo.tree_of(head)?;
        let fork = repo.fork_point(base, head)?;
        if self.approved_change_on(&fork)? != MergeOutcome::Clean(files.clone()) {
            return Ok(Some(format!(
                "The branch holds other changes than the approved commit {}, so it needs another review.",
                self.approved.short()
            )));
        }
        let loose = self.tree.loose()?;
        if !loose.is_empty() {
            let loose = text::some_of(&loose);
            return Ok(Some(format!("The tree has files that are not committed: {loose}.")));
        }
        let reason = match tested {
            LastGate::NoGate => return Ok(None),
            LastGate::Failed => "The last gate of this run did not pass.",
            // Signing gives the same files another commit.
            LastGate::Passed(commit)
                if repo.has_commit(commit)? && repo.tree_of(commit)? == files =>
            {
                return Ok(None);
            }
            LastGate::Passed(_) => "The branch has moved since the tests passed.",
        };
        Ok(Some(reason.to_owned()))
    }

    /// Makes the commit to land. It uses `git commit`, so that the person's identity, signing and
    /// hooks all apply.
    fn commit(&self, head: &CommitId, base: &CommitId, keep_commits: bool) -> Result<CommitId> {
        let repo = &self.publisher.repo;
        let mut trailers = Vec::from_iter(self.closes.map(|issue| format!("Closes: {issue}")));
        trailers.push(format!("{TRAILER}: {}", self.trailer_value()));
        let committed = if keep_commits {
            self.tree.add_trailers(&trailers)
        } else {
            self.squash(head, base, &trailers.join("\n"))
        };
        committed.context(
            "Could not make the commit to land. Check git's identity, signing and hooks on this runner",
        )?;
        let commit = self.tree.head()?;
        ensure!(
            repo.tree_of(&commit)? == repo.tree_of(head)?,
            "A commit hook changed files, so the commit is not what was approved and tested. Reject \
             the card with a note to apply that hook's changes."
        );
        Ok(commit)
    }

    /// Makes one commit that is named after the card, and lists its commits. A hook such as
    /// commitlint may refuse that subject. It is then offered the plain title, and last the subject
    /// of the card's first commit, which it has already seen.
    fn squash(&self, head: &CommitId, base: &CommitId, trailer: &str) -> Result<()> {
        let repo = &self.publisher.repo;
        let name = format!("{} {}", self.card_ref, self.title);
        let co_authors = self.co_authors(base, head)?;
        let commit = |subject: &str, body: &str| {
            let mut message = format!("{subject}\n\n{body}\n\n{co_authors}").replace('\0', "");
            if self.is_untrusted {
                message = defuse(&message);
            }
            self.tree.squash_onto(base, &(message + trailer))
        };
        let messages = repo.messages_between(base, head)?;
        let messages = text::head(messages.trim(), MESSAGE_BODY_BYTES);
        let first_subject = repo.first_subject_between(base, head)?;
        let mut others = vec![(self.title, messages)];
        if let Some(subject) = &first_subject {
            others.push((subject, &name));
        }

        let mut committed = commit(&name, messages);
        for (subject, body) in others {
            let Err(refusal) = &committed else { break };
            log::info!("That commit was refused, so it is tried as {subject:?}. {refusal:#}");
            committed = commit(subject, body);
        }
        committed
    }

    /// A trailer for each other author of the card's commits.
    fn co_authors(&self, base: &CommitId, head: &CommitId) -> Result<String> {
        let repo = &self.publisher.repo;
        let mut trailers = String::new();
        for author in repo.other_authors_between(base, head)? {
            trailers += &format!("Co-authored-by: {author}\n");
        }
        Ok(trailers)
    }

    /// Advances the base to a commit, and finds out what happened if that was refused.
    fn publish(&self, commit: CommitId, old_base: &CommitId) -> Result<LandingResult> {
        let Err(refusal) = self.advance_base(&commit, old_base) else {
            return Ok(LandingResult::Landed(commit));
        };
        // A push can succeed and still report an error. After an outage, the next try finds that out.
        if refusal.is::<RemoteOutage>() {
            return Err(refusal);
        }
        let Ok(base) = self.publisher.fetch_base() else { return Err(refusal) };
        if self.publisher.repo.is_ancestor(&commit, &base)? {
            Ok(LandingResult::Landed(commit))
        } else if base != *old_base {
            Ok(LandingResult::BaseMoved)
        } else {
            Err(refusal)
        }
    }

    fn advance_base(&self, commit: &CommitId, old_base: &CommitId) -> Result<()> {
        let Publisher { repo, base, .. } = self.publisher;
        let branch = &base.branch;
        if let Some(remote) = self.publisher.remote()
            && let Some(name) = &base.remote
        {
            return remote.push(self.tree, commit, branch).with_context(|| {
                format!(
                    "{name} did not take the push to {branch}, or a pre-push hook stopped it. The \
                     approval stands. If this runner may not push there, `relay template apply \
                     pull-request` has cards land by pull request. The cause"
                )
            });
        }
        ensure!(
            !repo.is_being_rebased(branch)?,
            "{branch} is being rebased. Finish or abort that rebase."
        );
        let Some(checkout) = repo.checkout_of(branch)? else {
            return repo.move_branch(branch, Some(old_base), commit);
        };
        repo.fast_forward(&checkout, commit).with_context(|| {
            format!(
                "Files in {} are in the way of {branch}. The approval stands. Commit, stash or move them",
                checkout.display()
            )
        })
    }

    fn trailer_value(&self) -> String {
        format!("{} {}", self.card_ref, self.approved)
    }
}

/// Tells the card's agent how to resolve a conflict in these files.
pub fn explain_conflict(
    base: &BaseBranch,
    files: &str,
    dropped_start: Option<&CommitId>,
) -> String {
    let mut cause = String::new();
    let mut command = format!("git rebase {base}");
    if let Some(start) = dropped_start {
        cause =
            format!("{base} has been rewritten, and has lost commits that this card is built on. ");
        command = format!("git rebase --onto {base} {start}");
    }
    format!(
        "{cause}The card conflicts with {base} in: {files}. Run `relay git-fetch` and \
         `{command}`, resolve each conflict so that both sides' intent survives, finish the \
         rebase, and run the tests."
    )
}
