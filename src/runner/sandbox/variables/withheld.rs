//! Takes from a command the variables that it cannot use, and the credentials in the others.

use super::{paths, remove, text};
use crate::runner::sandbox::paths::resolve;
use crate::runner::sandbox::{Policy, Variables, credentials};

/// The variables that name a place to write in. Without one, a tool uses `$HOME` or `$TMPDIR`.
const FOLDERS_TO_WRITE: &[&str] = &[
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
    "MISE_CACHE_DIR",
    "MISE_CONFIG_DIR",
    "MISE_STATE_DIR",
    "HOMEBREW_CACHE",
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

/// The variables in which mise and direnv keep an encoded copy of all that they set, secrets too.
const COPIES_OF_OTHERS: [&str; 3] = ["__MISE_DIFF", "__MISE_SESSION", "DIRENV_DIFF"];

/// A variable with one of these in its name holds the URL of a proxy or a registry.
const URL_WORDS: [&str; 7] =
    ["PROXY", "INDEX", "REGISTR", "MIRROR", "FIND_LINKS", "CHANNEL", "DIST_SERVER"];

/// Removes the variables that would send a tool to a place that the policy refuses, and those
/// that belong to the person's own shell.
pub fn remove_refused(variables: &mut Variables, policy: &Policy) {
    for name in FOLDERS_TO_WRITE {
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
    for name in OF_THE_PERSONS_SESSION.into_iter().chain(COPIES_OF_OTHERS) {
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
            ("__MISE_DIFF", "eAFrXpyf"),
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
