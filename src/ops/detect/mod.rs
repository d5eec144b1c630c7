//! Works out how a project is set up, tested and previewed, from the files of a commit. It runs nothing.
//!
//! A repository is made of projects, each in one folder and of one build system. The commands
//! cover them all. Every set-up can be run again over what an earlier run installed.

mod cargo;
mod commands;
mod folder;
mod go;
mod jvm;
mod mix;
mod names;
mod native;
mod node;
mod preview;
pub mod programs;
mod python;
mod ruby;
mod shell;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::Result;

use self::commands::ProjectCommands;
use self::folder::{CommitFolder, file_name, is_within, parent_of};
use self::names::{is_for_fixtures, side_folder_around};
use crate::model::text;
use crate::repo::CommitFiles;

/// With more projects than this, no single command is likely to be the right one.
const PROJECTS_MAX: usize = 12;
const DEPTH_MAX: usize = 3;

const BUILD_SYSTEMS: [BuildSystem; 7] = [
    BuildSystem { is_manifest: |name| name == "Cargo.toml", detect: cargo::detect },
    BuildSystem { is_manifest: |name| name == "go.mod" || name == "go.work", detect: go::detect },
    BuildSystem { is_manifest: |name| name == "mix.exs", detect: mix::detect },
    BuildSystem { is_manifest: |name| name == "package.json", detect: node::detect },
    BuildSystem { is_manifest: python::is_manifest, detect: python::detect },
    BuildSystem { is_manifest: |name| name == "Gemfile", detect: ruby::detect },
    BuildSystem { is_manifest: jvm::is_manifest, detect: jvm::detect },
];

/// The commands that were guessed for a whole repository.
#[derive(Clone, Debug, Default)]
pub struct DetectedCommands {
    pub verify: Option<String>,
    pub setup: Option<String>,
    pub preview: Option<String>,
    /// A command that builds it, to suggest where it has no tests.
    pub build: Option<String>,
    /// What the test command does not cover, each as a sentence.
    pub gaps: Vec<String>,
}

/// A build system: how its manifests are named, and how its commands are worked out.
struct BuildSystem {
    is_manifest: fn(&str) -> bool,
    /// Is asked about each folder with a manifest that no project above it has taken in.
    detect: fn(&CommitFolder) -> Result<ProjectCommands>,
}

/// The projects that were found in a repository. Every folder is named by its path from the top.
#[derive(Default)]
struct ProjectSurvey {
    projects: Vec<(String, ProjectCommands)>,
    left_out: BTreeSet<String>,
    unreadable: Vec<String>,
}

/// Guesses the commands. `given` is the test command that the person has named, which may need more
/// of a set-up.
pub fn guess(files: &CommitFiles, given: Option<&str>) -> DetectedCommands {
    let top = CommitFolder::top(files);
    let mut survey = ProjectSurvey::default();
    for system in &BUILD_SYSTEMS {
        survey.look_for(system, &top);
    }
    let has_tested_projects = survey.has_tests();
    if survey.needs_a_command_at_the_top(&top) {
        survey.add("", native::detect(&top));
    }
    if !survey.has_tests() && !top.files().any(python::is_manifest) {
        survey.add("", python::detect_without_a_manifest(&top));
    }
    let tested = survey.tested().count();
    if tested > PROJECTS_MAX {
        let gap = format!("It has {tested} separate projects, too many to guess one command for.");
        return DetectedCommands { gaps: vec![gap], ..DetectedCommands::default() };
    }

    let needs_its_setup = |folder: &str, project: &ProjectCommands| {
        // The tests of another project at the top often load what this one builds.
        let builds_at_the_top = folder.is_empty() && project.build.is_some();
        let is_used = given.is_some_and(|line| line.contains(folder));
        project.verify.is_some() || !has_tested_projects || builds_at_the_top || is_used
    };
    DetectedCommands {
        verify: survey.command(|_, project| project.verify.as_ref()),
        setup: survey.command(|folder, project| {
            if needs_its_setup(folder, project) { project.setup.as_ref() } else { None }
        }),
        preview: preview::detect(&top, DEPTH_MAX).and_then(|app| {
            // Set-up leaves out a project that has no tests, so the preview installs its own.
            let install = survey.command(|folder, project| {
                let is_left_out = !needs_its_setup(folder, project);
                if is_left_out && is_within(&app.folder, folder) {
                    project.setup.as_ref()
                } else {
                    None
                }
            });
            shell::all_of(install.into_iter().chain([shell::in_folder(&app.folder, &app.command)]))
        }),
        build: survey.command(|_, project| project.build.as_ref()),
        gaps: survey.gaps(),
    }
}

impl ProjectSurvey {
    /// Adds the projects of one build system.
    fn look_for(&mut self, system: &BuildSystem, top: &CommitFolder) {
        let manifests = top.files().filter(|path| (system.is_manifest)(file_name(path)));
        // In this order, a folder comes before those below it.
        let folders: BTreeSet<_> =
            manifests.map(|path| parent_of(path).unwrap_or_default()).collect();
        let mut accounted_for = BTreeSet::new();
        for path in folders {
            if accounted_for.contains(path) || is_for_fixtures(path) {
                continue;
            }
            if let Some(side_folder) = side_folder_around(path) {
                self.left_out.insert(side_folder);
                continue;
            }
            if path.split('/').count() > DEPTH_MAX {
                self.left_out.insert(path.to_owned());
                continue;
            }
            let folder = if path.is_empty() { top.clone() } else { top.child(path) };
            let found = (system.detect)(&folder);
            if let Ok(project) = &found {
                let from_the_top = |below: &String| folder.child(below).path().to_owned();
                accounted_for.extend(project.members.iter().map(from_the_top));
                for excluded in project.excluded.iter().map(from_the_top) {
                    if !is_for_fixtures(&excluded) {
                        self.left_out.insert(excluded.clone());
                    }
                    accounted_for.insert(excluded);
                }
            }
            self.add(path, found);
        }
    }

    fn has_tests(&self) -> bool {
        self.tested().next().is_some()
    }

    fn add(&mut self, folder: &str, found: Result<ProjectCommands>) {
        match found {
            Ok(project) if project.setup.is_none() && project.verify.is_none() => {}
            Ok(project) => self.projects.push((folder.to_owned(), project)),
            Err(error) => self.unreadable.push(text::one_line(&format!("{error:#}."))),
        }
    }

    /// The folders of the projects that have a test command.
    fn tested(&self) -> impl Iterator<Item = &str> {
        let tested = self.projects.iter().filter(|(_, project)| project.verify.is_some());
        tested.map(|(folder, _)| folder.as_str())
    }

    /// A Makefile beside other projects usually only runs those. It counts if it has code of its own.
    fn needs_a_command_at_the_top(&self, top: &CommitFolder) -> bool {
        let is_covered = |path: &str| self.tested().any(|folder| is_within(path, folder));
        !self.has_tests() || top.files().any(|path| native::is_source(path) && !is_covered(path))
    }

    /// Joins one command of each project.
    fn command(
        &self,
        pick: impl for<'a> Fn(&str, &'a ProjectCommands) -> Option<&'a String>,
    ) -> Option<String> {
        let mut commands = Vec::new();
        for (folder, project) in &self.projects {
            if let Some(command) = pick(folder, project) {
                commands.push(shell::in_folder(folder, command));
            }
        }
        shell::all_of(commands)
    }

    /// Says in sentences what the test command does not cover.
    fn gaps(&self) -> Vec<String> {
        let mut gaps = self.unreadable.clone();
        let tested: BTreeSet<_> = self.tested().collect();
        let folders: BTreeSet<_> = self.projects.iter().map(|(folder, _)| folder).collect();
        let untested: Vec<_> = folders
            .into_iter()
            .filter(|folder| !folder.is_empty() && !tested.contains(folder.as_str()))
            .cloned()
            .collect();
        if !untested.is_empty() {
            gaps.push(format!("No tests were found in {}.", text::some_of(&untested)));
        }
        if !self.left_out.is_empty() {
            let folders: Vec<_> = self.left_out.iter().cloned().collect();
            gaps.push(format!("The projects in {} are left out.", text::some_of(&folders)));
        }
        gaps
    }
}
