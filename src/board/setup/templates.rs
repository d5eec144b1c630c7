//! Making a board from a template, applying one to a live board, and writing the board out as one.

use crate::board::known_keys::KnownKeys;
use std::num::NonZeroU32;

use serde_json::{Value, json};

use crate::board::consequences::check_confirmation;
use crate::board::{Board, ReadTx, Result, WriteTx};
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

    /// `then` runs in the same transaction, so that a board is never left half made.
    pub fn create<T: Send + 'static>(
        &self,
        name: String,
        template: Template,
        then: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (files, now) = (self.files().clone(), self.now());
        self.store.write(move |db| {
            let key = template.key.clone().unwrap_or_else(|| DEFAULT_KEY.to_owned());
            let (id, templates, settings) = (random_hex(8), Vec::new(), Settings::default());
            db.save_board(&BoardInfo {
                id,
                name,
                key,
                templates,
                settings,
                paused: false,
                quiet_until: None,
                harness_revision: 0,
            })?;
            let no_keys = KnownKeys::default();
            let mut tx = WriteTx::begin(db, &files, &no_keys, &Caller::Relay, now)?;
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
        let (before, fingerprint) = (self.export_template()?, template.fingerprint());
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
            self.push_flow(
                &flow.key.clone(),
                Flow { version: None, enabled: flow.enabled.or(Some(true)), ..flow },
            )?;
        }
        Ok(differences(&json!(before), &json!(self.export_template()?)))
    }

    fn apply_stages(&mut self, specs: &[StageSpec]) -> Result<()> {
        let named = |name: &str| StageName::Name(name.to_owned());
        for (index, StageSpec { name, kind, .. }) in specs.iter().enumerate() {
            if self.columns.named(name).is_none() {
                let after = specs[..index].last().map(|previous| named(&previous.name));
                let first = self.stages().first().filter(|_| after.is_none());
                let before = first.map(|first| StageName::Id(first.id));
                let (name, kind, sublanes) = (name.clone(), *kind, Vec::new());
                self.add_stage(NewStage {
                    name,
                    kind,
                    category: None,
                    wip_limit: None,
                    sublanes,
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

/// One line for each part that was added, changed or removed between two exports.
fn differences(before: &Value, after: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    let parts = [
        ("stages", "stage", "name"),
        ("flows", "flow", "key"),
        ("harnesses", "harness", "key"),
        ("agents", "agent", "name"),
    ];
    for (list, noun, id) in parts {
        let [old, new] =
            [before, after].map(|template| template[list].as_array().cloned().unwrap_or_default());
        let name = |item: &Value| item[id].as_str().unwrap_or_default().to_owned();
        for item in &new {
            match old.iter().find(|other| other[id] == item[id]) {
                None => lines.push(format!("add the {noun} {}", name(item))),
                Some(other) if other != item => {
                    let change = |key: &String| match (&other[key], &item[key]) {
                        (Value::Array(_) | Value::Object(_), _)
                        | (_, Value::Array(_) | Value::Object(_)) => key.clone(),
                        (old, new) => format!("{key} from {old} to {new}"),
                    };
                    let changes: Vec<_> = changed_keys(other, item).iter().map(change).collect();
                    lines.push(format!(
                        "change the {noun} {} ({})",
                        name(item),
                        changes.join(", ")
                    ));
                }
                Some(_) => {}
            }
        }
        let gone = old.iter().filter(|item| new.iter().all(|other| other[id] != item[id]));
        lines.extend(gone.map(|item| format!("remove the {noun} {}", name(item))));
    }
    let settings = changed_keys(&before["settings"], &after["settings"]);
    lines.extend(settings.into_iter().map(|name| match &after["settings"][&name] {
        Value::Null => format!("set {name} to its default"),
        value => format!("set {name} to {value}"),
    }));
    lines
}

fn changed_keys(old: &Value, new: &Value) -> Vec<String> {
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys());
    let changed: std::collections::BTreeSet<_> =
        keys.filter(|key| old[key] != new[key]).cloned().collect();
    changed.into_iter().collect()
}
