//! Finds secrets by their shapes. It says where one is, and never what it is.

use std::collections::HashSet;

use itertools::Itertools;

use crate::model::diff::FileDiff;
use crate::model::evidence::pattern::Pattern;
use crate::model::evidence::project_files::FileRole;
use crate::model::protocol::CommitSummary;
use crate::model::text;

/// One kind of secret.
struct Shape {
    name: &'static str,
    /// It captures the part that is random.
    pattern: Pattern,
    /// Tests and documents are full of made-up values of this shape.
    is_often_made_up: bool,
}

const fn issued(name: &'static str, pattern: &'static [&'static str]) -> Shape {
    Shape { name, pattern: Pattern::new(pattern), is_often_made_up: false }
}

const fn generic(name: &'static str, pattern: &'static [&'static str]) -> Shape {
    Shape { name, pattern: Pattern::new(pattern), is_often_made_up: true }
}

static SHAPES: [Shape; 13] = [
    issued("a key of Relay's", &[r"\brly_[a-z]+_([0-9a-f]{48})"]),
    issued("an AWS access key", &[r"\b(?:AKIA|ASIA)([A-Z2-7]{16})\b"]),
    issued("a GitHub token", &[r"\bgh[pousr]_([A-Za-z0-9]{36,})", r"\bgithub_pat_(\w{50,})"]),
    issued("a GitLab token", &[r"\bglpat-([\w-]{20,})"]),
    issued(
        "a Slack token",
        &[r"\bxox[abeprs]-([\w-]{20,})", r"hooks\.slack\.com/services/([\w/]{40,})"],
    ),
    issued("a Stripe key", &[r"\b[sr]k_live_([A-Za-z0-9]{20,})"]),
    issued("a Google API key", &[r"\bAIza([\w-]{35})"]),
    issued(
        "a model provider's key",
        &[r"\bsk-(?:ant|proj|svcacct|or)-([\w-]{32,})", r"\b(?:sk-|hf_)([A-Za-z0-9]{34,})"],
    ),
    issued("a package registry's token", &[r"\bnpm_([A-Za-z0-9]{36})", r"\bpypi-(AgE[\w-]{50,})"]),
    issued("a SendGrid key", &[r"\bSG\.([\w-]{22}\.[\w-]{43})"]),
    generic("a private key", &[r"PRIVATE KEY-----(?:\\r|\\n| )*([A-Za-z0-9+/]{40,})"]),
    generic("a password in a URL", &[r"\b[a-z][a-z0-9+]*://[\w.%-]*:([\w.%!*+=~-]{10,})@"]),
    generic(
        "a password or a key",
        &[
            r#"(?i:secret|passw(?:or)?d|token|(?:api|access|secret|private)[_-]?key)["']? ?(?::=|=>|[:=]) ?["']([\w+/=.!@#%^&*~-]{16,})["']"#,
            r"^\s*(?:export |- )?[A-Z_]*(?:SECRET|PASSWORD|TOKEN|_KEY)(?:=|: )([\w+/=.!@#%^&*~-]{16,})\s*$",
        ],
    ),
];

/// The first line of a private key, whose body is on the lines below.
static KEY_HEADER: Pattern = Pattern::new(&[r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----"]);
static KEY_BODY: Pattern = Pattern::new(&[r"^\W*[A-Za-z0-9+/]{40,}", "^Proc-Type: "]);

static PLACEHOLDER: Pattern = Pattern::new(&[
    "(?i)example|sample|dummy|fake|placeholder|change_?me|your|secret|password|test|xxxx|12345|abcde",
]);

/// A sentence for each added line of a file that holds a secret which the file did not have.
pub fn in_a_file(file: &FileDiff, role: FileRole) -> Vec<String> {
    let has_examples = role == FileRole::Test || is_prose(&file.path);
    let removed = file.lines.iter().filter(|line| line.old.is_some() && line.new.is_none());
    let old_secrets: HashSet<&str> =
        removed.filter_map(|line| find(line.text, has_examples)).map(|(_, value)| value).collect();
    let mut sentences = Vec::new();
    for (index, line) in file.lines.iter().enumerate() {
        let (None, Some(number)) = (line.old, line.new) else { continue };
        let mut below = file.lines[index + 1..].iter().take(3).map(|line| line.text);
        let name = match find(line.text, has_examples) {
            Some((name, value)) if !old_secrets.contains(value) => name,
            None if role != FileRole::Test && starts_a_key(line.text, &mut below) => {
                "a private key"
            }
            _ => continue,
        };
        sentences.push(format!("Line {number} holds what looks like {name}."));
    }
    sentences
}

/// A sentence for each commit whose message holds a secret.
pub fn in_messages(commits: &[CommitSummary]) -> Vec<String> {
    let mut sentences = Vec::new();
    for commit in commits {
        let lines: Vec<&str> = commit.message.lines().collect();
        let found = lines.iter().enumerate().find_map(|(index, line)| {
            let is_a_key = starts_a_key(line, &mut lines[index + 1..].iter().copied().take(3));
            if is_a_key { Some("a private key") } else { find(line, false).map(|(name, _)| name) }
        });
        if let Some(name) = found {
            let sha = text::short_sha(commit.git_sha.as_str());
            sentences.push(format!("The message of commit {sha} holds what looks like {name}."));
        }
    }
    sentences
}

/// Whether a text has the shape of a secret, even of one that is plainly made up.
pub fn may_be_in(text: &str) -> bool {
    KEY_BODY.is_match(text) && looks_random(text) && !text.contains(['_', ' '])
        || SHAPES.iter().any(|shape| shape.pattern.is_match(text))
}

/// The name and the value of the first secret in a line.
fn find(line: &str, has_examples: bool) -> Option<(&'static str, &str)> {
    let mut shapes = SHAPES.iter().filter(|shape| !(has_examples && shape.is_often_made_up));
    shapes.find_map(|shape| {
        let is_real = |value: &&str| {
            let is_made_up = PLACEHOLDER.is_match(value) || value.bytes().unique().count() < 8;
            !is_made_up && (!shape.is_often_made_up || looks_random(value))
        };
        Some((shape.name, shape.pattern.captures(line).find(is_real)?))
    })
}

fn starts_a_key<'a>(line: &str, below: &mut impl Iterator<Item = &'a str>) -> bool {
    KEY_HEADER.is_match(line) && below.any(|line| KEY_BODY.is_match(line))
}

/// Whether letters and digits alternate more often than they do in a name.
fn looks_random(value: &str) -> bool {
    let pairs = value.bytes().filter(u8::is_ascii_alphanumeric).tuple_windows();
    pairs.filter(|(one, next)| one.is_ascii_digit() != next.is_ascii_digit()).count() >= 3
}

fn is_prose(path: &str) -> bool {
    [".md", ".mdx", ".rst", ".adoc"].iter().any(|extension| path.ends_with(extension))
}
