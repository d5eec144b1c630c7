//! The daemon's own binary, which it hands to other machines.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use crate::model::runner::scaffold::{BINARY, ManifestItem};
use crate::model::text;

/// Open from the start, so that it is the running one even after an upgrade has replaced the file.
static FILE: LazyLock<Option<File>> =
    LazyLock::new(|| File::open(std::env::current_exe().ok()?).ok());
static ITEM: LazyLock<Option<ManifestItem>> = LazyLock::new(|| {
    let (sha256, bytes) = text::digest_of(open()?).ok()?;
    Some(ManifestItem { path: BINARY.to_owned(), sha256, bytes })
});

/// Has a place of its own in the one file, which several may be reading.
pub struct Reader(&'static File, u64);

pub fn hold() {
    LazyLock::force(&FILE);
}

/// `None` where a program cannot find its own file, as with no `/proc`.
pub fn item() -> Option<&'static ManifestItem> {
    ITEM.as_ref()
}

pub fn open() -> Option<Reader> {
    FILE.as_ref().map(|file| Reader(file, 0))
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|bytes| self.1 += *bytes as u64)
    }
}
