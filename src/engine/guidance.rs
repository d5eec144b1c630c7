//! Chooses which of a card's comments an agent is given, and writes them out.

use crate::model::card::review_comment::ReviewComment;
use crate::model::card::timeline::{AuthorType, EntryType, TimelineEntry};
use crate::model::rewind::Rewind;
use crate::model::run::output::{fenced, split_prose};
use crate::model::text;
use crate::model::time::Time;

/// Earlier talk is background, so only its end is worth a prompt's space.
const DISCUSSION_BYTES: usize = 32 * 1024;

/// It is here and not in a prompt, so that a flow with prompts of its own has it too.
const HOW_TO_REPLY: &str = "\
Unless your step only checks the work, answer each comment that has no reply yet, before you finish. \
The reviewer reads your reply beside the comment. ID is the comment's number:

    relay reply ID \"what you changed, or why you left it\"";

const REWOUND: &str = "This person took the card back to an earlier point. Whatever had been done \
    after that point was left behind, and none of it is in your tree or on your branch. Go by what the \
    tree holds.";

const LEFT_BEHIND: &str = " · SAID OF WORK THAT A REWIND HAS SINCE LEFT BEHIND";

/// What people have said on a card, written out for an agent.
pub struct PeoplesComments {
    /// What they said before the run.
    pub discussion: Option<String>,
    /// What they have said since, which the agent must follow.
    pub guidance: Option<String>,
}

/// Divides what people have said at `since`. What they said of work that these rewinds have left
/// behind is never guidance.
pub fn notes(
    timeline: &[TimelineEntry],
    comments: &[ReviewComment],
    rewinds: &[Rewind],
    since: Time,
) -> PeoplesComments {
    let mut earlier = Vec::new();
    let mut current = Vec::new();
    let mut open_question = None;
    for entry in timeline {
        let is_left_behind = rewinds.iter().any(|rewind| rewind.left_behind(entry));
        let is_current = entry.inserted_at >= since && !is_left_behind;
        let note = match entry.kind {
            EntryType::Question => {
                open_question = Some(entry.text.as_str());
                continue;
            }
            EntryType::Answer if is_left_behind => {
                write_out(entry, LEFT_BEHIND, open_question.take())
            }
            EntryType::ChangesRequested | EntryType::Steer | EntryType::Comment
                if is_left_behind && entry.author.kind == AuthorType::User =>
            {
                write_out(entry, LEFT_BEHIND, None)
            }
            _ if is_left_behind => continue,
            EntryType::Rewound => byline(entry, " · REWOUND") + REWOUND,
            EntryType::Answer => write_out(entry, " · ANSWER", open_question.take()),
            EntryType::ChangesRequested => request_for_changes(entry, comments, is_current),
            EntryType::Steer => write_out(entry, " · STEER", None),
            EntryType::Comment if entry.author.kind == AuthorType::User => {
                write_out(entry, "", None)
            }
            _ => continue,
        };
        if is_current {
            current.push(note);
        } else {
            earlier.push(note);
        }
    }
    PeoplesComments {
        discussion: paragraphs(&earlier).map(|all| text::tail(&all, DISCUSSION_BYTES).to_owned()),
        guidance: paragraphs(&current),
    }
}

fn write_out(entry: &TimelineEntry, tag: &str, question: Option<&str>) -> String {
    let mut note = byline(entry, tag);
    for line in question.unwrap_or_default().lines() {
        note += &format!("> {line}\n");
    }
    note + &entry.text
}

fn byline(entry: &TimelineEntry, tag: &str) -> String {
    format!("{} · {}{tag}\n", entry.author.name, entry.inserted_at)
}

/// A rejection's note, and then each of its comments with its id, its code and any reply.
fn request_for_changes(
    entry: &TimelineEntry,
    all_comments: &[ReviewComment],
    is_current: bool,
) -> String {
    let (note, _) = split_prose(&entry.text, entry.prose_bytes);
    let mut parts = Vec::new();
    if !note.is_empty() {
        parts.push(note.to_owned());
    }
    let mut lacks_a_reply = false;
    for comment in all_comments.iter().filter(|comment| comment.entry_id == entry.id) {
        parts.push(write_out_a_comment(comment));
        lacks_a_reply |= comment.reply.is_none();
    }
    if is_current && lacks_a_reply {
        parts.push(HOW_TO_REPLY.to_owned());
    }
    byline(entry, " · CHANGES REQUESTED") + &parts.join("\n\n")
}

fn write_out_a_comment(comment: &ReviewComment) -> String {
    let ReviewComment { id, place, body, .. } = comment;
    let mut text = format!("Comment {id} on {place}: {body}");
    if let Some(quote) = &comment.quote {
        text += &format!("\nIt is about the last of these lines of the diff:\n{}", fenced(quote));
    }
    if let Some(reply) = &comment.reply {
        text += &format!("\nAn agent has replied: {reply}");
    }
    text
}

fn paragraphs(notes: &[String]) -> Option<String> {
    if notes.is_empty() { None } else { Some(notes.join("\n\n")) }
}
