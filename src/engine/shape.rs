//! The one rule that a board's columns must keep for a flow to pull and land.

use crate::model::board::stage::BoardStages;
use crate::model::card::diagnosis::ShapeProblem;
use crate::model::ids::StageId;
use crate::model::remedy::Remedy;

/// Says how the columns keep a flow in this stage from working, if they do.
///
/// A flow needs a queue or done column before its stage, and any column after it.
pub fn problem(columns: &BoardStages, stage_id: StageId) -> Option<ShapeProblem> {
    let name = &columns.get(stage_id).name;
    let Some(before) = columns.before(stage_id) else {
        return Some(ShapeProblem {
            what: format!("{name} is the first column.").into(),
            why: "A flow pulls its cards from the column before its own.".into(),
            fix: Remedy::AddQueueBefore { stage: name.clone() }.into(),
        });
    };
    if !before.kind.can_be_pulled_from() {
        let what = format!("The column before {name} is {}, a {} stage.", before.name, before.kind);
        return Some(ShapeProblem {
            what: what.into(),
            why:
                "A flow pulls only from a queue or done column, where no one is at work on a card."
                    .into(),
            fix: Remedy::AddQueueBefore { stage: name.clone() }.into(),
        });
    }
    if columns.after(stage_id).is_none() {
        return Some(ShapeProblem {
            what: format!("{name} is the last column.").into(),
            why: "A flow puts finished cards in the column after its own.".into(),
            fix: Remedy::AddDoneAfter { stage: name.clone() }.into(),
        });
    }
    None
}
