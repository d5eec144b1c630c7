//! Makes a tree's private repository, and gives it what it needs of the clone: objects, the base
//! and tags.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::layout::{PRIVATE_GIT_DIR, PRIVATE_NAME};
use super::record::GitFoldersRecord;
use super::{JobTree, TreeLayout};
use crate::model::ids::{BranchName, CommitId, random_hex};
use crate::model::text;
use crate::repo::config::{self, ConfigEntry};
use crate::repo::files::{remove_folder, replace_file};
use crate::repo::worktrees;
use crate::repo::{BaseBranch, Git, JobFolder, read_if_there};

/// The program that git in a tree starts for every push. It must say that Relay does the pushing.
pub const PUSH_HELPER: &str = "git-remote-relay";

impl JobTree {
    /// Points the private repository's copy of the base at the commit that the clone has now.
    pub fn update_the_base(&self, base: &BaseBranch) -> Result<()> {
        let commit = self.layout.pin(base)?;
        let mut updates = String::new();
        for name in base_refs(base, self.inside.branch()?.as_ref()) {
            updates += &format!("update {name} {commit}\n");
        }
        let update = ["update-ref", "--no-deref", "--stdin"];
        self.inside.git.run_with_input(&update, updates.as_bytes())?;
        self.layout.name_the_default_branch(base)
    }

    /// Brings the private repository up to date with the clone, or makes it if it is missing or damaged.
    pub(super) fn prepare_the_private_folder(
        &self,
        record: &mut GitFoldersRecord,
        base: &BaseBranch,
    ) -> Result<()> {
        let layout = &self.layout;
        let settings = layout.repo.settings()?;
        layout.write_settings(&settings, base, &record.submodules)?;
        if layout.git_common_dir().exists() {
            layout.lend_files(&settings)?;
            self.remove_stale_locks()?;
            match self.update_the_base_if_needed(record, base) {
                Ok(()) => return self.lend_tags(record),
                Err(error) if self.git_can_open_the_private_folder()? => return Err(error),
                Err(error) => layout.set_the_damaged_folder_aside(&error)?,
            }
        }
        *record = GitFoldersRecord {
            submodules: record.submodules.clone(),
            ..GitFoldersRecord::default()
        };
        layout.save(record)?;
        let tags = layout.repo.refs_under("refs/tags")?;
        layout.make_the_private_repository(base, &tags)?;
        record.tags = tags;
        layout.name_the_default_branch(base)?;
        layout.lend_files(&settings)?;
        self.remove_stale_locks()
    }

    fn git_can_open_the_private_folder(&self) -> Result<bool> {
        Ok(self.inside.git.try_output(&["rev-parse", "--git-dir"])?.is_ok())
    }

    /// Updates the base, which also shows whether git can still use the repository. Neither is needed
    /// if the last job left in good order, and none of the files that matter has changed since.
    fn update_the_base_if_needed(
        &self,
        record: &mut GitFoldersRecord,
        base: &BaseBranch,
    ) -> Result<()> {
        if record.is_entered || record.usable_with != Some(self.layout.digest_of_key_files(base)?) {
            self.update_the_base(base)?;
            record.usable_with = Some(self.layout.digest_of_key_files(base)?);
        }
        Ok(())
    }

    /// Gives the private repository the clone's tags, as far as they have changed since the last time.
    fn lend_tags(&self, record: &mut GitFoldersRecord) -> Result<()> {
        let tags = self.layout.repo.refs_under("refs/tags")?;
        let mut deletions = String::new();
        for name in record.tags.keys() {
            if !tags.contains_key(name) {
                deletions += &format!("delete {name}\n");
            }
        }
        let mut updates = String::new();
        for (name, id) in &tags {
            if record.tags.get(name) != Some(id) {
                updates += &format!("update {name} {id}\n");
            }
        }
        // All of these can be lent again, and a repository may have thousands of tags.
        let git = self.inside.git.with_setting("core.fsync=none");
        // The deletions are a step of their own, since a tag may have become a folder of tags.
        for commands in [deletions, updates] {
            if !commands.is_empty() {
                git.run_with_input(&["update-ref", "--no-deref", "--stdin"], commands.as_bytes())?;
            }
        }
        record.tags = tags;
        Ok(())
    }
}

impl TreeLayout {
    /// Keeps the base's commit from the person's `git gc`, and returns it.
    fn pin(&self, base: &BaseBranch) -> Result<CommitId> {
        let commit = base.commit(&self.repo)?;
        let pin = format!("{}/{commit}", self.pins());
        if self.repo.commit_of(&pin)?.is_none() {
            self.repo.set_ref(&pin, &commit)?;
        }
        Ok(commit)
    }

    /// Moves the private repository out of the way. The tree's files stay, and count as loose ones.
    fn set_the_damaged_folder_aside(&self, error: &anyhow::Error) -> Result<()> {
        log::warn!("{}: its git folder is damaged, and is made again. {error:#}", self.key);
        let damaged = self.private.join(format!("damaged-{}", random_hex(4)));
        Ok(std::fs::rename(self.git_common_dir(), damaged)?)
    }

    fn name_the_default_branch(&self, base: &BaseBranch) -> Result<()> {
        let Some(remote) = &base.remote else { return Ok(()) };
        let target = format!("ref: {}\n", base.full_ref());
        JobFolder::open(&self.git_common_dir())?
            .write_if_changed(format!("refs/remotes/{remote}/HEAD"), target)
    }

    /// A digest of the base's commit, of its refs in the private repository, and of the files without
    /// which git refuses that repository.
    fn digest_of_key_files(&self, base: &BaseBranch) -> Result<String> {
        let private = JobFolder::open(&self.git_common_dir())?;
        let mut names = base_refs(base, None);
        names.extend(["config", "packed-refs", "HEAD"].map(str::to_owned));
        names.extend(["config.worktree", "HEAD"].map(|name| format!("{PRIVATE_GIT_DIR}/{name}")));
        let mut all = base.commit(&self.repo)?.to_string();
        for name in names {
            all += &name;
            if private.is_a_file(&name)?
                && let Some(file) = private.open_file(&name)?
            {
                let (digest, _) = text::digest_of(file)?;
                all += &digest;
            }
        }
        Ok(text::digest(all))
    }

    /// Makes the private repository under another name first, so that it is either whole or missing.
    /// No job has touched it yet, so git may run on it outside the sandbox.
    fn make_the_private_repository(
        &self,
        base: &BaseBranch,
        tags: &BTreeMap<String, String>,
    ) -> Result<()> {
        let draft = self.private.join("draft");
        remove_folder(&draft)?;
        std::fs::create_dir_all(&draft)?;
        let git = Git::at(&draft)
            .with_variable("GIT_CONFIG_GLOBAL", "/dev/null")
            .with_variable("GIT_DEFAULT_REF_FORMAT", "files");
        let format = self.repo.object_format_option()?;
        git.run(&["init", "--quiet", "--bare", "--template=", "--initial-branch=relay", &format])?;
        worktrees::add(&draft, PRIVATE_NAME, &self.tree, &self.scratch())?;
        let mut settings = std::fs::read(draft.join("config"))?;
        let added = [
            ConfigEntry::new("core.logallrefupdates", "true"),
            ConfigEntry::new("include.path", self.local_settings_file().to_string_lossy()),
        ];
        settings.extend(config::config_file_text(&added).bytes());
        replace_file(&draft.join("config"), &settings)?;
        std::fs::create_dir(draft.join("hooks"))?;

        // git would write a file for each tag, and a repository may have thousands.
        let mut refs = tags.clone();
        let commit = self.pin(base)?;
        for name in base_refs(base, None) {
            refs.insert(name, commit.to_string());
        }
        let lines: String = refs.iter().map(|(name, id)| format!("{id} {name}\n")).collect();
        replace_file(&draft.join("packed-refs"), lines.as_bytes())?;
        Ok(std::fs::rename(draft, self.git_common_dir())?)
    }

    /// Writes the files that tie the private repository to the tree and the clone, which a job may
    /// have changed, and copies those of the clone's that it needs.
    fn lend_files(&self, settings: &[ConfigEntry]) -> Result<()> {
        let repo = &self.repo;
        let private = JobFolder::open(&self.git_common_dir())?;
        let git_dir = Path::new(PRIVATE_GIT_DIR);
        let objects = repo.common_dir.join("objects");
        private.write_if_changed("objects/info/alternates", format!("{}\n", objects.display()))?;
        private.write_if_changed(git_dir.join("commondir"), "../..\n")?;
        private
            .write_if_changed(git_dir.join("gitdir"), format!("{}/.git\n", self.tree.display()))?;
        for name in ["shallow", "info/attributes"] {
            match read_if_there(&repo.common_dir.join(name))? {
                Some(bytes) => private.write_if_changed(name, bytes)?,
                None => private.remove(name)?,
            }
        }
        if let Some(patterns) = repo.sparse_patterns()?
            && !self.registered().join("info/sparse-checkout").exists()
        {
            private.write(git_dir.join("info/sparse-checkout"), &patterns)?;
            replace_file(&self.registered().join("info/sparse-checkout"), &patterns)?;
        }
        // git-crypt looks for its keys in each worktree's own git folder.
        let keys = repo.checkout_git_dir()?.join("git-crypt");
        if keys.is_dir() {
            private.copy_in(git_dir.join("git-crypt"), &keys)?;
            JobFolder::open(&self.registered())?.copy_in("git-crypt", &keys)?;
        }
        self.lend_hooks(&private, self.persons_hooks_folder(settings).as_deref())
    }
}

/// The refs that hold the base in a tree which is on this branch.
fn base_refs(base: &BaseBranch, branch: Option<&BranchName>) -> Vec<String> {
    let mut names = vec![base.full_ref()];
    // Scripts and agents also know the base by its local name, as in `git diff main`.
    if base.remote.is_some() && branch != Some(&base.branch) {
        names.push(base.branch.full_ref());
    }
    names
}
