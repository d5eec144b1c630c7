//! Prepares cards' text and people's queries for the full-text index.
//!
//! SQLite splits text into words at spaces and punctuation, which Chinese, Japanese and Thai do not
//! put between words. So each character of such a script is indexed as a word, and a query asks for
//! its characters in a row.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

/// The start of Unicode's first supplementary area for private use.
const PRIVATE_USE: u32 = 0xF0000;

/// Adds the SQL function `searchable`, which turns a text into what is indexed for it.
pub fn add_the_sql_function(connection: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
    connection.create_scalar_function("searchable", 1, flags, |call| {
        Ok(searchable(&call.get::<String>(0)?))
    })
}

/// The FTS5 query for cards that have all of these words.
pub fn query(words: &str) -> String {
    let mut phrases = Vec::new();
    // Each is quoted, so that nothing a person types is read as FTS5's query syntax.
    for word in words.split(|c: char| c.is_whitespace() || c == '"' || c == '\0') {
        // No indexed word goes on past such a character, and a prefix is slower to look up.
        let is_complete = word.ends_with(|c| as_a_word(c).is_some());
        let prefix_mark = if is_complete { "" } else { "*" };
        phrases.push(format!("\"{}\"{prefix_mark}", searchable(word)));
    }
    phrases.join(" ")
}

fn searchable(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        match as_a_word(character) {
            Some(word) => spaced.extend([' ', word, ' ']),
            None => spaced.push(character),
        }
    }
    spaced
}

/// The word that is indexed for a character, if its script is written without spaces.
/// Stored indexes depend on this, so a change needs a migration that indexes cards again.
fn as_a_word(character: char) -> Option<char> {
    match character {
        // Han and its repetition marks, kana and bopomofo.
        '\u{3005}'..='\u{3007}'
        | '\u{3040}'..='\u{312F}'
        | '\u{31F0}'..='\u{31FF}'
        | '\u{3400}'..='\u{9FFF}'
        | '\u{F900}'..='\u{FAFF}'
        | '\u{FF66}'..='\u{FF9F}'
        | '\u{20000}'..='\u{3FFFF}' => Some(character),
        // Thai, Lao, Burmese and Khmer. Their vowels and tones are combining marks, which SQLite
        // would drop. It keeps characters for private use.
        '\u{0E00}'..='\u{0EFF}' | '\u{1000}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' => {
            char::from_u32(PRIVATE_USE + u32::from(character))
        }
        _ => None,
    }
}
