//! Adding, editing, ordering and removing stages. A sub-lane always follows its parent.

use crate::board::error::{refuse, refuse_with};
use crate::board::{Result, WriteTx};
use crate::model::api::requests::{NewStage, StagePatch};
use crate::model::board::stage::{self, Stage, StageName, StageType, Sublane};
use crate::model::ids::StageId;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::Remedy;

impl WriteTx<'_> {
    pub fn add_stage(&mut self, new: NewStage) -> Result<Stage> {
        let NewStage { name, kind, category, wip_limit, sublanes, reject_to, mut before, after } =
            new;
        if before.is_none() && after.is_none() {
            before = self.main_stages().next_back().map(|last| StageName::Id(last.id));
        }
        let id = self.append_stage(self.free_name(&name, None)?, kind, None)?;
        let rest = StagePatch {
            category,
            wip_limit: Some(wip_limit),
            sublanes: Some(sublanes),
            reject_to: Some(reject_to),
            before,
            after,
            ..Default::default()
        };
        self.edit_stage(&StageName::Id(id), rest)
    }

    pub fn edit_stage(&mut self, which: &StageName, patch: StagePatch) -> Result<Stage> {
        let mut stage = self.columns.find(which)?.clone();
        if let Some(parent) = stage.parent_id {
            let message = format!(
                "{} is a sub-lane. Edit {} instead.",
                stage.name,
                self.columns.get(parent).name
            );
            return refuse(RefusalCode::Invalid, message);
        }
        if let Some(name) = &patch.name {
            stage.name = self.free_name(name, Some(stage.id))?;
        }
        let new_kind = patch.kind.filter(|kind| *kind != stage.kind);
        if let Some(kind) = new_kind {
            if !kind.is_worked() {
                self.check_no_flow_works_in(&stage)?;
            }
            stage.kind = kind;
            stage.category = kind.category();
        }
        if let Some(category) = patch.category {
            stage.category = category;
        }
        if let Some(limit) = patch.wip_limit {
            stage.wip_limit = limit.map(u32::from);
        }
        match &patch.reject_to {
            Some(Some(target)) => stage.reject_to_id = Some(self.columns.find(target)?.id),
            Some(None) => stage.reject_to_id = None,
            None => {}
        }
        self.db.save_stage(&stage)?;
        self.set_sublanes(&stage, patch.sublanes)?;
        self.arrange(stage.id, patch.before.as_ref(), patch.after.as_ref())?;
        let position = |id| self.columns.get(id).position;
        if patch.reject_to.is_some()
            && stage.reject_to_id.is_some_and(|target| position(target) >= position(stage.id))
        {
            return refuse(
                RefusalCode::Invalid,
                format!("{} can reject only to an earlier stage. Name one.", stage.name),
            );
        }
        if new_kind.is_some() {
            self.fit_cards_to_the_type_of(&stage)?;
        }
        Ok(self.columns.get(stage.id).clone())
    }

    /// Gives each card in a stage, archived or not, a status that its new type allows.
    fn fit_cards_to_the_type_of(&self, stage: &Stage) -> Result<()> {
        let mut cards = self.db.cards_in(stage.id, false)?;
        cards.extend(self.db.cards_in(stage.id, true)?);
        for mut card in cards {
            // Work that never landed is open again if this change is taken back.
            card.is_finished |= self.columns.is_finished(stage.id) && card.workspace.has_landed();
            let status = card.status;
            self.set_status(&mut card, status)?;
        }
        Ok(())
    }

    pub fn remove_stage(&mut self, which: &StageName) -> Result<()> {
        let stage = self.columns.find(which)?;
        let with_its_lanes: Vec<_> = self.columns.with_sublanes(stage.id).collect();
        if with_its_lanes.len() == self.stages().len() {
            return refuse(RefusalCode::InUse, "A board needs a stage. Add another first.");
        }
        self.check_no_flow_works_in(stage)?;
        for lane in with_its_lanes.into_iter().rev() {
            self.delete_empty_stage(lane)?;
        }
        self.columns = self.db.columns()?;
        self.arrange(self.columns.first().id, None, None)
    }

    fn append_stage(
        &mut self,
        name: String,
        kind: StageType,
        parent: Option<&Stage>,
    ) -> Result<StageId> {
        let id = self.db.insert_stage(&Stage {
            id: StageId::default(),
            name,
            kind,
            category: kind.category(),
            position: self.stages().last().map_or(0, |last| last.position + 1),
            wip_limit: None,
            parent_id: parent.map(|parent| parent.id),
            reject_to_id: None,
            ai_enabled: false,
        })?;
        self.columns = self.db.columns()?;
        Ok(id)
    }

    /// Gives a stage these sub-lanes. `None` keeps the sub-lanes that it has. They take their name
    /// and category from it.
    fn set_sublanes(&mut self, parent: &Stage, wanted: Option<Vec<Sublane>>) -> Result<()> {
        for &lane in Sublane::ALL {
            let is_this_lane =
                |stage: &&Stage| stage.parent_id == Some(parent.id) && stage.kind == lane.kind();
            let existing = self.stages().iter().find(is_this_lane).cloned();
            let is_wanted = match &wanted {
                Some(wanted) => wanted.contains(&lane),
                None => existing.is_some(),
            };
            if !is_wanted {
                if let Some(stage) = &existing {
                    self.delete_empty_stage(stage)?;
                }
                continue;
            }
            if !parent.kind.is_worked() {
                let message = format!(
                    "Only a work or planning stage has sub-lanes. Remove those of {}.",
                    parent.name
                );
                return refuse(RefusalCode::Invalid, message);
            }
            let name = lane.name_under(&parent.name);
            let id = match existing {
                Some(stage) => stage.id,
                None => self.append_stage(name.clone(), lane.kind(), Some(parent))?,
            };
            self.db.save_stage(&Stage {
                name,
                category: parent.category,
                ..self.columns.get(id).clone()
            })?;
        }
        self.columns = self.db.columns()?;
        Ok(())
    }

    /// Numbers the stages afresh, with `moved` next to the one that is named.
    fn arrange(
        &mut self,
        moved: StageId,
        before: Option<&StageName>,
        after: Option<&StageName>,
    ) -> Result<()> {
        let mut order: Vec<_> = self.main_stages().map(|stage| stage.id).collect();
        if before.is_some() && after.is_some() {
            return refuse(RefusalCode::Invalid, "Give either before or after, not both.");
        }
        if let Some(neighbour) = before.or(after) {
            let neighbour = self.columns.find(neighbour)?;
            let neighbour = neighbour.parent_id.unwrap_or(neighbour.id);
            if neighbour != moved {
                order.retain(|id| *id != moved);
                let index = order.iter().position(|id| *id == neighbour).unwrap_or_default();
                order.insert(index + usize::from(after.is_some()), moved);
            }
        }
        let mut stages = self.stages().to_vec();
        stages.sort_by_key(|stage| {
            let family = order.iter().position(|id| *id == stage.parent_id.unwrap_or(stage.id));
            (family, stage.parent_id.is_some(), stage.kind == StageType::Done)
        });
        for (position, stage) in (0..).zip(stages) {
            self.db.save_stage(&Stage { position, ..stage })?;
        }
        self.columns = self.db.columns()?;
        // A run that finished in the last column would leave its card there, to be run again.
        if let Some(last) = self.stages().last()
            && last.kind.is_worked()
        {
            self.check_no_run_is_in(last)?;
        }
        Ok(())
    }

    /// A name as it is stored, unless a stage other than `owner` has it.
    fn free_name(&self, name: &str, owner: Option<StageId>) -> Result<String> {
        let name = stage::checked_name(name)?;
        match self.columns.named(&name) {
            Some(other) if Some(other.id) != owner => refuse(
                RefusalCode::Invalid,
                format!("There is already a stage named {}. Choose another name.", other.name),
            ),
            _ => Ok(name),
        }
    }

    fn check_no_flow_works_in(&self, stage: &Stage) -> Result<()> {
        let Stage { id, name, .. } = stage;
        if let Some(flow) = self.db.flows()?.iter().find(|flow| flow.stage_id == *id) {
            let key = &flow.key;
            let cause = format!("The flow {key} works in {name}, and must be removed first.");
            return refuse_with(
                RefusalCode::InUse,
                cause,
                Remedy::RemoveFlow { flow: key.clone() },
            );
        }
        self.check_no_run_is_in(stage)
    }

    fn check_no_run_is_in(&self, Stage { id, name, .. }: &Stage) -> Result<()> {
        let cards = self.db.cards_in(*id, false)?;
        for card in cards.iter().map(|card| card.id).chain(self.db.open_tries_in(*id)?) {
            if let Some(run) = self.db.active_run(card)? {
                let card = self.ref_of(card);
                let cause = format!("{card} has a run in {name}. Wait for it, or cancel it.");
                return refuse_with(
                    RefusalCode::InUse,
                    cause,
                    Remedy::CancelRun { card, run: run.id },
                );
            }
        }
        Ok(())
    }

    fn delete_empty_stage(&self, Stage { id, name, .. }: &Stage) -> Result<()> {
        for (archived, advice) in
            [(false, "Move it first."), (true, "It is archived: restore it and move it first.")]
        {
            if let Some(card) = self.db.cards_in(*id, archived)?.first() {
                return refuse(
                    RefusalCode::InUse,
                    format!("{name} holds {}. {advice}", self.ref_of(card.id)),
                );
            }
        }
        if let Some(tried) = self.db.open_tries_in(*id)?.first().and_then(|one| one.tried_card()) {
            let card = self.ref_of(tried);
            let cause = format!("{name} holds the tries of {card}, and one must be picked first.");
            return refuse_with(RefusalCode::InUse, cause, Remedy::PickATry { card });
        }
        self.db.move_tries_out_of(*id)?;
        Ok(self.db.delete_stage(*id)?)
    }
}
