//! What an admin sets up: the board, its stages, flows, harnesses and agents.

use std::cell::RefCell;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::api::views::FlowVersion;
use crate::model::board::settings::BoardInfo;
use crate::model::board::stage::{BoardStages, Stage};
use crate::model::flow::{Flow, FlowHead};
use crate::model::harness::{Agent, Harness};
use crate::model::ids::StageId;
use crate::model::time::Time;
use crate::store::columns::JsonColumn;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{Error, ReadDb, Result, WriteDb};

const FLOWS_KEPT_PARSED: usize = 8;

record!(BoardInfo { id, name, key, paused, quiet_until, harness_revision; json: templates, settings });
record!(Stage {
    id,
    name,
    kind,
    category,
    position,
    wip_limit,
    parent_id,
    reject_to_id,
    ai_enabled
});
record!(FlowHead { key, stage_id, version, enabled, pinned, isolation, uses_agents });
record!(FlowVersion { version, author, created_at });
record!(Agent { name, harness, model });

impl ReadDb<'_> {
    pub fn board(self) -> Result<Option<BoardInfo>> {
        self.optional(sql!(board / get), [])
    }

    /// The board's name and its number of cards, which every format keeps in the same way.
    pub(in crate::store) fn name_and_cards(self) -> Result<Option<(String, usize)>> {
        let found: Option<(String, u32)> = self.optional(sql!(board / name_and_cards), [])?;
        Ok(found.map(|(name, cards)| (name, cards as usize)))
    }

    /// The board and its stages. Each thread keeps a copy, since every transaction begins with them.
    pub fn board_and_columns(self) -> Result<(BoardInfo, BoardStages)> {
        thread_local!(static LAST: RefCell<Option<(i64, BoardInfo, BoardStages)>> = RefCell::default());
        let stamp = self.optional_value(sql!(board / stamp), [])?.ok_or(Error::NoBoard)?;
        LAST.with_borrow_mut(|last| {
            if let Some((known_stamp, board, columns)) = last
                && *known_stamp == stamp
            {
                return Ok((board.clone(), columns.clone()));
            }
            let board: BoardInfo = self.one(sql!(board / get), [])?;
            let columns = self.columns()?;
            *last = Some((stamp, board.clone(), columns.clone()));
            Ok((board, columns))
        })
    }

    /// A small value that the daemon remembers by name, or the default if there is none.
    pub fn named_value<T: DeserializeOwned + Default + 'static>(self, name: &str) -> Result<T> {
        match self.optional_value(sql!(board / named_value), [name])? {
            Some(JsonColumn(value)) => Ok(value),
            None => Ok(T::default()),
        }
    }

    /// Checks every page, and returns the first few faults or just `ok`.
    pub fn integrity(self) -> Result<Vec<String>> {
        self.values(sql!(board / integrity), [])
    }

    pub fn size(self) -> Result<i64> {
        self.value(sql!(board / size), [])
    }

    pub fn created_under(self, idempotency_key: &str) -> Result<Option<i64>> {
        self.optional_value(sql!(board / created_under), [idempotency_key])
    }

    pub fn columns(self) -> Result<BoardStages> {
        self.all(sql!(stages / all), []).map(BoardStages)
    }

    pub fn flows(self) -> Result<Vec<FlowHead>> {
        self.all(sql!(flows / all), [])
    }

    pub fn flow_version(self, key: &str, version: u32) -> Result<Flow> {
        self.value(sql!(flows / document), (key, version)).map(|JsonColumn(flow)| flow)
    }

    /// As [`Self::flow_version`], but parsed once for all the steps that runs take through it.
    pub fn shared_flow_version(self, key: &str, version: u32) -> Result<Rc<Flow>> {
        thread_local!(static PARSED: RefCell<Vec<(String, Rc<Flow>)>> = RefCell::default());
        // Known by its text, since a version's number is free again if its push is undone.
        let text: String = self.value(sql!(flows / document), (key, version))?;
        PARSED.with_borrow_mut(|parsed| {
            if let Some((_, flow)) = parsed.iter().find(|(known, _)| *known == text) {
                return Ok(Rc::clone(flow));
            }
            let flow = Rc::new(serde_json::from_str(&text)?);
            parsed.truncate(FLOWS_KEPT_PARSED - 1);
            parsed.insert(0, (text, Rc::clone(&flow)));
            Ok(flow)
        })
    }

    /// A flow's versions, newest first.
    pub fn flow_versions(self, key: &str) -> Result<Vec<FlowVersion>> {
        self.all(sql!(flows / versions), [key])
    }

    pub fn own_harnesses(self) -> Result<Vec<Harness>> {
        let rows: Vec<(JsonColumn<Harness>,)> = self.all(sql!(agents / harnesses), [])?;
        Ok(rows.into_iter().map(|(JsonColumn(harness),)| harness).collect())
    }

    pub fn own_agents(self) -> Result<Vec<Agent>> {
        self.all(sql!(agents / agents), [])
    }
}

impl WriteDb<'_> {
    pub fn save_board(self, board: &BoardInfo) -> Result<()> {
        self.save(sql!(board / save), board)
    }

    pub fn save_named_value(self, name: &str, value: impl Serialize) -> Result<()> {
        self.execute(sql!(board / save_named_value), (name, JsonColumn(value)))
    }

    pub fn remember_created(self, idempotency_key: &str, id: i64) -> Result<()> {
        self.execute(sql!(board / remember_created), (idempotency_key, id))
    }

    pub fn remember_created_until(self, idempotency_key: &str, id: i64, end: Time) -> Result<()> {
        self.execute(sql!(board / remember_created_until), (idempotency_key, id, end))
    }

    pub fn expire_idempotency_keys(self, now: Time) -> Result<()> {
        self.execute(sql!(board / expire_idempotency_keys), [now])
    }

    pub fn insert_stage(self, stage: &Stage) -> Result<StageId> {
        self.save(sql!(stages / insert), stage)?;
        Ok(StageId(self.inserted_id()))
    }

    pub fn save_stage(self, stage: &Stage) -> Result<()> {
        self.save(sql!(stages / save), stage)
    }

    pub fn delete_stage(self, id: StageId) -> Result<()> {
        self.execute(sql!(stages / delete), [id])
    }

    pub fn delete_flow(self, key: &str) -> Result<()> {
        self.execute(sql!(flows / delete), [key])
    }

    pub fn delete_harness(self, key: &str) -> Result<()> {
        self.execute(sql!(agents / delete_harness), [key])
    }

    pub fn delete_agent(self, name: &str) -> Result<()> {
        self.execute(sql!(agents / delete_agent), [name])
    }

    pub fn save_flow(self, head: &FlowHead) -> Result<()> {
        self.save(sql!(flows / save), head)
    }

    pub fn add_flow_version(self, flow: &Flow, author: &str, now: Time) -> Result<u32> {
        self.value(sql!(flows / add_version), (&flow.key, JsonColumn(flow), author, now))
    }

    pub fn save_harness(self, harness: &Harness) -> Result<()> {
        self.execute(sql!(agents / save_harness), (&harness.key, JsonColumn(harness)))
    }

    pub fn save_agent(self, agent: &Agent) -> Result<()> {
        self.save(sql!(agents / save_agent), agent)
    }
}
