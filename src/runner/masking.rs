//! Keeps secrets out of what leaves the runner. It guards against accidents, not against intent.

use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "[masked]";
/// Masking a shorter value, such as `true`, would shred ordinary output.
const SECRET_CHARS_MIN: usize = 8;
const TOKEN_BYTES_MAX: usize = 512;

static TOKEN_SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"rly_[a-z]+_[0-9a-f]{48}",
        r"(?-u:\b)sk-[A-Za-z0-9_-]{32,}",
        r"gh[pousr]_[A-Za-z0-9]{36,}",
        r"github_pat_[A-Za-z0-9_]{22,}",
        r"glpat-[A-Za-z0-9_-]{20,}",
        r"xox[abeprs]-[A-Za-z0-9-]{10,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}",
        r"AIza[A-Za-z0-9_-]{35}",
        r"npm_[A-Za-z0-9]{36}",
    ];
    Regex::new(&shapes.join("|")).expect("a valid pattern")
});

static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(://[^\s:/@]*:)[^\s/@]{8,}@").expect("a valid pattern"));

#[derive(Clone)]
pub struct Masker {
    /// Longest first, so that a secret which holds another is masked whole.
    secrets: Vec<String>,
}

impl Masker {
    /// Masks these values, and those of the runner's own secret-looking variables.
    pub fn new(tokens: &[&str]) -> Masker {
        let variables =
            std::env::vars_os().filter(|(name, _)| looks_secret(&name.to_string_lossy()));
        let values = variables.map(|(_, value)| value.to_string_lossy().into_owned());
        let values: Vec<_> = values.chain(tokens.iter().map(ToString::to_string)).collect();
        // Output is masked line by line, so a value of several lines is too.
        let lines = values.iter().flat_map(|value| value.lines()).map(str::trim);
        let mut secrets: Vec<_> =
            lines.filter(|line| line.len() >= SECRET_CHARS_MIN).map(str::to_owned).collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Masker { secrets }
    }

    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        URL_PASSWORD
            .replace_all(&TOKEN_SHAPES.replace_all(&text, MASK), format!("${{1}}{MASK}@"))
            .into_owned()
    }

    /// How much of an unfinished line may be the start of a secret.
    pub fn bytes_to_hold_back(&self) -> usize {
        self.secrets.first().map_or(0, String::len).max(TOKEN_BYTES_MAX)
    }
}

/// The values that a file such as `.env` gives to secret-looking names. Each is cut at its escapes,
/// so that its parts are found however the program that reads the file treats those.
pub fn secrets_in(file: &str) -> impl Iterator<Item = &str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\.").expect("a valid pattern"));
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        let value = r#""((?:\\(?s:.)|[^"\\])*)"|'([^']*)'|`([^`]*)`|(.*?)(?:[ \t]#.*)?$"#;
        Regex::new(&format!(r"(?m)(\w+)[ \t]*=[ \t]*(?:{value})")).expect("a valid pattern")
    });
    let secret = SETTING.captures_iter(file).filter(|setting| looks_secret(&setting[1]));
    let values = secret.filter_map(|setting| setting.iter().skip(2).flatten().next());
    values.flat_map(|value| ESCAPE.split(value.as_str().trim()))
}

pub fn looks_secret(name: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "KEY",
        "TOKEN",
        "SECRET",
        "SECRETS",
        "PASSWORD",
        "PASSWD",
        "PASSPHRASE",
        "CREDENTIAL",
        "CREDENTIALS",
    ];
    let name = name.to_ascii_uppercase();
    let is_telling = |word: &str| {
        matches!(word, "PAT" | "PASS") || ENDINGS.iter().any(|ending| word.ends_with(ending))
    };
    // Git's numbered settings come in pairs, and git refuses to run with half of one.
    !name.starts_with("GIT_CONFIG_KEY_")
        && (name.split('_').any(is_telling) || name.ends_with("_PWD"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_secret_by_its_words() {
        for name in [
            "OPENAI_API_KEY",
            "GH_TOKEN",
            "PGPASSWORD",
            "aws_secret_access_key",
            "GITHUB_PAT",
            "MYSQL_PWD",
        ] {
            assert!(looks_secret(name), "{name}");
        }
        for name in [
            "PATH",
            "PWD",
            "KEYBOARD_LAYOUT",
            "GIT_CONFIG_KEY_0",
            "SSH_AUTH_SOCK",
            "MAX_THINKING_TOKENS",
        ] {
            assert!(!looks_secret(name), "{name}");
        }
    }

    #[test]
    fn secrets_are_found_in_a_file_however_it_is_written() {
        let file = "\u{feff}PASS=one\r\nPORT=80\nexport API_KEY = \"t # wo\" # note\nTOKEN='th=ree'\nSECRET=four # note";
        assert_eq!(secrets_in(file).collect::<Vec<_>>(), ["one", "t # wo", "th=ree", "four"]);
        let file = "KEY=\"two\nlines\"\nA_KEY=\"es\\\"caped\\nhere\"\nPASS=tab\t# note";
        assert_eq!(
            secrets_in(file).collect::<Vec<_>>(),
            ["two\nlines", "es", "caped", "here", "tab"]
        );
    }

    #[test]
    fn known_values_and_token_shapes_are_masked() {
        let text = format!("a hunter2hunter2 b ghp_{} task-{}", "x".repeat(36), "y".repeat(40));
        let expected = format!("a [masked] b [masked] task-{}", "y".repeat(40));
        assert_eq!(Masker::new(&["hunter2hunter2", "a"]).mask(&text), expected);
    }
}
