//! The git of a shell node. It has the clone's remotes and credentials, so it must run nothing that
//! a job wrote: its hooks, filters and merge drivers are run in the sandbox.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;

use super::JobTree;
use super::layout::PRIVATE_GIT_DIR;
use super::record::GitFolderState;
use crate::model::ids::CommitId;
use crate::repo::BaseBranch;
use crate::repo::config::{self, ConfigEntry};

/// What git puts into the command of a filter or a merge driver.
const PLACEHOLDERS: [&str; 9] = ["%f", "%O", "%A", "%B", "%L", "%P", "%S", "%X", "%Y"];
/// These filters are programs of their own, which need the person's credentials or keys.
const FILTERS_THAT_RUN_OUTSIDE: [&str; 2] = ["lfs", "git-crypt"];

/// How a shell node's git hands a command to the sandbox.
pub struct SandboxShellPrefixes<'a> {
    /// A shell line to which a hook's name and arguments are added.
    pub hook: &'a str,
    /// A shell line to which any other command's words are added.
    pub command: &'a str,
}

impl JobTree {
    /// Writes what a shell node's git needs into `folder`, which no job can write. Returns the
    /// settings that its environment must give git.
    pub fn prepare_a_shells_git(
        &self,
        base: &BaseBranch,
        folder: &Path,
        sandbox: &SandboxShellPrefixes,
    ) -> Result<Vec<(String, String)>> {
        let hooks = folder.join("hooks");
        self.write_forwarding_hooks(&hooks, sandbox)?;
        let settings = self.settings_for_a_shell(base, &hooks, sandbox)?;
        let file = folder.join("gitconfig");
        std::fs::write(&file, config::config_file_text(&settings))?;

        // The node's other repositories keep their own settings. While a hook runs, the tree names
        // its private folder, which any other git of the node's would then find.
        let registered = format!("worktrees/{}", self.layout.name);
        let private = format!("{}/git/{PRIVATE_GIT_DIR}", self.layout.key);
        let include = |git_dir: String| {
            (format!("includeIf.gitdir:**/{git_dir}.path"), file.to_string_lossy().into_owned())
        };
        Ok(vec![include(registered), include(private)])
    }

    /// Leaves the tree for a person's own git, which then runs no hook there, and its filters only in
    /// the sandbox. No variable reaches that git, so the clone's settings name these for this tree.
    pub fn leave_for_an_editor(
        &self,
        base: &BaseBranch,
        sandbox: &SandboxShellPrefixes,
    ) -> Result<()> {
        let layout = &self.layout;
        let settings = self.settings_for_a_shell(base, "/dev/null".as_ref(), sandbox)?;
        let file = layout.editor_folder().join("gitconfig");
        std::fs::write(&file, config::config_file_text(&settings))?;
        let include = layout.editor_include();
        layout.repo.git().run(&["config", "--local", &include, &file.to_string_lossy()])?;
        self.leave_for_a_shell()
    }

    /// Writes a script for each of the tree's hooks, which runs that hook in the sandbox.
    fn write_forwarding_hooks(&self, folder: &Path, sandbox: &SandboxShellPrefixes) -> Result<()> {
        std::fs::create_dir_all(folder)?;
        let mut names = self.hook_names()?;
        // Its LFS files are uploaded from this hook, also where a card is the first to use LFS.
        if self.layout.repo.has_the_lfs_filter()? {
            names.push("pre-push".to_owned());
        }
        for name in names {
            let path = folder.join(&name);
            std::fs::write(&path, format!("#!/bin/sh\nexec {} {name} \"$@\"\n", sandbox.hook))?;
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700))?;
        }
        Ok(())
    }

    fn settings_for_a_shell(
        &self,
        base: &BaseBranch,
        hooks: &Path,
        sandbox: &SandboxShellPrefixes,
    ) -> Result<Vec<ConfigEntry>> {
        let repo = &self.layout.repo;
        let ignore_rules = self.layout.ignore_rules_file();
        let mut settings = vec![
            ConfigEntry::new("core.hookspath", hooks.to_string_lossy()),
            ConfigEntry::new("core.fsmonitor", "false"),
            ConfigEntry::new("core.excludesfile", ignore_rules.to_string_lossy()),
            // The card's `.gitmodules` may name any address.
            ConfigEntry::new("submodule.recurse", "false"),
            ConfigEntry::new("fetch.recursesubmodules", "false"),
        ];
        for setting in repo.settings()? {
            settings.extend(replacement_for(setting, sandbox.command)?);
        }
        if let Some(remote) = &base.remote {
            settings.extend(repo.relative_url_rule(remote)?);
        }
        if self.has_its_own_lfs_address(&base.commit(repo)?)? {
            settings.push(ConfigEntry::new("filter.lfs.process", "git-lfs filter-process --skip"));
            settings.push(ConfigEntry::new("filter.lfs.smudge", "git-lfs smudge --skip -- %f"));
        }
        Ok(settings)
    }

    /// Leaves the tree for shell nodes. It must just have been exported.
    pub fn leave_for_a_shell(&self) -> Result<()> {
        let with_work = self.inside.submodules_with_work()?;
        let layout = &self.layout;
        layout.with_record(|record| {
            record.is_entered = false;
            layout.point_at_the_clone()?;
            // A hook may change the private folder, so it is brought up to date afterwards.
            let earlier = record.registered.take();
            let outside = layout.outside();
            layout.set_untracked_repositories_aside(record, &outside)?;
            let registered = GitFolderState::of(&outside, None, earlier.as_ref())?;
            if !registered.lacks_submodules {
                layout.set_submodules_aside(record, &outside, &with_work)?;
            }
            record.before_a_shell = Some(registered);
            Ok(())
        })
    }

    /// Whether the tree's `.lfsconfig`, which can name a server, is not the base's.
    fn has_its_own_lfs_address(&self, base_commit: &CommitId) -> Result<bool> {
        let files = self.inside.files()?;
        let Some(metadata) = files.metadata(".lfsconfig")? else { return Ok(false) };
        if !metadata.is_file() {
            return Ok(true);
        }
        let repo = &self.layout.repo;
        let Some(id) = repo.object_at(base_commit, ".lfsconfig")? else { return Ok(true) };
        let on_the_base = repo.git().output_bytes(&["cat-file", "blob", &id], &[])?;
        Ok(files.read(".lfsconfig", on_the_base.len() + 1)? != Some(on_the_base))
    }
}

/// What takes the place of one of the person's settings, if it needs a change. Its command could
/// be, or could load, a file of the tree's.
fn replacement_for(setting: ConfigEntry, sandbox: &str) -> Result<Option<ConfigEntry>> {
    let value = match setting.parts() {
        _ if setting.value.is_empty() => return Ok(None),
        ("filter" | "diff", Some(name), _) if is_a_program_of_its_own(name) => return Ok(None),
        ("filter", Some(_), "clean" | "smudge" | "process") | ("merge", Some(_), "driver") => {
            in_the_sandbox(&setting.value, sandbox)?
        }
        ("hook", Some(_), "command") => {
            let script = format!("{} \"$@\"", setting.value);
            format!("{sandbox} /bin/sh -c {} sh", shlex::try_quote(&script)?)
        }
        ("diff", Some(_), "textconv") => "cat".to_owned(),
        ("diff", Some(_), "command") | ("diff", None, "external") => {
            r#"sh -c 'diff -u -- "$2" "$5" || true' diff"#.to_owned()
        }
        // These may be in the settings of the person's checkout alone.
        ("core", None, "sparsecheckout" | "sparsecheckoutcone") => setting.value.clone(),
        _ => return Ok(None),
    };
    Ok(Some(ConfigEntry { value, ..setting }))
}

fn is_a_program_of_its_own(driver: &str) -> bool {
    FILTERS_THAT_RUN_OUTSIDE.contains(&driver) || driver.starts_with("git-crypt-")
}

/// Wraps a command so that the values which git puts in stay arguments, and never become code.
fn in_the_sandbox(command: &str, sandbox: &str) -> Result<String> {
    let mut script = command.to_owned();
    let mut arguments = Vec::new();
    for placeholder in PLACEHOLDERS {
        if !command.contains(placeholder) {
            continue;
        }
        arguments.push(placeholder);
        let parameter = format!("\"${}\"", arguments.len());
        script = script
            .replace(&format!("'{placeholder}'"), &parameter)
            .replace(&format!("\"{placeholder}\""), &parameter)
            .replace(placeholder, &parameter);
    }
    let script = shlex::try_quote(&script)?;
    Ok(format!("{sandbox} /bin/sh -c {script} sh {}", arguments.join(" ")))
}
