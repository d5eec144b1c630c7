//! Creating a card, editing its fields, and commenting on it.

use crate::board::error::{refuse, refuse_with};
use crate::board::{Result, WriteTx};
use crate::model::api::requests::{CardPatch, Edit, NewCard};
use crate::model::api::views::{CardView, EntryView};
use crate::model::board::access::Caller;
use crate::model::board::stage::Stage;
use crate::model::card::timeline::{Author, EntryType};
use crate::model::card::{Card, CardStatus};
use crate::model::ids::{BranchName, CardId, EntryId};
use crate::model::input::limits;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::remedy::Remedy;
use crate::model::text;
use crate::model::workspace::BranchOrigin;

impl WriteTx<'_> {
    pub fn create_card(&self, new: NewCard, idempotency_key: Option<&str>) -> Result<CardView> {
        let id = self.once("cards", idempotency_key, || {
            let card = self.insert_card(new, self.author())?;
            self.attach_uploads(card.id)?;
            Ok(card.id.0)
        })?;
        self.view(&self.db.card(CardId(id))?)
    }

    pub fn edit_card(&self, card_ref: &str, mut patch: CardPatch) -> Result<CardView> {
        let mut card = self.card_to_change(card_ref)?;
        if self.caller.is_job() {
            check_a_jobs_patch(&card, &patch)?;
        }
        self.check_a_patch_among_tries(card.id, &patch)?;
        let before = card.clone();
        let text_before = self.db.card_text(card.id)?;
        let owners = patch.owners.take();
        let status = patch.status.take();
        let agent = patch.agent.take();
        let expected = std::mem::take(&mut patch.expect);
        self.unless_stale(card.id, &expected, || {
            self.change_text(card.id, || {
                let edited = self.apply(&mut card, patch)?;
                self.describe_an_edit(&card, &edited)
            })
        })?;
        if !self.caller.is_job() {
            self.pass_an_edit_to_its_tries(&card, &before, &text_before)?;
        }
        if let Some(agent) = agent {
            self.assign(&mut card, agent.as_deref())?;
            self.resume_with_the_chosen_agent(&mut card)?;
        }
        if let Some(owners) = owners {
            self.change_owners(&mut card, &owners)?;
        }
        if let Some(status) = status
            && status != card.status
        {
            self.change_status(&mut card, status)?;
        }
        self.view(&card)
    }

    /// The timeline's entry for an edit of these fields. The board keeps the earlier versions of texts,
    /// but not of a repository, base or parent, so it names those.
    fn describe_an_edit(&self, card: &Card, edited: &[&str]) -> Result<Option<String>> {
        let workspace = &card.workspace;
        let mut changes = Vec::new();
        for &field in edited {
            let value = match field {
                "repository" => Some(self.repository(workspace.repo_id)?.name),
                "base" => workspace.base.clone(),
                "parent" => workspace.parent_id.map(|id| self.ref_of(id).to_string()),
                _ => None,
            };
            changes.push(value.map_or(field.to_owned(), |value| format!("{field} to {value}")));
        }
        let changes: Vec<_> = changes.iter().map(String::as_str).collect();
        Ok((!changes.is_empty()).then(|| format!("Changed the {}.", text::list(&changes))))
    }

    /// Gives a card its own agent, or with no name the board's default again.
    pub(in crate::board) fn assign(&self, card: &mut Card, name: Option<&str>) -> Result<()> {
        if self.caller.is_job() {
            return refuse(
                RefusalCode::Forbidden,
                "A job cannot choose an agent. Ask a person with `relay needs-input`.",
            );
        }
        let agent = match name.map(str::trim) {
            None | Some("") => None,
            Some(name) => match self.choose_agent(&self.agents()?, Some(name)) {
                Ok(agent) => Some(agent.name.clone()),
                Err(unknown) => return refuse(RefusalCode::Invalid, unknown),
            },
        };
        if replace(&mut card.agent, agent) {
            self.db.save_card(card)?;
            let name = card.agent.as_deref().unwrap_or("the board's default agent");
            self.record(card.id, EntryType::AgentChanged, format!("Gave the card to {name}."))?;
        }
        Ok(())
    }

    pub fn comment(
        &self,
        card_ref: &str,
        body: String,
        idempotency_key: Option<&str>,
    ) -> Result<EntryView> {
        let card = self.card_to_change(card_ref)?;
        let body = limits::required_text("comment", body)?;
        let id = self.once(&format!("comments on {}", card.id), idempotency_key, || {
            self.record(card.id, EntryType::Comment, body).map(|id| id.0)
        })?;
        self.pass_comments_to_its_tries(card.id)?;
        Ok(self.db.entry(EntryId(id))?.into())
    }

    pub(in crate::board) fn insert_card(&self, new: NewCard, by: Author) -> Result<Card> {
        let stage = match &new.stage {
            Some(name) => self.columns.find(name)?,
            None => self.columns.first(),
        };
        if self.caller.is_job() {
            self.check_a_jobs_new_card(stage)?;
        }
        let mut card = self.write_card(new, stage, by)?;
        self.arrive_by_hand(&mut card, stage)?;
        Ok(card)
    }

    /// Stores a new card with its fields. The caller gives it its place and status in the stage.
    pub(in crate::board) fn write_card(
        &self,
        new: NewCard,
        stage: &Stage,
        by: Author,
    ) -> Result<Card> {
        let title = limits::line("title", &new.title, limits::TITLE_CHARS)?;
        let repo = match self.caller {
            Caller::Job { card_id, .. } if new.repo.is_none() => self.repository_of(*card_id)?,
            _ => self.find_repository(new.repo.as_deref())?,
        };
        let mut card = self.db.insert_card(&title, stage.id, repo.id, self.now)?;
        self.record_as(
            by,
            card.id,
            EntryType::Created,
            format!("Created the card in {}.", stage.name),
        )?;
        let fields = CardPatch {
            title: Some(title),
            description: Some(new.description),
            spec: Some(new.spec),
            acceptance_criteria: Some(new.acceptance_criteria),
            plan: Some(new.plan),
            tag: Some(new.tag),
            branch: Some(new.branch),
            pr_url: Some(new.pr_url),
            depends_on: new.depends_on,
            on: Some(new.on),
            repo: new.repo.filter(|name| !name.trim().is_empty()),
            base: limits::text("base", new.base)?.map(Some),
            ..CardPatch::default()
        };
        self.apply(&mut card, fields)?;
        if new.agent.is_some() {
            self.assign(&mut card, new.agent.as_deref())?;
        }
        Ok(card)
    }

    /// Refuses a job's new card where a flow would take it. An agent may note work for people to
    /// weigh, but may not set other agents to work.
    fn check_a_jobs_new_card(&self, stage: &Stage) -> Result<()> {
        if stage.id != self.columns.first().id || self.columns.has_a_flow_on_the_first() {
            return refuse(
                RefusalCode::Forbidden,
                "A job may create a card only in the first stage, and only if no flow pulls from \
                 it. Put the idea in a comment instead.",
            );
        }
        Ok(())
    }

    /// Saves the edits in a patch, and returns the names of the fields that changed.
    pub(super) fn apply(&self, card: &mut Card, patch: CardPatch) -> Result<Vec<&'static str>> {
        let mut text = self.db.card_text(card.id)?;
        let mut edited = Vec::new();
        let mut note = |name, has_changed: bool| {
            if has_changed {
                edited.push(name);
            }
        };

        if let Some(title) = &patch.title {
            let title = limits::line("title", title, limits::TITLE_CHARS)?;
            note("title", replace(&mut card.title, title));
        }
        for (name, field, edit) in [
            ("description", &mut text.description, patch.description),
            ("spec", &mut text.spec, patch.spec),
            ("acceptance criteria", &mut text.acceptance_criteria, patch.acceptance_criteria),
            ("plan", &mut text.plan, patch.plan),
        ] {
            if let Some(value) = edit {
                note(name, replace(field, limits::text(name, value)?));
            }
        }
        if let Some(result) = patch.ai_result {
            limits::text("result", result.as_ref().map(ToString::to_string))?;
            note("result", replace(&mut text.ai_result, result));
        }
        if let Some(tag) = line_edit("tag", patch.tag, limits::NAME_CHARS)? {
            note("tag", replace(&mut card.tag, tag));
        }
        if let Some(url) = line_edit("PR link", patch.pr_url, limits::TITLE_CHARS)? {
            if url.as_ref().is_some_and(|url| !crate::model::text::is_a_link(url)) {
                return refuse(
                    RefusalCode::Invalid,
                    "A PR link must begin with https:// or http://, and have no spaces.",
                );
            }
            if replace(&mut card.workspace.pr_url, url) {
                self.db.save_workspace(&card.workspace)?;
                note("PR link", true);
            }
        }
        // A parent gives the card its repository and base, which the rest must then agree with.
        if let Some(parent) = &patch.on {
            note("parent", self.change_parent(card, parent.as_deref())?);
        }
        if let Some(repo) = &patch.repo {
            note("repository", self.change_repo(card, repo)?);
        }
        if let Some(base) = &patch.base {
            note("base", self.change_base(card, base.as_deref())?);
        }
        if let Some(branch) = line_edit("branch", patch.branch, limits::TITLE_CHARS)? {
            note("branch", self.change_branch(card, branch)?);
        }
        if let Some(blockers) = &patch.depends_on {
            note("blockers", self.change_blockers(card, blockers)?);
        }
        if let Some(tasks) = patch.sub_tasks {
            self.replace_tasks(card, tasks)?;
            note("tasks", true);
        }
        self.db.save_card(card)?;
        self.db.save_card_text(card.id, &text)?;
        Ok(edited)
    }

    fn change_branch(&self, card: &mut Card, name: Option<String>) -> Result<bool> {
        let branch = name.map(BranchName::try_from).transpose().map_err(Refusal::from)?;
        if card.workspace.branch == branch {
            return Ok(false);
        }
        if card.workspace.branch.is_some()
            && let Some(run) = self.db.active_run(card.id)?
        {
            let name = self.ref_of(card.id);
            let cause = format!("{name} has a run on its branch, which must be cancelled first.");
            return refuse_with(
                RefusalCode::Conflict,
                cause,
                Remedy::CancelRun { card: name, run: run.id },
            );
        }
        if let Some(name) = &branch {
            self.check_a_new_branch(card, name)?;
        }
        let is_named = branch.is_some() && !self.caller.is_job();
        card.workspace.branch_origin =
            if is_named { BranchOrigin::Named } else { BranchOrigin::Proposed };
        card.workspace.branch = branch;
        card.workspace.approved_sha = None;
        card.workspace.remote_sha = None;
        self.db.save_workspace(&card.workspace)?;
        Ok(true)
    }

    /// Refuses a name that is a base, or another card's branch.
    fn check_a_new_branch(&self, card: &Card, name: &BranchName) -> Result<()> {
        name.check_for_a_card().map_err(Refusal::from)?;
        let mut bases = Vec::from_iter(card.workspace.base.clone());
        let repo = self.repository(card.workspace.repo_id)?;
        bases.extend(repo.base);
        for runner in self.all_runners()?.iter() {
            bases.extend(runner.repo(repo.id).and_then(|served| served.base.clone()));
        }
        if bases.is_empty() {
            bases = vec!["main".to_owned(), "master".to_owned()];
        }
        if bases.iter().any(|base| base == name.as_str()) {
            let message =
                format!("{name} is the base branch, which work lands on. Choose another name.");
            return refuse(RefusalCode::Invalid, message);
        }
        if let Some(other) = self.db.other_card_on_branch(name, &card.workspace)? {
            let message =
                format!("{name} is the branch of {}. Choose another name.", self.ref_of(other));
            return refuse(RefusalCode::Invalid, message);
        }
        Ok(())
    }

    fn change_status(&self, card: &mut Card, status: CardStatus) -> Result<()> {
        if let Some(run) = self.db.active_run(card.id)? {
            let name = self.ref_of(card.id);
            let cause =
                format!("{name} has an active run, which sets its status until it is cancelled.");
            return refuse_with(
                RefusalCode::WouldStrandRun,
                cause,
                Remedy::CancelRun { card: name, run: run.id },
            );
        }
        self.set_status(card, status)?;
        self.record(card.id, EntryType::Edited, format!("Set the status to {}.", card.status))?;
        Ok(())
    }
}

fn check_a_jobs_patch(card: &Card, patch: &CardPatch) -> Result<()> {
    let overwrites = |edit: &Edit<String>, current: Option<&str>| {
        current.is_some() && edit.as_ref().is_some_and(|new| new.as_deref() != current)
    };
    let forbidden = [
        (patch.status.is_some(), "the status"),
        (patch.owners.is_some(), "the owners"),
        (patch.depends_on.is_some(), "the blockers"),
        (patch.repo.is_some(), "the repository"),
        (patch.base.is_some(), "the base"),
        (patch.on.is_some(), "the card that it builds on"),
        (
            overwrites(&patch.branch, card.workspace.branch.as_ref().map(BranchName::as_str)),
            "a branch that is already set",
        ),
        (
            overwrites(&patch.pr_url, card.workspace.pr_url.as_deref()),
            "a PR link that is already set",
        ),
    ];
    match forbidden.into_iter().find(|(is_asked, _)| *is_asked) {
        Some((_, what)) => refuse(
            RefusalCode::Forbidden,
            format!("A job cannot change {what}. Ask a person with `relay needs-input`."),
        ),
        None => Ok(()),
    }
}

/// Checks an edit to a field of one line. Blank text clears the field.
fn line_edit(name: &str, edit: Edit<String>, chars_max: usize) -> Result<Edit<String>> {
    let Some(value) = edit else { return Ok(None) };
    match limits::text(name, value)? {
        Some(text) => Ok(Some(Some(limits::line(name, &text, chars_max)?))),
        None => Ok(Some(None)),
    }
}

/// Sets a field, and says whether that changed it.
fn replace<T: PartialEq>(field: &mut T, value: T) -> bool {
    std::mem::replace(field, value) != *field
}
