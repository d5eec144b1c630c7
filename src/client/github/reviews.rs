//! Reads the reviews of a pull request.

use serde::Deserialize;

use super::api::GitHub;
use super::error::Result;
use super::people::Account;
use crate::model::forge::{LineComment, PullRequest, Review, ReviewKind};

#[derive(Deserialize)]
struct ReviewReply {
    id: u64,
    html_url: String,
    user: Option<Account>,
    state: String,
    body: String,
}

#[derive(Deserialize)]
struct CommentReply {
    pull_request_review_id: Option<u64>,
    path: String,
    /// It is null once the line has changed.
    line: Option<u64>,
    original_line: Option<u64>,
    body: String,
}

impl GitHub {
    /// The reviews that have been submitted by accounts which still exist, oldest first.
    pub fn reviews(&self, pull: &PullRequest) -> Result<Vec<Review>> {
        let path = self.path(&format!("pulls/{}/reviews", pull.number));
        Ok(self.list(&path, "")?.into_iter().filter_map(submitted_review).collect())
    }

    /// The comments of all its reviews.
    pub fn line_comments(&self, pull: &PullRequest) -> Result<Vec<LineComment>> {
        let path = self.path(&format!("pulls/{}/comments", pull.number));
        let mut comments = Vec::new();
        for comment in self.list::<CommentReply>(&path, "")? {
            let Some(review_id) = comment.pull_request_review_id else { continue };
            let line = comment.line.or(comment.original_line);
            comments.push(LineComment { review_id, path: comment.path, line, body: comment.body });
        }
        Ok(comments)
    }
}

fn submitted_review(review: ReviewReply) -> Option<Review> {
    let kind = match review.state.as_str() {
        "APPROVED" => ReviewKind::Approval,
        "CHANGES_REQUESTED" => ReviewKind::RequestForChanges,
        "COMMENTED" => ReviewKind::Comment,
        "DISMISSED" => ReviewKind::Dismissed,
        _ => return None,
    };
    let author = review.user?.login;
    Some(Review { id: review.id, url: review.html_url, author, kind, body: review.body })
}
