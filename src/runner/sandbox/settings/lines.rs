//! Reads and drops the lines of a settings file that would not work inside the sandbox.

use std::path::PathBuf;

/// The settings that name a folder to write in. Inside, the tool's default in `$HOME` is used.
const WRITTEN_FOLDERS: &[&str] = &[
    "prefix",
    "cache",
    "cache-dir",
    "cache-folder",
    "cacheFolder",
    "globalFolder",
    "store-dir",
    "target-dir",
    "build-dir",
    "GOPATH",
    "GOBIN",
    "GOCACHE",
    "GOMODCACHE",
    "GOTMPDIR",
    "BUNDLE_PATH",
];

/// The settings that name a file of certificates to trust.
const CERTIFICATE_FILES: [&str; 6] =
    ["cafile", "cainfo", "cert", "ssl_verify", "httpsCaFilePath", "BUNDLE_SSL_CA_CERT"];

/// The tables of Cargo's settings that are about registries and proxies.
const CARGO_TABLES: [&str; 5] = ["source", "registries", "registry", "http", "net"];

/// The name and value of a line's setting, without quotes.
fn setting_on(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().split_once(['=', ':', ' '])?;
    Some((name.trim_matches('"'), value.trim_matches([' ', '=', '"', '\''])))
}

/// Removes the settings that name a folder outside the sandbox to write in.
pub fn without_written_folders(text: &str) -> String {
    let names_one = |line: &str| {
        setting_on(line)
            .is_some_and(|(name, value)| WRITTEN_FOLDERS.contains(&name) && value.starts_with('/'))
    };
    let mut text: String = text.split_inclusive('\n').filter(|line| !names_one(line)).collect();
    const MAVEN_END: &str = "</localRepository>";
    if let Some(start) = text.find("<localRepository>")
        && let Some(length) = text[start..].find(MAVEN_END)
    {
        text.replace_range(start..start + length + MAVEN_END.len(), "");
    }
    text
}

/// The files of certificates that the settings name.
pub fn certificate_files(text: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for (name, value) in text.lines().filter_map(setting_on) {
        let path = PathBuf::from(value);
        if CERTIFICATE_FILES.contains(&name) && path.is_absolute() {
            files.push(path);
        }
    }
    files
}

/// The part of Cargo's settings that is about registries and proxies.
///
/// Cargo also finds the person's file from below, and would join each list in it to its copy.
pub fn cargos_registry_tables(text: &str) -> String {
    let mut kept = String::new();
    let mut is_in_a_kept_table = false;
    for line in text.split_inclusive('\n') {
        if let Some(header) = line.trim_start().strip_prefix('[') {
            let table = header.split(['.', ']']).next().unwrap_or_default();
            is_in_a_kept_table = CARGO_TABLES.contains(&table.trim());
        }
        if is_in_a_kept_table {
            kept += line;
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn a_copy_names_no_folder_outside_to_write_in() {
        let text = "prefix=/home/ann/.npm-global\ncache=~/.cache/npm\ntarget-dir = \"/big\"\n\
                    <localRepository>/m2</localRepository>\ncafile=/home/ann/ca.pem\n";
        assert_eq!(
            without_written_folders(text),
            "cache=~/.cache/npm\n\ncafile=/home/ann/ca.pem\n"
        );
        assert_eq!(certificate_files(text), [Path::new("/home/ann/ca.pem")]);
    }

    #[test]
    fn cargos_copy_has_only_registries_and_proxies() {
        let kept = "[source.crates-io]\nreplace-with = \"mirror\"\n[http]\nproxy = \"p\"\n";
        let text = format!("[alias]\nb = [\"build\"]\n{kept}[build]\njobs = 2\n");
        assert_eq!(cargos_registry_tables(&text), kept);
    }
}
