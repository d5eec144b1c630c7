//! Gives a CLI's sandboxed jobs private folders in place of the person's own.
//!
//! A private folder lies outside the jobs' shared `$HOME`, so that other CLIs' jobs cannot read the
//! sign-in in it. `$HOME` has a link to it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::credentials::CliCredentials;
use super::grants::ReadGrants;
use super::person::PersonEnvironment;
use super::settings;
use super::sign_in::{self, SignInCopy, SignInSyncer};
use crate::client::home::create_private_folder;
use crate::model::harness::Harness;
use crate::model::harness::sandbox::CliFolder;
use crate::model::text;
use crate::repo::JobFolder;

/// What one sandboxed command of a CLI is granted. Its sign-in is kept in step with the person's
/// until this is dropped.
pub struct CliAccess {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub variables: Vec<(OsString, OsString)>,
    _syncer: Option<SignInSyncer>,
}

/// Where CLIs' folders come from, and where their private ones are kept.
pub struct CliHomes {
    pub person: PersonEnvironment,
    pub checkout: PathBuf,
    pub state_folder: PathBuf,
}

impl CliHomes {
    /// Puts a harness's folders in place, whatever earlier jobs have done to them.
    pub fn prepare(
        &self,
        harness: &Harness,
        credentials: &CliCredentials,
        job_home: &Path,
    ) -> Result<CliAccess> {
        let sandbox = harness.sandbox_needs().cloned().unwrap_or_default();
        let job_home = JobFolder::open(job_home)?;
        let records = self.records_folder();
        create_private_folder(&records)?;
        // Two jobs that start together would otherwise remove what the other has just put in place.
        let _lock = sign_in::lock_folder(&records)?;

        let mut grants = ReadGrants::new(&[&self.person.home, &self.checkout, &self.state_folder]);
        let mut write = Vec::new();
        let mut variables = Vec::new();
        let mut sign_ins = Vec::new();
        for folder in &sandbox.folders {
            let real = self.person.folder(folder);
            let private = self.open_private_folder(&real)?;
            job_home.link(folder.path.below_home(), private.path())?;
            settings::put_in_place(folder, &real, &private, &mut grants)?;
            self.copy_files(folder, &real, &private)?;
            for name in &folder.sign_in {
                sign_ins.push(SignInCopy::new(&real, &private, name.as_ref(), &records));
            }
            variables.extend(moving_variable(folder, &private, &job_home));
            write.push(private.path().to_owned());
        }
        for path in sandbox.read.iter().chain(&credentials.files) {
            let real = self.person.home.join(path.below_home());
            if grants.add_with_link_targets(&real)
                && !is_below_a_link(&job_home, path.below_home())?
            {
                job_home.link(path.below_home(), &real)?;
            }
        }
        grants.add_paths_in_commands(harness);
        for path in credentials.variables.iter().filter_map(|name| self.person.path_in(name)) {
            grants.add(&path);
        }
        variables.extend(sandbox.variables.iter().map(|(name, value)| (name.into(), value.into())));

        let syncer = if sign_ins.is_empty() { None } else { Some(SignInSyncer::start(sign_ins)?) };
        Ok(CliAccess { read: grants.into_paths(), write, variables, _syncer: syncer })
    }

    /// The folder of records about sign-ins, which no job can reach.
    pub fn records_folder(&self) -> PathBuf {
        self.state_folder.join("sign-ins")
    }

    /// Opens the private folder for a real one. Harnesses that name the same real folder share it,
    /// and with it the CLI's own lock on a token refresh.
    fn open_private_folder(&self, real: &Path) -> Result<JobFolder> {
        let name = real.file_name().unwrap_or_default().to_string_lossy();
        let digest = text::digest(real.as_os_str().as_encoded_bytes());
        let name = format!("{}-{}", name.trim_start_matches('.'), text::short_sha(&digest));
        let path = self.state_folder.join("clis").join(name);
        create_private_folder(&path)?;
        JobFolder::open(&path)
    }

    /// Gives the private folder a fresh copy of each file that the CLI must be able to write.
    fn copy_files(&self, folder: &CliFolder, real: &Path, private: &JobFolder) -> Result<()> {
        let home = self.person.moved_folder(folder).unwrap_or_else(|| self.person.home.clone());
        let from_folder = folder.copy.iter().map(|name| (real.join(name), name));
        let from_home = folder.copy_from_home.iter().map(|name| (home.join(name), name));
        for (source, name) in from_folder.chain(from_home) {
            let content = crate::repo::read_if_there(&source)?;
            let digest = text::digest(source.as_os_str().as_encoded_bytes());
            let was_copied = self.records_folder().join(digest).with_extension("copied");
            if let Some(content) = content {
                std::fs::write(&was_copied, "")?;
                private.write(name, content)?;
            } else if was_copied.exists() {
                // Otherwise the file is the CLI's own, and it would miss it.
                private.remove(name)?;
                std::fs::remove_file(&was_copied)?;
            }
        }
        Ok(())
    }
}

/// The variable that leads the CLI to its private folder, with its value.
fn moving_variable(
    folder: &CliFolder,
    private: &JobFolder,
    job_home: &JobFolder,
) -> Option<(OsString, OsString)> {
    let moved_to = folder.moved_to.as_ref()?;
    let Some(rest) = &moved_to.rest else {
        return Some((moved_to.variable.clone().into(), private.path().into()));
    };
    // Other tools go by such a variable too, so it names the usual place in the jobs' home.
    let mut value = job_home.path().join(folder.path.below_home());
    for _ in Path::new(rest).components() {
        value.pop();
    }
    Some((moved_to.variable.clone().into(), value.into()))
}

/// Whether a path in the jobs' home leads through a link, as it does to another CLI's folder.
fn is_below_a_link(job_home: &JobFolder, path: &Path) -> Result<bool> {
    for folder in path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
        if job_home.metadata(folder)?.is_some_and(|metadata| metadata.is_symlink()) {
            return Ok(true);
        }
    }
    Ok(false)
}
