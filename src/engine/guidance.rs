//! Chooses which of a card's comments an agent is given, and writes them out.

use crate::model::card::timeline::{AuthorType, EntryType, TimelineEntry};
use crate::model::text;
use crate::model::time::Time;

/// Earlier talk is background, so only its end is worth a prompt's space.
const DISCUSSION_BYTES: usize = 32 * 1024;

/// What people have said on a card, written out for an agent.
pub struct PeoplesComments {
    /// What they said before the run.
    pub discussion: Option<String>,
    /// What they have said since, which the agent must follow.
    pub guidance: Option<String>,
}

/// Divides what people have said at `since`.
pub fn notes(timeline: &[TimelineEntry], since: Time) -> PeoplesComments {
    let mut earlier = Vec::new();
    let mut current = Vec::new();
    let mut open_question = None;
    for entry in timeline {
        let note = match entry.kind {
            EntryType::Question => {
                open_question = Some(entry.text.as_str());
                continue;
            }
            EntryType::Answer => write_out(entry, " · ANSWER", open_question.take()),
            EntryType::ChangesRequested => write_out(entry, " · CHANGES REQUESTED", None),
            EntryType::Steer => write_out(entry, " · STEER", None),
            EntryType::Comment if entry.author.kind == AuthorType::User => {
                write_out(entry, "", None)
            }
            _ => continue,
        };
        if entry.inserted_at < since {
            earlier.push(note);
        } else {
            current.push(note);
        }
    }
    PeoplesComments {
        discussion: paragraphs(&earlier).map(|all| text::tail(&all, DISCUSSION_BYTES).to_owned()),
        guidance: paragraphs(&current),
    }
}

fn write_out(entry: &TimelineEntry, tag: &str, question: Option<&str>) -> String {
    let mut note = format!("{} · {}{tag}\n", entry.author.name, entry.inserted_at);
    for line in question.unwrap_or_default().lines() {
        note += &format!("> {line}\n");
    }
    note + &entry.text
}

fn paragraphs(notes: &[String]) -> Option<String> {
    if notes.is_empty() { None } else { Some(notes.join("\n\n")) }
}
