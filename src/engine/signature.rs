//! Recognises a failure that has happened before, although its times and colours differ.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::text;

static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let colour = r"\x1b\[[0-9;?]*[A-Za-z]";
    let date = r"\b\d{4}-\d\d-\d\d[T ]?";
    let time = r"\d{1,2}:\d\d:\d\d([.,]\d+)?(Z|[+-]\d\d:?\d\d)?";
    let duration =
        r"\b(\d+h)?(\d+m)?\d+(\.\d+)? ?(ns|us|µs|ms|s|secs?|seconds?|m|mins?|minutes?)\b";
    let labelled_duration = r"duration_ms:? [\d.]+";
    Regex::new(&[colour, date, time, duration, labelled_duration].join("|"))
        .expect("a valid pattern")
});

/// A digest of a failure's detail, without its times and colours. The whole detail counts: two
/// failures often share their first screen and differ at the end.
pub fn of(detail: &str) -> String {
    text::digest(NOISE.replace_all(detail.trim(), "").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::of;

    #[test]
    fn times_durations_and_colours_do_not_count() {
        assert_eq!(
            of("2026-01-02T03:04:05.6Z \x1b[31mFAIL\x1b[0m login (12 ms) in 1m3.5s"),
            of("2027-11-12T13:14:15Z FAIL login (340 ms) in 0.25s")
        );
    }

    #[test]
    fn anything_else_does_even_at_the_very_end() {
        let start = "compiling\n".repeat(5000);
        assert_ne!(of(&format!("{start}expected 1")), of(&format!("{start}expected 2")));
        assert_ne!(of("login.rs:10:15 failed"), of("login.rs:11:15 failed"));
    }
}
