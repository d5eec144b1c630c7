//! Tells a card of the work that was set aside for it, and lets that go some time after it lands.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use crate::client::home;
use crate::model::protocol::{Assignment, SalvageNotice};
use crate::model::time::Time;
use crate::repo::Salvage;
use crate::runner::Runner;
use crate::runner::job_log::JobLog;

impl Runner {
    /// Tells the card. The ref is there whether or not the board hears of it.
    pub(in crate::runner) fn announce(&self, card_ref: &str, news: &impl ToString) {
        let notice = SalvageNotice {
            runner: self.info.clone(),
            card_ref: card_ref.to_owned(),
            text: news.to_string(),
        };
        log::info!("{card_ref}: {}", notice.text);
        self.client.note_salvage(&notice).ok();
    }

    pub(in crate::runner) fn announce_in(
        &self,
        log: &mut JobLog,
        job: &Assignment,
        salvage: &Salvage,
    ) {
        log.line(salvage);
        self.announce(&job.card_ref, salvage);
    }

    pub(super) fn let_salvage_expire(&self, card_ref: &str) -> Result<()> {
        let (now, landed) = (Time::from(jiff::Timestamp::now()), self.repo.salvage_of(card_ref)?);
        self.edit_expiring_salvage(|expiring| {
            expiring.extend(landed.into_iter().map(|reference| (reference, now)))
        })
    }

    /// What was set aside for a card that has since landed is kept as long as its logs.
    pub(in crate::runner) fn expire_salvage(&self, days: u32) -> Result<()> {
        let (now, kept_for) =
            (Time::from(jiff::Timestamp::now()), Duration::from_secs(24 * 60 * 60) * days);
        let is_deleted =
            |reference: &str| self.repo.git().succeeds(&["update-ref", "-d", reference]);
        self.edit_expiring_salvage(|expiring| {
            expiring
                .retain(|reference, landed| now.since(*landed) < kept_for || !is_deleted(reference))
        })
    }

    /// The list holds each ref with the time that its card landed.
    fn edit_expiring_salvage(&self, edit: impl FnOnce(&mut BTreeMap<String, Time>)) -> Result<()> {
        const FILE: &str = "expiring.json";
        let (_turn, path) = (self.trees.turn(FILE), self.state.join(FILE));
        let mut expiring = home::read_json(&path)?.unwrap_or_default();
        edit(&mut expiring);
        home::write_private(&path, &serde_json::to_vec(&expiring)?)
    }
}
