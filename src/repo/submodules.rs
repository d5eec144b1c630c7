//! Copies of the submodules that the base names. They are fetched with the person's credentials,
//! and trees fill their submodules from them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::config::{ConfigEntry, last_value};
use super::launcher::Launcher;
use super::url::without_credentials;
use super::{Git, Repo};
use crate::model::ids::CommitId;
use crate::model::text;

/// A submodule that the base names, at any depth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Submodule {
    pub name: String,
    /// From the top of the tree.
    pub path: PathBuf,
    /// Its address, as git in a tree works it out.
    pub url: String,
    pub mirror: PathBuf,
}

/// The folder of the runner's copies of submodules. Only the runner writes it.
pub struct SubmoduleMirrors {
    pub folder: PathBuf,
    pub launcher: Arc<dyn Launcher>,
    /// How long a submodule's remote may be silent.
    pub silence_max: Duration,
}

/// A repository whose submodules are being listed.
struct Superproject<'a> {
    repo: &'a Repo,
    url: &'a str,
    path: &'a Path,
    /// The commit whose `.gitmodules` gives the addresses.
    base: &'a CommitId,
    /// Another commit, whose own commits of those submodules are wanted too.
    wanted: &'a CommitId,
}

/// One submodule, as `.gitmodules` has it.
struct GitmodulesEntry {
    name: String,
    path: String,
    url: String,
}

impl Repo {
    pub fn has_submodules(&self, commit: &CommitId) -> Result<bool> {
        Ok(self.object_at(commit, ".gitmodules")?.is_some())
    }
}

impl SubmoduleMirrors {
    /// Lists the submodules of `base`, and fetches what it and `wanted` need of them. `url` is the
    /// clone's remote, from which a relative address starts.
    pub fn update(
        &self,
        repo: &Repo,
        url: &str,
        base: &CommitId,
        wanted: &CommitId,
    ) -> Result<Vec<Submodule>> {
        self.update_those_of(&Superproject { repo, url, path: Path::new(""), base, wanted })
    }

    fn update_those_of(&self, parent: &Superproject) -> Result<Vec<Submodule>> {
        let mut submodules = Vec::new();
        for entry in parent.gitmodules()? {
            submodules.extend(self.update_one(parent, &entry)?);
        }
        Ok(submodules)
    }

    /// Fetches one submodule. Returns it, followed by those that are inside it.
    fn update_one(&self, parent: &Superproject, entry: &GitmodulesEntry) -> Result<Vec<Submodule>> {
        let GitmodulesEntry { name, path, .. } = entry;
        let Some(base) = parent.submodule_commit(parent.base, path)? else { return Ok(Vec::new()) };
        let url = resolve_url(parent.url, &entry.url);
        let persons_url = parent.repo.setting(&format!("submodule.{name}.url"))?;
        let source = persons_url.as_ref().unwrap_or(&url);
        let mirror = self.open(parent.repo, &url)?;
        self.fetch(&mirror, source, &base)
            .with_context(|| format!("Could not fetch the submodule {path}"))?;

        let mut wanted = parent.submodule_commit(parent.wanted, path)?.unwrap_or(base.clone());
        // The card's own commit of a submodule may be only in its tree.
        if let Err(error) = self.fetch(&mirror, source, &wanted) {
            log::info!("The submodule {path} has no commit {wanted} to fetch. {error:#}");
            wanted = base.clone();
        }

        let path = parent.path.join(path);
        let as_a_parent =
            Superproject { repo: &mirror, url: &url, path: &path, base: &base, wanted: &wanted };
        let nested = self.update_those_of(&as_a_parent)?;
        let url = without_credentials(&url);
        let mut submodules = vec![Submodule { name: name.clone(), path, url, mirror: mirror.root }];
        submodules.extend(nested);
        Ok(submodules)
    }

    fn open(&self, parent: &Repo, url: &str) -> Result<Repo> {
        let name = text::digest(without_credentials(url));
        let folder = self.folder.join(text::head(&name, 16));
        if !folder.join("config").exists() {
            std::fs::create_dir_all(&folder)?;
            let format = parent.object_format_option()?;
            Git::at(&folder).run(&["init", "--quiet", "--bare", "--template=", &format])?;
        }
        Ok(Repo { root: folder.clone(), common_dir: folder, settings_cache: None })
    }

    fn fetch(&self, mirror: &Repo, url: &str, commit: &CommitId) -> Result<()> {
        let is_fetched = || -> Result<bool> {
            Ok(mirror.has_commit(commit)? && mirror.is_held_by_a_ref(commit)?)
        };
        if is_fetched()? {
            return Ok(());
        }
        // The address is from a file, so git allows only the protocols that it does for a submodule.
        let git = Git::at(&mirror.root)
            .through(Arc::clone(&self.launcher))
            .with_variable("GIT_DIR", &mirror.root)
            .with_variable("GIT_PROTOCOL_FROM_USER", "0");
        let fetch = |refspecs: &[&str]| {
            let mut fetch =
                vec!["fetch", "--progress", "--no-prune", "--no-write-fetch-head", "--", url];
            fetch.extend(refspecs);
            git.transfer(url, self.silence_max, &fetch, &[])
        };
        fetch(&["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])?;
        if !is_fetched()? {
            fetch(&[&format!("{commit}:refs/heads/relay/{commit}")])?;
        }
        Ok(())
    }
}

impl Superproject<'_> {
    /// The submodules in the base's `.gitmodules`, less those that git is told not to update.
    fn gitmodules(&self) -> Result<Vec<GitmodulesEntry>> {
        let Some(file) = self.repo.object_at(self.base, ".gitmodules")? else {
            return Ok(Vec::new());
        };
        let listing = self.repo.git().output(&["config", "--list", "-z", "--blob", &file])?;
        let settings = ConfigEntry::list(&listing);
        let mut entries = Vec::new();
        for setting in &settings {
            let ("submodule", Some(name), "path") = setting.parts() else { continue };
            let value_of = |key: &str| last_value(&settings, &format!("submodule.{name}.{key}"));
            if let Some(url) = value_of("url")
                && value_of("update") != Some("none")
            {
                let path = setting.value.trim_end_matches('/').to_owned();
                entries.push(GitmodulesEntry { name: name.to_owned(), path, url: url.to_owned() });
            }
        }
        Ok(entries)
    }

    /// The submodule's commit that one of this repository's commits names at a path.
    fn submodule_commit(&self, commit: &CommitId, path: &str) -> Result<Option<CommitId>> {
        let Some(id) = self.repo.object_at(commit, path)? else { return Ok(None) };
        Ok(Some(id.parse()?))
    }
}

/// A submodule's address. One that begins with `./` or `../` is from that of its parent.
fn resolve_url(parent: &str, mut url: &str) -> String {
    if !url.starts_with("./") && !url.starts_with("../") {
        return url.to_owned();
    }
    let mut start = parent.trim_end_matches('/');
    let mut separator = "/";
    loop {
        if let Some(rest) = url.strip_prefix("./") {
            url = rest;
        } else if let Some(rest) = url.strip_prefix("../") {
            url = rest;
            let end = start.rfind('/').or(start.rfind(':')).unwrap_or(0);
            separator = if start[end..].starts_with(':') { ":" } else { "/" };
            start = &start[..end];
        } else {
            return format!("{start}{separator}{}", url.trim_end_matches('/'));
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_relative_address_is_from_the_parents() {
        for (parent, url, expected) in [
            ("https://host/team/app.git", "../lib.git", "https://host/team/lib.git"),
            ("https://host/team/app/", "./lib", "https://host/team/app/lib"),
            ("git@host:team/app.git", "../../other/lib", "git@host:other/lib"),
            ("/srv/app.git", "../lib", "/srv/lib"),
            ("/srv/app.git", "https://host/lib", "https://host/lib"),
        ] {
            assert_eq!(super::resolve_url(parent, url), expected);
        }
    }
}
