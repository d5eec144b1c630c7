//! The other clones of a runner that serves several, which a clone's jobs are kept from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::paths::resolve;

/// The folders of each clone that a runner has served since it started. Copies share one list, so
/// a clone that is added is hidden from every job that starts afterwards.
#[derive(Clone, Default)]
pub struct ServedFolders(Arc<Mutex<Vec<CloneFolders>>>);

/// Where one clone's files are. Each path is canonical.
#[derive(PartialEq)]
struct CloneFolders {
    checkout: PathBuf,
    /// Such as its git folder, its trees and its caches, which may all lie outside the checkout.
    others: Vec<PathBuf>,
}

impl ServedFolders {
    pub fn add(&self, checkout: &Path, others: &[PathBuf]) {
        let others = others.iter().map(|path| resolve(path)).collect();
        let folders = CloneFolders { checkout: resolve(checkout), others };
        let mut all = self.0.lock();
        if !all.contains(&folders) {
            all.push(folders);
        }
    }

    /// The folders of every clone but the one with this checkout.
    pub fn apart_from(&self, own_checkout: &Path) -> Vec<PathBuf> {
        let home = std::env::home_dir().map(|home| resolve(&home));
        let mut folders = Vec::new();
        for clone in self.0.lock().iter().filter(|clone| clone.checkout != own_checkout) {
            folders.extend_from_slice(&clone.others);
            // The home is private already, and holds the toolchains.
            if !home.as_ref().is_some_and(|home| home.starts_with(&clone.checkout)) {
                folders.push(clone.checkout.clone());
            }
        }
        folders
    }
}
