//! Comments that have gone to the agent with a request for changes, and its replies to them.

use std::io::BufReader;

use itertools::Itertools;

use super::CheckpointDiffs;
use super::review::is_short_for;
use crate::board::error::refuse;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::LineComment;
use crate::model::card::Card;
use crate::model::card::review::Side;
use crate::model::card::review_comment::ReviewComment;
use crate::model::diff::files_of;
use crate::model::ids::{CardId, CommitId, EntryId, ReviewCommentId};
use crate::model::input::limits;
use crate::model::protocol::CommitDiff;
use crate::model::refusal::RefusalCode;
use crate::store;

impl WriteTx<'_> {
    /// Stores the comments of a request for changes, each with the code that it is about.
    pub(super) fn add_review_comments(
        &self,
        card: &Card,
        entry_id: EntryId,
        comments: &[LineComment],
    ) -> Result<()> {
        for (comment, quote) in comments.iter().zip(self.quotes_for(card, comments)?) {
            let record = ReviewComment {
                id: ReviewCommentId::default(),
                entry_id,
                path: comment.path.clone(),
                side: comment.side(),
                line: comment.line,
                place: comment.place(card.workspace.head_sha.as_ref()),
                quote,
                body: comment.body.clone(),
                reply: None,
            };
            self.db.insert_review_comment(card.id, &record)?;
        }
        Ok(())
    }

    /// Saves an agent's reply to a comment on its own card, in place of any that it gave before.
    pub fn reply(&self, id: ReviewCommentId, body: String) -> Result<ReviewComment> {
        let Some(card_id) = self.db.card_of_review_comment(id)? else {
            let message = format!("There is no comment {id}. The guidance has each comment's id.");
            return refuse(RefusalCode::NotFound, message);
        };
        let card = self.card_on_the_board(self.ref_of(card_id).as_str())?;
        let reply = limits::required_text("reply", body)?;
        let comment = self.db.review_comment(id)?;
        if comment.reply.is_some() && self.was_reviewed_after(card.id, comment.entry_id)? {
            let message = format!(
                "Comment {id} has a reply, and the card has been reviewed since. \
                 Say what is new in your summary."
            );
            return refuse(RefusalCode::Conflict, message);
        }
        self.db.save_reply(id, &reply)?;
        Ok(ReviewComment { reply: Some(reply), ..comment })
    }
}

impl ReadTx<'_> {
    fn was_reviewed_after(&self, card: CardId, entry_id: EntryId) -> Result<bool> {
        let timeline = self.db.timeline(card)?;
        Ok(timeline
            .iter()
            .any(|entry| entry.id > entry_id && entry.kind.is_a_review(&entry.author)))
    }

    /// The code that each comment is about, where the board has that. Each diff is read once.
    fn quotes_for(&self, card: &Card, comments: &[LineComment]) -> Result<Vec<Option<String>>> {
        let mut quotes = vec![None; comments.len()];
        let indexes_by_commit = (0..comments.len())
            .filter_map(|index| Some((commit_of(&comments[index], card)?, index)))
            .into_group_map();
        for (commit, indexes) in indexes_by_commit {
            for (position, change) in self.diffs_up_to(card.id, &commit)?.iter().enumerate() {
                let is_the_whole_change = position == 0;
                let files = files_of(change);
                for &index in &indexes {
                    let comment = &comments[index];
                    // An old line's number holds only in a diff that begins at the same commit.
                    let counts_these_lines = match (comment.side(), &comment.base_sha) {
                        (Side::New, _) => true,
                        (Side::Old, Some(base)) => is_short_for(base, change.base_sha.as_str()),
                        (Side::Old, None) => is_the_whole_change,
                    };
                    if counts_these_lines && quotes[index].is_none() {
                        quotes[index] = comment.quote_from(&files);
                    }
                }
            }
        }
        Ok(quotes)
    }

    /// The diffs that the board has which lead to a commit, with the whole change first.
    fn diffs_up_to(&self, card: CardId, commit: &CommitId) -> Result<Vec<CommitDiff>> {
        let Some(name) = self.db.change_blob(card, commit)? else { return Ok(Vec::new()) };
        let Some(file) = self.files.find_blob(&name)? else { return Ok(Vec::new()) };
        let stored: CheckpointDiffs =
            serde_json::from_reader(BufReader::new(file)).map_err(store::Error::from)?;
        let mut diffs = vec![stored.whole];
        diffs.extend(stored.since_review);
        diffs.extend(stored.since_earlier_reviews);
        Ok(diffs)
    }
}

/// The commit that a comment was written on. One that names none is on the card's own.
fn commit_of(comment: &LineComment, card: &Card) -> Option<CommitId> {
    let head = card.workspace.head_sha.as_ref();
    match &comment.git_sha {
        Some(named) if !head.is_some_and(|head| is_short_for(named, head.as_str())) => {
            named.parse().ok()
        }
        _ => head.cloned(),
    }
}
