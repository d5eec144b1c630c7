//! Runs the project's cleanup hook in a tree that is given back.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::hooks::with_arguments;
use super::{TreeTools, Trees};
use crate::model::ids::BranchName;
use crate::model::text;
use crate::repo::job_tree::TreeLayout;
use crate::runner::secrets;
use crate::runner::supervisor::CommandEnding;

const CLEANUP_TIME_MAX: Duration = Duration::from_secs(120);
const OUTPUT_SHOWN_BYTES: usize = 1024;

impl Trees {
    /// Runs the cleanup hook in a tree. One that fails must not keep the tree for ever,
    /// so that is only a warning.
    pub(super) fn run_the_cleanup_hook(&self, layout: &TreeLayout, tools: TreeTools) {
        if let Err(error) = self.try_the_cleanup_hook(layout, tools) {
            log::warn!("{}: {error:#}", layout.owner);
        }
    }

    fn try_the_cleanup_hook(&self, layout: &TreeLayout, tools: TreeTools) -> Result<()> {
        let Some(hook) = self.hooks.cleanup()? else { return Ok(()) };
        let branch = self.job_tree(&layout.key, tools, &[])?.inside.branch()?;
        let branch = branch.as_ref().map_or("", BranchName::as_str);
        let mut commands = self.commands_in(layout, &layout.owner, branch, tools);
        commands.access.read.extend(self.hooks.readable());
        layout.point_at_the_private_folder()?;
        let confinement = commands.confine(self.usual_home_of(&layout.key))?;
        let argv = vec!["/bin/sh".into(), "-c".into(), with_arguments(&hook)?.into()];
        let launch = confinement.launch(argv, &layout.tree, CLEANUP_TIME_MAX);
        let captured = tools.commands.capture(launch)?;
        let masker = secrets::masker_for_clone(&self.repo, &self.copy, &[])?;
        let printed = masker.mask(&(captured.output + &captured.errors));
        ensure!(
            captured.ending == CommandEnding::Exited(0),
            "{} failed. {} {}",
            hook.display(),
            text::tail(&printed, OUTPUT_SHOWN_BYTES).trim(),
            confinement.explain(&layout.tree, &printed).unwrap_or_default()
        );
        Ok(())
    }
}
