//! Gradle and Maven. Each fetches what it needs, and tests every module of its build.

use anyhow::Result;

use super::commands::ProjectCommands;
use super::folder::{CommitFolder, file_name, is_within, parent_of};
use super::outer_project::OuterProject;
use super::shell;

const GRADLE_FILES: [&str; 4] =
    ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

pub fn is_manifest(name: &str) -> bool {
    name == "pom.xml" || GRADLE_FILES.contains(&name)
}

pub fn detect(folder: &CommitFolder) -> Result<ProjectCommands> {
    let has_tests =
        folder.files().any(|path| path.contains("src/") && path.to_lowercase().contains("test/"));
    if !has_tests && !folder.path().is_empty() {
        // Libraries in other languages keep such a file only to be packaged for Java or Android.
        return Ok(ProjectCommands::default());
    }
    let has_gradle = GRADLE_FILES.iter().any(|name| folder.has(name));
    if has_gradle && (folder.has("gradlew") || !folder.has("pom.xml")) {
        gradle(folder)
    } else {
        maven(folder)
    }
}

/// The commands of one module, which are the whole build's, narrowed to that module.
pub fn detect_member(build: &OuterProject) -> Result<ProjectCommands> {
    let Some(whole) = &build.commands.verify else { return Ok(ProjectCommands::default()) };
    let module = shell::quote(&build.inner_path());
    let command = if build.inner.has("pom.xml") && !whole.contains("gradle") {
        format!("{whole} --projects {module} --also-make")
    } else {
        format!("{whole} --project-dir {module}")
    };
    Ok(ProjectCommands {
        verify: Some(shell::in_folder(&build.way_up(), &command)),
        members: projects_below(&build.inner),
        ..ProjectCommands::default()
    })
}

fn gradle(folder: &CommitFolder) -> Result<ProjectCommands> {
    let program =
        if folder.has("gradlew") { folder.script("gradlew") } else { "gradle".to_owned() };
    // Kotlin Multiplatform has a task for each target, and none called `test`.
    let is_multiplatform = folder.files().any(|path| path.contains("src/commonMain/"));
    let task = if is_multiplatform { "check" } else { "test" };
    let other_builds = folder.folders_with("gradlew");
    let mut members = projects_below(folder);
    members.retain(|path| !other_builds.iter().any(|build| is_within(path, build)));
    Ok(ProjectCommands {
        verify: Some(format!("{program} {task}")),
        members,
        ..ProjectCommands::default()
    })
}

fn maven(folder: &CommitFolder) -> Result<ProjectCommands> {
    let program = if folder.has("mvnw") { folder.script("mvnw") } else { "mvn".to_owned() };
    let mut project = ProjectCommands::default();
    let mut phase = "test";
    if folder.text("pom.xml")?.contains("<module>") {
        // A module may need another's jar, which `test` does not make.
        phase = "package";
        project.members = projects_below(folder);
    }
    project.verify = Some(format!("{program} --batch-mode {phase}"));
    Ok(project)
}

fn projects_below(folder: &CommitFolder) -> Vec<String> {
    let manifests = folder.files().filter(|path| is_manifest(file_name(path)));
    manifests.filter_map(parent_of).map(str::to_owned).collect()
}
