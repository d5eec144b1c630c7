//! Finds the change that a landing made, and begins a card's branch with one that was reverted.

use anyhow::Result;

use super::JobContext;
use crate::model::ids::CommitId;
use crate::model::protocol::LandedChange;
use crate::repo::Transplant;

/// The commit that the base was at just before a landing, if that can still be told.
pub fn start_of_a_landing(
    landing: &LandedChange,
    context: &JobContext,
) -> Result<Option<CommitId>> {
    let repo = &context.tools.publisher.repo;
    let LandedChange { card_ref, landed_sha: landed, git_sha, start_sha } = landing;
    let parent = repo.first_parent(landed)?;
    if parent == *start_sha || repo.is_a_merge(landed)? {
        return Ok(parent);
    }
    if let (Some(start), Some(head)) = (start_sha, git_sha)
        && context.try_to_obtain(card_ref.as_str(), head)?
    {
        return repo.start_of_a_landing(landed, start, head);
    }
    // A commit that is named after its card holds all of that card's change.
    let is_the_whole_card = repo.message_of(landed)?.starts_with(&format!("{card_ref} "));
    Ok(parent.filter(|_| is_the_whole_card))
}

/// A commit on top of `onto` with the change of a landing that was reverted. Where that change no
/// longer applies, it is `onto` itself.
pub(super) fn with_the_reverted_change(
    landing: &LandedChange,
    onto: CommitId,
    context: &JobContext,
) -> Result<CommitId> {
    let repo = &context.tools.publisher.repo;
    let landed = &landing.landed_sha;
    if !repo.is_ancestor(landed, &onto)? {
        return Ok(onto);
    }
    let Some(before) = start_of_a_landing(landing, context)? else { return Ok(onto) };
    let message = format!("Bring back the change of {}, which was reverted", landed.short());
    match repo.apply_change(&before, landed, &onto, &message)? {
        Transplant::Done(commit) => Ok(commit),
        Transplant::Conflicts(files) => {
            let news = format!(
                "The reverted change conflicts with the base in {}, so the branch begins without it.",
                files.join(", ")
            );
            context.link.announce(landing.card_ref.as_str(), &news);
            Ok(onto)
        }
    }
}
