//! Brings the person's registry and proxy settings along, without their credentials.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::credentials::{self, Format};
use super::furnishings::{Furnishings, read_if_there};
use super::layout::Layout;
use super::paths::{entries, is_within, leads_through, resolve};
use super::policy::Mount;
use super::{Variables, variables};
use crate::client::home::write_private;
use crate::model::text;

/// The files that are copied into a home, each with the variables that name another in its place.
const COPIED: &[(&str, Format, &[&str])] = &[
    (".npmrc", Format::Lines, &["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"]),
    (".yarnrc", Format::Lines, &[]),
    (".yarnrc.yml", Format::Lines, &[]),
    (".config/pnpm/rc", Format::Lines, &[]),
    (".bunfig.toml", Format::Lines, &[]),
    (".pip/pip.conf", Format::Lines, &[]),
    (".config/pip/pip.conf", Format::Lines, &["PIP_CONFIG_FILE"]),
    (".config/uv/uv.toml", Format::Lines, &["UV_CONFIG_FILE"]),
    (".cargo/config.toml", Format::Lines, &[]),
    (".cargo/config", Format::Lines, &[]),
    (".config/go/env", Format::Lines, &["GOENV"]),
    (".m2/settings.xml", Format::Maven, &[]),
    (".m2/toolchains.xml", Format::Maven, &[]),
    (".gradle/gradle.properties", Format::GradleProperties, &[]),
    (".gradle/init.gradle", Format::Lines, &[]),
    (".gradle/init.gradle.kts", Format::Lines, &[]),
    (".bundle/config", Format::Bundler, &["BUNDLE_USER_CONFIG"]),
    (".gemrc", Format::Lines, &[]),
    (".condarc", Format::Lines, &["CONDARC"]),
    (".mambarc", Format::Lines, &["MAMBARC"]),
    (".tool-versions", Format::Plain, &[]),
    (".config/mise/config.toml", Format::Lines, &[]),
];

/// The folder each of whose files is copied too.
const GRADLE_SCRIPTS: &str = ".gradle/init.d";

/// The files that tools look for in each folder above a project.
///
/// Trees lie below the real home, so a tool sees these there, and may fail if it cannot read one.
const FOUND_FROM_BELOW: &[(&str, Format)] = &[
    (".cargo/config.toml", Format::Lines),
    (".cargo/config", Format::Lines),
    (".npmrc", Format::Lines),
    (".yarnrc", Format::Lines),
    (".yarnrc.yml", Format::Lines),
    (".config/mise/config.toml", Format::Lines),
    ("mise.toml", Format::Lines),
    (".mise.toml", Format::Lines),
    ("uv.toml", Format::Lines),
    ("pyproject.toml", Format::Lines),
    ("setup.cfg", Format::Lines),
    ("tox.ini", Format::Lines),
    ("pytest.ini", Format::Lines),
    (".editorconfig", Format::Plain),
    (".gitignore", Format::Plain),
    (".ignore", Format::Plain),
    (".tool-versions", Format::Plain),
    (".python-version", Format::Plain),
    (".node-version", Format::Plain),
    (".nvmrc", Format::Plain),
    (".ruby-version", Format::Plain),
    (".java-version", Format::Plain),
    (".go-version", Format::Plain),
    ("rust-toolchain", Format::Plain),
    ("rust-toolchain.toml", Format::Plain),
    ("rustfmt.toml", Format::Plain),
    (".rustfmt.toml", Format::Plain),
    ("clippy.toml", Format::Plain),
    (".clippy.toml", Format::Plain),
    ("Cargo.toml", Format::Plain),
    ("go.work", Format::Plain),
    ("package.json", Format::Plain),
    ("tsconfig.json", Format::Plain),
    (".browserslistrc", Format::Plain),
    (".prettierrc", Format::Plain),
    (".prettierrc.json", Format::Plain),
    (".eslintrc", Format::Plain),
    (".eslintrc.json", Format::Plain),
    ("ruff.toml", Format::Plain),
    (".ruff.toml", Format::Plain),
    (".rubocop.yml", Format::Plain),
    (".clang-format", Format::Plain),
];

/// The files that hold nothing but credentials for registries.
const NEVER_COPIED: [&str; 3] = [".cargo/credentials.toml", ".cargo/credentials", ".netrc"];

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

/// What a command needs so that the person's settings work for it.
#[derive(Default)]
pub struct Settings {
    pub readable: Vec<PathBuf>,
    /// Cleaned copies, each to be shown in place of the person's file.
    pub mounts: Vec<Mount>,
    /// The person's files whose credentials it does not get.
    pub withheld: Vec<PathBuf>,
    /// What jobs are allowed to write. A file there is not trusted to say what they may read.
    writable: Vec<PathBuf>,
}

impl Settings {
    pub fn new(writable: Vec<PathBuf>) -> Settings {
        Settings { writable, ..Settings::default() }
    }

    /// Adds copies of the person's settings to a home.
    pub fn copy(&mut self, layout: &Layout, variables: &mut Variables, home: &mut Furnishings) {
        for (name, format, named_by) in COPIED {
            let mut source = layout.in_real_home(name, variables);
            for variable in *named_by {
                if let Some(named) = variables::path(variables, variable) {
                    source = Some(named);
                    variables::remove(variables, variable);
                }
            }
            if let Some(source) = source {
                self.copy_one(name.as_ref(), &source, *format, variables, home);
            }
        }
        if let Some(scripts) = layout.in_real_home(GRADLE_SCRIPTS, variables) {
            for script in entries(&scripts) {
                let name = Path::new(GRADLE_SCRIPTS).join(script.file_name());
                self.copy_one(&name, &script.path(), Format::Lines, variables, home);
            }
        }
        for name in NEVER_COPIED {
            self.withheld.extend(layout.in_real_home(name, variables).filter(|path| path.exists()));
        }
    }

    /// Lets in the files that tools find from below. One that needs cleaning is covered with a
    /// cleaned copy if there can be mounts, and is otherwise refused if it holds a credential.
    pub fn let_in(
        &mut self,
        layout: &Layout,
        variables: &Variables,
        can_mount: bool,
        is_allowed: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        let Some(real_home) = &layout.real_home else { return Ok(()) };
        for (name, format) in FOUND_FROM_BELOW {
            let Some(original) = self.read_text(&real_home.join(name)) else { continue };
            let path = resolve(&real_home.join(name));
            if is_allowed(&path) || layout.is_off_limits(&path) {
                continue;
            }
            let stripped = strip_credentials(&original, *format, variables);
            let cleaned = without_written_folders(&stripped);
            if cleaned != original && can_mount {
                let copy = layout.homes.join("cleaned").join(text::digest(&cleaned));
                if !copy.exists() {
                    write_private(&copy, cleaned.as_bytes())?;
                }
                self.mounts.push(Mount { source: copy, target: path });
            } else if stripped == original {
                self.readable.push(path);
            }
        }
        Ok(())
    }

    fn copy_one(
        &mut self,
        name: &Path,
        source: &Path,
        format: Format,
        variables: &Variables,
        home: &mut Furnishings,
    ) {
        let Some(original) = self.read_text(source) else { return };
        let stripped = strip_credentials(&original, format, variables);
        if stripped != original {
            self.withheld.push(source.to_owned());
        }
        self.readable.extend(certificate_files(&stripped));
        let mut copy = without_written_folders(&stripped);
        if name.starts_with(".cargo") {
            copy = cargos_registry_tables(&copy);
        }
        home.write(name, copy);
    }

    /// Reads a file of the person's, unless a job could have written it.
    fn read_text(&self, path: &Path) -> Option<String> {
        let content = read_if_there(path)?;
        if leads_through(path, &self.writable) || is_within(&resolve(path), &self.writable) {
            return None;
        }
        Some(String::from_utf8_lossy(&content).into_owned())
    }
}

fn strip_credentials(text: &str, format: Format, variables: &Variables) -> String {
    credentials::strip(text, format, |name| variables::text(variables, name).is_some())
}

/// The name and value of a line's setting, without quotes.
fn setting_on(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().split_once(['=', ':', ' '])?;
    Some((name.trim_matches('"'), value.trim_matches([' ', '=', '"', '\''])))
}

fn without_written_folders(text: &str) -> String {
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

fn certificate_files(text: &str) -> Vec<PathBuf> {
    let settings = text.lines().filter_map(setting_on);
    let named = settings.filter(|(name, _)| CERTIFICATE_FILES.contains(name));
    named.map(|(_, value)| PathBuf::from(value)).filter(|path| path.is_absolute()).collect()
}

/// Cargo also finds the person's file from below, and would join each list in it to its copy.
fn cargos_registry_tables(text: &str) -> String {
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
