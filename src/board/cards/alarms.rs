//! A runner raises an alarm on a card, and a person acknowledges it.
//!
//! An alarm changes neither the card's status nor its run, so it works the same in every stage.
//! While one is open the card is in the inbox, and none of its runs or jobs starts.

use crate::board::error::{refuse, refuse_with};
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::AcknowledgeRequest;
use crate::model::api::views::CardView;

use crate::model::card::alarm::Alarm;
use crate::model::card::timeline::{Author, EntryType};
use crate::model::ids::CardId;
use crate::model::input::limits;
use crate::model::protocol::AlarmNotice;
use crate::model::refusal::RefusalCode;

use crate::model::remedy::{Message, Remedy, ShowTarget};
use crate::model::webhooks::notification::NotificationEvent;

impl WriteTx<'_> {
    /// Records and announces an alarm, unless it is a repeat or the card has landed.
    pub fn raise_alarm(&self, notice: AlarmNotice) -> Result<()> {
        let alarm = Alarm {
            git_sha: notice.git_sha.to_lowercase(),
            base: limits::line("base", &notice.base, limits::TITLE_CHARS)?,
            is_acknowledged: false,
        };
        let runner = limits::line("runner's name", &notice.runner.name, limits::TITLE_CHARS)?;
        let named = self.card(&notice.card_ref)?.id;
        let card = self.db.card(named.tried_card().unwrap_or(named))?;
        let is_a_repeat = self.db.alarms(card.id)?.iter().any(|old| old.git_sha == alarm.git_sha);
        if is_a_repeat || card.workspace.has_landed() {
            return Ok(());
        }
        self.db.insert_alarm(card.id, &alarm)?;

        let found = alarm.describe();
        let alarms = vec![alarm];
        let entry =
            format!("{found}\nThe runner {runner} found it. {}", Alarm::how_to_undo(&alarms));
        self.record_as(Author::relay(), card.id, EntryType::Alarm, entry)?;
        let remedy = Remedy::Acknowledge { card: self.ref_of(card.id), alarms };
        self.announce(
            NotificationEvent::NeedsInput,
            &card,
            &Message::from(found).with(remedy).to_string(),
        )
    }

    /// Closes a card's open alarms, so that its work goes on.
    pub fn acknowledge(&self, card_ref: &str, request: &AcknowledgeRequest) -> Result<CardView> {
        let card = self.card(card_ref)?;
        let open = self.open_alarms(card.id)?;
        let name = self.ref_of(card.id);
        let Some(newest) = open.last() else {
            let message = format!("{name} has no alarm to acknowledge.");
            return refuse_with(
                RefusalCode::Invalid,
                message,
                Remedy::See(ShowTarget::WhyItWaits(name)),
            );
        };
        if request.git_sha.as_ref().is_some_and(|seen| seen != newest.git_sha.as_str()) {
            let message = format!("{name} has a newer alarm, so look again. {}", newest.describe());
            return refuse(RefusalCode::StaleReview, message);
        }
        self.db.acknowledge_alarms(card.id)?;
        let commits: Vec<_> = open.iter().map(|alarm| alarm.git_sha.short()).collect();
        let entry = format!("Acknowledged the alarm about {}.", commits.join(", "));
        self.record(card.id, EntryType::Alarm, entry)?;
        self.view(&card)
    }
}

impl ReadTx<'_> {
    /// The card's alarms that no person has acknowledged, oldest first.
    pub(in crate::board) fn open_alarms(&self, card: CardId) -> Result<Vec<Alarm>> {
        let mut alarms = self.db.alarms(card)?;
        alarms.retain(|alarm| !alarm.is_acknowledged);
        Ok(alarms)
    }
}
