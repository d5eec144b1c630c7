//! Chooses the reviews that ask something of the agent.

use crate::model::forge::{PullRequest, Review, ReviewKind};

/// The reviews that ask for changes, out of all of a pull request's, which are oldest first.
///
/// A request stands until its reviewer approves or it is dismissed, whichever commit it is about.
/// The pull request's author can only comment, so each of their comment reviews is one.
pub fn requests_for_changes<'a>(pull: &PullRequest, reviews: &'a [Review]) -> Vec<&'a Review> {
    let mut requests: Vec<&Review> = Vec::new();
    for review in reviews {
        match review.kind {
            ReviewKind::RequestForChanges => requests.push(review),
            ReviewKind::Comment if pull.author.as_ref() == Some(&review.author) => {
                requests.push(review);
            }
            ReviewKind::Comment => {}
            ReviewKind::Approval | ReviewKind::Dismissed => {
                requests.retain(|earlier| earlier.author != review.author);
            }
        }
    }
    requests
}
