//! The words with which trackers and people say that work is finished.
//!
//! Jira exports in its user's language, so the lists have English, German, French, Spanish and
//! Portuguese.

use itertools::Itertools;

#[rustfmt::skip]
const FINISHED: &[&str] = &[
    "done", "closed", "resolved", "complete", "completed", "finished", "fixed", "shipped",
    "released", "cancelled", "canceled", "won t do", "wont do", "won t fix", "wont fix", "wontfix",
    "not planned", "duplicate", "rejected", "declined", "abandoned", "obsolete", "archived",
    "fertig", "erledigt", "geschlossen", "abgeschlossen", "abgebrochen",
    "terminé", "terminé e", "fini", "fermé", "fermée", "résolu", "annulé",
    "listo", "hecho", "finalizada", "finalizado", "cerrada", "cerrado", "resuelta", "resuelto",
    "cancelada", "cancelado",
    "concluído", "itens concluídos", "feito", "fechado", "resolvido",
];
const OPEN_CATEGORIES: &[&str] = &["to do", "in progress", "new"];
#[rustfmt::skip]
const UNRESOLVED: &[&str] = &[
    "", "unresolved", "nicht erledigt", "ungelöst", "non résolu", "sin resolver", "não resolvido",
];
/// A spreadsheet saves `true` in its own language.
#[rustfmt::skip]
const YES: &[&str] = &[
    "true", "yes", "y", "x", "1", "done", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar",
];

/// A text's words in lower case, without the punctuation and pictures around them.
pub fn plain(text: &str) -> String {
    let text = text.to_lowercase();
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).join(" ")
}

/// Whether a status, or the name of a list, says that nothing is left to do.
pub fn is_finished(status: &str) -> bool {
    FINISHED.contains(&plain(status).as_str())
}

/// Whether one of Jira's status categories is for work that is not finished.
pub fn is_an_open_category(category: &str) -> bool {
    OPEN_CATEGORIES.contains(&plain(category).as_str())
}

pub fn is_resolved(resolution: &str) -> bool {
    !UNRESOLVED.contains(&plain(resolution).as_str())
}

/// Whether a cell of a column such as Archived says yes, or gives the date on which it happened.
pub fn is_yes_or_a_date(cell: &str) -> bool {
    let digits = cell.chars().filter(char::is_ascii_digit).count();
    YES.contains(&plain(cell).as_str()) || cell.starts_with(['✓', '✔', '✅']) || digits >= 4
}
