//! Packs the contents of changed files for the board, which has no clone to read them from.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

use super::{Repo, git};
use crate::model::diff::image_type;
use crate::model::input::limits;
use crate::model::protocol::ChangedFile;

/// What a tar archive spends on a file besides its bytes, at most.
const ENTRY_OVERHEAD_BYTES: u64 = 1024;

impl Repo {
    /// Writes a tar archive of what Review needs besides the diff, with each content named by its
    /// id. The largest give way if they do not all fit. If none is needed, it writes no file.
    pub fn write_contents<'a>(
        &self,
        files: impl Iterator<Item = &'a ChangedFile>,
        archive: &Path,
    ) -> Result<()> {
        let smallest_first: BTreeSet<_> = files.flat_map(needed_contents).collect();
        if smallest_first.is_empty() {
            return Ok(());
        }
        let repository = self.open()?;
        let mut builder = tar::Builder::new(BufWriter::new(File::create(archive)?));
        let mut total_bytes = 0;
        for (bytes, id) in smallest_first {
            total_bytes += bytes + ENTRY_OVERHEAD_BYTES;
            if total_bytes > limits::CONTENTS_BYTES as u64 {
                break;
            }
            let blob = repository.find_blob(git::object_id(id)?)?;
            let mut header = tar::Header::new_gnu();
            header.set_size(blob.size() as u64);
            builder.append_data(&mut header, id, blob.content())?;
        }
        Ok(builder.into_inner()?.flush()?)
    }
}

/// The size and id of both sides of an image, or of the new side of a text that the diff has only in
/// part. The old side of that follows from the two.
fn needed_contents(file: &ChangedFile) -> Vec<(u64, &str)> {
    let old = file.old_bytes.zip(file.old_blob.as_deref());
    let new = file.bytes.zip(file.blob.as_deref());
    let is_edited_text = file.additions.is_some() && old.is_some() && old != new;
    let (sides, bytes_max) = if image_type(&file.path).is_some() {
        ([old, new], limits::IMAGE_CONTENT_BYTES)
    } else if is_edited_text {
        ([None, new], limits::TEXT_CONTENT_BYTES)
    } else {
        return Vec::new();
    };
    sides.into_iter().flatten().filter(|(bytes, _)| *bytes <= bytes_max as u64).collect()
}
