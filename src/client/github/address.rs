//! Finds the repository on GitHub that a clone belongs to.

use std::process::{Command, Stdio};

use super::error::{Error, Result};
use crate::model::forge::RepoAddress;

const PUBLIC_HOST: &str = "github.com";
/// Other names under which git reaches the public host.
const PUBLIC_HOST_ALIASES: [&str; 2] = ["ssh.github.com", "www.github.com"];

/// The repository that `GH_REPO` names, or else the one at a remote's URL.
pub fn find_repository(remote_url: Option<&str>) -> Result<RepoAddress> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let remote = remote_url.and_then(at_remote);
    choose(remote, variable("GH_REPO").as_deref(), variable("GH_HOST").as_deref())
}

fn choose(
    remote: Option<RepoAddress>,
    named: Option<&str>,
    named_host: Option<&str>,
) -> Result<RepoAddress> {
    let Some(named) = named else { return remote.ok_or(Error::NoRepository) };
    let host = named_host.or(remote.as_ref().map(RepoAddress::host)).unwrap_or(PUBLIC_HOST);
    let address = RepoAddress::parse(named, host).or_else(|| RepoAddress::of_remote(named));
    address.ok_or(Error::NoRepository)
}

fn at_remote(url: &str) -> Option<RepoAddress> {
    let written = RepoAddress::of_remote(url)?;
    let mut host = written.host().to_owned();
    let uses_ssh = !url.contains("://") || url.contains("ssh://");
    if uses_ssh && host != PUBLIC_HOST {
        host = host_behind_ssh_alias(&host).unwrap_or(host);
    }
    if PUBLIC_HOST_ALIASES.contains(&host.as_str()) {
        host = PUBLIC_HOST.to_owned();
    }
    RepoAddress::new(&host, written.owner(), written.name())
}

/// The `HostName` that ssh's settings give a name. People with two accounts have such aliases.
fn host_behind_ssh_alias(alias: &str) -> Option<String> {
    let output = Command::new("ssh").args(["-G", alias]).stdin(Stdio::null()).output().ok()?;
    let settings = String::from_utf8_lossy(&output.stdout);
    settings.lines().find_map(|line| line.strip_prefix("hostname ")).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remotes_host_holds_unless_a_repository_is_named_on_another() {
        let remote = Some("https://git.acme.example/acme/shop");
        for (url, named, host, expected) in [
            (remote, None, None, "git.acme.example/acme/shop"),
            (remote, None, Some("other.example"), "git.acme.example/acme/shop"),
            (remote, Some("a/b"), None, "git.acme.example/a/b"),
            (remote, Some("a/b"), Some("other.example"), "other.example/a/b"),
            (remote, Some("third.example/a/b"), Some("other.example"), "third.example/a/b"),
            (None, Some("a/b"), None, "github.com/a/b"),
            (None, Some("https://third.example/a/b"), None, "third.example/a/b"),
            (Some("https://www.github.com/a/b"), None, None, "github.com/a/b"),
        ] {
            let address = choose(url.and_then(at_remote), named, host).unwrap();
            assert_eq!(address.to_string(), expected);
        }
        assert!(matches!(choose(None, None, None), Err(Error::NoRepository)));
        assert!(matches!(choose(None, Some("shop"), None), Err(Error::NoRepository)));
    }
}
