//! Small operations on people's and agents' text.

use std::io::{self, BufRead};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

/// Shows control characters as visible symbols, so that text cannot drive a terminal.
pub fn printable(text: &str) -> String {
    const CONTROL_PICTURES: u32 = 0x2400;
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + u32::from(c)).unwrap_or(c),
        // These reorder the text around them, which can disguise a line under review.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        c if c.is_control() => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    text.replace("\r\n", "\n").chars().map(visible).collect()
}

/// As [`printable`], for a file's name, in which a line end or a tab could pass for another row.
pub fn printable_name(name: &str) -> String {
    printable(&name.replace('\n', "\u{240a}").replace('\t', "\u{2409}"))
}

/// The start of a text, cut between characters.
pub fn head(text: &str, bytes_max: usize) -> &str {
    &text[..text.floor_char_boundary(bytes_max)]
}

/// The end of a text, cut between characters.
pub fn tail(text: &str, bytes_max: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes_max))..]
}

/// A text with each run of white space as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The first line that is not blank, cut to fit.
pub fn first_line(text: &str, chars_max: usize) -> String {
    let line = text.trim().lines().next().unwrap_or_default();
    match line.char_indices().nth(chars_max) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

/// A sentence with its first letter in lower case, to follow its subject.
pub fn uncapitalised(text: &str) -> String {
    let mut chars = text.chars();
    match chars.next() {
        Some(first) => format!("{}{}", first.to_lowercase(), chars.as_str()),
        None => String::new(),
    }
}

/// Makes a person's text one segment of a path, or one value in a query.
pub fn segment(text: &str) -> String {
    const KEPT: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(text, KEPT).to_string()
}

/// Whether a text is a web address that is safe to put in an `href`.
pub fn is_a_link(text: &str) -> bool {
    (text.starts_with("https://") || text.starts_with("http://"))
        && text.len() <= 2048
        && !text.contains(char::is_whitespace)
}

pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse::<std::net::IpAddr>()
            .is_ok_and(|ip| ip.is_loopback())
}

/// A cost to the cent, or finer where that would show it as nothing.
pub fn dollars(cost: f64) -> String {
    let decimals = if 0.0 < cost && cost < 0.01 { 4 } else { 2 };
    format!("${cost:.decimals$}")
}

/// Whether this could have come from [`digest`].
pub fn is_a_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn short_sha(sha: &str) -> &str {
    head(sha, 8)
}

/// A number with its noun: `1 card`, `2 cards`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Says that a list is cut short. `total` is `None` where it would be slow to count the rest.
pub fn cut_short(shown: usize, total: Option<usize>, noun: &str) -> String {
    match total {
        Some(total) => format!("Showing {shown} of {}.", count(total, noun)),
        None => format!("Showing {}, and there are more.", count(shown, noun)),
    }
}

/// Words as they are listed in a sentence, such as `title, spec and plan`.
pub fn list(words: &[&str]) -> String {
    match words {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => words.concat(),
    }
}

/// The first few names, and how many more there are.
pub fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 10;
    let shown = names[..names.len().min(SHOWN)].join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The next step after a name that is not among `choices`.
pub fn suggest<'a>(name: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    const CHOICES_LISTED_MAX: usize = 40;
    let choices: Vec<&str> = choices.into_iter().collect();
    let name = head(name, 100).to_lowercase();
    let distance = |choice: &str| strsim::damerau_levenshtein(&name, &choice.to_lowercase());
    let allowed = (name.len() / 3).clamp(1, 3);
    let near = choices.iter().filter(|choice| choice.len().abs_diff(name.len()) <= allowed);
    match near.min_by_key(|choice| distance(choice)).filter(|nearest| distance(nearest) <= allowed)
    {
        Some(nearest) => format!("Did you mean {nearest:?}?"),
        None if choices.is_empty() => "There are none yet.".to_owned(),
        None if choices.len() > CHOICES_LISTED_MAX => {
            format!("It is none of the {}.", choices.len())
        }
        None => format!("Choose from: {}.", choices.join(", ")),
    }
}

/// A number of bytes in MB or GB.
pub fn size(bytes: u64) -> String {
    let megabytes = bytes as f64 / 1e6;
    if megabytes < 1000.0 {
        format!("{megabytes:.1} MB")
    } else {
        format!("{:.1} GB", megabytes / 1000.0)
    }
}

/// As [`digest`], of all that can be read, and how much that was.
pub fn digest_of(source: impl io::Read) -> io::Result<(String, u64)> {
    let mut source = io::BufReader::with_capacity(64 * 1024, source);
    let mut hash = Sha256::new();
    let mut bytes = 0;
    while let chunk @ [_, ..] = source.fill_buf()? {
        let length = chunk.len();
        hash.update(chunk);
        source.consume(length);
        bytes += length as u64;
    }
    Ok((hex::encode(hash.finalize()), bytes))
}

/// The SHA-256 of `bytes`, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_visible() {
        assert_eq!(
            printable("a\x1b[2J\r\nb\tc\rd\u{9b}\u{202e}é"),
            "a␛[2J\nb\tc␍d\u{fffd}\u{fffd}é"
        );
    }

    #[test]
    fn cuts_fall_on_character_boundaries() {
        assert_eq!((head("aéb", 2), tail("aéb", 2)), ("a", "b"));
        assert_eq!(first_line("\n éééé\nmore", 2), "éé…");
    }

    #[test]
    fn a_near_miss_is_suggested_and_a_far_one_lists_the_choices() {
        assert_eq!(suggest("reveiw", ["Code", "Review"]), "Did you mean \"Review\"?");
        assert_eq!(suggest("QA", ["Code", "Review"]), "Choose from: Code, Review.");
    }
}
