//! What the board has of changed files besides a diff's text: their contents, and the lines that were
//! cut from that text.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;

use crate::board::{ReadTx, Result};
use crate::model::diff;
use crate::model::ids::CommitId;
use crate::model::input::limits;
use crate::store;

const FILE_HEADER: &[u8] = b"diff --git ";
/// A file's header names it up to six times, and a quoted name takes four bytes for one.
const HEADER_BYTES_MAX: usize = 24 * limits::PATH_BYTES;

/// The contents of the files that a commit changes, as far as its runner has sent them.
#[derive(Default)]
pub struct FileContents {
    archive: Option<File>,
    /// By git's id for each content.
    places: HashMap<String, PlaceInArchive>,
}

struct PlaceInArchive {
    offset: u64,
    bytes: usize,
}

impl FileContents {
    pub fn has(&self, blob: &str) -> bool {
        self.places.contains_key(blob)
    }

    pub fn read(&self, blob: &str) -> Result<Option<Vec<u8>>> {
        let (Some(archive), Some(place)) = (&self.archive, self.places.get(blob)) else {
            return Ok(None);
        };
        let mut content = vec![0; place.bytes];
        archive.read_exact_at(&mut content, place.offset).map_err(store::Error::from)?;
        Ok(Some(content))
    }
}

impl ReadTx<'_> {
    pub fn file_contents(&self, card_ref: &str, commit: &CommitId) -> Result<FileContents> {
        let blobs = self.blobs_of(&self.card(card_ref)?, commit)?;
        let Some(name) = blobs.and_then(|blobs| blobs.contents) else {
            return Ok(FileContents::default());
        };
        let Some(archive) = self.files.find_blob(&name)? else {
            return Ok(FileContents::default());
        };
        match places_in(&archive) {
            Ok(places) => Ok(FileContents { archive: Some(archive), places }),
            // The diff can be shown without them.
            Err(error) => {
                log::warn!("The contents of {card_ref}'s files cannot be read: {error}");
                Ok(FileContents::default())
            }
        }
    }

    /// One file's part of a patch, unless that is too large to show.
    pub fn file_in_a_patch(
        &self,
        card_ref: &str,
        patch: &str,
        path: &str,
    ) -> Result<Option<String>> {
        let patch = BufReader::new(self.open_patch(card_ref, patch)?);
        let part = part_about(path, patch, limits::FILE_DIFF_BYTES).map_err(store::Error::from)?;
        Ok(part.map(|part| String::from_utf8_lossy(&part).into_owned()))
    }
}

fn places_in(archive: &File) -> io::Result<HashMap<String, PlaceInArchive>> {
    let archive_bytes = archive.metadata()?.len();
    let mut places = HashMap::new();
    for entry in tar::Archive::new(archive).entries_with_seek()? {
        let entry = entry?;
        let offset = entry.raw_file_position();
        let is_whole = offset.saturating_add(entry.size()) <= archive_bytes;
        if is_whole && entry.size() <= limits::IMAGE_CONTENT_BYTES as u64 {
            let blob = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
            places.insert(blob, PlaceInArchive { offset, bytes: entry.size() as usize });
        }
    }
    Ok(places)
}

/// Reads a patch file by file, and keeps what is about one path. A file that has become a link, or
/// the reverse, is there twice.
fn part_about(
    path: &str,
    mut patch: impl BufRead,
    bytes_max: usize,
) -> io::Result<Option<Vec<u8>>> {
    let mut wanted = Vec::new();
    let mut file = Vec::new();
    let mut line = Vec::new();
    loop {
        line.clear();
        let length = (&mut patch).take(bytes_max as u64 + 1).read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            patch.skip_until(b'\n')?;
        }
        if length == 0 || line.starts_with(FILE_HEADER) {
            if is_about(&file, path) {
                wanted.append(&mut file);
            } else if !wanted.is_empty() {
                break;
            }
            file.clear();
        }
        if length == 0 {
            break;
        }
        if file.len() <= bytes_max {
            file.extend_from_slice(&line);
        }
    }
    Ok((1..=bytes_max).contains(&wanted.len()).then_some(wanted))
}

fn is_about(file: &[u8], path: &str) -> bool {
    let start = &file[..file.len().min(HEADER_BYTES_MAX)];
    let header = &start[..memchr::memmem::find(start, b"\n@@").unwrap_or(start.len())];
    diff::parse(&String::from_utf8_lossy(header)).first().is_some_and(|file| file.path == path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_file_is_found_in_a_patch_whatever_the_size_of_the_others() {
        let huge = format!("diff --git a/a b/a\n@@ -0,0 +1 @@\n+{}\n", "diff --git ".repeat(50));
        let renamed = "diff --git a/x b/b\nrename from x\nrename to b\n@@ -1 +1 @@\n-1\n+2\n";
        let last = "diff --git a/c b/c\n@@ -0,0 +1 @@\n+3\n";
        let patch = [&huge, renamed, last].concat();
        let find = |path| part_about(path, patch.as_bytes(), 100).unwrap();
        assert_eq!(find("b").as_deref(), Some(renamed.as_bytes()));
        assert_eq!(find("c").as_deref(), Some(last.as_bytes()));
        assert_eq!((find("a"), find("x")), (None, None));
    }
}
