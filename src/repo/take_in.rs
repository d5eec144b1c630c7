//! Brings commits that a person has made together with a card's own.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::Tree;

impl Tree {
    /// Returns the commit to go on from, and may leave the tree detached. `past` holds commits
    /// that the card has been at, newest first, any of which the person may have started from.
    ///
    /// A merge would bring back whatever they had amended away, so that is left to them.
    pub fn take_in(&self, ours: &str, theirs: &str, past: &[String], base: &str) -> Result<String> {
        let git = self.git();
        if git.is_ancestor(ours, theirs) {
            return Ok(theirs.to_owned());
        }
        let is_their_start =
            |commit: &&String| git.is_ancestor(commit, theirs) && !git.is_ancestor(commit, base);
        let start = past.iter().find(is_their_start).map_or(base, String::as_str);
        let log = |format: &str, tip: &str, without: [&str; 3]| {
            let options = ["log", "--no-show-signature", "--reverse", "--no-merges", format];
            git.run(&[&options[..], &[tip, "--not"], &without, &["--"]].concat())
        };
        // An amend or a rebase keeps a commit's author and its time.
        let stamps = |tip, without| {
            Ok::<BTreeSet<_>, anyhow::Error>(
                log("--format=%ae %at", tip, without)?.lines().map(str::to_owned).collect(),
            )
        };
        let only_ours = stamps(ours, [theirs, base, base])?;
        let only_theirs = stamps(theirs, [ours, start, base])?;
        if only_ours.is_subset(&only_theirs) && !git.is_ancestor(theirs, ours) {
            return Ok(theirs.to_owned());
        }
        if start == base || !only_ours.is_disjoint(&only_theirs) || git.is_ancestor(theirs, ours) {
            bail!("they rewrite or drop some of the card's commits");
        }
        let added = log("--format=%H", theirs, [ours, start, base])?;
        if added.is_empty() {
            return Ok(ours.to_owned());
        }
        self.check_out(None, ours)?;
        let pick: Vec<_> =
            ["cherry-pick", "--keep-redundant-commits"].into_iter().chain(added.lines()).collect();
        if let Err(failure) = git.run(&pick) {
            let conflicts = git.run(&["diff", "--name-only", "--diff-filter=U"])?;
            git.run(&["cherry-pick", "--abort"]).ok();
            if conflicts.is_empty() {
                return Err(failure);
            }
            bail!("they conflict with the card's own in {}", conflicts.replace('\n', ", "));
        }
        self.head()
    }
}
