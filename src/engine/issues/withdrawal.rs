//! Decides what it means for a card that its issue is closed, unlabelled or gone.

use crate::model::card::{Card, CardStatus};
use crate::model::forge::issue::{CARD_TRAILER, Closure, Issue};
use crate::model::forge::issue_records::IssueState;
use crate::model::ids::CardRef;

/// What is done with a card whose issue has been withdrawn.
#[derive(Debug, PartialEq)]
pub enum Reaction {
    Nothing,
    Archive,
    /// Its work stops until a person has answered.
    AskNow,
    /// It is where no answer can be given, so the question waits until it would go on.
    AskBeforeItsNextRun,
}

/// Where a card stands when its issue is withdrawn.
pub struct CardFacts<'a> {
    pub card: &'a Card,
    pub has_begun: bool,
    pub is_finished: bool,
    /// It is in a stage where a card can wait for an answer, and has no open tries.
    pub can_ask: bool,
}

pub fn state_of(issue: &Issue) -> IssueState {
    match (issue.is_open, issue.has_the_label) {
        (true, true) => IssueState::Wanted,
        (true, false) => IssueState::Unlabelled,
        (false, _) => IssueState::Closed,
    }
}

pub fn reaction(facts: &CardFacts) -> Reaction {
    let card = facts.card;
    let could_go_on = matches!(card.status, CardStatus::Working | CardStatus::Ready);
    if card.archived || facts.is_finished || card.workspace.has_landed() {
        Reaction::Nothing
    } else if !facts.has_begun {
        Reaction::Archive
    } else if facts.can_ask && could_go_on {
        Reaction::AskNow
    } else {
        Reaction::AskBeforeItsNextRun
    }
}

/// Whether a card's own commit or pull request closed its issue. The forge may tell of that before
/// the runner has reported the landing.
pub fn is_its_own_doing(closure: &Closure, card: &Card, card_ref: &CardRef) -> bool {
    let workspace = &card.workspace;
    let trailer = format!("{CARD_TRAILER}: {card_ref} ");
    let message = closure.message.as_deref().unwrap_or_default();
    let branch = workspace.branch.as_ref().map(ToString::to_string);
    message.lines().any(|line| line.starts_with(&trailer))
        || (closure.branch.is_some() && closure.branch == branch)
        || (closure.commit.is_some() && closure.commit == workspace.landed_sha)
}

/// Says what has happened to the issue with this key.
pub fn describe(key: &str, state: IssueState, closure: Option<&Closure>) -> String {
    match (state, closure) {
        (IssueState::Wanted, _) => format!("The issue {key} is open, and has its label."),
        (IssueState::Unlabelled, _) => format!("The issue {key} no longer has its label."),
        (IssueState::Closed, Some(Closure { login, .. })) => {
            format!("The issue {key} has been closed by {login}.")
        }
        (IssueState::Closed, None) => format!("The issue {key} has been closed."),
        (IssueState::Gone, _) => {
            format!("The issue {key} has been deleted, or transferred to another repository.")
        }
    }
}
