//! Points tools at the folders that a command has inside the sandbox.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result};

use super::{set, text};
use crate::runner::sandbox::Variables;
use crate::runner::sandbox::layout::SandboxLayout;
use crate::runner::sandbox::paths::{is_within, resolve};

/// Where Ruby's gems are installed, from the home.
const GEMS: &str = ".gems";

/// Points tools at the home and the temporary folder, as the command sees them.
pub fn set_folders(variables: &mut Variables, home: &Path, temporary: &Path) {
    set(variables, "HOME", home);
    set(variables, "TMPDIR", temporary);
    // Java reads neither of those.
    add_java_property(variables, "JAVA_TOOL_OPTIONS", "user.home", home);
    add_java_property(variables, "JAVA_TOOL_OPTIONS", "java.io.tmpdir", temporary);
    // Bundler would install into Ruby's own folder, and fails if it cannot.
    if text(variables, "GEM_HOME").is_none() {
        set(variables, "GEM_HOME", home.join(GEMS));
    }
}

/// Has build tools start servers of the job's own.
///
/// They would otherwise hand their work, over the network, to another job's server, which cannot
/// reach this tree, or to the person's, which is outside the sandbox.
pub fn keep_build_servers_apart(variables: &mut Variables, temporary: &Path) {
    set(variables, "SCCACHE_SERVER_UDS", temporary.join("sccache.sock"));
    let daemons = temporary.join("gradle-daemons");
    add_java_property(variables, "GRADLE_OPTS", "org.gradle.daemon.registry.base", &daemons);
}

/// Adds a property to the end of a variable of options. Of two with one name, Java takes the later.
fn add_java_property(variables: &mut Variables, name: &str, property: &str, folder: &Path) {
    let mut option = format!("-D{property}={}", folder.display());
    if option.contains([' ', '\'']) {
        option = format!("\"{option}\"");
    }
    let options = format!("{} {option}", text(variables, name).unwrap_or_default());
    set(variables, name, options.trim_start());
}

/// Follows each folder on `PATH` that is below the real home with the same folder in `home`, which
/// is where `cargo install` and the like now put programs.
pub fn add_home_to_path(
    variables: &mut Variables,
    layout: &SandboxLayout,
    home: &Path,
) -> Result<()> {
    let Some(list) = variables.get(OsStr::new("PATH")) else { return Ok(()) };
    let mut folders = Vec::new();
    for folder in std::env::split_paths(list) {
        folders.push(folder.clone());
        if let Some(name) = layout.name_in_home(&folder)
            && !is_within(&resolve(&folder), &layout.hidden)
        {
            folders.push(home.join(name));
        }
    }
    // pip turns to the first of these when it finds its own installation read-only.
    for programs in [home.join(".local/bin"), home.join(GEMS).join("bin")] {
        if !folders.contains(&programs) {
            folders.push(programs);
        }
    }
    let list = std::env::join_paths(folders)
        .with_context(|| format!("{} cannot be on PATH", home.display()))?;
    set(variables, "PATH", list);
    Ok(())
}
