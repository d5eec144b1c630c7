//! Gathers the secrets that the clone is known to hold, so that they can be masked.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::masker::{Masker, is_a_stock_password, looks_secret, secrets_in_url};
use crate::repo::Repo;

/// Makes a masker for all the secrets that are known in a clone.
///
/// Those are `tokens`, the runner's own secret variables, the credentials in the clone's addresses,
/// and the secrets in the checkout's `.env` files: the ignored ones, and any that is `copied`.
pub fn masker_for_clone(repo: &Repo, copied: &[String], tokens: &[&str]) -> Result<Masker> {
    let mut secrets: Vec<String> = tokens.iter().map(ToString::to_string).collect();
    for address in repo.addresses()? {
        secrets.extend(secrets_in_url(&address));
    }
    for name in repo.ignored_files()?.iter().chain(copied) {
        let path = repo.root.join(name);
        if Path::new(name).file_name().is_some_and(is_dotenv) && path.is_file() {
            match std::fs::read(&path) {
                Ok(bytes) => secrets.extend(secrets_in_dotenv(&bytes)),
                // What the runner cannot read, it cannot leak.
                Err(error) => log::debug!("Could not read {}: {error}", path.display()),
            }
        }
    }
    Ok(Masker::new(&secrets))
}

/// Whether a file with this name holds variables, and is not a template for such a file.
fn is_dotenv(file_name: impl AsRef<OsStr>) -> bool {
    const TEMPLATES: [&str; 8] =
        ["example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema"];
    let name = file_name.as_ref().to_string_lossy().to_lowercase();
    let holds_variables = name.ends_with(".env")
        || name.contains(".env.")
        || [".envrc", ".env-", ".env_"].iter().any(|start| name.starts_with(start));
    holds_variables && !name.split(['.', '-', '_']).any(|word| TEMPLATES.contains(&word))
}

/// The secrets in a file such as `.env`: the values of secret-looking names, and those in any URL.
///
/// A parser such as `dotenvy` would miss some: it rejects a line that it does not know, skips a key
/// that is commented out, and replaces what follows a `$`. Each value is cut at its escapes, so that
/// its parts are found however the program that reads the file treats those.
fn secrets_in_dotenv(bytes: &[u8]) -> Vec<String> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\.").expect("a valid pattern"));
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        let value = r#""((?:\\(?s:.)|[^"\\])*)"|'([^']*)'|`([^`]*)`|(.*?)(?:[ \t]#.*)?$"#;
        let pattern = format!(r"(?mR)(?:(\w+)[ \t]*=|^[ \t]*(\w+):[ \t])[ \t]*(?:{value})");
        Regex::new(&pattern).expect("a valid pattern")
    });
    // This goes by a byte order mark if there is one, as Windows tools write UTF-16.
    let (file, _, _) = encoding_rs::UTF_8.decode(bytes);
    let mut secrets = Vec::new();
    for setting in SETTING.captures_iter(&file) {
        // Two groups take part in a match: one for the name, and one for the value.
        let groups = setting.iter().skip(1).flatten().map(|group| group.as_str());
        if let Some((name, value)) = groups.collect_tuple()
            && looks_secret(name)
        {
            secrets.extend(ESCAPE.split(value.trim()).map(str::to_owned));
        }
    }
    secrets.extend(secrets_in_url(&file));
    secrets.retain(|secret| !secret.is_empty() && !is_a_stock_password(secret));
    secrets
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_in_a_file_however_it_is_written() {
        assert_eq!(secrets_in_dotenv(b"PASS=pa$word\nKEY=a b"), ["pa$word", "a b"]);
        let file = "\u{feff}PASS=one\r\nPORT=80\nexport API_KEY = \"t # wo\" # note\n\
                    TOKEN='th=ree'\nSECRET=four # note";
        assert_eq!(secrets_in_dotenv(file.as_bytes()), ["one", "t # wo", "th=ree", "four"]);
        let file = "KEY=\"two\nlines\"\nA_KEY=\"es\\\"caped\\nhere\"\nPASS=tab\t# note";
        assert_eq!(
            secrets_in_dotenv(file.as_bytes()),
            ["two\nlines", "es", "caped", "here", "tab"]
        );
    }

    #[test]
    fn secrets_are_found_in_comments_urls_and_other_encodings() {
        let file =
            "# Note: OLD_KEY=one\nA_TOKEN: two\nDB=postgres://app:three@db\nPASSWORD=postgres\n";
        assert_eq!(secrets_in_dotenv(file.as_bytes()), ["one", "two", "three"]);
        let utf16: Vec<u8> =
            "\u{feff}KEY=one\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(secrets_in_dotenv(&utf16), ["one"]);
        assert_eq!(secrets_in_dotenv(b"# caf\xe9\rKEY=one\rPORT=80"), ["one"]);
    }

    #[test]
    fn a_file_of_variables_is_known_by_its_name() {
        for name in [".env", ".env.local", "prod.env", ".envrc", ".env-test", "app.env.local"] {
            assert!(is_dotenv(name), "{name}");
        }
        for name in [".env.example", "sample.env", ".env.local.dist", "env.rs", ".environment"] {
            assert!(!is_dotenv(name), "{name}");
        }
    }
}
