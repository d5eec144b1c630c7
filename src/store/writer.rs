//! The one thread that writes. It commits whatever is queued as a group, and only then replies.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded};
use parking_lot::Mutex;
use rusqlite::Connection;

use super::wal::Wal;
use super::{Error, Result, WriteDb};

const GROUP_MAX: usize = 256;

/// A number that changes with each commit, before anyone hears of it. It starts again with the daemon.
#[derive(Clone)]
pub struct Revision(Arc<AtomicU64>);

impl Revision {
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }
}

/// `crossbeam`'s channels yield the processor several times before they wait, so the two that each
/// request passes through are the standard library's.
pub struct Writer {
    pub revision: Revision,
    queue: Option<mpsc::SyncSender<Box<dyn Change>>>,
    subscribers: Arc<Mutex<Vec<Sender<()>>>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(connection: Connection, mut wal: Wal) -> Writer {
        let (queue, queued) = mpsc::sync_channel::<Box<dyn Change>>(GROUP_MAX);
        let subscribers = Arc::<Mutex<Vec<Sender<()>>>>::default();
        let to_wake = Arc::clone(&subscribers);
        let revision = Revision(Arc::new(AtomicU64::new(1)));
        let to_raise = revision.clone();
        let thread = std::thread::spawn(move || {
            while let Ok(first) = queued.recv() {
                let mut group: Vec<_> =
                    std::iter::once(first).chain(queued.try_iter().take(GROUP_MAX)).collect();
                let rows_before = connection.total_changes();
                let committed = commit(&connection, &mut group);
                let has_changed = committed.is_ok() && connection.total_changes() != rows_before;
                to_raise.0.fetch_add(has_changed.into(), Ordering::SeqCst);
                group.into_iter().for_each(|change| change.reply(&committed));
                if has_changed {
                    to_wake
                        .lock()
                        .retain(|s| s.try_send(()) != Err(TrySendError::Disconnected(())));
                }
                wal.keep_small(&connection);
            }
        });
        Writer { revision, queue: Some(queue), subscribers, thread: Some(thread) }
    }

    pub fn submit<T, E, F>(&self, change: F) -> Result<T, E>
    where
        F: FnOnce(WriteDb) -> Result<T, E> + Send + 'static,
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (reply, replied) = mpsc::sync_channel(1);
        let pending = Box::new(Pending { change: Some(change), result: None, reply });
        let sent = self.queue.as_ref().and_then(|queue| queue.send(pending).ok());
        let result = sent.and_then(|()| replied.recv().ok());
        result.unwrap_or_else(|| Err(Error::other("the database writer has stopped").into()))
    }

    pub fn subscribe(&self) -> Receiver<()> {
        let (sender, receiver) = bounded(1);
        self.subscribers.lock().push(sender);
        receiver
    }
}

impl Drop for Writer {
    /// Closes the database before the directory's lock is let go.
    fn drop(&mut self) {
        self.queue = None;
        self.thread.take().map(JoinHandle::join);
    }
}

/// Each of several changes has a savepoint, so one that fails takes nothing else with it.
fn commit(connection: &Connection, group: &mut [Box<dyn Change>]) -> Result<()> {
    let run = |sql: &str| connection.prepare_cached(sql)?.execute([]).map(drop);
    let mut attempt = || {
        run("BEGIN IMMEDIATE")?;
        if let [only] = group {
            return if only.apply(WriteDb::new(connection)) { run("COMMIT") } else { Ok(()) };
        }
        for change in group.iter_mut() {
            run("SAVEPOINT change")?;
            if !change.apply(WriteDb::new(connection)) {
                // SQLite ends the whole transaction by itself when the disk is full.
                if connection.is_autocommit() {
                    return Err(rusqlite::Error::SqliteFailure(
                        rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_FULL),
                        None,
                    ));
                }
                run("ROLLBACK TO change")?;
            }
            run("RELEASE change")?;
        }
        run("COMMIT")
    };
    let committed = attempt();
    if !connection.is_autocommit() {
        run("ROLLBACK")?;
    }
    Ok(committed?)
}

trait Change: Send {
    /// Says whether what it wrote is to be kept.
    fn apply(&mut self, db: WriteDb) -> bool;
    fn reply(self: Box<Self>, committed: &Result<()>);
}

struct Pending<F, T, E> {
    change: Option<F>,
    result: Option<Result<T, E>>,
    reply: mpsc::SyncSender<Result<T, E>>,
}

impl<F, T, E> Change for Pending<F, T, E>
where
    F: FnOnce(WriteDb) -> Result<T, E> + Send,
    T: Send,
    E: From<Error> + Send,
{
    fn apply(&mut self, db: WriteDb) -> bool {
        let change = self.change.take();
        self.result = change.and_then(|change| catch_unwind(AssertUnwindSafe(|| change(db))).ok());
        matches!(self.result, Some(Ok(_)))
    }

    fn reply(self: Box<Self>, committed: &Result<()>) {
        let result = match (self.result, committed) {
            (Some(Err(own)), _) => Err(own),
            (_, Err(shared)) => Err(shared.clone().into()),
            (Some(value), Ok(())) => value,
            (None, Ok(())) => Err(Error::other("the change panicked and was undone").into()),
        };
        self.reply.send(result).ok();
    }
}
