//! Reads a command's variables, and changes them into those that make sense inside the sandbox.

mod folders;
mod withheld;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub use self::folders::{add_home_to_path, keep_build_servers_apart, set_folders};
pub use self::withheld::{remove_refused, strip_credentials};

/// The environment variables that a command starts with.
pub type Variables = BTreeMap<OsString, OsString>;

/// The variables that name certificates to trust, or other files that tools only read.
const FILES_TO_READ: &[&str] = &[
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

/// A variable's value, if it is UTF-8.
pub fn text<'a>(variables: &'a Variables, name: &str) -> Option<&'a str> {
    variables.get(OsStr::new(name))?.to_str()
}

/// A variable's value, if it is an absolute path.
pub fn path(variables: &Variables, name: &str) -> Option<PathBuf> {
    let path = Path::new(variables.get(OsStr::new(name))?);
    if path.is_absolute() { Some(path.to_owned()) } else { None }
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
pub fn files_to_read(variables: &Variables) -> Vec<PathBuf> {
    FILES_TO_READ.iter().flat_map(|name| paths(variables, name)).collect()
}
