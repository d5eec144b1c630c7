//! What an admin changes: settings, stages, flows, agents, and templates, which hold them all.

mod agents;
mod flows;
mod stages;
mod templates;

use serde_json::{Map, Value};

use super::error::refuse;
use super::{Result, WriteTx};
use crate::model::api::views::BoardName;
use crate::model::board::settings::Settings;
use crate::model::refusal::RefusalCode;
use crate::model::text;

impl WriteTx<'_> {
    pub fn change_settings(&mut self, changes: &Map<String, Value>) -> Result<Settings> {
        let settings = self
            .board
            .settings
            .with(changes)
            .map_err(|reason| RefusalCode::Invalid.because(reason))?;
        if let Some(name) = &settings.default_agent
            && let Err(unknown) = self.choose_agent(&self.agents()?, Some(name))
        {
            return refuse(RefusalCode::Invalid, unknown);
        }
        if settings.fallback_agents != self.board.settings.fallback_agents {
            let agents = self.agents()?;
            for name in settings.fallbacks() {
                if let Err(unknown) = self.choose_agent(&agents, Some(name)) {
                    return refuse(RefusalCode::Invalid, unknown);
                }
            }
        }
        let harnesses = self.harnesses()?;
        let keys = harnesses.iter().map(|harness| harness.key.as_str());
        for capped in settings.harness_caps.keys() {
            let is_new = !self.board.settings.harness_caps.contains_key(capped);
            if is_new && !keys.clone().any(|key| key == capped) {
                let hint = text::suggest(capped, keys);
                return refuse(
                    RefusalCode::Invalid,
                    format!("There is no harness {capped:?}. {hint}"),
                );
            }
        }
        let has_another_zone = settings.time_zone != self.board.settings.time_zone;
        let before = std::mem::replace(&mut self.board.settings, settings.clone());
        self.measure_under_new_settings(&before)?;
        if settings.fallback_agents != before.fallback_agents
            || settings.default_agent != before.default_agent
        {
            self.resume_refused_runs()?;
        }
        if has_another_zone {
            self.move_schedules_to_the_boards_zone()?;
        }
        self.db.save_board(&self.board)?;
        Ok(settings)
    }

    /// Pauses or resumes the board. A paused board starts no run and hands out no job. Jobs under
    /// way finish.
    pub fn set_paused(&mut self, paused: bool) -> Result<BoardName> {
        self.board.paused = paused;
        self.db.save_board(&self.board)?;
        Ok(self.board_name())
    }
}
