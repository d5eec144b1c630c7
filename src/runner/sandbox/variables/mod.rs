//! Changes the runner's variables into those that make sense inside the sandbox.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::layout::Layout;
use super::paths::{is_within, resolve};
use super::{Policy, Variables, credentials};

/// The variables that name a place to write in. Without one, a tool uses `$HOME` or `$TMPDIR`.
const WRITTEN_PLACES: &[&str] = &[
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
    "XDG_BIN_HOME",
    "XDG_RUNTIME_DIR",
    "TMP",
    "TEMP",
    "HISTFILE",
    "CARGO_HOME",
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_INSTALL_ROOT",
    "SCCACHE_DIR",
    "CCACHE_DIR",
    "GOPATH",
    "GOBIN",
    "GOCACHE",
    "GOMODCACHE",
    "GOTMPDIR",
    "npm_config_cache",
    "NPM_CONFIG_CACHE",
    "npm_config_prefix",
    "NPM_CONFIG_PREFIX",
    "YARN_CACHE_FOLDER",
    "YARN_GLOBAL_FOLDER",
    "PNPM_HOME",
    "COREPACK_HOME",
    "BUN_INSTALL",
    "BUN_INSTALL_CACHE_DIR",
    "DENO_DIR",
    "NODE_COMPILE_CACHE",
    "CYPRESS_CACHE_FOLDER",
    "PIP_CACHE_DIR",
    "PIPX_HOME",
    "PIPX_BIN_DIR",
    "PYTHONUSERBASE",
    "PYTHONPYCACHEPREFIX",
    "UV_CACHE_DIR",
    "UV_PROJECT_ENVIRONMENT",
    "POETRY_CACHE_DIR",
    "WORKON_HOME",
    "PRE_COMMIT_HOME",
    "CONDA_PKGS_DIRS",
    "HF_HOME",
    "GRADLE_USER_HOME",
    "MAVEN_USER_HOME",
    "MAVEN_CONFIG",
    "COURSIER_CACHE",
    "GEM_HOME",
    "GEM_SPEC_CACHE",
    "BUNDLE_PATH",
    "BUNDLE_USER_HOME",
    "BUNDLE_APP_CONFIG",
    "COMPOSER_HOME",
    "NUGET_PACKAGES",
    "DOTNET_CLI_HOME",
    "MIX_HOME",
    "HEX_HOME",
    "PUB_CACHE",
    "DOCKER_CONFIG",
    "GNUPGHOME",
];

/// The variables that lead to a socket, each with what comes before the socket's path.
const SOCKETS: [(&str, &str); 7] = [
    ("SSH_AUTH_SOCK", ""),
    ("GPG_AGENT_INFO", ""),
    ("TMUX", ""),
    ("DOCKER_HOST", "unix://"),
    ("CONTAINER_HOST", "unix://"),
    ("DBUS_SESSION_BUS_ADDRESS", "unix:path="),
    ("DBUS_SYSTEM_BUS_ADDRESS", "unix:path="),
];

/// The variables that are of use only with the person's own terminal or agents.
const OF_THE_PERSONS_SESSION: [&str; 4] =
    ["SSH_AGENT_PID", "GPG_TTY", "GNOME_KEYRING_CONTROL", "TMUX_PANE"];

/// The variables that name certificates to trust, or other files that tools only read.
const READ_PLACES: &[&str] = &[
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NIX_SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "npm_config_cafile",
    "NPM_CONFIG_CAFILE",
    "HTTPLIB2_CA_CERTS",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
    "LOCALE_ARCHIVE",
];

/// A variable with one of these in its name holds the URL of a proxy or a registry.
const URL_WORDS: [&str; 7] =
    ["PROXY", "INDEX", "REGISTR", "MIRROR", "FIND_LINKS", "CHANNEL", "DIST_SERVER"];

pub fn text<'a>(variables: &'a Variables, name: &str) -> Option<&'a str> {
    variables.get(OsStr::new(name))?.to_str()
}

/// A variable's value, if it is an absolute path.
pub fn path(variables: &Variables, name: &str) -> Option<PathBuf> {
    let path = Path::new(variables.get(OsStr::new(name))?);
    path.is_absolute().then(|| path.to_owned())
}

/// The absolute paths in a variable that is a list of them.
pub fn paths(variables: &Variables, name: &str) -> Vec<PathBuf> {
    let Some(list) = variables.get(OsStr::new(name)) else { return Vec::new() };
    std::env::split_paths(list).filter(|path| path.is_absolute()).collect()
}

pub fn set(variables: &mut Variables, name: &str, value: impl AsRef<OsStr>) {
    variables.insert(name.into(), value.as_ref().to_owned());
}

pub fn remove(variables: &mut Variables, name: &str) {
    variables.remove(OsStr::new(name));
}

/// The files that variables name for tools to read.
pub fn read_places(variables: &Variables) -> Vec<PathBuf> {
    READ_PLACES.iter().flat_map(|name| paths(variables, name)).collect()
}

/// Removes the variables that would send a tool to a place that the policy refuses.
pub fn remove_refused(variables: &mut Variables, policy: &Policy) {
    for name in WRITTEN_PLACES {
        if paths(variables, name).iter().any(|place| !policy.may_write(&resolve(place))) {
            remove(variables, name);
        }
    }
    for (name, before_path) in SOCKETS {
        let Some(address) = text(variables, name) else { continue };
        let is_refused = match address.strip_prefix(before_path) {
            Some(rest) => {
                let socket = rest.split([',', ':', ';']).next().unwrap_or_default();
                !policy.may_connect(&resolve(socket.as_ref()))
            }
            None => address.starts_with("unix:"),
        };
        if is_refused {
            remove(variables, name);
        }
    }
    for name in OF_THE_PERSONS_SESSION {
        remove(variables, name);
    }
}

/// Takes the credentials out of proxies' and registries' URLs. Returns the names of those changed.
pub fn strip_credentials(variables: &mut Variables, passed: &[String]) -> Vec<String> {
    let mut changed = Vec::new();
    for (name, value) in variables {
        let name = name.to_string_lossy().into_owned();
        let in_capitals = name.to_ascii_uppercase();
        if passed.contains(&name) || !URL_WORDS.iter().any(|word| in_capitals.contains(word)) {
            continue;
        }
        let mut original = value.to_string_lossy().into_owned();
        // A proxy may be given with no scheme, which then is this one.
        if in_capitals.ends_with("_PROXY") && original.contains('@') && !original.contains("://") {
            original.insert_str(0, "http://");
        }
        let stripped = credentials::strip_from_urls(&original);
        if stripped != original {
            *value = stripped.into_owned().into();
            changed.push(name);
        }
    }
    changed
}

/// Points tools at the home and the temporary folder, as the command sees them.
pub fn set_folders(variables: &mut Variables, home: &Path, temporary: &Path) {
    set(variables, "HOME", home);
    set(variables, "TMPDIR", temporary);
    // Java reads neither of those.
    add_java_property(variables, "JAVA_TOOL_OPTIONS", "user.home", home);
    add_java_property(variables, "JAVA_TOOL_OPTIONS", "java.io.tmpdir", temporary);
}

/// Has build tools start servers of the job's own.
///
/// They would otherwise hand their work, over the network, to another job's server, which cannot
/// reach this tree, or to the person's, which is outside the sandbox.
pub fn keep_build_servers_apart(variables: &mut Variables, temporary: &Path) {
    set(variables, "SCCACHE_SERVER_UDS", temporary.join("sccache.sock"));
    let daemons = temporary.join("gradle-daemons");
    add_java_property(variables, "GRADLE_OPTS", "org.gradle.daemon.registry.base", &daemons);
}

/// Adds a property to the end of a variable of options. Of two with one name, Java takes the later.
fn add_java_property(variables: &mut Variables, name: &str, property: &str, folder: &Path) {
    let mut option = format!("-D{property}={}", folder.display());
    if option.contains([' ', '\'']) {
        option = format!("\"{option}\"");
    }
    let options = format!("{} {option}", text(variables, name).unwrap_or_default());
    set(variables, name, options.trim_start());
}

/// Follows each folder on `PATH` that is below the real home with the same folder in `home`, which
/// is where `cargo install` and the like now put programs.
pub fn add_home_to_path(variables: &mut Variables, layout: &Layout, home: &Path) -> Result<()> {
    let Some(list) = variables.get(OsStr::new("PATH")) else { return Ok(()) };
    let mut folders = Vec::new();
    for folder in std::env::split_paths(list) {
        let in_home = layout.name_in_home(&folder).map(|name| home.join(name));
        let is_relays = is_within(&resolve(&folder), &layout.hidden);
        folders.push(folder);
        folders.extend(in_home.filter(|_| !is_relays));
    }
    // pip turns to this folder when it finds its own installation read-only.
    let user_programs = home.join(".local/bin");
    if !folders.contains(&user_programs) {
        folders.push(user_programs);
    }
    let list: OsString = std::env::join_paths(folders)
        .with_context(|| format!("{} cannot be on PATH", home.display()))?;
    set(variables, "PATH", list);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(pairs: &[(&str, &str)]) -> Variables {
        pairs.iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn only_variables_that_lead_to_refused_places_are_removed() {
        let kept = [
            ("CARGO_TARGET_DIR", "build"),
            ("GOCACHE", "/allowed/go"),
            ("SSH_AUTH_SOCK", "/agent"),
            ("DOCKER_HOST", "tcp://builder:2375"),
        ];
        let mut all = variables(&kept);
        all.extend(variables(&[
            ("CARGO_HOME", "/home/ann/.cargo"),
            ("DBUS_SESSION_BUS_ADDRESS", "unix:abstract=/x,guid=1"),
            ("CONTAINER_HOST", "unix:///podman.sock"),
        ]));
        let policy = Policy {
            write: vec!["/allowed".into()],
            sockets: vec!["/agent".into()],
            ..Policy::default()
        };
        remove_refused(&mut all, &policy);
        assert_eq!(all, variables(&kept));
    }

    #[test]
    fn proxies_and_registries_lose_their_credentials_unless_they_are_passed() {
        let mut all = variables(&[
            ("https_proxy", "ann:pw@proxy:3128"),
            ("PIP_INDEX_URL", "https://ann:pw@index/simple"),
            ("GOPROXY", "https://ann:pw@go"),
        ]);
        let changed = strip_credentials(&mut all, &["GOPROXY".to_owned()]);
        assert_eq!(changed, ["PIP_INDEX_URL", "https_proxy"]);
        let expected = variables(&[
            ("https_proxy", "http://proxy:3128"),
            ("PIP_INDEX_URL", "https://index/simple"),
            ("GOPROXY", "https://ann:pw@go"),
        ]);
        assert_eq!(all, expected);
    }
}
