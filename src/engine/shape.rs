//! The one rule that a board's columns must keep for a flow to pull and land.

use crate::model::board::stage::Columns;
use crate::model::card::diagnosis::ShapeProblem;
use crate::model::ids::StageId;

/// A flow needs a queue or done column before its stage, and any column after it.
pub fn problem(columns: &Columns, stage_id: StageId) -> Option<ShapeProblem> {
    let name = &columns.get(stage_id).name;
    let add_a_queue = format!("relay stage add \"Before {name}\" --type queue --before {name:?}");
    let (what, why, fix) = match (columns.before(stage_id), columns.after(stage_id)) {
        (None, _) => (
            format!("{name} is the first column."),
            "A flow pulls its cards from the column before its own.",
            add_a_queue,
        ),
        (Some(before), _) if !before.kind.can_be_pulled_from() => (
            format!("The column before {name} is {}, a {} stage.", before.name, before.kind),
            "A flow pulls only from a queue or done column, where no one is at work on a card.",
            add_a_queue,
        ),
        (_, None) => (
            format!("{name} is the last column."),
            "A flow puts finished cards in the column after its own.",
            format!("relay stage add \"After {name}\" --type done --after {name:?}"),
        ),
        _ => return None,
    };
    Some(ShapeProblem { what, why: why.to_owned(), fix })
}
