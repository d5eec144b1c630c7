//! What an admin changes: settings, stages, flows, agents, and templates, which hold them all.

mod agents;
mod flows;
mod stages;
mod templates;

use serde_json::{Map, Value};

use super::error::refuse;
use super::{Result, Tx};
use crate::model::refusal::Code;
use crate::model::settings::Settings;
use crate::model::views::BoardName;

impl Tx<'_> {
    pub fn change_settings(&mut self, changes: &Map<String, Value>) -> Result<Settings> {
        let settings =
            self.board.settings.with(changes).map_err(|reason| Code::Invalid.because(reason))?;
        if let Some(name) = &settings.default_agent
            && let Err(unknown) = self.choose_agent(&self.agents()?, Some(name))
        {
            return refuse(Code::Invalid, unknown);
        }
        self.board.settings = settings.clone();
        self.db.save_board(&self.board)?;
        Ok(settings)
    }

    /// A paused board starts no run and hands out no job. Jobs under way finish.
    pub fn set_paused(&mut self, paused: bool) -> Result<BoardName> {
        self.board.paused = paused;
        self.db.save_board(&self.board)?;
        Ok(self.board_name())
    }
}
