//! Names the commits and edits from `relay shell` that a rewind leaves behind, and the way to each.

use itertools::Itertools;

use super::destination::Destination;
use crate::board::{ReadTx, Result};
use crate::model::card::Card;
use crate::model::ids::{CommitId, WorkspaceId};
use crate::model::terminal::{Terminal, TerminalWork};
use crate::model::text;
use crate::model::time::Time;

/// When some part of a terminal's work became the card's, if it has.
type TakenInAt = fn(&Terminal) -> Option<Time>;

impl ReadTx<'_> {
    pub(super) fn describe_peoples_commits(
        &self,
        card: &Card,
        destination: &Destination,
    ) -> Result<Vec<String>> {
        let left =
            self.terminals_left_behind(card, destination, |terminal| Some(terminal.created_at))?;
        let mut sentences = Vec::new();
        for visit in left.chunk_by(are_of_one_hand_over) {
            let Some(commit) = visit.iter().rev().find_map(|one| one.git_sha.as_ref()) else {
                continue;
            };
            if visit[0].start_sha.as_ref() != Some(commit) {
                sentences.push(format!(
                    "It leaves behind the commits that {} made in its tree, up to {}. {}",
                    authors_of(visit),
                    commit.short(),
                    self.way_back_to(card, commit, &visit[0])?
                ));
            }
        }
        Ok(sentences)
    }

    pub(super) fn describe_peoples_edits(
        &self,
        card: &Card,
        destination: &Destination,
    ) -> Result<Vec<String>> {
        let left =
            self.terminals_left_behind(card, destination, |terminal| terminal.taken_in_at)?;
        let mut sentences = Vec::new();
        for visit in left.chunk_by(are_of_one_hand_over) {
            let last = &visit[visit.len() - 1];
            let authors = authors_of(visit);
            let work = match &last.loose {
                _ if last.work == TerminalWork::LeftBehind => continue,
                Some(files) if files.is_empty() => continue,
                Some(files) => format!("the edits that {authors} made to {}", text::some_of(files)),
                None => format!("whatever {authors} last did in its tree"),
            };
            let way_back = match &last.taken_in_sha {
                Some(commit) => format!(
                    "What was committed of that is in {}. {}",
                    commit.short(),
                    self.way_back_to(card, commit, last)?
                ),
                None => format!(
                    "Only {} has that work. Commits stay on the old branch there. Edits are salvaged, \
                     and the card's timeline then gives the command that gets them back.",
                    self.db.runner(last.runner_id)?.name
                ),
            };
            sentences.push(format!("It leaves behind {work}. {way_back}"));
        }
        Ok(sentences)
    }

    fn way_back_to(&self, card: &Card, commit: &CommitId, terminal: &Terminal) -> Result<String> {
        if self.db.checkpoint(card.id, commit)?.is_some_and(|kept| kept.bundle_blob.is_some()) {
            let name = self.ref_of(card.id);
            return Ok(format!("To get it back: `relay checkout {name} --commit {commit}`"));
        }
        let runner = self.db.runner(terminal.runner_id)?.name;
        Ok(format!("To get it back, in the clone of {runner}: `git switch --detach {commit}`"))
    }

    /// The terminals whose work the card has now, and will not have at the destination.
    fn terminals_left_behind(
        &self,
        card: &Card,
        destination: &Destination,
        taken_in_at: TakenInAt,
    ) -> Result<Vec<Terminal>> {
        let until = Some(destination.began_at());
        let kept = self.terminals_behind(destination.source.id, until, taken_in_at)?;
        let mut left = self.terminals_behind(card.workspace.id, None, taken_in_at)?;
        left.retain(|terminal| kept.iter().all(|other| other.job_id != terminal.job_id));
        Ok(left)
    }

    /// The terminals whose work a workspace had by some time, or has now. Oldest first.
    fn terminals_behind(
        &self,
        workspace: WorkspaceId,
        until: Option<Time>,
        taken_in_at: TakenInAt,
    ) -> Result<Vec<Terminal>> {
        let mut terminals = match self.db.rewind_into(workspace)? {
            Some(rewind) => {
                self.terminals_behind(rewind.source_id, Some(rewind.kept_until), taken_in_at)?
            }
            None => Vec::new(),
        };
        let is_in_time = |terminal: &Terminal| {
            until.is_none_or(|until| taken_in_at(terminal).is_some_and(|time| time <= until))
        };
        terminals.extend(self.db.entered_terminals(workspace)?.into_iter().filter(is_in_time));
        Ok(terminals)
    }
}

/// Whether no agent worked between two terminals.
fn are_of_one_hand_over(one: &Terminal, next: &Terminal) -> bool {
    one.workspace_id == next.workspace_id && one.attempt_id == next.attempt_id
}

fn authors_of(terminals: &[Terminal]) -> String {
    let authors: Vec<_> = terminals.iter().map(|one| one.author.as_str()).unique().collect();
    text::list(&authors)
}
