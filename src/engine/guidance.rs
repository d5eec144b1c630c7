//! Chooses which of a card's comments an agent is given, and writes them out.

use crate::model::card::timeline::{AuthorType, Entry, EntryType};
use crate::model::text;
use crate::model::time::Time;

/// Earlier talk is background, so only its end is worth a prompt's space.
const DISCUSSION_BYTES: usize = 32 * 1024;

pub struct Notes {
    /// What people said before `since`.
    pub discussion: Option<String>,
    /// What they have said from then on, which the agent must follow.
    pub guidance: Option<String>,
}

pub fn notes(timeline: &[Entry], since: Time) -> Notes {
    let (mut earlier, mut current, mut question) = (Vec::new(), Vec::new(), None);
    for entry in timeline {
        let (tag, quoted) = match entry.kind {
            EntryType::Question => {
                question = Some(entry.text.as_str());
                continue;
            }
            EntryType::Answer => (" · ANSWER", question.take()),
            EntryType::ChangesRequested => (" · CHANGES REQUESTED", None),
            EntryType::Steer => (" · STEER", None),
            EntryType::Comment if entry.author.kind == AuthorType::User => ("", None),
            _ => continue,
        };
        let quote: String =
            quoted.unwrap_or_default().lines().map(|l| format!("> {l}\n")).collect();
        let note =
            format!("{} · {}{tag}\n{quote}{}", entry.author.name, entry.inserted_at, entry.text);
        if entry.inserted_at < since { &mut earlier } else { &mut current }.push(note);
    }
    let joined = |notes: Vec<String>| (!notes.is_empty()).then(|| notes.join("\n\n"));
    Notes {
        discussion: joined(earlier).map(|all| text::tail(&all, DISCUSSION_BYTES).to_owned()),
        guidance: joined(current),
    }
}
