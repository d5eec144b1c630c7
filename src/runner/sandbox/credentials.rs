//! Takes the credentials out of URLs and out of package managers' settings.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

/// How a settings file is written.
#[derive(Clone, Copy, PartialEq)]
pub enum SettingsFormat {
    /// One setting a line, as in INI, TOML and YAML.
    Lines,
    /// Lines, where a setting that is named for a host is its credential.
    Bundler,
    /// Lines, where any name but Gradle's own may hold a credential.
    GradleProperties,
    Maven,
    /// It has no setting for a credential, though a URL in it may hold one.
    Plain,
}

static USER_IN_A_URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://([^/\s"'<>]*)@"#));
static CONDA_TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"(://[^/\s]+)/t/[\w-]{8,}"));
static SECRET_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let names = "_auth|authident|npmalwaysauth|tokens?|password|passwd|passphrase|secret|key|\
                 username|proxyuser|authorization";
    pattern(&format!(r#"(?:{names})["']?(?:\s*[=:]\s*|[\s(]+["'])(\S.*)"#))
});
static MAVEN_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[\w.-]*(?:username|password|passphrase|token|secret|key)";
    pattern(&format!(
        r"(?s)<servers>.*?</servers>|<{name}>[^<]*(?:<!\[CDATA\[.*?\]\]>)?\s*</{name}>"
    ))
});
static XML_COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<!--.*?-->"));

/// A pattern that ignores case and knows only ASCII, which is far quicker to build.
fn pattern(pattern: &str) -> Regex {
    let built = RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build();
    built.expect("a valid pattern")
}

/// Removes the user, password or token from each URL in a text.
pub fn strip_from_urls(text: &str) -> Cow<'_, str> {
    if !text.contains("://") || !(text.contains('@') || text.contains("/t/")) {
        return text.into();
    }
    let stripped = USER_IN_A_URL.replace_all(text.as_bytes(), |found: &Captures| {
        // This one is the same for everyone, and ssh needs it.
        if &found[1] == b"git" { found[0].to_vec() } else { b"://".to_vec() }
    });
    let stripped = CONDA_TOKEN.replace_all(&stripped, b"$1");
    Cow::Owned(String::from_utf8_lossy(&stripped).into_owned())
}

/// Removes the credentials from a settings file.
///
/// A setting that only names a variable stays if `is_set` says that commands have that variable.
pub fn strip(text: &str, format: SettingsFormat, is_set: impl Fn(&str) -> bool) -> String {
    let text = strip_from_urls(text);
    match format {
        SettingsFormat::Plain => text.into_owned(),
        SettingsFormat::Maven => strip_from_maven(&text),
        _ => {
            let lines = text.split_inclusive('\n');
            lines.filter(|line| !holds_a_credential(line, format, &is_set)).collect()
        }
    }
}

fn strip_from_maven(text: &str) -> String {
    if !MAVEN_SECRET.is_match(text.as_bytes()) {
        return text.to_owned();
    }
    // A tag in a comment could otherwise pair with one outside it.
    let text = XML_COMMENT.replace_all(text.as_bytes(), b"");
    String::from_utf8_lossy(&MAVEN_SECRET.replace_all(&text, b"")).into_owned()
}

fn holds_a_credential(line: &str, format: SettingsFormat, is_set: impl Fn(&str) -> bool) -> bool {
    let name = line.split([':', '=']).next().unwrap_or_default().trim();
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let is_secret_by_its_name = match format {
        SettingsFormat::Bundler => {
            name.contains("__")
                && !starts_with_any(&["BUNDLE_MIRROR__", "BUNDLE_BUILD__", "BUNDLE_GEM__"])
        }
        SettingsFormat::GradleProperties => {
            !name.is_empty() && !starts_with_any(&["#", "org.gradle.", "systemProp."])
        }
        _ => false,
    };
    let Some(setting) = SECRET_SETTING.captures(line.as_bytes()) else {
        return is_secret_by_its_name;
    };
    let value = String::from_utf8_lossy(&setting[1]);
    let names_a_passed_variable = variable_in(&value).is_some_and(is_set);
    !names_a_passed_variable
}

/// The name in a value that is just `${NAME}`.
fn variable_in(value: &str) -> Option<&str> {
    value.trim().trim_matches(['"', '\'']).strip_prefix("${")?.strip_suffix('}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(format: SettingsFormat, text: &str, expected: &str) {
        assert_eq!(strip(text, format, |name| name == "PASSED"), expected);
    }

    #[test]
    fn urls_lose_their_credentials_and_nothing_else() {
        for (url, expected) in [
            ("http://ann:p@ss@proxy:3128", "http://proxy:3128"),
            ("https://TOKEN@a/x,https://:pw@b/y,direct", "https://a/x,https://b/y,direct"),
            ("https://conda.example/t/ab-12345678/main", "https://conda.example/main"),
            ("ssh://git@host/index", "ssh://git@host/index"),
            ("https://registry.example/@scope/name", "https://registry.example/@scope/name"),
        ] {
            assert_eq!(strip_from_urls(url), expected);
        }
    }

    #[test]
    fn settings_lose_the_lines_that_hold_credentials() {
        check(
            SettingsFormat::Lines,
            "registry=https://r/\n//r/:_authToken=abc\n; //r/:_password=old\n_auth = abc\n\
             //s/:_authToken=${PASSED}\n//t/:_authToken=${WITHHELD}\n# put your token here\n",
            "registry=https://r/\n//s/:_authToken=${PASSED}\n# put your token here\n",
        );
        check(
            SettingsFormat::Lines,
            "[registries.a]\nindex = \"sparse+https://u:p@a/\"\ntoken = \"abc\"\n",
            "[registries.a]\nindex = \"sparse+https://a/\"\n",
        );
        check(SettingsFormat::Lines, "access-tokens = github.com=abc\ncores = 2\n", "cores = 2\n");
        check(SettingsFormat::Lines, "\"//r/:_authToken\" \"abc\"\n  npmAuthIdent: a:b\n", "");
        check(
            SettingsFormat::Bundler,
            "BUNDLE_GEMS__EXAMPLE__COM: \"a:b\"\nBUNDLE_JOBS: \"4\"\n",
            "BUNDLE_JOBS: \"4\"\n",
        );
        check(
            SettingsFormat::GradleProperties,
            "systemProp.http.proxyHost=p\nsystemProp.http.proxyPassword=x\nnexusPw=y\n",
            "systemProp.http.proxyHost=p\n",
        );
    }

    #[test]
    fn maven_keeps_its_mirrors_and_proxies() {
        check(
            SettingsFormat::Maven,
            "<!-- <servers> --><mirror><url>https://m</url></mirror>\
             <servers><server><password>a</password></server></servers>\
             <proxy><host>p</host><username>b</username><password><![CDATA[<c]]></password></proxy>\
             <gpg.passphrase>d</gpg.passphrase>",
            "<mirror><url>https://m</url></mirror><proxy><host>p</host></proxy>",
        );
    }
}
