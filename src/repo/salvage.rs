//! Keeps work under `refs/relay/salvage/` in the clone, before a tree is reset or removed.

use std::fmt;
use std::path::Path;

use anyhow::{Result, bail};

use super::authorship::Authorship;
use super::{Repo, WorkingTree, git};
use crate::model::ids::CommitId;
use crate::model::input::limits::MIB;
use crate::model::text;

const FOLDER: &str = "refs/relay/salvage";
/// From this size on, salvage says how large it is.
const LARGE_BYTES: u64 = 10 * MIB as u64;

/// Work that was kept. As text, it says how to get it back.
pub struct Salvage {
    reference: String,
    /// Empty when it is commits that were kept.
    pub files: Vec<String>,
    /// The size of the files that were kept.
    bytes: u64,
}

impl WorkingTree {
    /// Commits the loose files aside in `repo`, and leaves the tree clean. `import` must give that
    /// clone the commit. On an error, nothing is lost.
    pub fn salvage_loose_files(
        &self,
        repo: &Repo,
        owner: &str,
        import: impl FnOnce(&CommitId) -> Result<()>,
    ) -> Result<Option<Salvage>> {
        self.reveal_hidden_edits()?;
        let status = self.status()?;
        let files = self.without_caches(&status.changed)?;
        if files.is_empty() {
            return Ok(None);
        }
        self.refuse_work_in_nested_repositories()?;
        // A file's line ends are no reason not to keep it.
        let git = self.git.with_setting("core.safecrlf=false");
        self.while_assuming_unchanged(&status.unedited, || git.run(&["add", "--all", "--sparse"]))?;
        let staged = git.output(&["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"])?;
        let commit = self.commit_what_is_staged(&format!("Loose files of {owner}"))?;
        import(&commit)?;
        let bytes = self.size_of(git::fields(&staged))?;
        let salvage = Salvage { files, bytes, ..repo.keep_commit(owner, &commit)? };
        // Every file that this removes is in the index, and so in the commit.
        git.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules"])?;
        Ok(Some(salvage))
    }

    /// The large files that are neither tracked nor ignored.
    pub fn large_untracked_files(&self) -> Result<Vec<String>> {
        let untracked = self.git.output(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let mut large = Vec::new();
        for path in git::fields(&untracked) {
            if self.size_of([path])? >= LARGE_BYTES {
                large.push(path.to_owned());
            }
        }
        Ok(large)
    }

    /// Refuses a tree whose work cannot be saved. A commit holds only a pointer to a repository
    /// inside it, never that repository's work.
    pub fn refuse_work_in_nested_repositories(&self) -> Result<()> {
        let untracked = self.untracked_repositories()?;
        let with_work = self.submodules_with_work()?;
        if let Some(path) = untracked.iter().chain(&with_work).next() {
            bail!(
                "{} is a repository with work of its own, which Relay cannot save. Push, move or \
                 delete it.",
                self.path.join(path).display()
            );
        }
        Ok(())
    }

    /// The repositories in the tree that are neither tracked nor ignored. Each ends in `/`.
    pub(super) fn untracked_repositories(&self) -> Result<Vec<String>> {
        let untracked = self.git.output(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        Ok(git::fields(&untracked).filter(|path| path.ends_with('/')).map(str::to_owned).collect())
    }

    /// The submodules that have loose files, or commits that their remote lacks.
    pub(super) fn submodules_with_work(&self) -> Result<Vec<String>> {
        const NAME_IT_IF_IT_MAY_HAVE_WORK: &str = r#"
            if test -n "$(git rev-list -1 HEAD --branches --not --remotes --tags)"; then
                echo "commits $displaypath"
            elif test -n "$(git status --porcelain --untracked-files=normal)"; then
                echo "files $displaypath"
            fi
        "#;
        if !self.has_submodules()? {
            return Ok(Vec::new());
        }
        let each = ["submodule", "foreach", "--quiet", "--recursive", NAME_IT_IF_IT_MAY_HAVE_WORK];
        let mut with_work = Vec::new();
        for line in self.git.output(&each)?.lines() {
            let Some((kind, path)) = line.split_once(' ') else { continue };
            if kind == "commits" || self.submodule(Path::new(path)).has_changes()? {
                with_work.push(path.to_owned());
            }
        }
        Ok(with_work)
    }

    fn size_of<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Result<u64> {
        let files = self.files()?;
        let mut bytes = 0;
        for path in paths {
            if let Some(metadata) = files.metadata(path)? {
                bytes += metadata.len();
            }
        }
        Ok(bytes)
    }

    fn commit_what_is_staged(&self, message: &str) -> Result<CommitId> {
        let tree = self.git.output(&["write-tree"])?;
        let git =
            self.git.with_setting("user.name=Relay").with_setting("user.email=relay@localhost");
        let commit = ["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", message, &tree];
        Ok(git.output(&commit)?.parse()?)
    }
}

impl Repo {
    /// Keeps a commit under a new ref. `owner` is a card's ref, or the name of a tree that no card has.
    pub fn keep_commit(&self, owner: &str, commit: &CommitId) -> Result<Salvage> {
        let moment = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
        let reference = format!("{FOLDER}/{owner}/{moment}-{}", commit.short());
        self.set_ref(&reference, commit)?;
        Ok(Salvage { reference, files: Vec::new(), bytes: 0 })
    }

    /// Keeps a commit, unless some ref already leads to it.
    pub fn salvage_commit(&self, owner: &str, commit: &CommitId) -> Result<Option<Salvage>> {
        if self.is_held_by_a_ref(commit)? {
            return Ok(None);
        }
        Ok(Some(self.keep_commit(owner, commit)?))
    }

    /// Keeps those of `visited` that no ref leads to.
    ///
    /// It returns only those that a person should hear of. An amend, a rebase or a squash leaves
    /// commits behind too, but their work goes on in `head`.
    pub fn salvage_dropped_commits(
        &self,
        owner: &str,
        visited: &[CommitId],
        head: &CommitId,
    ) -> Result<Vec<Salvage>> {
        let mut lost_work = Vec::new();
        for tip in self.unreachable_tips_among(visited)? {
            let survives = self.work_survives_in(&tip, head)?;
            let salvage = self.keep_commit(owner, &tip)?;
            if !survives {
                lost_work.push(salvage);
            }
        }
        Ok(lost_work)
    }

    /// Those of the commits that no ref leads to, and that no other of them holds.
    fn unreachable_tips_among(&self, commits: &[CommitId]) -> Result<Vec<CommitId>> {
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        let mut ids: Vec<_> = commits.iter().map(CommitId::as_str).collect();
        let mut list = vec!["rev-list", "--ignore-missing"];
        list.extend(&ids);
        list.extend(["--not", "--all", "--"]);
        let unreachable = self.git().output(&list)?;
        ids.retain(|id| unreachable.contains(id));
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut list_tips = vec!["merge-base", "--independent"];
        list_tips.extend(ids);
        self.git().list_commits(&list_tips)
    }

    /// The refs that keep work of this card.
    pub fn salvage_of(&self, owner: &str) -> Result<Vec<String>> {
        Ok(self.refs_under(&format!("{FOLDER}/{owner}"))?.into_keys().collect())
    }

    /// Whether `head` has the work of dropped commits: a later form of each, or the same files.
    fn work_survives_in(&self, dropped: &CommitId, head: &CommitId) -> Result<bool> {
        let old = Authorship::list(self, dropped, &["--all"])?;
        let new = Authorship::list(self, head, &[dropped.as_str()])?;
        let is_rewritten =
            |old: &Authorship| new.iter().any(|new| new.rewrites(old) || old.rewrites(new));
        Ok(old.iter().all(is_rewritten) || self.tree_of(dropped)? == self.tree_of(head)?)
    }
}

impl Salvage {
    /// Whether it takes much room. A person hears of that even where a gate left the files.
    pub fn is_large(&self) -> bool {
        self.bytes >= LARGE_BYTES
    }
}

impl fmt::Display for Salvage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reference = &self.reference;
        if self.files.is_empty() {
            return write!(
                f,
                "Commits that the card no longer holds were kept. To get them back: \
                 `git switch --detach {reference}`"
            );
        }
        if self.is_large() {
            write!(
                f,
                "Loose files of {} are now kept in this runner's clone. To drop them, run `git \
                 update-ref -d {reference}`, and git's own gc frees the room in time. ",
                text::size(self.bytes)
            )?;
        }
        write!(
            f,
            "Files that were not committed were set aside ({}). To get them back: \
             `git cherry-pick -n {reference}`",
            text::some_of(&self.files)
        )
    }
}
