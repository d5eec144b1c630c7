//! The board's agents and harnesses: its own, laid over the built-in ones.

use crate::board::error::{refuse, refuse_with};
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::board::builtin;
use crate::model::board::setting::Setting;
use crate::model::board::stage::same_name;
use crate::model::harness::{Agent, Harness};
use crate::model::input::limits;
use crate::model::protocol::{HarnessList, HarnessState};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Message, Remedy};
use crate::model::text;

impl ReadTx<'_> {
    /// Every harness, with the board's own first.
    pub fn harnesses(&self) -> Result<Vec<Harness>> {
        Ok(with_built_in(self.db.own_harnesses()?, builtin::harnesses(), |harness| &harness.key))
    }

    pub fn agents(&self) -> Result<Vec<Agent>> {
        Ok(with_built_in(self.db.own_agents()?, builtin::agents(), |agent| &agent.name))
    }

    pub fn harness_list(&self) -> Result<HarnessList> {
        Ok(HarnessList { harnesses: self.harnesses()?, digest: self.harnesses_digest() })
    }

    /// A text that changes whenever a harness does. The build is part of it, since the built-in
    /// harnesses are part of the build.
    pub fn harnesses_digest(&self) -> String {
        format!("{}-{}", env!("RELAY_BUILD_SECONDS"), self.board.harness_revision)
    }

    /// The agent that a node names, or else the default one.
    pub(in crate::board) fn choose_agent<'a>(
        &self,
        agents: &'a [Agent],
        llm: Option<&str>,
    ) -> std::result::Result<&'a Agent, Message> {
        let Some(name) = llm.or(self.board.settings.default_agent.as_deref()) else {
            return Ok(&agents[0]);
        };
        agents.iter().find(|agent| same_name(&agent.name, name)).ok_or_else(|| {
            let hint = text::suggest(name, agents.iter().map(|agent| agent.name.as_str()));
            Message::from(format!("The board has no agent {name:?}. {hint}")).with(Remedy::AddAgent)
        })
    }
}

impl WriteTx<'_> {
    pub fn put_harness(&mut self, harness: Harness) -> Result<Harness> {
        if !limits::is_a_key(&harness.key) {
            return refuse(
                RefusalCode::Invalid,
                "A harness's key is letters, digits, `_` and `-`. Rename it.",
            );
        }
        self.db.save_harness(&harness)?;
        self.note_a_change_of_harnesses()?;
        Ok(harness)
    }

    pub fn put_agent(&self, mut agent: Agent) -> Result<Agent> {
        agent.name = limits::line("agent's name", &agent.name, limits::NAME_CHARS)?;
        let harnesses = self.harnesses()?;
        let keys = harnesses.iter().map(|harness| harness.key.as_str());
        if !keys.clone().any(|key| key == agent.harness) {
            let hint = text::suggest(&agent.harness, keys);
            return refuse(
                RefusalCode::Invalid,
                format!("There is no harness {:?}. {hint}", agent.harness),
            );
        }
        self.db.save_agent(&agent)?;
        Ok(agent)
    }

    /// Removes one of the board's own harnesses. Removing one that replaced a built-in harness
    /// brings that back.
    pub fn remove_harness(&mut self, key: &str) -> Result<()> {
        if !self.db.own_harnesses()?.iter().any(|harness| harness.key == key) {
            return refuse(
                RefusalCode::NotFound,
                format!("The board has no harness {key:?} of its own. Built-in ones stay."),
            );
        }
        self.db.delete_harness(key)?;
        self.note_a_change_of_harnesses()?;
        let harnesses = self.harnesses()?;
        for agent in self.agents()? {
            if harnesses.iter().all(|harness| harness.key != agent.harness) {
                let message =
                    format!("The agent {} uses {key}. Remove or change it first.", agent.name);
                return refuse(RefusalCode::InUse, message);
            }
        }
        Ok(())
    }

    pub fn remove_agent(&self, name: &str) -> Result<()> {
        let Some(agent) =
            self.db.own_agents()?.into_iter().find(|agent| same_name(&agent.name, name))
        else {
            return refuse(
                RefusalCode::NotFound,
                format!("The board has no agent {name:?} of its own. Built-in ones stay."),
            );
        };
        self.db.delete_agent(&agent.name)?;
        if self.choose_agent(&self.agents()?, None).is_err() {
            let cause =
                format!("{name} is the default agent, so another must take its place first.");
            return refuse_with(
                RefusalCode::InUse,
                cause,
                Remedy::ChangeSetting(Setting::DefaultAgent),
            );
        }
        let is_a_fallback = self.board.settings.fallbacks().any(|other| same_name(other, name));
        if is_a_fallback && self.choose_agent(&self.agents()?, Some(name)).is_err() {
            return refuse_with(
                RefusalCode::InUse,
                format!("{name} is a fallback agent, so it must be taken off that list first."),
                Remedy::ChangeSetting(Setting::FallbackAgents),
            );
        }
        Ok(())
    }

    fn note_a_change_of_harnesses(&mut self) -> Result<()> {
        self.board.harness_revision += 1;
        Ok(self.db.save_board(&self.board)?)
    }

    /// A new board takes the first harness that a runner has: one that is known to be signed in, or
    /// else one that may be.
    pub(in crate::board) fn choose_a_default_agent(
        &mut self,
        reported: &[HarnessState],
    ) -> Result<()> {
        if self.board.settings.default_agent.is_some() || reported.is_empty() {
            return Ok(());
        }
        let installed = self.harnesses()?.into_iter().filter_map(|harness| {
            let state =
                reported.iter().find(|state| state.installed_key() == Some(&harness.key))?;
            Some((state, harness.key))
        });
        let best =
            installed.min_by_key(|(state, _)| (!state.is_signed_in(), state.is_signed_out()));
        let Some((_, key)) = best else {
            return Ok(());
        };
        let agent = match self.agents()?.into_iter().rfind(|agent| agent.harness == key) {
            Some(agent) => agent,
            None => self.put_agent(Agent { name: key.clone(), harness: key, model: None })?,
        };
        self.board.settings.default_agent = Some(agent.name);
        Ok(self.db.save_board(&self.board)?)
    }
}

/// The board's own items, and then each built-in one that none of them replaces.
fn with_built_in<T: Clone>(
    mut own: Vec<T>,
    built_in: &[T],
    name: impl Fn(&T) -> &String,
) -> Vec<T> {
    for item in built_in {
        if !own.iter().any(|other| same_name(name(other), name(item))) {
            own.push(item.clone());
        }
    }
    own
}
