//! Tries: what people do with them, and the check that only a picked one's commits land.

use std::collections::HashMap;

use relay::model::api::requests::{NewTries, PickRequest, RetryRequest};
use relay::model::ids::{CardRef, CommitId};
use relay::model::protocol::{Assignment, JobReport};
use serde_json::json;

use super::Simulation;
use super::coverage::Case;
use crate::support::world::request;

/// More would leave too few steps for anything else.
const TRIES_OF_A_CARD_MAX: usize = 5;

/// The tries that have had a hand in each commit, by their own work or by that below it.
#[derive(Default)]
pub struct TriedCommits(HashMap<CommitId, Vec<CardRef>>);

impl Simulation {
    /// Starts tries, stops them, picks one, or does to one what people do to a card.
    pub(super) fn a_person_works_with_tries(&mut self) {
        let card = self.rng.usize(1..=self.checker.cards().max(1)).to_string();
        let known = self.checker.tries_of(&card);
        let number = self.rng.u32(1..=known.max(1) as u32);
        let one = format!("{card}.{number}");
        match self.rng.u8(0..10) {
            roll if known == 0 || (roll == 0 && known < TRIES_OF_A_CARD_MAX) => {
                let count = self.rng.usize(1..=2);
                let agents = ["Claude", "Codex"].map(str::to_owned)[..count].to_vec();
                self.on(&card, "try", move |tx, card| tx.start_tries(card, &NewTries { agents }));
            }
            0..4 => self.on(&card, &format!("pick {number}"), move |tx, card| {
                tx.pick(card, &PickRequest { number })
            }),
            4 => self.on(&card, "stop the tries", |tx, card| tx.stop_tries(card)),
            5 => self.on(&one, "cancel", |tx, one| tx.cancel(one, None)),
            6 => self.on(&one, "retry", |tx, one| tx.retry(one, &RetryRequest::default())),
            7 => self.on(&one, "preview", |tx, one| tx.start_preview(one)),
            8 => {
                self.on(&one, "answer", |tx, one| tx.answer(one, request(json!({"answer": "Yes"}))))
            }
            _ => {
                let owner = self.rng.choice(["user:1", "agent"]);
                self.patch(&one, json!({"owners": [owner]}));
            }
        }
    }

    /// Notes whose work a job's commit holds, and checks that if the job lands it.
    pub(super) fn note_the_tries_in(&mut self, job: &Assignment, report: &JobReport) {
        let below = job.git_sha.as_ref().and_then(|commit| self.tried_commits.0.get(commit));
        let mut tries = below.cloned().unwrap_or_default();
        let is_a_try = job.card_ref.tried_card().is_some();
        if report.landed_sha.is_some() && !is_a_try {
            for one in &tries {
                assert!(self.checker.was_picked(one), "{} lands the work of {one}", job.card_ref);
                self.checker.note(Case::PickedTryLanded);
            }
        }
        if let Some(commit) = &report.git_sha
            && job.git_sha.as_ref() != Some(commit)
        {
            if is_a_try {
                tries.push(job.card_ref.clone());
            }
            self.tried_commits.0.insert(commit.clone(), tries);
        }
    }
}
