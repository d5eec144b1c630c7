//! Making a board from a template, applying one to a live board, and writing the board out as one.

use std::num::NonZeroU32;

use serde_json::json;

use crate::board::consequences::check_confirmation;
use crate::board::evidence::SummaryCache;
use crate::board::known_keys::KnownKeys;
use crate::board::{Board, ReadTx, Result, WriteTx};
use crate::engine::template_changes;
use crate::model::api::requests::{NewStage, StagePatch};
use crate::model::api::views::TemplateChanges;
use crate::model::board::access::Caller;
use crate::model::board::settings::{BoardInfo, Settings};
use crate::model::board::stage::{Stage, StageName, Sublane, same_name};
use crate::model::board::template::{StageSpec, Template};
use crate::model::flow::Flow;
use crate::model::ids::random_hex;

const DEFAULT_KEY: &str = "RLY";

impl Board {
    pub fn exists(&self) -> Result<bool> {
        self.store.read(|db| Ok(db.board()?.is_some()))
    }

    /// Makes the board from a template. `then` runs in the same transaction, so that a board is
    /// never left half made.
    pub fn create<T: Send + 'static>(
        &self,
        name: String,
        template: Template,
        then: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let files = self.files().clone();
        let now = self.now();
        self.store.write(move |db| {
            let key = template.key.clone().unwrap_or_else(|| DEFAULT_KEY.to_owned());
            db.save_board(&BoardInfo {
                id: random_hex(8),
                name,
                key,
                templates: Vec::new(),
                settings: Settings::default(),
                paused: false,
                quiet_until: None,
                harness_revision: 0,
            })?;
            let no_keys = KnownKeys::default();
            let no_summaries = SummaryCache::default();
            let mut tx = WriteTx::begin(db, &files, &no_keys, &no_summaries, &Caller::Relay, now)?;
            tx.apply_template(template)?;
            then(&mut tx)
        })
    }

    pub fn apply_template(
        &self,
        caller: &Caller,
        template: Template,
        dry_run: bool,
        confirmation: Option<String>,
    ) -> Result<TemplateChanges> {
        self.write_or_rehearse(caller, dry_run, move |tx| {
            let (changes, consequences) = tx.with_consequences(|tx| tx.apply_template(template))?;
            if !dry_run {
                check_confirmation(confirmation.as_deref(), &consequences)?;
            }
            Ok(TemplateChanges { applied: !dry_run, changes, consequences })
        })
    }
}

impl ReadTx<'_> {
    pub fn export_template(&self) -> Result<Template> {
        let stages = self.main_stages();
        Ok(Template {
            name: Some(self.board.name.clone()),
            key: Some(self.board.key.clone()),
            settings: self.board.settings.changes(),
            stages: stages.map(|stage| self.spec_of(stage)).collect(),
            agents: self.db.own_agents()?,
            harnesses: self.db.own_harnesses()?,
            flows: self
                .flows()?
                .into_iter()
                .map(|view| Flow { version: None, ..view.flow })
                .collect(),
        })
    }

    fn spec_of(&self, stage: &Stage) -> StageSpec {
        let has = |lane: &Sublane| {
            self.stages().iter().any(|s| s.parent_id == Some(stage.id) && s.kind == lane.kind())
        };
        StageSpec {
            name: stage.name.clone(),
            kind: stage.kind,
            category: Some(stage.category).filter(|category| *category != stage.kind.category()),
            wip_limit: stage.wip_limit.and_then(NonZeroU32::new),
            sublanes: Sublane::ALL.iter().copied().filter(has).collect(),
            reject_to: stage.reject_to_id.map(|id| self.columns.get(id).name.clone()),
        }
    }
}

impl WriteTx<'_> {
    /// Adds and replaces, but removes no stage and moves no card. Returns what it changed.
    fn apply_template(&mut self, template: Template) -> Result<Vec<String>> {
        let before = self.export_template()?;
        let fingerprint = template.fingerprint();
        if !self.board.templates.contains(&fingerprint) {
            self.board.templates.push(fingerprint);
        }
        self.apply_stages(&template.stages)?;
        for harness in template.harnesses {
            self.put_harness(harness)?;
        }
        for agent in template.agents {
            self.put_agent(agent)?;
        }
        self.change_settings(&template.settings)?;
        // A flow that is moving, or whose stage another wants, makes way first.
        for old in &before.flows {
            let clashes = |new: &Flow| {
                (new.key == old.key) != same_name(&new.trigger.stage, &old.trigger.stage)
            };
            if template.flows.iter().any(clashes) {
                self.remove_flow(&old.key)?;
            }
        }
        for flow in template.flows {
            let key = flow.key.clone();
            let enabled = flow.enabled.unwrap_or(true);
            self.push_flow(&key, Flow { version: None, enabled: Some(enabled), ..flow })?;
        }
        Ok(template_changes::between(&json!(before), &json!(self.export_template()?)))
    }

    fn apply_stages(&mut self, specs: &[StageSpec]) -> Result<()> {
        let named = |name: &str| StageName::Name(name.to_owned());
        for (index, StageSpec { name, kind, .. }) in specs.iter().enumerate() {
            if self.columns.named(name).is_none() {
                let after = specs[..index].last().map(|previous| named(&previous.name));
                let first = self.stages().first().map(|first| StageName::Id(first.id));
                let before = if after.is_none() { first } else { None };
                self.add_stage(NewStage {
                    name: name.clone(),
                    kind: *kind,
                    category: None,
                    wip_limit: None,
                    sublanes: Vec::new(),
                    reject_to: None,
                    before,
                    after,
                })?;
            }
        }
        for spec in specs {
            let kept = self.spec_of(self.columns.find(&named(&spec.name))?).sublanes;
            let patch = StagePatch {
                kind: Some(spec.kind),
                category: Some(spec.category.unwrap_or(spec.kind.category())),
                wip_limit: Some(spec.wip_limit),
                sublanes: Some([kept, spec.sublanes.clone()].concat()),
                reject_to: Some(spec.reject_to.as_deref().map(named)),
                ..StagePatch::default()
            };
            self.edit_stage(&named(&spec.name), patch)?;
        }
        Ok(())
    }
}
