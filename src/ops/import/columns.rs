//! Which of a table's columns holds what, and which tracker exported it.

use csv::StringRecord;

use super::words;

/// Something that an import reads from a row.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Title,
    Description,
    AcceptanceCriteria,
    Labels,
    Stage,
    Key,
    Link,
    Status,
    StatusCategory,
    Resolution,
    Completed,
    Cancelled,
    Archived,
}

/// A tracker whose exports have rules of their own.
#[derive(Clone, Copy, PartialEq)]
pub enum Tracker {
    Jira,
    Linear,
    Trello,
}

#[rustfmt::skip]
const JIRA_KEY: &[&str] = &[
    "issue key", "work item key", "vorgangsschlüssel", "clé de ticket", "clave de incidencia",
    "chave da item",
];
/// Beside `ID`, any of these marks Linear's export.
const LINEAR_COLUMNS: &[&str] = &["team", "cycle number", "canceled", "parent issue"];
/// What Jira puts before the name of a field that a team has added.
#[rustfmt::skip]
const CUSTOM_FIELD: &[&str] = &[
    "custom field ", "benutzerdefinierte felder ", "benutzerdefiniertes feld ",
    "champs personnalisés ", "campo personalizado ",
];

/// The columns that a header names.
pub struct Columns {
    pub tracker: Option<Tracker>,
    /// Each column that is read, by its index. Jira gives a field one column for each value.
    fields: Vec<(Field, usize)>,
}

impl Field {
    const ALL: [Field; 13] = [
        Self::Title,
        Self::Description,
        Self::AcceptanceCriteria,
        Self::Labels,
        Self::Stage,
        Self::Key,
        Self::Link,
        Self::Status,
        Self::StatusCategory,
        Self::Resolution,
        Self::Completed,
        Self::Cancelled,
        Self::Archived,
    ];

    /// What people and trackers call it, best first.
    #[rustfmt::skip]
    fn names(self, tracker: Option<Tracker>) -> &'static [&'static str] {
        match (self, tracker) {
            (Self::Title, _) => &[
                "title", "summary", "name", "task name", "card name", "subject", "task", "card",
                "zusammenfassung", "résumé", "resumen", "resumo",
            ],
            (Self::Description, _) => &[
                "description", "body", "card description", "details", "notes",
                "beschreibung", "descripción", "descrição",
            ],
            (Self::AcceptanceCriteria, _) => &[
                "acceptance criteria", "criteria", "akzeptanzkriterien", "critères d acceptation",
                "criterios de aceptación", "critérios de aceitação", "critérios de aceite",
            ],
            (Self::Labels, _) => &[
                "tag", "tags", "label", "labels", "stichwörter", "étiquettes", "etiquetas",
            ],
            (Self::Stage, _) => &["stage", "column"],
            (Self::Key, Some(Tracker::Jira)) => JIRA_KEY,
            (Self::Key, Some(Tracker::Linear)) => &["id"],
            (Self::Key, Some(Tracker::Trello)) => &["card id"],
            (Self::Key, None) => &["key"],
            (Self::Link, _) => &["url", "link", "card url"],
            (Self::Status, Some(Tracker::Trello)) => &["list name"],
            (Self::Status, _) => &["status", "state", "état", "estado"],
            (Self::StatusCategory, _) => &[
                "status category", "statuskategorie", "catégorie d état", "categoría de estado",
                "categoria do status",
            ],
            // In a team's own sheet, a resolution may be only a proposal.
            (Self::Resolution, Some(Tracker::Jira)) => &[
                "resolution", "lösung", "résolution", "resolución", "resolução",
            ],
            (Self::Resolution, _) => &[],
            (Self::Completed, _) => &["completed", "completed at", "due complete", "done"],
            (Self::Cancelled, _) => &["canceled", "cancelled"],
            (Self::Archived, _) => &["archived"],
        }
    }
}

impl Columns {
    /// The columns that a row would name if it were the header.
    pub fn named_by(header: &StringRecord) -> Columns {
        let names: Vec<_> = header.iter().map(words::plain).collect();
        let tracker = tracker_of(&names);
        let mut fields = Vec::new();
        for field in Field::ALL {
            let is_named = |name: &str, wanted: &str| match field {
                Field::AcceptanceCriteria => without_the_custom_prefix(name) == wanted,
                _ => name == wanted,
            };
            let is_there = |wanted: &&&str| names.iter().any(|name| is_named(name, wanted));
            let Some(best) = field.names(tracker).iter().find(is_there) else { continue };
            for (index, name) in names.iter().enumerate() {
                if is_named(name, best) {
                    fields.push((field, index));
                }
            }
        }
        Columns { tracker, fields }
    }

    /// How many fields it names, as a measure of how likely the row is to be the header. Those
    /// whose names are also statuses, such as Done, do not count.
    pub fn count(&self) -> usize {
        let is_a_status =
            |field| matches!(field, Field::Completed | Field::Cancelled | Field::Archived);
        Field::ALL.into_iter().filter(|field| self.has(*field) && !is_a_status(*field)).count()
    }

    pub fn has(&self, field: Field) -> bool {
        self.fields.iter().any(|(found, _)| *found == field)
    }

    pub fn field_at(&self, index: usize) -> Option<Field> {
        self.fields.iter().find(|(_, found)| *found == index).map(|(field, _)| *field)
    }

    /// A row's first value for a field. It is blank if the row has none.
    pub fn cell<'a>(&self, row: &'a StringRecord, field: Field) -> &'a str {
        let indexes = self.fields.iter().filter(|(found, _)| *found == field);
        let mut cells = indexes.filter_map(|(_, index)| row.get(*index));
        cells.find(|cell| !cell.is_empty()).unwrap_or_default()
    }
}

fn tracker_of(names: &[String]) -> Option<Tracker> {
    let has_any = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
    if has_any(JIRA_KEY) {
        Some(Tracker::Jira)
    } else if has_any(&["card id"]) && has_any(&["card name"]) {
        Some(Tracker::Trello)
    } else if has_any(&["id"]) && has_any(&["title"]) && has_any(LINEAR_COLUMNS) {
        Some(Tracker::Linear)
    } else {
        None
    }
}

fn without_the_custom_prefix(name: &str) -> &str {
    CUSTOM_FIELD.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name)
}
