//! Works out how a project is set up and tested, from the files of a commit. It runs nothing.
//!
//! A repository is made of parts: each is one folder's project, in one build system. The commands
//! cover them all. Every set-up can be run again over what an earlier run installed.

mod cargo;
mod folder;
mod go;
mod jvm;
mod mix;
mod native;
mod node;
pub mod programs;
mod python;
mod ruby;
mod shell;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use anyhow::Result;

use self::folder::{Folder, file_name, is_within};
use crate::model::text;
use crate::repo::CommitFiles;

/// With more parts than this, no single command is likely to be the right one.
const PARTS_MAX: usize = 12;
const DEPTH_MAX: usize = 3;

/// Folders whose projects are only material for tests or documents, and are not worth a mention.
const MATERIAL: &str = "test tests __tests__ spec testdata fixtures vendor third_party third-party \
                        node_modules template templates doc docs";
/// Folders whose projects go with the product and are not part of it, or need a device or a server.
const ACCESSORIES: &str = "documentation website example examples sample samples demo demos \
                           playground bench benches benchmark benchmarks fuzz e2e integration script \
                           scripts ci contrib android ios";

const BUILD_SYSTEMS: [BuildSystem; 7] = [
    BuildSystem { is_manifest: |name| name == "Cargo.toml", detect: cargo::detect },
    BuildSystem { is_manifest: |name| name == "go.mod" || name == "go.work", detect: go::detect },
    BuildSystem { is_manifest: |name| name == "mix.exs", detect: mix::detect },
    BuildSystem { is_manifest: |name| name == "package.json", detect: node::detect },
    BuildSystem { is_manifest: python::is_manifest, detect: python::detect },
    BuildSystem { is_manifest: |name| name == "Gemfile", detect: ruby::detect },
    BuildSystem { is_manifest: jvm::is_manifest, detect: jvm::detect },
];

/// The commands for a whole repository.
#[derive(Clone, Debug, Default)]
pub struct Guess {
    pub verify: Option<String>,
    pub setup: Option<String>,
    /// A command that builds it, to suggest where it has no tests.
    pub build: Option<String>,
    /// What the test command does not cover, each as a sentence.
    pub gaps: Vec<String>,
}

struct BuildSystem {
    is_manifest: fn(&str) -> bool,
    /// Is asked about each folder with a manifest that no part above it has taken in.
    detect: fn(&Folder) -> Result<Part>,
}

/// One folder's project. Its commands run in that folder.
#[derive(Default)]
struct Part {
    setup: Option<String>,
    verify: Option<String>,
    build: Option<String>,
    /// The folders below it whose projects these commands cover too.
    members: Vec<String>,
    /// The folders below it that it keeps out on purpose.
    excluded: Vec<String>,
}

/// What was found in a repository. Every folder is named by its path from the top.
#[derive(Default)]
struct Survey {
    parts: Vec<(String, Part)>,
    left_out: BTreeSet<String>,
    unreadable: Vec<String>,
}

/// `given` is the test command that the person has named, which may need more of a set-up.
pub fn guess(files: &CommitFiles, given: Option<&str>) -> Guess {
    let top = Folder::top(files);
    let mut survey = Survey::default();
    for system in &BUILD_SYSTEMS {
        survey.look_for(system, &top);
    }
    let has_tested_parts = survey.tested().next().is_some();
    if survey.needs_a_command_at_the_top(&top) {
        survey.add("", native::detect(&top));
    }
    if survey.tested().next().is_none() && !top.files().any(python::is_manifest) {
        survey.add("", python::detect_without_a_manifest(&top));
    }

    let is_needed = |folder: &str, part: &Part| {
        // The tests of another part at the top often load what this one builds.
        let builds_at_the_top = folder.is_empty() && part.build.is_some();
        let is_used = given.is_some_and(|line| line.contains(folder));
        part.verify.is_some() || !has_tested_parts || builds_at_the_top || is_used
    };
    let mut guess = Guess {
        verify: survey.command(|_, part| part.verify.as_ref()),
        setup: survey
            .command(|folder, part| part.setup.as_ref().filter(|_| is_needed(folder, part))),
        build: survey.command(|_, part| part.build.as_ref()),
        gaps: survey.gaps(),
    };
    let tested = survey.tested().count();
    if tested > PARTS_MAX {
        guess = Guess::default();
        guess
            .gaps
            .push(format!("It has {tested} separate projects, too many to guess one command for."));
    }
    guess
}

impl Survey {
    fn look_for(&mut self, system: &BuildSystem, top: &Folder) {
        let manifests = top.files().filter(|path| (system.is_manifest)(file_name(path)));
        // In this order, a folder comes before those below it.
        let folders: BTreeSet<_> =
            manifests.map(|path| path.rsplit_once('/').map_or("", |(folder, _)| folder)).collect();
        let mut settled = BTreeSet::new();
        for path in folders {
            if settled.contains(path) || is_material(path) {
                continue;
            }
            if let Some(accessory) = accessory_around(path) {
                self.left_out.insert(accessory);
                continue;
            }
            if path.split('/').count() > DEPTH_MAX {
                self.left_out.insert(path.to_owned());
                continue;
            }
            let folder = if path.is_empty() { top.clone() } else { top.child(path) };
            let found = (system.detect)(&folder);
            if let Ok(part) = &found {
                let from_the_top = |below: &String| folder.child(below).path().to_owned();
                settled.extend(part.members.iter().chain(&part.excluded).map(from_the_top));
                let excluded = part.excluded.iter().map(from_the_top);
                self.left_out.extend(excluded.filter(|path| !is_material(path)));
            }
            self.add(path, found);
        }
    }

    fn add(&mut self, folder: &str, found: Result<Part>) {
        match found {
            Ok(part) if part.setup.is_none() && part.verify.is_none() => {}
            Ok(part) => self.parts.push((folder.to_owned(), part)),
            Err(error) => self.unreadable.push(text::one_line(&format!("{error:#}."))),
        }
    }

    fn tested(&self) -> impl Iterator<Item = &str> {
        let tested = self.parts.iter().filter(|(_, part)| part.verify.is_some());
        tested.map(|(folder, _)| folder.as_str())
    }

    /// A Makefile beside other parts usually only runs those. It counts if it has code of its own.
    fn needs_a_command_at_the_top(&self, top: &Folder) -> bool {
        let is_covered = |path: &str| self.tested().any(|folder| is_within(path, folder));
        self.tested().next().is_none()
            || top.files().any(|path| native::is_source(path) && !is_covered(path))
    }

    /// Joins one command of each part.
    fn command(
        &self,
        pick: impl for<'a> Fn(&str, &'a Part) -> Option<&'a String>,
    ) -> Option<String> {
        let commands = self
            .parts
            .iter()
            .filter_map(|(folder, part)| Some(shell::in_folder(folder, pick(folder, part)?)));
        shell::all_of(commands)
    }

    fn gaps(&self) -> Vec<String> {
        let mut gaps = self.unreadable.clone();
        let tested: BTreeSet<_> = self.tested().collect();
        let folders: BTreeSet<_> = self.parts.iter().map(|(folder, _)| folder).collect();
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

fn is_material(folder: &str) -> bool {
    folder.split('/').any(|name| name.starts_with(['.', '_']) || is_one_of(name, MATERIAL))
}

/// The outermost folder of accessories that a folder is in.
fn accessory_around(folder: &str) -> Option<String> {
    let names: Vec<_> = folder.split('/').collect();
    let last = names.iter().position(|name| is_one_of(name, ACCESSORIES))?;
    Some(names[..=last].join("/"))
}

/// Whether a folder can hold a part of the product.
fn is_of_the_product(folder: &str) -> bool {
    !is_material(folder) && accessory_around(folder).is_none()
}

fn is_one_of(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|other| other.eq_ignore_ascii_case(name))
}
