//! Where a repository is on a forge.

use std::fmt;

/// A repository's host, owner and name. Each is safe to put in a URL or a file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RepoAddress {
    host: String,
    owner: String,
    name: String,
}

impl RepoAddress {
    pub fn new(host: &str, owner: &str, name: &str) -> Option<RepoAddress> {
        let is_valid = is_a_name(host) && is_a_name(owner) && is_a_name(name);
        if !is_valid || host.starts_with('-') {
            return None;
        }
        let host = host.to_lowercase();
        Some(RepoAddress { host, owner: owner.to_owned(), name: name.to_owned() })
    }

    /// Reads `HOST/OWNER/NAME`, or `OWNER/NAME` on the given host.
    pub fn parse(text: &str, default_host: &str) -> Option<RepoAddress> {
        match text.split('/').collect::<Vec<_>>()[..] {
            [owner, name] => RepoAddress::new(default_host, owner, name),
            [host, owner, name] => RepoAddress::new(host, owner, name),
            _ => None,
        }
    }

    /// Reads a git remote's URL. A folder, or a path that is not `OWNER/NAME`, gives `None`.
    pub fn of_remote(url: &str) -> Option<RepoAddress> {
        let (authority, path) = match url.split_once("://") {
            Some((_scheme, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let host_and_port = authority.rsplit('@').next()?;
        let host = host_and_port.split(':').next()?;
        let path = path.trim_matches('/');
        let (owner, name) = path.strip_suffix(".git").unwrap_or(path).split_once('/')?;
        RepoAddress::new(host, owner, name)
    }

    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for RepoAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.owner, self.name)
    }
}

fn is_a_name(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    !matches!(text, "" | "." | "..") && text.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_remote_gives_its_host_owner_and_name() {
        for url in [
            "https://git.acme.example/acme/shop",
            "https://me:secret@Git.Acme.example:8443/acme/shop.git/",
            "ssh://git@git.acme.example:22/acme/shop.git",
            "git@git.acme.example:acme/shop.git",
            "git.acme.example:/acme/shop",
        ] {
            let address = RepoAddress::of_remote(url).unwrap();
            assert_eq!(address.to_string(), "git.acme.example/acme/shop", "{url}");
        }
    }

    #[test]
    fn a_folder_or_a_strange_path_is_no_address() {
        for url in [
            "../remote.git",
            "/srv/a:b/c",
            "file:///acme/shop",
            "https://host.example/shop",
            "https://host.example/a/b/c",
            "https://host.example/../shop",
            "-oProxyCommand:acme/shop",
        ] {
            assert_eq!(RepoAddress::of_remote(url), None, "{url}");
        }
    }
}
