//! Recognises secrets in text, and replaces them.

use std::cmp::Reverse;
use std::sync::LazyLock;

use itertools::Itertools;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

const MASK: &str = "[masked]";
/// The length of the shortest secret. Masking a value such as `true` would ruin ordinary output.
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

/// A URL up to its `@`. A password may hold characters that should have been escaped.
static URL_USERINFO: LazyLock<Regex> = LazyLock::new(|| {
    let user = r#"(?<user>[^\s/?#:"<>`]*)"#;
    let password = r#"(?::(?<password>[^\s/"<>`]*))?"#;
    Regex::new(&format!("(?<scheme>[A-Za-z0-9+]*)://{user}{password}@")).expect("a valid pattern")
});

/// Replaces known secrets, well-known shapes of token, and the sign-in part of any URL.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Masker {
    /// Longest first, so that a secret which holds another is masked whole.
    secrets: Vec<String>,
}

impl Masker {
    /// Masks these values, and those of the runner's own secret-looking variables.
    pub fn new(tokens: &[impl AsRef<str>]) -> Masker {
        let mut values: Vec<String> =
            tokens.iter().map(|token| token.as_ref().to_owned()).collect();
        for (name, value) in std::env::vars_os() {
            let value = value.to_string_lossy();
            values.extend(secrets_in_url(&value));
            if looks_secret(&name.to_string_lossy()) {
                values.push(value.into_owned());
            }
        }
        // Output is masked line by line, so a value of several lines is too.
        let lines = values.iter().flat_map(|value| value.lines()).map(str::trim);
        let secrets = lines
            .filter(|line| line.len() >= SECRET_CHARS_MIN)
            .sorted_by_key(|line| (Reverse(line.len()), *line))
            .dedup()
            .map(str::to_owned)
            .collect();
        Masker { secrets }
    }

    pub fn mask(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            if text.contains(secret) {
                text = text.replace(secret, MASK);
            }
        }
        let text = TOKEN_SHAPES.replace_all(&text, MASK);
        let mask_userinfo = |url: &Captures| {
            if names_only_an_account(url) {
                return url[0].to_owned();
            }
            format!("{}://{MASK}@", &url["scheme"])
        };
        URL_USERINFO.replace_all(&text, mask_userinfo).into_owned()
    }

    /// How much of an unfinished line may be the start of a secret.
    pub fn bytes_to_hold_back(&self) -> usize {
        match self.secrets.first() {
            Some(longest) => longest.len().max(TOKEN_BYTES_MAX),
            None => TOKEN_BYTES_MAX,
        }
    }
}

/// The passwords and tokens in a URL, or in each URL of a text, as written and as decoded.
pub fn secrets_in_url(url: &str) -> Vec<String> {
    let mut written = secrets_in_userinfo(url);
    written.extend(secrets_in_parameters(url));
    let mut secrets = Vec::new();
    for secret in written {
        if secret.is_empty() || is_a_stock_password(&secret) {
            continue;
        }
        let decoded = percent_decode_str(&secret).decode_utf8_lossy().into_owned();
        if decoded != secret {
            secrets.push(decoded);
        }
        secrets.push(secret);
    }
    secrets
}

/// The passwords and tokens that stand before the `@` of each URL.
fn secrets_in_userinfo(url: &str) -> Vec<String> {
    let mut written = Vec::new();
    for userinfo in URL_USERINFO.captures_iter(url) {
        if names_only_an_account(&userinfo) {
            continue;
        }
        let user = &userinfo["user"];
        match userinfo.name("password").map(|password| password.as_str()) {
            // Over HTTP, a token may stand where the user's name would.
            None | Some("" | "x-oauth-basic") if userinfo["scheme"].contains("http") => {
                written.push(user.to_owned());
            }
            // A password that is also the user's name is a word that ordinary output has too.
            Some(password) if password != user => written.push(password.to_owned()),
            _ => {}
        }
    }
    written
}

/// The values of the secret-looking parameters in the query of each URL.
fn secrets_in_parameters(url: &str) -> Vec<String> {
    static PARAMETER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"[?&;](\w+)=([^\s&;#"']+)"#).expect("a valid pattern"));
    let mut written = Vec::new();
    for address in url.split_whitespace().filter(|word| word.contains("://")) {
        for parameter in PARAMETER.captures_iter(address) {
            let (_, [name, value]) = parameter.extract();
            if looks_secret(name) {
                written.push(value.to_owned());
            }
        }
    }
    written
}

/// Whether a URL is like `ssh://git@host`, where what comes before the `@` is never a token.
fn names_only_an_account(url: &Captures) -> bool {
    let is_ssh = url["scheme"].split('+').any(|part| part.eq_ignore_ascii_case("ssh"));
    url.name("password").is_none() && (is_ssh || url["user"].is_empty())
}

/// Whether a value is one that development set-ups use, and that logs and commits have as a word.
pub(super) fn is_a_stock_password(value: &str) -> bool {
    ["password", "postgres", "changeme", "development", "localhost"].contains(&value)
}

/// Whether a variable's name says that it holds a secret.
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
    if name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    name.split('_').any(is_telling) || name.ends_with("_PWD")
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
    fn a_urls_sign_in_is_masked_however_short() {
        let cases: [(&str, &str, &[&str]); 10] = [
            ("http://TOKEN@host/a", "http://[masked]@host/a", &["TOKEN"]),
            ("redis://:short@host", "redis://[masked]@host", &["short"]),
            ("https://user:p%40w@host", "https://[masked]@host", &["p@w", "p%40w"]),
            ("https://user:p@w#@host/", "https://[masked]@host/", &["p@w#"]),
            ("https://TOKEN:x-oauth-basic@host", "https://[masked]@host", &["TOKEN"]),
            ("postgres://myproject:myproject@db", "postgres://[masked]@db", &[]),
            ("ssh://me:pw@host", "ssh://[masked]@host", &["pw"]),
            ("git+ssh://git@host/a git@host:a", "git+ssh://git@host/a git@host:a", &[]),
            ("https://host/@scope?to=a@b", "https://host/@scope?to=a@b", &[]),
            ("https://host/?api_key=abc&b=c", "https://host/?api_key=abc&b=c", &["abc"]),
        ];
        for (url, masked, secrets) in cases {
            assert_eq!(Masker::default().mask(url), masked);
            assert_eq!(secrets_in_url(url), secrets, "{url}");
        }
    }

    #[test]
    fn known_values_and_token_shapes_are_masked() {
        let text = format!("a hunter2hunter2 b ghp_{} task-{}", "x".repeat(36), "y".repeat(40));
        let expected = format!("a [masked] b [masked] task-{}", "y".repeat(40));
        assert_eq!(Masker::new(&["hunter2hunter2", "a"]).mask(&text), expected);
    }
}
