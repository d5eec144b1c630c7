//! Brings commits that a person has made together with a card's own.

use anyhow::{Result, bail};

use super::Tree;
use super::marks::Marks;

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
        let only_ours = Marks::of(&git, ours, &[theirs, base])?;
        let only_theirs = Marks::of(&git, theirs, &[ours, start, base])?;
        let is_rewritten = |our: &Marks| only_theirs.iter().any(|their| their.rewrites(our));
        if only_ours.iter().all(is_rewritten) && !git.is_ancestor(theirs, ours) {
            return Ok(theirs.to_owned());
        }
        if start == base || only_ours.iter().any(is_rewritten) || git.is_ancestor(theirs, ours) {
            bail!("they rewrite or drop some of the card's commits");
        }
        if only_theirs.is_empty() {
            return Ok(ours.to_owned());
        }
        self.check_out(None, ours)?;
        let added = only_theirs.iter().map(|marks| marks.id.as_str());
        let pick: Vec<_> =
            ["cherry-pick", "--keep-redundant-commits"].into_iter().chain(added).collect();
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
