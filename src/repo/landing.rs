//! Puts an approved and tested tree on the base, once, and only ever by a fast-forward.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};

use super::salvage::Salvage;
use super::{Base, Git, Repo, Tree, git};
use crate::model::text;

const TRAILER: &str = "Relay-Card";
const MESSAGE_BODY_BYTES: usize = 16 * 1024;

pub struct Landing<'a> {
    pub repo: &'a Repo,
    pub tree: &'a Tree,
    pub base: &'a Base,
    pub branch: &'a str,
    pub card_ref: &'a str,
    pub title: &'a str,
    pub approved: &'a str,
    /// What the diff that was approved was measured from.
    pub approved_from: Option<String>,
}

/// An error is none of these: it is trouble that neither the card nor its agent can mend.
#[derive(Debug)]
pub enum Finding {
    Landed(String),
    AlreadyLanded(String),
    NothingToLand,
    Rebased,
    BaseMoved,
    Pushed(String),
    /// Someone has pushed to the card's branch.
    BranchMoved,
    /// The card must go back, for this reason.
    Unfit(String),
}

/// What the run's last gate said, if it has one.
pub enum Tested {
    NoGate,
    Passed(String),
    Failed,
}

impl Landing<'_> {
    pub fn rebase(&self, announce: impl FnOnce(Salvage) -> Result<()>) -> Result<Finding> {
        let (git, base) = (self.tree.git(), self.base.fetch(self.repo)?);
        if let Some(commit) = self.earlier_landing(&base)? {
            return Ok(Finding::AlreadyLanded(commit));
        }
        self.tree.abandon_a_rebase(self.branch)?;
        if let Some(reason) = self.rewritten_base(&base) {
            return Ok(Finding::Unfit(reason));
        }
        if git.is_ancestor(&base, "HEAD") {
            return Ok(Finding::Rebased);
        }
        // A rebase that was stopped as it began has written files, and left no other sign.
        self.tree.salvage_loose_files(self.card_ref)?.map_or(Ok(()), announce)?;
        let Err(failure) = self.tree.rebase(&base) else { return Ok(Finding::Rebased) };
        let conflicts = git.run(&["diff", "--name-only", "-z", "--diff-filter=U"])?;
        self.tree.abandon_a_rebase(self.branch)?;
        let files: Vec<_> = git::fields(&conflicts).collect();
        ensure!(!files.is_empty(), failure);
        let base = self.base;
        Ok(Finding::Unfit(format!(
            "The card conflicts with {base} in: {}. Run `relay git-fetch` and `git rebase {base}`, resolve \
             each conflict so that both sides' intent survives, finish the rebase, and run the tests.",
            files.join(", ")
        )))
    }

    pub fn land(&self, tested: &Tested, keep_commits: bool) -> Result<Finding> {
        let (git, base, head) = (self.tree.git(), self.base.fetch(self.repo)?, self.tree.head()?);
        if let Some(commit) = self.earlier_landing(&base)? {
            return Ok(Finding::AlreadyLanded(commit));
        }
        if let Some(reason) = self.unfitness(&head, &base, tested)? {
            return Ok(Finding::Unfit(reason));
        }
        if !git.is_ancestor(&base, &head) {
            return Ok(Finding::BaseMoved);
        }
        if tree_of(&git, &head)? == tree_of(&git, &base)? {
            return Ok(Finding::NothingToLand);
        }
        git.run(&["checkout", "--quiet", "--detach"])?;
        let published =
            self.commit(&head, &base, keep_commits).and_then(|commit| self.publish(commit, &base));
        git.run(&["checkout", "--quiet", "--force", self.branch, "--"])?;
        published
    }

    /// Puts the approved and tested commits on the card's branch on the remote, over nothing but
    /// what Relay has taken in.
    pub fn push_for_review(&self, tested: &Tested, taken_in: Option<&str>) -> Result<Finding> {
        let remote = self
            .base
            .remote
            .as_ref()
            .context("A pull request needs a remote, and this clone has none.")?;
        let (git, base, head) = (self.tree.git(), self.base.fetch(self.repo)?, self.tree.head()?);
        if let Some(reason) = self.unfitness(&head, &base, tested)? {
            return Ok(Finding::Unfit(reason));
        }
        if tree_of(&git, &head)? == tree_of(&git, &base)? {
            return Ok(Finding::NothingToLand);
        }
        let theirs = self.base.sibling(self.branch).fetch(self.repo).ok();
        if theirs
            .as_deref()
            .is_some_and(|theirs| Some(theirs) != taken_in && !git.is_ancestor(theirs, &head))
        {
            return Ok(Finding::BranchMoved);
        }
        let target = format!("refs/heads/{}", self.branch);
        let lease = format!("--force-with-lease={target}:{}", theirs.unwrap_or_default());
        let push = [
            "push",
            "--quiet",
            "--no-follow-tags",
            &lease,
            "--",
            remote,
            &format!("{head}:{target}"),
        ];
        self.repo.reaching(remote, git.with_hooks())?.run(&push).with_context(|| {
            format!("{remote} did not take the push to {}. The approval stands", self.branch)
        })?;
        Ok(Finding::Pushed(head))
    }

    fn earlier_landing(&self, base: &str) -> Result<Option<String>> {
        let format = format!("--format=%H%x09%(trailers:key={TRAILER},valueonly,separator=%x09)");
        let (mark, grep) = (self.mark(), format!("--grep={}", self.mark()));
        let log = self.tree.git().run(&[
            "log",
            "--no-show-signature",
            "--fixed-strings",
            &grep,
            &format,
            base,
            "--not",
            self.approved,
            "--",
        ])?;
        let landing = log.lines().find(|line| line.split('\t').any(|field| field == mark));
        Ok(landing.and_then(|line| line.split('\t').next()).map(str::to_owned))
    }

    /// The card would bring back commits that were taken off the base, which its diff never showed.
    fn rewritten_base(&self, commit: &str) -> Option<String> {
        let old =
            self.approved_from.as_ref().filter(|old| !self.tree.git().is_ancestor(old, commit))?;
        let base = self.base;
        Some(format!(
            "{base} has been rewritten, and no longer has commits that this card is built on. Leave them out: \
             run `relay git-fetch` and `git rebase --onto {base} {old}`, and run the tests."
        ))
    }

    fn unfitness(&self, head: &str, base: &str, tested: &Tested) -> Result<Option<String>> {
        if let Some(reason) = self.rewritten_base(base) {
            return Ok(Some(reason));
        }
        let git = self.tree.git();
        let fork = git.run(&["merge-base", head, base])?;
        let merged = git.run(&["merge-tree", "--write-tree", &fork, self.approved]).ok();
        let (loose, approved) = (self.tree.loose()?, text::short_sha(self.approved));
        Ok(Some(match tested {
            _ if merged != Some(tree_of(&git, head)?) => {
                format!(
                    "The branch holds other changes than the approved commit {approved}, so it needs another review."
                )
            }
            _ if !loose.is_empty() => {
                format!("The tree has files that are not committed: {}.", text::some_of(&loose))
            }
            Tested::Failed => "The last gate of this run did not pass.".to_owned(),
            Tested::Passed(commit) if commit != head => {
                "The branch has moved since the tests passed.".to_owned()
            }
            Tested::Passed(_) | Tested::NoGate => return Ok(None),
        }))
    }

    /// Made with `git commit`, so that the person's identity, signing and hooks all apply.
    fn commit(&self, head: &str, base: &str, keep_commits: bool) -> Result<String> {
        let (git, trailer) = (self.tree.git(), format!("{TRAILER}: {}", self.mark()));
        let committed = if keep_commits {
            git.clone().with_hooks().run(&[
                "commit",
                "--quiet",
                "--amend",
                "--allow-empty",
                "--no-edit",
                "--trailer",
                &trailer,
            ])
        } else {
            let message = self.squash_message(&format!("{base}..{head}"), &trailer)?;
            git.run(&["reset", "--quiet", "--soft", base])?;
            git.clone().with_hooks().run(&[
                "commit",
                "--quiet",
                "--cleanup=whitespace",
                "-m",
                &message,
            ])
        };
        committed.context("Could not make the commit to land. Check git's identity, signing and hooks on this runner")?;
        let commit = self.tree.head()?;
        ensure!(
            tree_of(&git, &commit)? == tree_of(&git, head)?,
            "A commit hook changed files, so the commit is not what was approved and tested. Reject \
             the card with a note to apply that hook's changes."
        );
        Ok(commit)
    }

    /// Lists the commits in `range`, and credits whoever else wrote any of them.
    fn squash_message(&self, range: &str, trailer: &str) -> Result<String> {
        let git = self.tree.git();
        let log = git.run(&[
            "log",
            "--no-show-signature",
            "--reverse",
            "--no-merges",
            "--format=* %B",
            range,
        ])?;
        let own = git.run(&["var", "GIT_AUTHOR_IDENT"])?;
        let authors = git.run(&["log", "--no-show-signature", "--format=%an <%ae>", range])?;
        let others: BTreeSet<_> =
            authors.lines().filter(|author| !own.starts_with(author)).collect();
        let credit: String =
            others.iter().map(|author| format!("Co-authored-by: {author}\n")).collect();
        let body = text::head(log.trim(), MESSAGE_BODY_BYTES);
        let message = format!("{} {}\n\n{body}\n\n{credit}{trailer}", self.card_ref, self.title);
        Ok(message.replace('\0', ""))
    }

    fn publish(&self, commit: String, old_base: &str) -> Result<Finding> {
        let Err(refusal) = self.advance_base(&commit, old_base) else {
            return Ok(Finding::Landed(commit));
        };
        // A push can succeed and still report an error, if the connection drops at its end.
        match self.base.fetch(self.repo) {
            Ok(base) if self.tree.git().is_ancestor(&commit, &base) => Ok(Finding::Landed(commit)),
            Ok(base) if base != old_base => Ok(Finding::BaseMoved),
            _ => Err(refusal),
        }
    }

    fn advance_base(&self, commit: &str, old_base: &str) -> Result<()> {
        let Base { remote, branch } = self.base;
        let (git, target) = (self.tree.git().with_hooks(), format!("refs/heads/{branch}"));
        if let Some(remote) = remote {
            let push = [
                "push",
                "--quiet",
                "--no-follow-tags",
                "--",
                remote,
                &format!("{commit}:{target}"),
            ];
            return self.repo.reaching(remote, git)?.run(&push).map(drop).with_context(|| {
                format!("{remote} did not take the push to {branch}. The approval stands. Let this runner push there, or go through pull requests: `relay template apply pull-request`")
            });
        }
        if self.repo.is_being_rebased(branch) {
            bail!("{branch} is being rebased. Finish or abort that rebase.");
        }
        let Some(checkout) = self.repo.checkout_of(branch)? else {
            return git
                .run(&["update-ref", "-m", "relay land", &target, commit, old_base])
                .map(drop);
        };
        let merge = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-squash",
            commit,
        ];
        Git::at(&checkout).with_hooks().run(&merge).map(drop).with_context(|| {
            format!("Files in {} are in the way of {branch}. The approval stands. Commit, stash or move them", checkout.display())
        })
    }

    fn mark(&self) -> String {
        format!("{} {}", self.card_ref, self.approved)
    }
}

fn tree_of(git: &Git, commit: &str) -> Result<String> {
    git.run(&["rev-parse", &format!("{commit}^{{tree}}")])
}
