//! What an agent is told when people have worked in its tree.

use anyhow::Result;

use crate::model::protocol::PersonsWork;
use crate::model::run::output::fenced;
use crate::model::text;
use crate::repo::job_tree::JobTree;

const LIST_BYTES_MAX: usize = 4 * 1024;

/// The opening of the prompt for an agent in whose tree people have worked.
pub(super) fn account_of(work: &PersonsWork, tree: &JobTree) -> Result<String> {
    let PersonsWork { authors, start_sha } = work;
    let repo = &tree.layout.repo;
    let mut words = format!(
        "# Handed back to you\n\n{authors} took this card over, worked in its tree, and handed it \
         back. Whatever they told you in this session still holds, but they have now left it. Your \
         tree is {}, and files may have changed since you read them.\n\n",
        tree.layout.tree.display()
    );
    let mut commits = String::new();
    if repo.has_commit(start_sha)? {
        commits = repo.messages_between(start_sha, &tree.layout.head()?)?;
    }
    if commits.is_empty() {
        words += "No commit has been added.\n\n";
    } else {
        let list = fenced(text::tail(commits.trim(), LIST_BYTES_MAX));
        words += &format!("`git diff {start_sha} HEAD` shows these new commits:\n{list}\n\n");
    }
    let loose = tree.inside.loose()?;
    if !loose.is_empty() {
        let list = fenced(text::head(&loose.join("\n"), LIST_BYTES_MAX));
        words += &format!("These files have edits that are not committed:\n{list}\n\n");
    }
    words += "Keep their work, and commit the edits that belong to the card. Then finish the step \
              below. If nothing is left to commit, add --no-changes to `relay outcome succeeded`.\n\n";
    Ok(words)
}
