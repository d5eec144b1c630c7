//! Checks the board after every step. It reads the database itself, and trusts none of its code.

use std::collections::{BTreeSet, HashMap};

use relay::model::ids::{CardRef, JobId};
use relay::model::protocol::{AssignedWork, Assignment};
use relay::model::run::Outcome;
use rusqlite::{Connection, Row};

use super::coverage::{CASES_IN_THE_DATABASE, Case};
use super::promises::PROMISES;
use crate::support::world::World;

/// Each card, its stage's position, and whether that stage is over its WIP limit. Ship's is for each
/// repository and base.
const PLACES: &str = "
    SELECT cards.id, stages.position, kind = 'work' AND coalesce(wip_limit < (
        SELECT count(*) FROM cards AS other JOIN stages AS lane ON lane.id = other.stage_id
        JOIN workspaces AS its ON its.id = other.workspace_id
        WHERE NOT other.archived AND other.id > 0 AND stages.id IN (lane.id, lane.parent_id)
          AND (stages.name != 'Ship' OR (its.repo_id = own.repo_id AND its.base = own.base))), 0)
    FROM cards JOIN stages ON stages.id = stage_id JOIN workspaces AS own ON own.id = workspace_id
    WHERE cards.id > 0 ORDER BY cards.id";

/// Each workspace's runner and base, and whether another clone could get its commits.
const WORKSPACES: &str = "
    SELECT runner_id, base, head_sha IS NULL OR EXISTS (
        SELECT 1 FROM checkpoints WHERE workspace_id = id AND git_sha = head_sha AND is_portable
        UNION SELECT 1 FROM rewinds WHERE workspace_id = id AND git_sha = head_sha AND is_portable)
    FROM workspaces ORDER BY id";

const ENDED_CARDS: &str =
    "SELECT id FROM cards_with_workspaces WHERE is_finished OR landed_sha IS NOT NULL";

const ENDED_TURNS: &str = "SELECT job_id, ending, reply FROM talk_turns WHERE ending IS NOT NULL";

/// Checks the promises, and remembers what those about change need of the step before.
pub struct Checker {
    database: Connection,
    /// SQLite's number for the content in which the promises last held.
    checked_version: Option<i64>,
    stage_positions: Vec<i64>,
    workspaces: Vec<(Option<i64>, Option<String>, bool)>,
    turn_endings: HashMap<String, (String, Option<String>)>,
    /// The cards that have at some time landed or been done.
    ended: BTreeSet<i64>,
    a_person_has_acted: bool,
    accepted: HashMap<JobId, (String, Option<Outcome>)>,
    reached: BTreeSet<Case>,
}

impl Checker {
    pub fn new(world: &World) -> Checker {
        let database = Connection::open(world.folder.path().join("relay.db")).unwrap();
        database.set_prepared_statement_cache_capacity(2 * PROMISES.len());
        Checker {
            database,
            checked_version: None,
            stage_positions: Vec::new(),
            workspaces: Vec::new(),
            turn_endings: HashMap::new(),
            ended: BTreeSet::new(),
            a_person_has_acted: false,
            accepted: HashMap::new(),
            reached: BTreeSet::new(),
        }
    }

    pub fn cards(&self) -> usize {
        self.stage_positions.len()
    }

    pub fn landed_cards(&self) -> Vec<i64> {
        let landed = "SELECT id FROM cards_with_workspaces WHERE landed_sha IS NOT NULL AND id > 0";
        self.rows(landed).into_iter().map(|(card,)| card).collect()
    }

    /// Whether a card has commits that have yet to land.
    pub fn has_begun(&self, card: &CardRef) -> bool {
        self.has_a_row(&format!(
            "SELECT 1 FROM cards_with_workspaces
             WHERE id = {} AND head_sha IS NOT NULL AND landed_sha IS NULL",
            number_in(card)
        ))
    }

    pub fn tries_of(&self, card: &str) -> usize {
        self.rows::<(i64,)>(&format!("SELECT number FROM tries WHERE of_card = {card}")).len()
    }

    /// Whether a person has ever picked a try.
    pub fn was_picked(&self, name: &CardRef) -> bool {
        let (card, number) = number_in(name).split_once('.').unwrap();
        self.has_a_row(&format!(
            "SELECT 1 FROM timeline WHERE card_id = {card} AND text GLOB 'Picked try {number}[.,]*'"
        ))
    }

    /// Holds whenever a runner lands a card.
    pub fn check_that_the_parent_has_landed(&mut self, card: &CardRef) {
        let query = format!(
            "SELECT parent_id FROM cards_with_workspaces WHERE id = {} AND parent_id IS NOT NULL",
            number_in(card)
        );
        for (parent,) in self.rows::<(i64,)>(&query) {
            assert!(self.ended.contains(&parent), "{card} lands before its parent, card {parent}");
            self.note(Case::LandedAfterItsParent);
        }
    }

    /// Excuses the next step from WIP limits, since a person may move a card past one.
    pub fn note_a_persons_turn(&mut self) {
        self.a_person_has_acted = true;
    }

    /// Checks a result that the board took against any earlier one. Says whether it is a repeat.
    pub fn note_accepted(
        &mut self,
        job: JobId,
        lease_token: &str,
        outcome: Option<Outcome>,
    ) -> bool {
        let result = (lease_token.to_owned(), outcome);
        let Some(first) = self.accepted.insert(job, result.clone()) else { return false };
        assert_eq!(first, result, "two results counted for one job");
        true
    }

    pub fn note(&mut self, case: Case) {
        self.reached.insert(case);
    }

    pub fn cases_reached(mut self) -> BTreeSet<Case> {
        for (case, query) in CASES_IN_THE_DATABASE {
            if self.has_a_row(query) {
                self.note(*case);
            }
        }
        self.reached
    }

    pub fn has_work_for_runners(&self) -> bool {
        self.has_a_row(
            "SELECT 1 FROM jobs, board
             WHERE state = 'claimed' OR (state = 'queued' AND (NOT paused OR kind IN ('talk', 'preview')))",
        )
    }

    pub fn check(&mut self, processes: &[&Assignment]) {
        self.check_promises();
        self.check_processes(processes);
        self.check_wip_limits();
        self.ended.extend(self.rows::<(i64,)>(ENDED_CARDS).into_iter().map(|(card,)| card));
        self.check_moves_between_runners();
        for (job, ending, reply) in self.rows(ENDED_TURNS) {
            let now = (ending, reply);
            let first = self.turn_endings.entry(job).or_insert_with(|| now.clone());
            assert_eq!(*first, now, "a talk turn has ended twice");
        }
    }

    /// Holds after each pass of the scheduler.
    pub fn check_that_each_preview_is_wanted(&self) {
        let unwanted = "
            SELECT 1 FROM previews JOIN cards ON cards.id = previews.card_id
            JOIN workspaces ON workspaces.id = cards.workspace_id
            WHERE ending IS NULL AND (
                archived OR status != iif(cards.id > 0, 'in_review', 'ready') OR git_sha IS NOT head_sha)";
        assert!(!self.has_a_row(unwanted), "a preview has outlived its review");
    }

    /// The promises depend on the database alone, which many steps leave as it was.
    fn check_promises(&mut self) {
        let _snapshot = self.database.unchecked_transaction().unwrap();
        let (version,) = self.rows("PRAGMA data_version")[0];
        if self.checked_version == Some(version) {
            return;
        }
        for (promise, query) in PROMISES {
            let cards: Vec<(i64,)> = self.rows(query);
            assert!(cards.is_empty(), "the cards {cards:?} break the promise that {promise}");
        }
        self.checked_version = Some(version);
    }

    /// A card runs one node at a time, or several of one fan-out, and beside them one talk turn.
    fn check_processes(&mut self, processes: &[&Assignment]) {
        for (index, one) in processes.iter().enumerate() {
            for other in processes[..index].iter().filter(|other| other.card_ref == one.card_ref) {
                let may_overlap = match (&one.work, &other.work) {
                    (AssignedWork::Node(one), AssignedWork::Node(other)) => {
                        one.run_id == other.run_id
                            && one.in_fan_out
                            && other.in_fan_out
                            && one.node_id != other.node_id
                    }
                    (AssignedWork::Talk(_), AssignedWork::Talk(_)) => false,
                    (AssignedWork::Preview(_), AssignedWork::Preview(_)) => false,
                    (AssignedWork::Talk(_), AssignedWork::Node(_))
                    | (AssignedWork::Node(_), AssignedWork::Talk(_)) => {
                        self.note(Case::TurnBesideANode);
                        true
                    }
                    // The other kinds have trees of their own.
                    _ => true,
                };
                let card = &one.card_ref;
                assert!(may_overlap, "{card} runs {} and {} at once", one.name(), other.name());
            }
        }
    }

    fn check_wip_limits(&mut self) {
        let places: Vec<(i64, i64, bool)> = self.rows(PLACES);
        for (place, before) in places.iter().zip(&self.stage_positions) {
            let (card, position, is_over_the_limit) = place;
            let was_pulled = !self.a_person_has_acted && position > before;
            assert!(!(was_pulled && *is_over_the_limit), "pulling card {card} broke a WIP limit");
        }
        self.stage_positions = places.iter().map(|(_, position, _)| *position).collect();
        self.a_person_has_acted = false;
    }

    fn check_moves_between_runners(&mut self) {
        let now = self.rows(WORKSPACES);
        let before = std::mem::replace(&mut self.workspaces, now.clone());
        for ((runner, base, _), (old_runner, old_base, was_portable)) in now.iter().zip(before) {
            // A card with no commits loses its runner when a person changes where it goes.
            if old_runner.is_some() && runner.is_some() && *runner != old_runner {
                assert!(was_portable, "a workspace has left the only runner with its commits");
                self.note(Case::WorkspaceMoved);
            }
            if old_base.is_some() && *base != old_base {
                assert!(old_base.as_deref() != Some("release"), "a named base has changed");
                self.note(Case::BaseChanged);
            }
        }
    }

    fn has_a_row(&self, query: &str) -> bool {
        self.database.prepare_cached(query).unwrap().exists([]).unwrap()
    }

    pub fn rows<T>(&self, query: &str) -> Vec<T>
    where
        T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
    {
        let mut statement = self.database.prepare_cached(query).unwrap();
        let rows = statement.query_map([], |row| T::try_from(row)).unwrap();
        rows.map(Result::unwrap).collect()
    }
}

fn number_in(card: &CardRef) -> &str {
    card.as_str().rsplit('-').next().unwrap()
}
