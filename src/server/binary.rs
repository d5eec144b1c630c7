//! The daemon's own binary, which it hands to other machines.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use crate::model::runner::scaffold::{BINARY, ManifestItem};
use crate::model::text;

static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
    let opened = std::env::current_exe().and_then(File::open);
    opened.inspect_err(|error| log::debug!("the binary cannot be opened: {error}")).ok()
});

static MANIFEST_ITEM: LazyLock<Option<ManifestItem>> =
    LazyLock::new(|| match text::digest_of(open()?) {
        Ok((sha256, bytes)) => Some(ManifestItem { path: BINARY.to_owned(), sha256, bytes }),
        Err(error) => {
            log::warn!("The board cannot read its own binary: {error}");
            None
        }
    });

/// A reader of the binary. It keeps its own offset, since several may share the one open file.
pub struct BinaryReader {
    file: &'static File,
    offset: u64,
}

/// Opens the binary now, so that it is the running one even after an upgrade has replaced the file.
pub fn keep_open() {
    LazyLock::force(&FILE);
}

/// Gives the binary's hash and size, unless it cannot find its own file, as with no `/proc`.
pub fn manifest_item() -> Option<&'static ManifestItem> {
    MANIFEST_ITEM.as_ref()
}

pub fn open() -> Option<BinaryReader> {
    Some(BinaryReader { file: FILE.as_ref()?, offset: 0 })
}

impl Read for BinaryReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.file.read_at(buffer, self.offset)?;
        self.offset += bytes as u64;
        Ok(bytes)
    }
}
