//! Does what a remedy says, as a person would. `rules::remedies` holds its command and its button.

use relay::board::{Result, WriteTx};
use relay::model::ids::CardRef;
use relay::model::remedy::{Remedy, ReviewTarget};
use serde_json::{Value, json};

use crate::support::world::request;

/// Takes a remedy that moves a card on. For any other, such as waiting, it does nothing.
pub fn carry_out(tx: &mut WriteTx, remedy: Remedy) -> Result<()> {
    match remedy {
        Remedy::AddTasks { card } => edit(tx, &card, json!({"sub_tasks": [{"title": "A task"}]}))?,
        Remedy::HandToTheAgent { card } => edit(tx, &card, json!({"owners": ["agent"]}))?,
        Remedy::MarkReady { card } => edit(tx, &card, json!({"status": "ready"}))?,
        Remedy::ClearBlockers { card } => edit(tx, &card, json!({"depends_on": []}))?,
        Remedy::TakeOffTheStack { card } => edit(tx, &card, json!({"on": null}))?,
        Remedy::Answer { card, question } => {
            tx.answer(card.as_str(), request(json!({"answer": "Yes", "question_id": question})))?;
        }
        Remedy::Retry { card, attempt } | Remedy::RetryOrAdvise { card, attempt, .. } => {
            tx.retry(card.as_str(), &request(json!({"attempt_id": attempt})))?;
        }
        Remedy::RetryAtANode { card, attempt, nodes } => {
            tx.retry(card.as_str(), &request(json!({"attempt_id": attempt, "at": nodes[0]})))?;
        }
        Remedy::Review { card, subject, .. } => {
            let seen = match subject {
                ReviewTarget::Commit(commit) => json!({"git_sha": commit}),
                ReviewTarget::Text { fingerprint } => json!({"fingerprint": fingerprint}),
            };
            tx.approve(card.as_str(), &request(seen))?;
        }
        Remedy::PickATry { card } => {
            let number = tx.tries(card.as_str())?.last().unwrap().number;
            tx.pick(card.as_str(), &request(json!({"number": number})))?;
        }
        Remedy::MoveTo { card, stage } => {
            tx.move_card(card.as_str(), &request(json!({"stage": stage})))?;
        }
        Remedy::Restore { card } => {
            tx.restore(card.as_str())?;
        }
        Remedy::ResumeBoard => {
            tx.set_paused(false)?;
        }
        _ => {}
    }
    Ok(())
}

fn edit(tx: &WriteTx, card: &CardRef, patch: Value) -> Result<()> {
    tx.edit_card(card.as_str(), request(patch))?;
    Ok(())
}
