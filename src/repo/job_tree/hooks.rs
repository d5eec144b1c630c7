//! Runs one of the repository's git hooks in the sandbox, for a git command that runs outside it.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::JobTree;
use super::layout::PRIVATE_GIT_DIR;
use super::record::{GitFolderState, index_digest};
use crate::model::input::limits::MIB;
use crate::repo::launcher::Invocation;
use crate::repo::{JobFolder, git, without_credentials};

/// The hooks that git runs in a working tree.
const HOOKS: [&str; 16] = [
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "pre-commit",
    "pre-merge-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-rebase",
    "post-checkout",
    "post-merge",
    "pre-push",
    "post-rewrite",
    "pre-auto-gc",
    "reference-transaction",
    "sendemail-validate",
];
/// Those whose first argument is a file with a message, which they may change.
const MESSAGE_HOOKS: [&str; 3] = ["applypatch-msg", "prepare-commit-msg", "commit-msg"];
const MESSAGE_BYTES_MAX: usize = MIB;

/// Defines `find_hook NAME`, which sets `$hook`, and fails if there is none to run. The person's own
/// hook and settings outrank the tree's, which set-up may have made and any job may have changed.
const FIND_HOOK: &str = r#"
    persons_settings=$1
    persons_hooks=$2
    shift 2
    trees_hooks=$(git -c "include.path=$persons_settings" rev-parse --git-path hooks) || exit
    find_hook() {
        hook=$persons_hooks/$1
        [ -e "$hook" ] || hook=$trees_hooks/$1
        [ -x "$hook" ]
    }"#;

/// A hook, as git has called it.
pub struct HookCall {
    pub name: String,
    pub arguments: Vec<String>,
    pub input: Vec<u8>,
    /// The index that the commit is being made from, if it is not the usual one.
    pub index: Option<PathBuf>,
}

impl JobTree {
    /// Runs a hook on the private folder, made to look as the registered one does now. What it
    /// stages, or does to the message, is carried back. Returns its exit code.
    pub fn run_hook(&self, call: &HookCall, output: &mut (dyn Write + Send)) -> Result<i32> {
        let layout = &self.layout;
        layout.with_record(|record| {
            let index = call.index.clone().unwrap_or_else(|| layout.registered().join("index"));
            let mut outside = layout.outside();
            outside.git = outside.git.with_variable("GIT_INDEX_FILE", &index);
            let branch = record.branch.as_ref();
            let before = GitFolderState::of(&outside, branch, None)?;
            self.copy_to_the_private_folder(&before, branch, &index, record.private.as_ref())?;

            // `GIT_DIR` is not enough, since tools such as lint-staged unset it.
            layout.point_at(&layout.git_dir())?;
            let ran = self.run_with_its_message(call, output);
            layout.point_at_the_clone()?;
            layout.set_nested_repositories_aside(record, &layout.outside(), &[])?;
            let code = ran?;

            if call.name == "pre-commit"
                && index_digest(&self.inside)? != before.index
                && let Some(staged) = self.staged_tree()?
            {
                let git = layout.index_only_git().with_variable("GIT_INDEX_FILE", &index);
                self.stage_in_the_clone(&git, &staged)?;
            }
            Ok(code)
        })
    }

    /// The names of the hooks that the tree has.
    pub(super) fn hook_names(&self) -> Result<Vec<String>> {
        let script = format!(
            r#"{FIND_HOOK}
            for name; do
                if find_hook "$name"; then echo "$name"; fi
            done"#
        );
        let mut output = Vec::new();
        let exit = self.sandbox.run(self.hook_script(&script, &HOOKS), &mut output)?;
        ensure!(exit.code == 0, "Could not look for git's hooks: {}", exit.errors.trim());
        let found = git::lines(&String::from_utf8_lossy(&output));
        Ok(found.into_iter().filter(|name| HOOKS.contains(&name.as_str())).collect())
    }

    /// Runs a hook. One that takes a message gets a copy that it can reach, which is then copied back.
    fn run_with_its_message(
        &self,
        call: &HookCall,
        output: &mut (dyn Write + Send),
    ) -> Result<i32> {
        let mut arguments: Vec<_> =
            call.arguments.iter().map(|word| without_credentials(word)).collect();
        let message = match call.arguments.first() {
            Some(file) if MESSAGE_HOOKS.contains(&call.name.as_str()) => file,
            _ => return self.run_inside(call, &arguments, output),
        };

        let private = JobFolder::open(&self.layout.git_common_dir())?;
        let copy = Path::new(PRIVATE_GIT_DIR).join("COMMIT_EDITMSG");
        private.write(&copy, std::fs::read(message)?)?;
        arguments[0] = private.path().join(&copy).to_string_lossy().into_owned();
        let code = self.run_inside(call, &arguments, output)?;
        if let Some(edited) = private.read(&copy, MESSAGE_BYTES_MAX)? {
            std::fs::write(message, edited)?;
        }
        Ok(code)
    }

    fn run_inside(
        &self,
        call: &HookCall,
        arguments: &[String],
        output: &mut (dyn Write + Send),
    ) -> Result<i32> {
        let script = format!(
            r#"{FIND_HOOK}
            find_hook "$1" || exit 0
            shift
            exec "$hook" "$@" 2>&1"#
        );
        let mut words = vec![call.name.as_str()];
        words.extend(arguments.iter().map(String::as_str));
        let mut invocation = self.hook_script(&script, &words);
        invocation.input = git::input_file(&call.input)?;
        let exit = self.sandbox.run(invocation, output)?;
        output.write_all(exit.errors.as_bytes())?;
        Ok(exit.code)
    }

    /// The command that runs a script which begins with [`FIND_HOOK`].
    fn hook_script(&self, script: &str, arguments: &[&str]) -> Invocation {
        let layout = &self.layout;
        let mut all = vec![layout.local_settings_file().into(), layout.persons_hooks().into()];
        all.extend(arguments.iter().map(OsString::from));
        let mut invocation = self.shell_script(script, all);
        invocation.variables.push(("GIT_DIR".into(), layout.git_dir().into()));
        invocation
    }
}
