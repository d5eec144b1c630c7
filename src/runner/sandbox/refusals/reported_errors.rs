//! Reads a failed command's output for what it says went wrong. It looks at nothing but the text.
//!
//! A card is blocked on what is found here, so where the output is in doubt nothing is found.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::input::limits::KIB;
use crate::model::text;

const OUTPUT_READ_BYTES: usize = 64 * KIB;
/// How many lines before an error may say what it is about, as Cargo's "Caused by" does.
const CONTEXT_LINES: usize = 4;

static DENIED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)permission denied|operation not permitted|\bEACCES\b|\bEPERM\b|AccessDenied")
});
static MISSING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)no such file|\bENOENT\b|NoSuchFileException|FileNotFound|: not found$")
});
/// A registry has refused a download. Only package managers' own words count, since many a test is
/// about a 401 too.
static UNAUTHORIZED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)npm (error|ERR!) code (E40[137]|ENEEDAUTH)|ERR_PNPM_FETCH_40[137]|YN0041",
        r"|(https?://|transfer|download|fetch|index).*\b40[137]\b.{0,3}(unauthorized|forbidden|proxy)",
        r"|HTTP error 40[137] while getting|40[137] Error, Credentials|User for \S+:",
        r"|HTTP response from .* got 40[137]\b|no token found for|status code: 40[137], reason",
        r"|Received status code 40[137] from server|authentication is required for",
        r"|CondaHTTPError: HTTP 40[137]|407 Proxy Authentication",
    ))
});
static SSH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"Permission denied \(publickey|Host key verification failed|Error connecting to agent",
        r"|connection to your authentication agent|ssh-agent authentication",
    ))
});
static DOCKER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)connect to the docker (daemon|api)|valid docker environment",
        r"|working container runtime|error while fetching server api version",
        r"|(EACCES|permission denied).*docker\.sock|docker\.sock.*permission denied",
    ))
});
/// Java could not attach to a running Java, as Mockito does. It uses `/tmp` whatever it is told.
static JAVA_ATTACH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"Could not self-attach to current VM|Unable to open socket file \S*/\.java_pid",
        r"|MockitoInitializationException",
        r"|Could not initialize plugin: interface org\.mockito\.plugins\.MockMaker",
    ))
});
static WARNING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)warn|\bnotice\b|\bnote:|\bdebug\b|\binfo\b|ignor|skipp|falling back|continuing")
});
static ERROR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)error|\bERR\b|fatal|exception|panic|\bfail"));
/// A test or a compiler has found something wrong with the code.
static OWN_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"AssertionError|AssertionFailed|ERR_ASSERTION|(?i:assertion .*failed)|^E +assert ",
        r"|(?i:\bexpected\b.*\b(got|but|found|to (be|equal))\b)|^\s*Expected:|\bgot\b.*\bwant\b",
        r"|error\[E\d+\]|error TS\d+|SyntaxError|COMPILATION ERROR|: undefined: ",
    ))
});
static TEST_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"FAIL|^\s*not ok|✖|✗|^ERROR: |= ERRORS =|(?i:\btests? failed|\d+ (failed|failing))")
});
/// What a tool prints only because something that it ran has failed.
static EPILOGUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)^\s*$|^g?make(\[\d+\])?: |^npm (error|ERR!)|^fatal: |exit(ed with)? (code|status)",
        r"|correct access rights|and the repository exists|docker .*--help",
    ))
});
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"['"`‘](\.{0,2}/[^'"`’\n]+)['"`’]|(?:^|[\s=(\[])(\.{0,2}/[^\s'"`:,;()\[\]]+)"#)
});
static WRITING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)writ|creat|mkdir|mkd?s?temp|touch|remov|unlink|renam|install|chmod|\block")
});

/// What a line of output says went wrong.
#[derive(Debug, PartialEq)]
pub enum ReportedError {
    Denied { path: String, is_a_write: bool },
    Missing { path: String },
    Unauthorized,
    Ssh,
    Docker,
    JavaAttach,
}

/// The errors that the command seems to have failed for, the last one first.
pub fn find(output: &str) -> Vec<ReportedError> {
    let printable = without_colours(text::tail(output, OUTPUT_READ_BYTES));
    let lines: Vec<_> = printable.lines().collect();
    let mut errors = Vec::new();
    // No test that needs to attach can pass, whatever else has failed.
    if JAVA_ATTACH.is_match(&printable) {
        errors.push(ReportedError::JavaAttach);
    }
    if lines.iter().any(|line| OWN_FAILURE.is_match(line) && !DENIED.is_match(line)) {
        return errors;
    }
    for index in (0..lines.len()).rev() {
        if let Some(error) = error_at(&lines, index)
            && is_the_cause(&lines, index)
        {
            errors.push(error);
        }
    }
    errors
}

fn error_at(lines: &[&str], index: usize) -> Option<ReportedError> {
    let line = lines[index];
    if DOCKER.is_match(line) {
        return Some(ReportedError::Docker);
    }
    if SSH.is_match(line) {
        return Some(ReportedError::Ssh);
    }
    if UNAUTHORIZED.is_match(line) {
        return Some(ReportedError::Unauthorized);
    }
    let is_denied = DENIED.is_match(line);
    if !is_denied && !MISSING.is_match(line) {
        return None;
    }
    let subject = with_context(lines, index).iter().rev().find(|line| PATH.is_match(line))?;
    let path = last_path(subject)?;
    if is_denied {
        return Some(ReportedError::Denied {
            path,
            is_a_write: WRITING.is_match(&words_of(subject)),
        });
    }
    Some(ReportedError::Missing { path })
}

/// Whether a line is why the command failed, and not something that it went on from.
fn is_the_cause(lines: &[&str], index: usize) -> bool {
    let report = with_context(lines, index);
    if report.iter().any(|line| WARNING.is_match(&words_of(line))) {
        return false;
    }
    let later = &lines[index + 1..];
    if later.iter().all(|line| EPILOGUE.is_match(line)) {
        // A test that had failed before it printed this may have failed for anything.
        return is_an_error(report) || !lines[..index].iter().any(|line| ERROR.is_match(line));
    }
    if lines[..index].iter().any(|line| TEST_FAILURE.is_match(line)) {
        let follows_its_test = index > 0 && lines[index - 1].contains("--- FAIL");
        return is_an_error(report) || follows_its_test;
    }
    is_an_error(report) && !later.iter().any(|line| TEST_FAILURE.is_match(line))
}

fn is_an_error(report: &[&str]) -> bool {
    report.iter().any(|line| ERROR.is_match(&words_of(line)))
}

/// A line, after those that it continues if it is an indented cause with no path of its own.
fn with_context<'a>(lines: &'a [&'a str], index: usize) -> &'a [&'a str] {
    let line = lines[index];
    if PATH.is_match(line) || !line.starts_with(' ') {
        return &lines[index..=index];
    }
    &lines[index.saturating_sub(CONTEXT_LINES)..=index]
}

/// The last path on a line. Any before it say who was refused, as a shell names its script.
fn last_path(line: &str) -> Option<String> {
    let found = PATH.captures_iter(line).last()?;
    let path = found.get(1).or(found.get(2))?;
    Some(path.as_str().trim_end_matches('.').to_owned())
}

/// A line without its paths, whose names may hold any word.
fn words_of(line: &str) -> String {
    PATH.replace_all(line, " ").into_owned()
}

fn without_colours(output: &str) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*m"));
    COLOUR.replace_all(output, "").into_owned()
}

fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}
