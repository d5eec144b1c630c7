//! The seeds whose board has several repositories, bases, stacks and reverts: what people do there,
//! what runners make of it, and where each card must land.

use std::collections::HashMap;

use fastrand::Rng;
use relay::model::flow::NodeType;
use relay::model::ids::{CardRef, CommitId};
use relay::model::protocol::{AssignedWork, Assignment, JobReport};
use serde_json::{Value, json};

use super::coverage::Case;
use super::network::{BASE_COMMIT, expect_no_fault};
use super::runners::{SimulatedRunner, clone_of};
use super::{Simulation, boards};
use crate::support::flow;
use crate::support::world::request;

/// The last is a folder of the one before it.
const REPOS: [&str; 3] = ["api", "web", "docs"];
const CARDS_MAX: usize = 7;
const CARDS_WITH_REVERTS_MAX: usize = 10;

/// What the simulation knows of the repositories, apart from what the board says.
#[derive(Default)]
pub struct Repositories {
    /// The repository and any base that a person gave each card, until one may have changed.
    asked: HashMap<CardRef, Destination>,
    /// Where each commit's diff begins.
    starts: HashMap<CommitId, CommitId>,
    /// The card that made each commit, and the repository and base that its job named.
    origins: HashMap<CommitId, (CardRef, Destination)>,
}

/// A repository, and a base unless that is the default branch.
#[derive(Clone, Debug, PartialEq)]
struct Destination {
    repo: String,
    base: Option<String>,
}

/// A board that writes, reviews and lands, one card at a time for each repository and base.
pub fn template(rng: &mut Rng) -> Value {
    let mut work = flow("n0: {type: 'agent'}", "start>n0 n0.succeeded>done n0.failed>needs_input");
    work["key"] = json!("Work-0");
    work["trigger"]["stage"] = json!("Work 0");
    if rng.u8(0..4) == 0 {
        work = boards::random_flow(rng, "Work 0");
    }
    let mut ship = flow(
        "tests: {type: 'gate', run: null}, land: {run: '{relay} land'}",
        "start>tests tests.succeeded>land tests.failed>send_back land.succeeded>done",
    );
    ship["key"] = json!("ship");
    ship["trigger"]["stage"] = json!("Ship");
    let mut template = boards::random_template(rng);
    template["flows"] = json!([work, ship]);
    template["stages"] = json!([
        {"name": "Backlog", "type": "queue"},
        {"name": "Next up", "type": "queue"},
        {"name": "Work 0", "type": "work", "sublanes": ["review", "done"]},
        {"name": "Ship", "type": "work", "wip_limit": 1, "reject_to": "Work 0"},
        {"name": "Done", "type": "done"},
    ]);
    template
}

impl Simulation {
    /// Adds the repositories. The first runner names no clones, and the others have some each.
    pub(super) fn set_up_the_repositories(&mut self) {
        for name in REPOS {
            let (clone, folder) = if name == "docs" { ("web", name) } else { (name, "") };
            let new = json!({
                "name": name, "clone": clone_of(clone), "folder": folder,
                "verify_command": "true", "preview_command": "true",
            });
            self.world.as_person(move |tx| tx.add_repo(request(new))).unwrap();
        }
        let sets: &[&[&str]] = if self.rng.bool() {
            &[&["api"], &["web"]]
        } else {
            &[&["api", "web"], &["web", "api"]]
        };
        self.runners.truncate(1);
        for clones in sets {
            let mut runner = SimulatedRunner::new(self.runners.len(), None, &self.default_branch);
            runner.clones = Some(clones.to_vec());
            self.runners.push(runner);
        }
    }

    /// Writes a card, reviews one, reverts one, or changes where one goes.
    pub(super) fn a_person_works_across_repositories(&mut self) {
        let cards = self.checker.cards();
        if cards < 3 || (cards < CARDS_MAX && self.rng.u8(0..3) == 0) {
            return self.write_a_card(cards);
        }
        let card = self.rng.usize(1..=cards).to_string();
        match self.rng.u8(0..12) {
            0..4 => {
                self.help(&card);
            }
            4..7 => {
                self.on(&card, "reject", |tx, card| tx.reject(card, request(json!({"note": "No"}))))
            }
            7..10 => self.revert_a_card(),
            _ => {
                let patches = [
                    json!({"repo": self.rng.choice(REPOS)}),
                    json!({"base": self.rng.choice(["hotfixes", ""])}),
                    json!({"on": self.rng.usize(1..=cards).to_string()}),
                    json!({"on": null}),
                ];
                // The change may reach any card that has no commits yet.
                let asked = &mut self.repositories.as_mut().unwrap().asked;
                asked.retain(|card, _| self.checker.has_begun(card));
                let patch = self.rng.choice(patches).unwrap();
                self.patch(&card, patch);
            }
        }
    }

    /// Archives and restores a card whose restack is queued or under way, if there is one.
    pub(super) fn call_a_restack_off(&mut self) {
        let queue = json!(self.world.read(|tx| tx.queue()));
        let Some(job) = queue.as_array().unwrap().iter().find(|job| job["node"] == "restack")
        else {
            return;
        };
        let card = job["ref"].as_str().unwrap();
        self.on(card, "archive", |tx, card| tx.archive(card));
        self.daemon_ticks();
        self.on(card, "restore", |tx, card| tx.restore(card));
    }

    /// Reverts one of the cards that have landed, if any has.
    pub(super) fn revert_a_card(&mut self) {
        let landed = self.checker.landed_cards();
        let Some(card) = self.rng.choice(landed) else { return };
        if self.checker.cards() >= CARDS_WITH_REVERTS_MAX {
            return;
        }
        self.checker.note_a_persons_turn();
        let reason = request(json!({"reason": "It is wrong"}));
        let revert = self.world.as_person(move |tx| tx.revert(&card.to_string(), reason));
        self.trace(|| format!("a person reverts card {card}: {:?}", revert.as_ref().err()));
        let Some(revert) = expect_no_fault(revert) else { return };
        let asked = &mut self.repositories.as_mut().unwrap().asked;
        if let Some(destination) = asked.get(&revert.reverts.unwrap()).cloned() {
            asked.insert(revert.summary.card_ref, destination);
        }
    }

    /// How a restack or a revert ends. Once the faults have stopped for good, each succeeds.
    pub(super) fn result_of_a_move(&mut self, job: &Assignment) -> JobReport {
        let roll = if self.is_settling { 19 } else { self.rng.u8(1..20) };
        let (outcome, has_a_commit) = match roll {
            1..4 => ("failed", false),
            4 if matches!(job.work, AssignedWork::Restack(_)) => ("failed", true),
            5 if matches!(job.work, AssignedWork::Restack(_)) => ("partial", true),
            6 | 7 => ("blocked", false),
            _ => ("succeeded", true),
        };
        let commit = has_a_commit.then(|| format!("{:040x}", self.rng.u64(..)));
        request(json!({
            "lease_token": job.lease_token, "outcome": outcome, "git_sha": commit,
            "outage": roll == 6, "detail": "Reason",
        }))
    }

    /// Notes the commit that a job has made, and checks where it lands if it does.
    pub(super) fn note_a_result(&mut self, runner: usize, job: &Assignment, report: &JobReport) {
        let follows_its_parent = !self.has_faults || self.rng.bool();
        let base = self.runners[runner].base_for(job);
        let Some(repositories) = &mut self.repositories else { return };
        assert!(self.runners[runner].has(&job.repo.name), "a runner has another repository's job");
        let base = if base.starts_with("main") { None } else { Some(base) };
        let destination = Destination { repo: job.repo.name.clone(), base };

        if let Some(parent) = &job.parent
            && let Some(parent_ref) = &parent.card_ref
            && job.git_sha.is_none()
            // A parent that was rewound to its first attempt is at a commit of the base.
            && parent.git_sha.as_str() != BASE_COMMIT
        {
            let (maker, _) = &repositories.origins[&parent.git_sha];
            let maker = maker.tried_card().unwrap_or(maker.clone());
            assert_eq!(maker, *parent_ref, "{} starts from another card's commit", job.card_ref);
            self.checker.note(Case::StartedOnAParent);
        }
        if report.landed_sha.is_some() {
            repositories.check_a_landing(job, &destination);
            self.checker.check_that_the_parent_has_landed(&job.card_ref);
        }
        if let Some(commit) = &report.git_sha
            && job.git_sha.as_ref() != Some(commit)
        {
            let start = start_of_the_commit(job, follows_its_parent);
            repositories.starts.insert(commit.clone(), start);
            // A commit is of the repository and the base that the first below it was made for.
            let below = job.git_sha.as_ref().or(job.parent.as_ref().map(|parent| &parent.git_sha));
            let origin = match below.and_then(|below| repositories.origins.get(below)) {
                Some((_, origin)) => origin.clone(),
                None => destination,
            };
            repositories.origins.insert(commit.clone(), (job.card_ref.clone(), origin));
        }
    }

    /// Whether a node lands its card, on a board of these seeds.
    pub(super) fn is_the_landing(&self, job: &Assignment) -> Option<bool> {
        self.repositories.as_ref()?;
        Some(job.is_a_node_of_type(NodeType::Shell) && job.name() == "land")
    }

    /// Where the diff of a commit begins.
    pub(super) fn start_of(&self, commit: &CommitId) -> Value {
        let start = self.repositories.as_ref().and_then(|known| known.starts.get(commit));
        start.map_or(json!(BASE_COMMIT), |start| json!(start))
    }

    fn write_a_card(&mut self, cards: usize) {
        let mut new = json!({"title": "A card", "stage": "Next up"});
        let mut destination = None;
        if cards > 0 && self.rng.u8(0..3) > 0 {
            // Mostly the latest, so that chains grow long.
            let parent = if self.rng.u8(0..4) > 0 { cards } else { self.rng.usize(1..=cards) };
            new["on"] = json!(parent.to_string());
        } else {
            let repo = self.rng.choice(REPOS).unwrap().to_owned();
            let base = (self.rng.u8(0..3) == 0).then(|| "hotfixes".to_owned());
            new["repo"] = json!(repo);
            new["base"] = json!(base);
            destination = Some(Destination { repo, base });
        }
        self.trace(|| format!("a person writes {new}"));
        self.checker.note_a_persons_turn();
        let made = self.world.as_person(move |tx| tx.create_card(request(new), None));
        let Some(card) = expect_no_fault(made) else { return };
        let asked = &mut self.repositories.as_mut().unwrap().asked;
        let parents = card.summary.on.as_ref().and_then(|parent| asked.get(parent)).cloned();
        asked.extend(destination.or(parents).map(|found| (card.summary.card_ref, found)));
    }
}

impl Repositories {
    fn check_a_landing(&self, job: &Assignment, destination: &Destination) {
        let card = &job.card_ref;
        if let Some(asked) = self.asked.get(card) {
            assert_eq!(destination, asked, "{card} lands elsewhere than a person asked");
        }
        if let Some((_, origin)) = job.git_sha.as_ref().and_then(|head| self.origins.get(head)) {
            assert_eq!(destination, origin, "{card} lands elsewhere than its commits began");
        }
    }
}

/// Where the commits of a job's card begin once the job has ended. An agent that has been told of its
/// parent's new commit may or may not move to it.
fn start_of_the_commit(job: &Assignment, follows_its_parent: bool) -> CommitId {
    let start = match (&job.work, &job.parent) {
        (AssignedWork::Restack(restack), _) => restack.onto_sha.as_ref(),
        (_, Some(parent)) if follows_its_parent && parent.landed_sha.is_some() => None,
        (_, Some(parent)) if follows_its_parent => parent.newer.first().or(Some(&parent.git_sha)),
        (_, parent) => parent.as_ref().map(|parent| &parent.git_sha),
    };
    start.cloned().unwrap_or_else(|| BASE_COMMIT.parse().unwrap())
}
