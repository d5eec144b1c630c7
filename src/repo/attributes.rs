//! Reads which files a commit's `.gitattributes` call generated.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use git2::{AttrCheckFlags, AttrValue, ErrorCode, Index, IndexEntry, IndexTime, Oid};

use super::{Repo, git};
use crate::model::ids::CommitId;
use crate::model::protocol::ChangedFile;

const GENERATED: &str = "linguist-generated";
const PLAIN_FILE_MODE: u32 = 0o100644;

impl Repo {
    /// Gives each file the `linguist-generated` attribute that it has in `base`. The change's own
    /// rules do not count, or it could fold its files away.
    pub(super) fn mark_generated(&self, base: &CommitId, files: &mut [ChangedFile]) -> Result<()> {
        let repository = self.open()?;
        let tree = repository.find_commit(git::object_id(base.as_str())?)?.tree()?;
        let folders: BTreeSet<_> =
            files.iter().flat_map(|file| Path::new(&file.path).ancestors().skip(1)).collect();
        // git2 reads attributes from an index and not from a commit, so they get one in memory.
        let mut index = Index::new_ext(repository.object_format())?;
        for folder in folders {
            let path = folder.join(".gitattributes");
            let rules = tree.get_path(&path).and_then(|entry| entry.to_object(&repository));
            match rules {
                Ok(rules) if rules.as_blob().is_some_and(mentions_generated) => {
                    index.add(&index_entry(&path, rules.id()))?;
                }
                Err(error) if error.code() != ErrorCode::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        if index.is_empty() {
            return Ok(());
        }
        repository.set_index(&mut index)?;
        let from_the_index = AttrCheckFlags::INDEX_ONLY | AttrCheckFlags::NO_SYSTEM;
        for file in files {
            let value = repository.get_attr_bytes(file.path.as_ref(), GENERATED, from_the_index)?;
            file.generated = match AttrValue::from_bytes(value) {
                AttrValue::Unspecified => None,
                AttrValue::False | AttrValue::String("false") => Some(false),
                _ => Some(true),
            };
        }
        Ok(())
    }
}

fn mentions_generated(rules: &git2::Blob) -> bool {
    memchr::memmem::find(rules.content(), GENERATED.as_bytes()).is_some()
}

fn index_entry(path: &Path, id: Oid) -> IndexEntry {
    IndexEntry {
        ctime: IndexTime::new(0, 0),
        mtime: IndexTime::new(0, 0),
        dev: 0,
        ino: 0,
        mode: PLAIN_FILE_MODE,
        uid: 0,
        gid: 0,
        file_size: 0,
        id,
        flags: 0,
        flags_extended: 0,
        path: path.as_os_str().as_bytes().to_vec(),
    }
}
