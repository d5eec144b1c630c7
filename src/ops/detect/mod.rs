//! Works out how a project is set up, tested and previewed, from the files of a commit. It runs nothing.
//!
//! A repository is made of projects, each in one folder and of one build system. The commands
//! cover them all. A repository that is a folder of a monorepo may also rely on a project above it.
//! Every set-up can be run again over what an earlier run installed.

mod cargo;
mod commands;
mod folder;
mod go;
mod jvm;
mod mix;
mod names;
mod native;
mod node;
mod outer_project;
mod preview;
pub mod programs;
mod python;
mod ruby;
mod shell;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use self::commands::ProjectCommands;
use self::folder::{CommitFolder, file_name, is_within, parent_of};
use self::names::{is_for_fixtures, side_folder_around};
use self::outer_project::{DetectMember, OuterProject};
use crate::model::text;
use crate::repo::{BaseBranch, CommitFiles, Repo};

/// With more projects than this, no single command is likely to be the right one.
const PROJECTS_MAX: usize = 12;
const DEPTH_MAX: usize = 3;

const BUILD_SYSTEMS: [BuildSystem; 7] = [
    BuildSystem {
        is_manifest: |name| name == "Cargo.toml",
        detect: cargo::detect,
        detect_member: |workspace| cargo::detect(&workspace.inner),
    },
    BuildSystem {
        is_manifest: |name| name == "go.mod" || name == "go.work",
        detect: go::detect,
        detect_member: |workspace| go::detect(&workspace.inner),
    },
    BuildSystem {
        is_manifest: |name| name == "mix.exs",
        detect: mix::detect,
        detect_member: mix::detect_member,
    },
    BuildSystem {
        is_manifest: |name| name == "package.json",
        detect: node::detect,
        detect_member: node::detect_member,
    },
    BuildSystem {
        is_manifest: python::is_manifest,
        detect: python::detect,
        detect_member: python::detect_member,
    },
    BuildSystem {
        is_manifest: |name| name == "Gemfile",
        detect: ruby::detect,
        detect_member: |workspace| ruby::detect(&workspace.inner),
    },
    BuildSystem {
        is_manifest: jvm::is_manifest,
        detect: jvm::detect,
        detect_member: jvm::detect_member,
    },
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
    /// Is asked in its place about a member of a workspace that lies above the repository's folder.
    detect_member: DetectMember,
}

/// The projects that were found in a repository. Every folder is named by its path from the top.
#[derive(Default)]
struct ProjectSurvey {
    projects: Vec<(String, ProjectCommands)>,
    /// The commands that set up projects above the top, which come before all others.
    outer_setups: Vec<String>,
    /// The project above the top whose tests are run, for want of any below it.
    tested_from: Option<String>,
    left_out: BTreeSet<String>,
    unreadable: Vec<String>,
}

/// Guesses a folder's commands from the base, which is what cards start from. The checkout may be on
/// another branch, or have files that are ignored.
pub fn guess_on_the_base(
    repo: &Repo,
    base: &BaseBranch,
    folder: &str,
    given: Option<&str>,
) -> Result<DetectedCommands> {
    let mut detected = DetectedCommands::default();
    // The manifest may be in a commit that is still to be pushed, of which the person is warned.
    for revision in [base.full_ref().as_str(), "HEAD"] {
        if let Some(commit) = repo.commit_of(revision)? {
            detected = guess(&repo.files_of(&commit)?, folder, given);
        }
        if detected.verify.is_some() || detected.setup.is_some() || detected.preview.is_some() {
            break;
        }
    }
    Ok(detected)
}

/// Guesses the commands of a folder, which is empty for the whole commit. They are to run there.
///
/// `given` is the test command that the person has named, which may need more of a set-up.
fn guess(files: &CommitFiles, folder: &str, given: Option<&str>) -> DetectedCommands {
    let top = CommitFolder::top(files).child(folder);
    let mut survey = ProjectSurvey::default();
    for system in &BUILD_SYSTEMS {
        survey.look_for(system, &top);
    }
    survey.add("", Ok(go::packages_of_an_outer_module(&top)));
    let has_tested_projects = survey.has_tests();
    if survey.needs_a_command_at_the_top(&top) {
        survey.add("", native::detect(&top));
    }
    if !survey.has_tests() && !top.files().any(python::is_manifest) {
        survey.add("", python::detect_without_a_manifest(&top));
    }
    if !survey.has_tests() {
        survey.use_the_tests_of_an_outer_project(&top);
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
    let own_setup = survey.command(|folder, project| {
        if needs_its_setup(folder, project) { project.setup.as_ref() } else { None }
    });
    DetectedCommands {
        verify: survey.command(|_, project| project.verify.as_ref()),
        setup: shell::all_of(survey.outer_setups.iter().unique().cloned().chain(own_setup)),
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

impl BuildSystem {
    /// Its projects that lie above `top`, the nearest first, as they are seen from `inner`.
    fn projects_above<'a>(
        &self,
        top: &CommitFolder<'a>,
        inner: &CommitFolder<'a>,
    ) -> Result<Vec<OuterProject<'a>>> {
        let mut projects = Vec::new();
        for folder in top.ancestors() {
            if folder.files().any(|path| !path.contains('/') && (self.is_manifest)(path)) {
                let commands = (self.detect)(&folder)?;
                projects.push(OuterProject { folder, commands, inner: inner.clone() });
            }
        }
        Ok(projects)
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
            let folder = top.child(path);
            let found = self.detect(system, top, &folder);
            if let Ok(project) = &found {
                let from_the_top = |below: &String| top.path_to(&folder.child(below));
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

    /// Works out one project's commands, and notes the set-up of a workspace above that has it.
    fn detect(
        &mut self,
        system: &BuildSystem,
        top: &CommitFolder,
        folder: &CommitFolder,
    ) -> Result<ProjectCommands> {
        let above = system.projects_above(top, folder)?;
        let Some(workspace) = above.iter().find(|project| project.has_it_as_a_member()) else {
            return (system.detect)(folder);
        };
        self.outer_setups.extend(workspace.setup_from(top));
        (system.detect_member)(workspace)
    }

    /// Takes the tests of the nearest project above the top, if the top is a part of that.
    fn use_the_tests_of_an_outer_project(&mut self, top: &CommitFolder) {
        let is_a_project = top.files().any(|path| {
            !path.contains('/') && BUILD_SYSTEMS.iter().any(|system| (system.is_manifest)(path))
        });
        let mut above = Vec::new();
        for system in &BUILD_SYSTEMS {
            match system.projects_above(top, top) {
                Ok(projects) => above.extend(projects),
                Err(error) => self.add("", Err(error)),
            }
        }
        above.retain(|project| !is_a_project || project.has_it_as_a_member());
        above.retain(|project| project.commands.verify.is_some());
        let Some(nearest) = above.iter().min_by_key(|project| project.way_up().len()) else {
            return;
        };
        let from_here = |command: &String| shell::in_folder(&nearest.way_up(), command);
        let verify = nearest.commands.verify.as_ref().map(from_here);
        self.outer_setups.extend(nearest.setup_from(top));
        self.tested_from = Some(nearest.way_up());
        self.add("", Ok(ProjectCommands { verify, ..ProjectCommands::default() }));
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
        let mut gaps: Vec<_> = self.unreadable.iter().unique().cloned().collect();
        if let Some(project) = &self.tested_from {
            gaps.push(format!(
                "The folder has no test command of its own, so that of the project in {project} \
                 is used."
            ));
        }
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
