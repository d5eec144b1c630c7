//! Learns which files in some folders are opened while a command runs.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

const BUFFER_BYTES: usize = 64 * 1024;

/// The kernel's reports of opened files, with the folder that each watch is for.
struct InotifyWatches {
    reports: OwnedFd,
    folders: HashMap<i32, PathBuf>,
}

/// Runs `work`, and also returns those of `folders` that it listed, and the files in them that it
/// opened. Each path is from `top`.
pub fn opened_during<T>(
    top: &Path,
    folders: &[&PathBuf],
    work: impl FnOnce() -> T,
) -> (T, Result<BTreeSet<PathBuf>>) {
    let watches = match InotifyWatches::start(top, folders) {
        Ok(watches) => watches,
        Err(error) => return (work(), Err(error)),
    };
    let (at_work, ended) = match UnixStream::pair() {
        Ok(ends) => ends,
        Err(error) => return (work(), Err(error.into())),
    };
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| watches.read_until(&ended));
        // Closing this end is what stops the reader. It is moved here so that a panic does so too.
        let at_work = at_work;
        let result = work();
        drop(at_work);
        let opened = reader.join().unwrap_or_else(|_| Err(anyhow!("the runner has a bug")));
        (result, opened)
    })
}

impl InotifyWatches {
    fn start(top: &Path, folders: &[&PathBuf]) -> Result<InotifyWatches> {
        let reports = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        let mut watched = HashMap::new();
        let flags = WatchFlags::OPEN | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
        for folder in folders {
            match inotify::add_watch(&reports, top.join(folder), flags) {
                // A sparse checkout leaves folders out.
                Err(Errno::NOENT | Errno::NOTDIR) => {}
                watch => {
                    let watch = watch.context("Could not watch another folder")?;
                    watched.insert(watch, folder.to_path_buf());
                }
            }
        }
        Ok(InotifyWatches { reports, folders: watched })
    }

    /// Reads the reports until the other end of `ended` is closed.
    fn read_until(&self, ended: &UnixStream) -> Result<BTreeSet<PathBuf>> {
        let mut opened = BTreeSet::new();
        loop {
            let mut sources =
                [PollFd::new(&self.reports, PollFlags::IN), PollFd::new(ended, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut sources, None))?;
            self.read_into(&mut opened)?;
            if !sources[1].revents().is_empty() {
                return Ok(opened);
            }
        }
    }

    fn read_into(&self, opened: &mut BTreeSet<PathBuf>) -> Result<()> {
        let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
        let mut reader = inotify::Reader::new(&self.reports, &mut buffer);
        loop {
            let report = match reader.next() {
                Err(Errno::AGAIN) => return Ok(()),
                report => report?,
            };
            let events = report.events();
            ensure!(!events.contains(ReadFlags::QUEUE_OVERFLOW), "Too many files were opened.");
            let Some(folder) = self.folders.get(&report.wd()) else { continue };
            let path = match report.file_name() {
                // A folder's own watch reports that too.
                Some(_) if events.contains(ReadFlags::ISDIR) => continue,
                Some(name) => folder.join(OsStr::from_bytes(name.to_bytes())),
                None => folder.clone(),
            };
            opened.insert(path);
        }
    }
}
