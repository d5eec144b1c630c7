//! Makes a tree's private repository, and gives it what it needs of the clone: objects, the base,
//! tags, and the settings that shape a checkout or a commit. It gets no credential.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{JobTree, Layout, PRIVATE_GIT_DIR, PRIVATE_NAME, Record};
use crate::model::ids::random_hex;
use crate::repo::config::{self, Setting};
use crate::repo::worktrees::{self, remove_folder, replace_file};
use crate::repo::{Base, Git, JobFolder, read_if_there, without_credentials};

/// The program that git in a tree starts for every push. It must say that Relay does the pushing.
pub const PUSH_HELPER: &str = "git-remote-relay";

/// The settings that are lent to every repository that a job makes or fills, such as a submodule.
const GLOBAL_SETTINGS: [&str; 9] = [
    "user.name",
    "user.email",
    "author.",
    "committer.",
    "core.autocrlf",
    "core.eol",
    "core.safecrlf",
    "filter.lfs.",
    "init.defaultbranch",
];
/// The further settings that are lent to the tree's own repository.
const LOCAL_SETTINGS: [&str; 14] = [
    "core.whitespace",
    "core.commentchar",
    "core.commentstring",
    "core.checkroundtripencoding",
    "core.sparsecheckout",
    "commit.cleanup",
    "diff.",
    "filter.",
    "hook.",
    "i18n.",
    "lfs.fetchinclude",
    "lfs.fetchexclude",
    "merge.",
    "trailer.",
];
/// A job can neither sign nor leave a process behind.
const FIXED_SETTINGS: [(&str, &str); 4] = [
    ("commit.gpgsign", "false"),
    ("tag.gpgsign", "false"),
    ("gc.autodetach", "false"),
    ("maintenance.autodetach", "false"),
];

impl JobTree {
    /// Points the private repository's copy of the base at the commit that the clone has now.
    pub fn update_the_base(&self, base: &Base) -> Result<()> {
        let repo = &self.layout.repo;
        let commit = base.commit(repo)?;
        let pin = format!("{}/{commit}", self.layout.pins());
        if repo.commit_of(&pin)?.is_none() {
            repo.set_ref(&pin, &commit)?;
        }
        let mut updates = format!("update {} {commit}\n", base.full_ref());
        // Scripts and agents also know the base by its local name, as in `git diff main`.
        if base.remote.is_some() && self.inside.branch()?.as_ref() != Some(&base.branch) {
            updates += &format!("update refs/heads/{} {commit}\n", base.branch);
        }
        let update = ["update-ref", "--no-deref", "--stdin"];
        self.inside.git.run_with_input(&update, updates.as_bytes())?;
        if let Some(remote) = &base.remote {
            let private = JobFolder::open(&self.layout.git_common_dir())?;
            let target = format!("ref: {}\n", base.full_ref());
            private.write(format!("refs/remotes/{remote}/HEAD"), target)?;
        }
        Ok(())
    }

    pub(super) fn prepare_the_private_folder(
        &self,
        record: &mut Record,
        base: &Base,
    ) -> Result<()> {
        let layout = &self.layout;
        let settings = layout.repo.settings()?;
        layout.write_settings(&settings, base, record)?;
        if layout.git_common_dir().exists() {
            layout.lend_files(&settings)?;
            self.remove_stale_locks()?;
            let Err(error) = self.update_the_base(base) else { return self.lend_tags(record) };
            if self.inside.git.attempt(&["rev-parse", "--git-dir"])?.is_ok() {
                return Err(error);
            }
            // The tree's files are still there, and count as loose ones.
            log::warn!("{}: its git folder is damaged, and is made again. {error:#}", layout.key);
            let damaged = layout.private.join(format!("damaged-{}", random_hex(4)));
            std::fs::rename(layout.git_common_dir(), damaged)?;
        }
        *record = Record { submodules: record.submodules.clone(), ..Record::default() };
        layout.save(record)?;
        layout.make_the_private_repository()?;
        layout.lend_files(&settings)?;
        self.remove_stale_locks()?;
        self.update_the_base(base)?;
        self.lend_tags(record)
    }

    fn lend_tags(&self, record: &mut Record) -> Result<()> {
        let tags = self.layout.repo.refs_under("refs/tags")?;
        // The deletions are a step of their own, since a tag may have become a folder of tags.
        let gone = record.tags.keys().filter(|name| !tags.contains_key(*name));
        let deletions: String = gone.map(|name| format!("delete {name}\n")).collect();
        let mut updates = String::new();
        for (name, id) in tags.iter().filter(|(name, id)| record.tags.get(*name) != Some(id)) {
            updates += &format!("update {name} {id}\n");
        }
        // All of these can be lent again, and a repository may have thousands of tags.
        let git = self.inside.git.with_setting("core.fsync=none");
        for commands in [deletions, updates].iter().filter(|commands| !commands.is_empty()) {
            git.run_with_input(&["update-ref", "--no-deref", "--stdin"], commands.as_bytes())?;
        }
        record.tags = tags;
        Ok(())
    }
}

impl Layout {
    /// The settings for `~/.gitconfig` in a job's home.
    pub fn global_settings_file(&self) -> PathBuf {
        self.settings().join("global")
    }

    pub(super) fn local_settings_file(&self) -> PathBuf {
        self.settings().join("local")
    }

    /// Builds it under another name, so that it is either whole or missing. No job has touched it
    /// yet, so git may run on it outside the sandbox.
    fn make_the_private_repository(&self) -> Result<()> {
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
        settings.extend(
            config::file_of(&[
                Setting::new("core.logallrefupdates", "true"),
                Setting::new("include.path", self.local_settings_file().to_string_lossy()),
            ])
            .bytes(),
        );
        replace_file(&draft.join("config"), &settings)?;
        std::fs::create_dir(draft.join("hooks"))?;
        Ok(std::fs::rename(draft, self.git_common_dir())?)
    }

    fn write_settings(&self, settings: &[Setting], base: &Base, record: &Record) -> Result<()> {
        let lent = |prefixes: &[&str]| -> Vec<Setting> {
            let is_lent =
                |setting: &&Setting| prefixes.iter().any(|start| setting.name.starts_with(start));
            settings.iter().filter(is_lent).cloned().collect()
        };
        let mut global = lent(&GLOBAL_SETTINGS);
        global.extend(FIXED_SETTINGS.map(|(name, value)| Setting::new(name, value)));
        let mut local = global.clone();
        local.extend(lent(&LOCAL_SETTINGS));
        // These name the person's own programs for looking at changes.
        local.retain(|setting| {
            !matches!(setting.parts(), ("diff", _, "external" | "command" | "tool" | "orderfile"))
        });

        for submodule in &record.submodules {
            let name = format!("url.{}.insteadof", submodule.mirror.display());
            global.push(Setting::new(name, &submodule.url));
            // git looks for a folder before it applies that rule.
            if submodule.url.starts_with('/') {
                let name = format!("submodule.{}.url", submodule.name);
                global.push(Setting::new(name, submodule.mirror.to_string_lossy()));
            }
            global.push(Setting::new("protocol.file.allow", "always"));
        }

        local.push(Setting::new("url.relay::.pushinsteadof", ""));
        if let Some(remote) = &base.remote {
            let url = without_credentials(&self.repo.remote_url(remote)?);
            let refspec = format!("+refs/heads/*:refs/remotes/{remote}/*");
            local.push(Setting::new(format!("remote.{remote}.url"), url));
            local.push(Setting::new(format!("remote.{remote}.fetch"), refspec));
            local.extend(lent(&[
                &format!("remote.{remote}.promisor"),
                &format!("remote.{remote}.partial"),
            ]));
        }
        if let Some(folder) =
            last_value(settings, "core.hookspath").filter(|path| is_in_the_tree(path))
        {
            local.push(Setting::new("core.hookspath", folder));
        }
        self.write_ignore_rules(settings)?;
        local.push(Setting::new("core.excludesfile", self.ignore_rules_file().to_string_lossy()));
        let attributes = self.settings().join("attributes");
        let persons = persons_file(settings, "core.attributesfile", "attributes");
        write_if_changed(
            &attributes,
            &read_if_there(&self.repo.root.join(persons))?.unwrap_or_default(),
        )?;
        local.push(Setting::new("core.attributesfile", attributes.to_string_lossy()));
        write_if_changed(&self.global_settings_file(), config::file_of(&global).as_bytes())?;
        write_if_changed(&self.local_settings_file(), config::file_of(&local).as_bytes())
    }

    pub(super) fn ignore_rules_file(&self) -> PathBuf {
        self.settings().join("ignore")
    }

    /// Gathers in that file the person's rules, the clone's, and the tree's own.
    pub(super) fn write_ignore_rules(&self, settings: &[Setting]) -> Result<()> {
        let persons = self.repo.root.join(persons_file(settings, "core.excludesfile", "ignore"));
        let rules = [
            read_if_there(&persons)?.unwrap_or_default(),
            read_if_there(&self.repo.common_dir.join("info/exclude"))?.unwrap_or_default(),
            self.own_ignore_rules()?,
        ];
        write_if_changed(&self.ignore_rules_file(), &rules.join(&b'\n'))
    }

    /// Writes the files that tie the private repository to the tree and the clone, which a job may
    /// have changed, and copies those of the clone's that it needs.
    fn lend_files(&self, settings: &[Setting]) -> Result<()> {
        let repo = &self.repo;
        let private = JobFolder::open(&self.git_common_dir())?;
        let git_dir = Path::new(PRIVATE_GIT_DIR);
        let objects = repo.common_dir.join("objects");
        private.write("objects/info/alternates", format!("{}\n", objects.display()))?;
        private.write(git_dir.join("commondir"), "../..\n")?;
        private.write(git_dir.join("gitdir"), format!("{}/.git\n", self.tree.display()))?;
        for name in ["shallow", "info/attributes"] {
            match read_if_there(&repo.common_dir.join(name))? {
                Some(bytes) => private.write(name, bytes)?,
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
        let hooks = match last_value(settings, "core.hookspath") {
            Some(folder) if is_in_the_tree(folder) => None,
            Some(folder) => Some(repo.root.join(expand_home(folder))),
            None => Some(repo.common_dir.join("hooks")),
        };
        self.lend_hooks(&private, hooks.as_deref())
    }
}

fn last_value<'a>(settings: &'a [Setting], name: &str) -> Option<&'a str> {
    settings.iter().rfind(|setting| setting.name == name).map(|setting| setting.value.as_str())
}

fn is_in_the_tree(path: &str) -> bool {
    !path.starts_with(['/', '~']) && !path.starts_with("..") && !path.starts_with(".git/")
}

/// The file that a setting names, or git's default for it.
fn persons_file(settings: &[Setting], name: &str, default: &str) -> PathBuf {
    if let Some(path) = last_value(settings, name) {
        return expand_home(path);
    }
    let config_home = std::env::var_os("XDG_CONFIG_HOME").filter(|path| !path.is_empty());
    config_home.map_or_else(|| expand_home("~/.config"), PathBuf::from).join("git").join(default)
}

fn expand_home(path: &str) -> PathBuf {
    match path.strip_prefix("~/") {
        Some(rest) => std::env::home_dir().unwrap_or_default().join(rest),
        None => path.into(),
    }
}

fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<()> {
    if read_if_there(path)?.as_deref() == Some(bytes) {
        return Ok(());
    }
    // No sync is needed, since these are compared each time that the tree is entered.
    let (folder, name) = path.parent().zip(path.file_name()).context("a file is in a folder")?;
    JobFolder::open(folder)?.write(name, bytes)
}
