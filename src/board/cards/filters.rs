//! Looks up the names in a filter of cards, and lists what one can choose from.

use itertools::Itertools;

use crate::board::error::refuse;
use crate::board::{ReadTx, Result};
use crate::model::board::stage::same_name;
use crate::model::card::OwnerKind;
use crate::model::card::filter::{CardFilter, NOBODY, ResolvedFilter, THE_AGENT};
use crate::model::ids::UserId;
use crate::model::refusal::RefusalCode;
use crate::model::text;

/// A menu offers this many tags. Any other can still be named in the address.
const TAGS_OFFERED: u32 = 200;

/// What each part of a filter can be. A list is empty if there is nothing to choose between.
pub struct FilterChoices {
    pub repos: Vec<String>,
    pub tags: Vec<String>,
    pub owners: Vec<OwnerChoice>,
    pub agents: Vec<String>,
}

/// An owner as a filter names it, and as a person reads it.
pub struct OwnerChoice {
    pub value: String,
    pub label: String,
}

impl ReadTx<'_> {
    pub fn filter_choices(&self) -> Result<FilterChoices> {
        let agents = self.db.agents_with_an_attempt()?;
        Ok(FilterChoices {
            repos: if_several(self.repositories()?.into_iter().map(|repo| repo.name).collect()),
            tags: if_several(self.db.tags_in_use(TAGS_OFFERED)?),
            owners: self.owner_choices(!agents.is_empty())?,
            agents: if_several(agents),
        })
    }

    /// Refuses a repository, an owner or an agent that the board does not know. Any tag will do.
    pub(in crate::board) fn resolve_filter(&self, filter: &CardFilter) -> Result<ResolvedFilter> {
        let mut resolved = ResolvedFilter { tag: filter.tag.clone(), ..ResolvedFilter::default() };
        if let Some(name) = &filter.repo {
            resolved.repo_id = Some(self.find_repository(Some(name))?.id);
        }
        match filter.owner.as_deref() {
            None => {}
            Some(NOBODY) => resolved.is_unowned = true,
            Some(THE_AGENT) => resolved.owner_kind = Some(OwnerKind::Ai),
            Some(name) => resolved.user_id = Some(self.person_to_filter_by(name)?),
        }
        if let Some(name) = &filter.agent {
            resolved.agent = Some(self.agent_to_filter_by(name)?);
        }
        Ok(resolved)
    }

    fn owner_choices(&self, has_an_agent_worked: bool) -> Result<Vec<OwnerChoice>> {
        let choice = |value: &str, label: &str| OwnerChoice {
            value: value.to_owned(),
            label: label.to_owned(),
        };
        let mut owners = Vec::new();
        if has_an_agent_worked {
            owners.push(choice(THE_AGENT, "The agent"));
        }
        for (id, name) in self.db.people_with_a_card()? {
            let is_ambiguous = same_name(&name, THE_AGENT) || same_name(&name, NOBODY);
            let value = if is_ambiguous { format!("user:{id}") } else { name.clone() };
            owners.push(choice(&value, &name));
        }
        if owners.len() < 2 {
            return Ok(Vec::new());
        }
        owners.push(choice(NOBODY, "Nobody"));
        Ok(owners)
    }

    /// The person with this name, or whom a text such as `user:3` stands for.
    fn person_to_filter_by(&self, wanted: &str) -> Result<UserId> {
        let people = self.db.people()?;
        for (id, name) in &people {
            if same_name(name, wanted) || wanted == format!("user:{id}") {
                return Ok(*id);
            }
        }
        let names = people.iter().map(|(_, name)| name.as_str());
        let hint = text::suggest(wanted, names.chain([THE_AGENT, NOBODY]));
        refuse(RefusalCode::NotFound, format!("There is no owner {wanted:?}. {hint}"))
    }

    /// An agent's name as its attempts have it. One that has been removed is still known by those.
    fn agent_to_filter_by(&self, wanted: &str) -> Result<String> {
        let mut names = self.db.agents_with_an_attempt()?;
        names.extend(self.agents()?.into_iter().map(|agent| agent.name));
        if let Some(name) = names.iter().find(|name| same_name(name, wanted)) {
            return Ok(name.clone());
        }
        let hint = text::suggest(wanted, names.iter().map(String::as_str).unique());
        refuse(RefusalCode::NotFound, format!("There is no agent {wanted:?}. {hint}"))
    }
}

fn if_several(choices: Vec<String>) -> Vec<String> {
    if choices.len() > 1 { choices } else { Vec::new() }
}
