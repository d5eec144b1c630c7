//! Finds the programs on `PATH`, and what they need to read in order to run.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::paths::entries;

/// What programs in `X/bin` use from `X`.
const BESIDE_BIN: [&str; 5] = ["lib", "lib64", "libexec", "include", "share"];

/// A folder that holds one of these is an installation, and nothing else.
const SIGNS_OF_AN_INSTALLATION: [&str; 9] = [
    "pyvenv.cfg",
    "conda-meta",
    "release",
    "pkg/tool",
    "bin/m2.conf",
    "lib/plugins",
    "lib/rustlib",
    "bin/flutter",
    "lib/googlecloudsdk",
];

/// The folders that links in the system's own `bin` folders nearly all lead to.
const SYSTEM: [&str; 5] = ["/usr", "/etc", "/bin", "/sbin", "/lib"];

/// Finds an executable by its absolute path, or by its name in the absolute folders of `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    if is_a_relative_path(name) {
        return None;
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    which::which_in(name, std::env::join_paths(folders).ok(), "/").ok()
}

/// Whether a program is named by a path such as `./agent`, and so is not looked for on `PATH`.
pub fn is_a_relative_path(program: &str) -> bool {
    program.contains('/') && Path::new(program).is_relative()
}

/// The paths that the programs in a canonical folder need.
pub fn needs_of(folder: &Path, real_home: Option<&Path>) -> BTreeSet<PathBuf> {
    let mut needs = BTreeSet::from([folder.to_owned()]);
    add_installation(folder, real_home, &mut needs);
    for link in links_that_may_lead_away(folder) {
        add_program(&link, real_home, &mut needs);
    }
    needs
}

/// The links in a folder that are worth following. Each job asks, and `/usr/bin` takes milliseconds
/// to read, so the answer is kept until the folder changes, as it does when any link is replaced.
fn links_that_may_lead_away(folder: &Path) -> Vec<PathBuf> {
    static KNOWN: Mutex<BTreeMap<PathBuf, (FolderStamp, Vec<PathBuf>)>> =
        Mutex::new(BTreeMap::new());
    let stamp = FolderStamp::of(folder);
    if let Some((known_at, links)) = KNOWN.lock().get(folder)
        && Some(known_at) == stamp.as_ref()
    {
        return links.clone();
    }
    let mut links = Vec::new();
    for entry in entries(folder) {
        if entry.file_type().is_ok_and(|kind| kind.is_symlink()) && may_lead_away(&entry.path()) {
            links.push(entry.path());
        }
    }
    if let Some(stamp) = stamp {
        KNOWN.lock().insert(folder.to_owned(), (stamp, links.clone()));
    }
    links
}

/// What tells that a folder still has the entries that it had.
#[derive(PartialEq)]
struct FolderStamp {
    device: u64,
    inode: u64,
    changed_at_s: i64,
}

impl FolderStamp {
    /// There is none for a folder that has just changed, since it could do so again within that second.
    fn of(folder: &Path) -> Option<FolderStamp> {
        const SETTLED_AFTER_S: i64 = 3;
        let metadata = folder.metadata().ok()?;
        let changed_at_s = metadata.ctime();
        let has_settled = jiff::Timestamp::now().as_second() >= changed_at_s + SETTLED_AFTER_S;
        has_settled.then(|| FolderStamp {
            device: metadata.dev(),
            inode: metadata.ino(),
            changed_at_s,
        })
    }
}

/// Whether a link is worth following. The system's `bin` folders have hundreds that are not.
fn may_lead_away(link: &Path) -> bool {
    let Ok(target) = link.read_link() else { return false };
    let is_a_sibling = target.components().count() == 1;
    let is_in_the_system = |path: &Path| SYSTEM.iter().any(|folder| path.starts_with(folder));
    !is_a_sibling && !is_in_the_system(&link.with_file_name(target))
}

fn add_program(link: &Path, real_home: Option<&Path>, needs: &mut BTreeSet<PathBuf>) {
    let Ok(program) = link.canonicalize() else { return };
    let is_a_program = program
        .metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0);
    if is_a_program
        && needs.insert(program.clone())
        && let Some(folder) = program.parent()
    {
        add_installation(folder, real_home, needs);
    }
}

/// Adds what belongs with a folder of programs.
fn add_installation(folder: &Path, real_home: Option<&Path>, needs: &mut BTreeSet<PathBuf>) {
    let outermost_packages =
        folder.ancestors().filter(|path| path.ends_with("node_modules")).last();
    if let Some(packages) = outermost_packages {
        needs.insert(packages.to_owned());
        return;
    }
    if !folder.ends_with("bin") && !folder.ends_with("condabin") {
        return;
    }
    let Some(top) = folder.parent() else { return };
    needs.insert(folder.to_owned());
    // The person's own data is in `share` there.
    let is_personal = real_home == Some(top) || top.ends_with(".local");
    for name in BESIDE_BIN {
        if name != "share" || !is_personal {
            needs.insert(top.join(name));
        }
    }
    if !is_personal && is_an_installation(top) {
        needs.insert(top.to_owned());
        // A virtual environment's Python is a link to another installation.
        add_program(&folder.join("python"), real_home, needs);
    }
}

/// Whether a folder is a toolchain's installation. `release` is a sign of that only beside Java, as
/// many a repository has a script of that name.
fn is_an_installation(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).exists();
    let is_a_sign = |sign: &str| has(sign) && (sign != "release" || has("bin/java"));
    SIGNS_OF_AN_INSTALLATION.into_iter().any(is_a_sign)
}
