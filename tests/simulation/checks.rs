//! What must hold after every step. It reads the database itself, and trusts none of the board's code.

use std::collections::HashMap;

use relay::model::ids::JobId;
use relay::model::protocol::Assignment;
use relay::model::run::Outcome;
use rusqlite::Connection;

use crate::support::world::World;

/// Each query finds the rows that break a promise.
const PROMISES: [(&str, &str); 7] = [
    (
        "a card has one active run",
        "SELECT card_id FROM runs WHERE status IN ('running', 'parked') GROUP BY card_id HAVING count(*) > 1",
    ),
    (
        "a status is valid for its stage",
        "SELECT cards.id FROM cards JOIN stages ON stages.id = stage_id WHERE NOT CASE
             WHEN kind IN ('queue', 'done') THEN status IN ('ready', 'queued')
             WHEN kind = 'review' THEN status = 'in_review'
             ELSE status IN ('working', 'ready', 'needs_input', 'failed') END",
    ),
    (
        "a card shows the state of its active run",
        "SELECT card_id FROM runs JOIN cards ON cards.id = card_id WHERE finished_at IS NULL AND (archived OR NOT CASE parked_reason
             WHEN 'needs_input' THEN cards.status = 'needs_input' AND active_owner = 'ai'
             WHEN 'claimed' THEN active_owner = 'human'
             ELSE cards.status = 'working' AND active_owner IS NOT 'human' END)",
    ),
    (
        "a running run has a job",
        "SELECT card_id FROM runs WHERE (status = 'running' OR parked_reason = 'runner_gone')
         AND NOT EXISTS (SELECT 1 FROM jobs WHERE run_id = runs.id AND state IN ('queued', 'claimed'))",
    ),
    (
        "a run that has ended or been taken over has none",
        "SELECT jobs.card_id FROM jobs JOIN runs ON runs.id = run_id
         WHERE state IN ('queued', 'claimed') AND (finished_at IS NOT NULL OR parked_reason = 'claimed')",
    ),
    (
        "a fan-out keeps to max_parallel",
        "SELECT card_id FROM fan_out_branches JOIN runs ON runs.id = fan_out_branches.run_id JOIN attempts ON attempts.id = opened_by
         JOIN flow_versions ON flow_versions.key = flow_key AND version = flow_version, json_each(document, '$.nodes') AS node
         WHERE state IN ('running', 'parked') AND node.value ->> 'key' = node_key
         GROUP BY opened_by HAVING count(*) > node.value ->> 'max_parallel'",
    ),
    (
        "an attempt is open just as long as its job",
        "SELECT card_id FROM jobs JOIN attempts ON attempts.id = attempt_id
         WHERE (state IN ('queued', 'claimed')) != (finished_at IS NULL)",
    ),
];

/// Each card, its stage's position, and whether that stage is over its WIP limit.
const PLACES: &str = "
    SELECT cards.id, stages.position, kind = 'work' AND coalesce(wip_limit < (
        SELECT count(*) FROM cards AS other JOIN stages AS lane ON lane.id = other.stage_id
        WHERE NOT other.archived AND stages.id IN (lane.id, lane.parent_id)), 0)
    FROM cards JOIN stages ON stages.id = stage_id ORDER BY cards.id";

pub struct Checker {
    database: Connection,
    stage_positions: Vec<i64>,
    a_person_has_acted: bool,
    accepted: HashMap<JobId, (String, Option<Outcome>)>,
}

impl Checker {
    pub fn new(world: &World) -> Checker {
        let database = Connection::open(world.folder.path().join("relay.db")).unwrap();
        Checker {
            database,
            stage_positions: Vec::new(),
            a_person_has_acted: false,
            accepted: HashMap::new(),
        }
    }

    pub fn cards(&self) -> usize {
        self.stage_positions.len()
    }

    /// A person may move a card past a WIP limit.
    pub fn note_a_persons_turn(&mut self) {
        self.a_person_has_acted = true;
    }

    pub fn note_accepted(&mut self, job: JobId, lease_token: &str, outcome: Option<Outcome>) {
        let first = self.accepted.entry(job).or_insert((lease_token.to_owned(), outcome));
        assert_eq!(*first, (lease_token.to_owned(), outcome), "two results counted for one job");
    }

    pub fn has_work_for_runners(&self) -> bool {
        self.first("SELECT card_id FROM jobs, board WHERE state = 'claimed' OR (state = 'queued' AND NOT paused)").is_some()
    }

    pub fn check(&mut self, processes: &[&Assignment]) {
        for (promise, query) in PROMISES {
            assert_eq!(self.first(query), None, "this card breaks the promise that {promise}");
        }
        for (index, one) in processes.iter().enumerate() {
            for other in processes[..index].iter().filter(|other| other.card_ref == one.card_ref) {
                let (Some(node), Some(sibling)) = (one.node(), other.node()) else { continue };
                let are_siblings = node.run_id == sibling.run_id
                    && node.in_fan_out
                    && sibling.in_fan_out
                    && node.node_id != sibling.node_id;
                assert!(
                    are_siblings,
                    "{} runs {} and {} at once",
                    one.card_ref, node.node_id, sibling.node_id
                );
            }
        }
        let mut places = self.database.prepare_cached(PLACES).unwrap();
        let places: Vec<(i64, i64, bool)> =
            places.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap).collect();
        for ((card, position, is_over_the_limit), before) in
            places.iter().zip(&self.stage_positions)
        {
            let was_pulled = !self.a_person_has_acted && position > before;
            assert!(!(was_pulled && *is_over_the_limit), "pulling card {card} broke a WIP limit");
        }
        self.stage_positions = places.iter().map(|place| place.1).collect();
        self.a_person_has_acted = false;
    }

    fn first(&self, query: &str) -> Option<i64> {
        self.database
            .prepare_cached(query)
            .unwrap()
            .query_map([], |row| row.get(0))
            .unwrap()
            .next()
            .map(Result::unwrap)
    }
}
