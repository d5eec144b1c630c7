//! What an agent is told when people have worked in its tree.

use anyhow::Result;

use crate::model::ids::CommitId;
use crate::model::protocol::PersonsWork;
use crate::model::run::output::fenced;
use crate::model::text;
use crate::repo::job_tree::JobTree;

const LIST_BYTES_MAX: usize = 4 * 1024;

/// The opening of the prompt for an agent in whose tree people have worked.
pub(super) fn account_of(
    work: &PersonsWork,
    resumes_a_session: bool,
    tree: &JobTree,
) -> Result<String> {
    let PersonsWork { authors, start_sha, left_behind_on } = work;
    // A session that cannot be resumed gives way to a new one, with the same prompt.
    let session = if resumes_a_session {
        "If this session has messages from them, those still hold, but they have now left it."
    } else {
        "This is a new session, so it has nothing that they told an agent there."
    };
    let mut words = format!(
        "# Handed back to you\n\n{authors} took this card over, worked in its tree, and handed it \
         back. {session} Your tree is {}, and files may have changed since you read them.\n\n",
        tree.layout.tree.display()
    );
    if let Some(runner) = left_behind_on {
        words += &format!(
            "They worked on the runner {runner}, which has been removed. Any commits and edits that \
             it had not sent are not in your tree. Say so in your summary.\n\n"
        );
    }
    match describe_the_commits(start_sha, tree)? {
        Some(commits) => words += &commits,
        None if left_behind_on.is_some() => {}
        None => words += "No commit has been added.\n\n",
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

/// Says how the branch has changed since `start`, if it has.
fn describe_the_commits(start: &CommitId, tree: &JobTree) -> Result<Option<String>> {
    let repo = &tree.layout.repo;
    let head = tree.layout.head()?;
    if head == *start {
        return Ok(None);
    }
    if !repo.has_commit(start)? || repo.is_ancestor(&head, start)? {
        let words = "The branch has been rewritten or reset. `git log` shows it as it is now.\n\n";
        return Ok(Some(words.to_owned()));
    }
    let commits = repo.messages_between(start, &head)?;
    let list = fenced(text::tail(commits.trim(), LIST_BYTES_MAX));
    Ok(Some(format!("`git diff {start} HEAD` shows these new commits:\n{list}\n\n")))
}
