//! Brings the person's registry and proxy settings along, without their credentials.

mod files;
mod lines;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::files::{COPIED, COPIED_FOLDERS, FOUND_ABOVE_A_TREE, IN_A_TOOLCHAIN, NEVER_COPIED};
use self::lines::{cargos_registry_tables, certificate_files, without_written_folders};
use super::allow::AllowedPaths;
use super::credentials::{self, SettingsFormat};
use super::home_files::{HomeFiles, read_if_there};
use super::layout::SandboxLayout;
use super::paths::{entries, is_within, leads_through, matching, resolve};
use super::policy::Mount;
use super::{Variables, variables};
use crate::client::home::write_private;
use crate::model::text;

/// The paths and mounts that a command needs, so that the person's settings for tools work for it.
pub struct ToolSettings<'a> {
    pub readable: Vec<PathBuf>,
    /// What is to be refused, though the toolchain that holds it may be read.
    pub refused: Vec<PathBuf>,
    /// Cleaned copies, each to be shown in place of the person's file.
    pub mounts: Vec<Mount>,
    /// The person's files whose credentials it does not get.
    pub withheld: Vec<PathBuf>,
    layout: &'a SandboxLayout,
    allowed: &'a AllowedPaths,
    can_mount: bool,
}

impl<'a> ToolSettings<'a> {
    pub fn new(
        layout: &'a SandboxLayout,
        allowed: &'a AllowedPaths,
        can_mount: bool,
    ) -> ToolSettings<'a> {
        ToolSettings {
            readable: Vec::new(),
            refused: Vec::new(),
            mounts: Vec::new(),
            withheld: Vec::new(),
            layout,
            allowed,
            can_mount,
        }
    }

    /// Adds copies of the person's settings to a home.
    pub fn copy(&mut self, variables: &mut Variables, home: &mut HomeFiles) {
        let layout = self.layout;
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
        for folder in COPIED_FOLDERS {
            let Some(source) = layout.in_real_home(folder, variables) else { continue };
            for file in entries(&source) {
                let name = Path::new(folder).join(file.file_name());
                self.copy_one(&name, &file.path(), SettingsFormat::Lines, variables, home);
            }
        }
        for name in NEVER_COPIED {
            if let Some(path) = layout.in_real_home(name, variables)
                && path.exists()
            {
                self.withheld.push(path);
            }
        }
    }

    /// Allows the files of the real home that tools find as they search the folders above a tree.
    pub fn allow_files_above_trees(&mut self, variables: &Variables) -> Result<()> {
        let Some(real_home) = &self.layout.real_home else { return Ok(()) };
        for (name, format) in FOUND_ABOVE_A_TREE {
            self.allow_file(&real_home.join(name), *format, variables)?;
        }
        Ok(())
    }

    /// Keeps back the credentials that a toolchain has in its own folder.
    pub fn clean_toolchain(&mut self, root: &Path, variables: &mut Variables) -> Result<()> {
        for (pattern, format) in IN_A_TOOLCHAIN {
            for name in matching(root, pattern.as_ref()) {
                self.allow_file(&root.join(name), *format, variables)?;
            }
        }
        // conda's cache has the whole URL of each download, in many of its files.
        let packages = resolve(&root.join("pkgs"));
        if packages.join("urls.txt").exists() && !self.allowed.covers(&packages) {
            self.refused.push(packages);
            // It has to be told, or it would try to read that cache too.
            variables::set(variables, "CONDA_PKGS_DIRS", "~/.conda/pkgs");
        }
        Ok(())
    }

    /// Allows a file that a tool reads where the person has it.
    ///
    /// One that needs cleaning is covered with a cleaned copy if there can be mounts. Otherwise it is
    /// refused if it holds a credential.
    fn allow_file(
        &mut self,
        file: &Path,
        format: SettingsFormat,
        variables: &Variables,
    ) -> Result<()> {
        let Some(original) = self.read_text(file) else { return Ok(()) };
        let path = resolve(file);
        let is_covered = self.mounts.iter().any(|mount| mount.target == path);
        if is_covered || self.allowed.covers(&path) || self.layout.is_off_limits(&path) {
            return Ok(());
        }
        let stripped = strip_credentials(&original, format, variables);
        let cleaned = without_written_folders(&stripped);
        if cleaned != original && self.can_mount {
            let copy = self.layout.homes.join("cleaned").join(text::digest(&cleaned));
            if !copy.exists() {
                write_private(&copy, cleaned.as_bytes())?;
            }
            self.mounts.push(Mount { source: copy, target: path });
        } else if stripped == original {
            self.readable.push(path);
        } else {
            self.withheld.push(path.clone());
            self.refused.push(path);
        }
        Ok(())
    }

    fn copy_one(
        &mut self,
        name: &Path,
        source: &Path,
        format: SettingsFormat,
        variables: &Variables,
        home: &mut HomeFiles,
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

    /// Reads a file of the person's, unless a job could have written it, and so chosen what jobs read.
    fn read_text(&self, path: &Path) -> Option<String> {
        let content = read_if_there(path)?;
        let writable = self.allowed.writable();
        if leads_through(path, &writable) || is_within(&resolve(path), &writable) {
            return None;
        }
        Some(String::from_utf8_lossy(&content).into_owned())
    }
}

fn strip_credentials(text: &str, format: SettingsFormat, variables: &Variables) -> String {
    credentials::strip(text, format, |name| variables::text(variables, name).is_some())
}
