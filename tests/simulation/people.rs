//! People: first doing anything at all, and later just what `why` tells them to.

use relay::board::{Result, WriteTx};
use relay::model::api::requests::RetryRequest;
use relay::model::board::stage::StageName;
use relay::model::card::diagnosis::{Diagnosis, Verdict};
use relay::model::flow::Flow;
use serde_json::{Value, json};

use super::network::expect_no_fault;
use super::{Simulation, boards, remedies};
use crate::support::world::request;

const CARDS_MAX: usize = 6;

impl Simulation {
    pub(super) fn a_person_acts(&mut self) {
        let cards = self.checker.cards();
        let stages = self.world.read(|tx| Ok(tx.stages().to_vec()));
        let stage = self.rng.choice(&stages).unwrap().name.clone();
        if cards < 2 || (cards < CARDS_MAX && self.rng.u8(0..3) == 0) {
            let tasks: Vec<_> =
                (0..self.rng.usize(0..3)).map(|_| json!({"title": "A task"})).collect();
            return self.act("create", move |tx| {
                let card =
                    tx.create_card(request(json!({"title": "A card", "stage": "Next up"})), None)?;
                tx.add_tasks(card.summary.card_ref.as_str(), request(json!(tasks)))
            });
        }
        let card = self.rng.usize(1..=cards).to_string();
        let other = self.rng.usize(1..=cards).to_string();
        let node = format!("n{}", self.rng.u8(0..4));
        let coin = self.rng.bool();
        match self.rng.u8(0..34) {
            0..12 => {
                self.help(&card);
            }
            12 => self.on(&card, "move", move |tx, card| {
                tx.move_card(card, &request(json!({"stage": stage, "position": 0})))
            }),
            13 | 14 => self.patch(&card, json!({"owners": ["user:1"]})),
            15 => self.patch(&card, json!({"owners": []})),
            16 => self.patch(&card, json!({"depends_on": [other]})),
            17 => self.patch(&card, json!({"sub_tasks": [{"title": "Another", "done": coin}]})),
            18 => {
                let status = self.rng.choice(relay::model::card::CardStatus::WORDS);
                self.patch(&card, json!({"status": status}))
            }
            19 | 20 => self.on(&card, "cancel", move |tx, card| {
                tx.cancel(card, None)?;
                if coin {
                    tx.retry(card, &RetryRequest::default())?;
                }
                Ok(())
            }),
            21 => self.on(&card, "retry at", move |tx, card| {
                tx.retry(card, &request(json!({"at": node})))
            }),
            22 => self.on(&card, "advance", |tx, card| tx.advance(card)),
            23 => {
                self.on(&card, "reject", |tx, card| tx.reject(card, request(json!({"note": "No"}))))
            }
            24 => self
                .on(&card, "ask", |tx, card| tx.ask(card, request(json!({"question": "Well?"})))),
            25 => self.on(
                &card,
                "archive",
                move |tx, card| if coin { tx.archive(card) } else { tx.restore(card) },
            ),
            26 => self.act("restart stalled", |tx| tx.restart_stalled()),
            27 => self.act("pause or resume", move |tx| tx.set_paused(coin && !tx.info().paused)),
            // A reverted card could not get past the cards above it, if those filled its stage.
            28 if self.repositories.is_some() && stage != "Ship" => self.revert_a_card(),
            28 => {
                let limit = json!({"wip_limit": self.rng.u32(1..4)});
                self.act("change a WIP limit", move |tx| {
                    tx.edit_stage(&StageName::Name(stage), request(limit))
                });
            }
            29 | 30 => self.on(&card, "steer", |tx, card| tx.steer(card, "Turn left".to_owned())),
            31 | 32 => {
                let agent = self.rng.choice([None, Some("Claude"), Some("Codex")]).flatten();
                self.patch(&card, json!({"agent": agent}))
            }
            _ => {
                let flow = Flow::read(&boards::random_flow(&mut self.rng, "Work 0")).unwrap();
                self.act("push a flow", move |tx| tx.push_flow("Work-0", flow));
            }
        }
    }

    /// Asks a card's agent something, or stops its latest turn, which may have ended.
    pub(super) fn a_person_talks(&mut self) {
        let card = self.rng.usize(1..=self.checker.cards().max(1)).to_string();
        if self.rng.u8(0..3) > 0 {
            let prompt = format!("Message {}", self.steps);
            return self.on(&card, "talk", move |tx, card| tx.talk(card, prompt));
        }
        self.on(&card, "stop talking", |tx, card| {
            if let Some(turn) = tx.turns(card)?.last() {
                tx.stop_turn(&turn.id)?;
            }
            Ok(())
        });
    }

    /// Asks for the preview of each card that may have one, or stops one card's.
    pub(super) fn a_person_previews(&mut self) {
        let cards = self.checker.cards();
        if self.rng.u8(0..4) == 0 {
            let card = self.rng.usize(1..=cards.max(1)).to_string();
            return self.on(&card, "stop the preview", |tx, card| tx.stop_preview(card));
        }
        for card in 1..=cards {
            self.on(&card.to_string(), "preview", |tx, card| tx.start_preview(card));
        }
    }

    /// Takes each card's remedy, and says whether any card was not yet done.
    pub(super) fn help_every_card(&mut self) -> bool {
        let cards: Vec<_> = (1..=self.checker.cards()).map(|card| card.to_string()).collect();
        let diagnoses: Vec<_> =
            cards.iter().map(|card| self.world.read(|tx| tx.diagnose(card))).collect();
        for (card, diagnosis) in cards.iter().zip(&diagnoses) {
            use Verdict::*;
            let is_a_reason = matches!(
                diagnosis.verdict,
                BlockedOnInput
                    | AwaitingReview
                    | OwnedByHuman
                    | NoEnabledFlow
                    | BlockedByDependencies
                    | WipFull
                    | RunFailed
                    | BoardPaused
                    | OverBudget
                    | NotEligible
                    | Archived
            );
            assert!(
                is_over(diagnosis) || (is_a_reason && diagnosis.fix.is_some()),
                "card {card} is stuck: {diagnosis:?}"
            );
        }
        for card in &cards {
            let was_refused = !self.help(card);
            assert!(
                !was_refused,
                "card {card} refused its own fix: {:?}",
                self.world.read(|tx| tx.diagnose(card))
            );
            self.check();
        }
        !diagnoses.iter().all(is_over)
    }

    /// Takes the first of the card's remedies. Says whether the board took it.
    pub(super) fn help(&mut self, card: &str) -> bool {
        let diagnosis = self.world.read(|tx| tx.diagnose(card));
        let Some(remedy) = diagnosis.remedies().first().cloned() else { return true };
        self.trace(|| format!("a person helps card {card}: {remedy:?}"));
        self.checker.note_a_persons_turn();
        let helped = self.world.as_person(move |tx| remedies::carry_out(tx, remedy));
        expect_no_fault(helped).is_some()
    }

    pub(super) fn patch(&mut self, card: &str, patch: Value) {
        self.on(card, &patch.to_string(), move |tx, card| tx.edit_card(card, request(patch)));
    }

    pub(super) fn on<T: Send + 'static>(
        &mut self,
        card: &str,
        what: &str,
        event: impl FnOnce(&mut WriteTx, &str) -> Result<T> + Send + 'static,
    ) {
        let card = card.to_owned();
        self.act(&format!("card {card}: {what}"), move |tx| event(tx, &card));
    }

    fn act<T: Send + 'static>(
        &mut self,
        what: &str,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) {
        self.checker.note_a_persons_turn();
        let result = self.world.as_person(event);
        self.trace(|| format!("a person: {what}: {:?}", result.as_ref().err()));
        expect_no_fault(result);
    }
}

/// Whether a card is done, or is a revert whose place another has taken.
fn is_over(diagnosis: &Diagnosis) -> bool {
    diagnosis.verdict == Verdict::Done
        || (diagnosis.verdict == Verdict::Archived && diagnosis.fix.is_none())
}
