//! People rewind cards. No commit that a rewind has left behind may be a card's again, and so land,
//! unless a later rewind goes back to it. No approval may outlast a rewind.

use std::collections::{BTreeMap, BTreeSet};

use relay::model::ids::CommitId;
use relay::model::protocol::{Assignment, JobReport};
use serde_json::json;

use super::Simulation;
use super::coverage::Case;
use super::network::expect_no_fault;
use crate::support::world::request;

/// Each attempt, with its card.
const ATTEMPTS: &str =
    "SELECT card_id, attempts.id FROM attempts JOIN runs ON runs.id = run_id WHERE card_id > 0";

/// Those of a card that is approved, and those that found a commit in a workspace which is now left.
const ATTEMPTS_IN_RARE_STATES: &str = "
    SELECT card.id, attempts.id FROM attempts JOIN runs ON runs.id = run_id
    JOIN cards_with_workspaces AS card ON card.id = runs.card_id AND landed_sha IS NULL
    WHERE approved_sha IS NOT NULL
       OR (runs.workspace_id IN (SELECT left_id FROM rewinds) AND attempts.start_sha IS NOT NULL)";

/// What the runners know of the commits that they have made, and what rewinds have left behind.
#[derive(Default)]
pub struct CommitHistory {
    origins: BTreeMap<String, Origin>,
    /// The commit that each attempt outside a fan-out was first given.
    starts: BTreeMap<i64, String>,
    left_behind: BTreeMap<i64, BTreeSet<String>>,
}

/// Where a commit came from.
struct Origin {
    /// The commit whose work it holds too.
    earlier: Option<String>,
    /// A restack's commit has none.
    attempt: Option<i64>,
}

impl CommitHistory {
    /// A commit, and each of the card's earlier ones whose work it holds.
    fn work_in(&self, commit: Option<&str>) -> BTreeSet<String> {
        let mut commits = BTreeSet::new();
        let mut next = commit;
        while let Some((commit, origin)) = next.and_then(|next| self.origins.get_key_value(next)) {
            commits.insert(commit.clone());
            next = origin.earlier.as_deref();
        }
        commits
    }
}

impl Simulation {
    pub(super) fn note_where_a_commit_came_from(&mut self, job: &Assignment, report: &JobReport) {
        let attempts = format!(
            "SELECT attempt_id, attempts.number FROM jobs JOIN attempts ON attempts.id = attempt_id
             WHERE jobs.id = '{}'",
            job.id
        );
        let attempt: Option<(i64, u32)> = self.checker.rows(&attempts).pop();
        let earlier = job.git_sha.as_ref().map(CommitId::to_string);
        if let (Some((id, 1)), Some(start)) = (attempt, &earlier) {
            self.commits.starts.entry(id).or_insert(start.clone());
        }
        if let Some(commit) = &report.git_sha
            && report.git_sha != job.git_sha
        {
            let origin = Origin { earlier, attempt: attempt.map(|(id, _)| id) };
            self.commits.origins.insert(commit.to_string(), origin);
        }
    }

    pub(super) fn a_person_rewinds(&mut self) {
        let mut attempts: Vec<(i64, i64)> = self.checker.rows(ATTEMPTS_IN_RARE_STATES);
        if attempts.is_empty() || self.rng.u8(0..3) == 0 {
            attempts = self.checker.rows(ATTEMPTS);
        }
        let Some((card, attempt)) = self.rng.choice(attempts) else { return };
        let to = if self.rng.u8(0..5) == 0 { json!("start") } else { json!(attempt) };
        let before = self.world.read(|tx| tx.card_view(&card.to_string())).summary;

        self.checker.note_a_persons_turn();
        let rewind_with = |note: Option<&str>| {
            let rewind = request(json!({"to": to, "note": note}));
            self.world.as_person(move |tx| tx.rewind(&card.to_string(), rewind))
        };
        // A note is refused where no agent would read it.
        let result = match rewind_with(Some("Another way")) {
            Err(relay::board::Error::Refused(_)) => rewind_with(None),
            result => result,
        };
        self.trace(|| format!("a person rewinds card {card} to {to}: {:?}", result.as_ref().err()));
        let Some(rewind) = expect_no_fault(result) else { return };

        let after = self.world.read(|tx| tx.card_view(&card.to_string())).summary;
        assert_eq!(after.approved_sha, None, "card {card} has kept its approval");
        let head = after.git_sha.as_ref().map(CommitId::as_str);
        if to == "start" {
            assert_eq!(head, None, "card {card} starts again with a commit");
        } else if let Some(start) = self.commits.starts.get(&rewind.attempt_id.0) {
            let has_work_of_its_own = self.commits.origins.contains_key(start);
            assert!(!has_work_of_its_own || head == Some(start), "card {card} is not at {start}");
        }
        let kept = self.commits.work_in(head);
        for commit in &kept {
            let maker = self.commits.origins[commit].attempt;
            assert!(maker < Some(rewind.attempt_id.0), "card {card} has kept the later {commit}");
        }

        let had = self.commits.work_in(before.git_sha.as_ref().map(CommitId::as_str));
        let left_behind = self.commits.left_behind.entry(card).or_default();
        if !left_behind.is_disjoint(&kept) {
            self.checker.note(Case::RewoundToWorkLeftBehind);
        }
        if before.approved_sha.is_some() {
            self.checker.note(Case::RewindVoidedAnApproval);
        }
        left_behind.extend(had);
        left_behind.retain(|commit| !kept.contains(commit));
    }

    /// A card lands the commit that it has, so this holds of every landing.
    pub(super) fn check_that_no_card_has_work_left_behind(&self) {
        if self.commits.left_behind.is_empty() {
            return;
        }
        let heads = "SELECT id, head_sha FROM cards_with_workspaces WHERE head_sha IS NOT NULL";
        for (card, head) in self.checker.rows::<(i64, String)>(heads) {
            if let Some(left_behind) = self.commits.left_behind.get(&card) {
                let work = self.commits.work_in(Some(&head));
                assert!(work.is_disjoint(left_behind), "card {card} has work that it left behind");
            }
        }
    }
}
