//! People add and remove the rules that agents follow, or have a review's words kept as rules.

use super::error::{refuse, refuse_with};
use super::{ReadTx, Result, WriteTx};
use crate::model::api::requests::{LineComment, NewRule};
use crate::model::api::views::RuleView;
use crate::model::board::rule::{self, Rule};
use crate::model::card::Card;
use crate::model::ids::{RepoId, RuleId};
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};

const SEE_THE_RULES: Remedy = Remedy::See(ShowTarget::Rules);

impl ReadTx<'_> {
    /// Every rule, oldest first.
    pub fn rule_views(&self) -> Result<Vec<RuleView>> {
        self.db.rules()?.into_iter().map(|rule| self.rule_view(rule)).collect()
    }

    fn rule_view(&self, rule: Rule) -> Result<RuleView> {
        let repo = rule.repo_id.map(|id| self.repository(id)).transpose()?;
        Ok(RuleView {
            id: rule.id,
            text: rule.text,
            repo_is_removed: repo.as_ref().is_some_and(|repo| repo.is_removed),
            repo: repo.map(|repo| repo.name),
            author: rule.author,
            created_at: rule.created_at,
            card: rule.card_id.map(|id| self.ref_of(id)),
            path: rule.path,
            line: rule.line,
        })
    }

    /// The rule that already says the same wherever this one would hold.
    fn duplicate_of(&self, new: &Rule) -> Result<Option<Rule>> {
        let words = rule::comparable(&new.text);
        let in_force = self.db.rules_in_force(new.repo_id)?;
        Ok(in_force.into_iter().find(|other| rule::comparable(&other.text) == words))
    }

    /// Refuses a rule that is too long, or that has no room. The board and each repository have
    /// their own room, so that no rule can put another repository's prompts over the limit.
    fn check_that_it_fits(&self, new: &Rule, subject: &str) -> Result<()> {
        let chars = new.text.chars().count();
        if chars > limits::RULE_CHARS {
            let message = format!(
                "{subject} has {chars} characters, and a rule may have {}. Shorten it.",
                limits::RULE_CHARS
            );
            return refuse(RefusalCode::TooLarge, message);
        }

        let mut others = self.db.rules_in_force(new.repo_id)?;
        others.retain(|other| other.repo_id == new.repo_id);
        let owner = match new.repo_id {
            Some(id) => format!("the repository {}", self.repository(id)?.name),
            None => "the whole board".to_owned(),
        };
        if others.len() >= limits::RULES {
            let cause = format!(
                "There are {} rules for {owner}, which is the limit. Remove one first.",
                limits::RULES
            );
            return refuse_with(RefusalCode::TooLarge, cause, SEE_THE_RULES);
        }
        let total = chars + others.iter().map(|other| other.text.chars().count()).sum::<usize>();
        if total > limits::RULES_CHARS {
            let cause = format!(
                "{subject} would bring the rules for {owner} to {total} characters, and the limit \
                 is {}. Shorten it, or remove a rule first.",
                limits::RULES_CHARS
            );
            return refuse_with(RefusalCode::TooLarge, cause, SEE_THE_RULES);
        }
        Ok(())
    }

    /// The routes already keep others out. This holds for any caller that comes another way.
    fn check_that_a_person_calls(&self) -> Result<()> {
        if self.caller.user_id().is_none() {
            return refuse(RefusalCode::Forbidden, "Only a person can change the rules.");
        }
        Ok(())
    }
}

impl WriteTx<'_> {
    pub fn add_rule(&self, new: &NewRule) -> Result<RuleView> {
        let repo_id = match new.repo.as_deref() {
            Some(name) if !name.trim().is_empty() => Some(self.find_repository(Some(name))?.id),
            _ => None,
        };
        let mut rule = self.unsaved_rule(repo_id, &new.text)?;
        if let Some(same) = self.duplicate_of(&rule)? {
            let same = self.rule_view(same)?;
            let message = format!("Rule {} already says that, for {}.", same.id, same.scope());
            return refuse(RefusalCode::Conflict, message);
        }
        self.check_that_it_fits(&rule, "That text")?;
        rule.id = self.db.insert_rule(&rule)?;
        self.rule_view(rule)
    }

    /// Removes a rule, and gives it back, so that a person who named the wrong one can add it again.
    pub fn remove_rule(&self, id: RuleId) -> Result<RuleView> {
        self.check_that_a_person_calls()?;
        let Some(rule) = self.db.find_rule(id)? else {
            let cause = format!("There is no rule {id}.");
            return refuse_with(RefusalCode::NotFound, cause, SEE_THE_RULES);
        };
        self.db.remove_rule(id)?;
        self.rule_view(rule)
    }

    /// Keeps a rejection's note as a rule of the card's repository.
    pub(super) fn remember_a_note(&self, card: &Card, note: &str) -> Result<()> {
        let rule = self.unsaved_rule(Some(card.workspace.repo_id), note)?;
        self.remember(&Rule { card_id: Some(card.id), ..rule }, "The note")
    }

    /// Keeps a review comment as a rule of the card's repository.
    pub(super) fn remember_a_comment(&self, card: &Card, comment: &LineComment) -> Result<()> {
        let rule = Rule {
            card_id: Some(card.id),
            path: Some(comment.path.clone()),
            line: comment.line,
            ..self.unsaved_rule(Some(card.workspace.repo_id), &comment.body)?
        };
        let place = comment.place(card.workspace.head_sha.as_ref());
        self.remember(&rule, &format!("The comment on {place}"))
    }

    /// Words that are already a rule are no reason to refuse a review.
    fn remember(&self, rule: &Rule, subject: &str) -> Result<()> {
        if self.duplicate_of(rule)?.is_none() {
            self.check_that_it_fits(rule, subject)?;
            self.db.insert_rule(rule)?;
        }
        Ok(())
    }

    fn unsaved_rule(&self, repo_id: Option<RepoId>, words: &str) -> Result<Rule> {
        self.check_that_a_person_calls()?;
        let text = rule::stored_text(words);
        if text.is_empty() {
            return refuse(RefusalCode::Invalid, "The rule is empty. Say what agents should do.");
        }
        Ok(Rule {
            id: RuleId::default(),
            repo_id,
            text,
            author: self.author().name,
            created_at: self.now,
            card_id: None,
            path: None,
            line: None,
        })
    }
}
