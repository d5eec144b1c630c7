//! The one thread that writes. It commits whatever is queued as a group, and only then replies.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, Sender, TrySendError, bounded};
use parking_lot::Mutex;
use rusqlite::Connection;

use super::wal::WalTrimmer;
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

/// The handle of the thread that writes.
///
/// `crossbeam`'s channels yield the processor several times before they wait, so the two that each
/// request passes through are the standard library's.
pub struct Writer {
    pub revision: Revision,
    queue: Option<mpsc::SyncSender<Box<dyn QueuedChange>>>,
    subscribers: Arc<Mutex<Vec<Sender<()>>>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(connection: Connection, mut wal: WalTrimmer) -> Writer {
        let (queue, queued) = mpsc::sync_channel::<Box<dyn QueuedChange>>(GROUP_MAX);
        let subscribers = Arc::<Mutex<Vec<Sender<()>>>>::default();
        let to_wake = Arc::clone(&subscribers);
        let revision = Revision(Arc::new(AtomicU64::new(1)));
        let to_raise = revision.clone();
        let thread = std::thread::spawn(move || {
            while let Ok(first) = queued.recv() {
                let mut group = vec![first];
                group.extend(queued.try_iter().take(GROUP_MAX));
                let rows_before = connection.total_changes();
                let committed = commit(&connection, &mut group);
                let has_changed = committed.is_ok() && connection.total_changes() != rows_before;
                if has_changed {
                    to_raise.0.fetch_add(1, Ordering::SeqCst);
                }
                for change in group {
                    change.reply(&committed);
                }
                if has_changed {
                    wake(&mut to_wake.lock());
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
        let pending = Box::new(PendingChange { change: Some(change), result: None, reply });
        if let Some(queue) = &self.queue
            && queue.send(pending).is_ok()
            && let Ok(result) = replied.recv()
        {
            return result;
        }
        Err(Error::other("the database writer has stopped").into())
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
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
        {
            log::error!("the database writer panicked");
        }
    }
}

/// Commits a group of changes. Each of several has a savepoint,
/// so one that fails takes nothing else with it.
fn commit(connection: &Connection, group: &mut [Box<dyn QueuedChange>]) -> Result<()> {
    let committed = apply_and_commit(connection, group);
    if !connection.is_autocommit() {
        run(connection, "ROLLBACK")?;
    }
    committed
}

/// Leaves the transaction open if it is not to be kept.
fn apply_and_commit(connection: &Connection, group: &mut [Box<dyn QueuedChange>]) -> Result<()> {
    let db = WriteDb::new(connection);
    run(connection, "BEGIN IMMEDIATE")?;
    if let [only] = group {
        return if only.apply(db) { run(connection, "COMMIT") } else { Ok(()) };
    }
    for change in group {
        run(connection, "SAVEPOINT change")?;
        if !change.apply(db) {
            // SQLite ends the whole transaction by itself when the disk is full.
            if connection.is_autocommit() {
                return Err(Error::DiskFull);
            }
            run(connection, "ROLLBACK TO change")?;
        }
        run(connection, "RELEASE change")?;
    }
    run(connection, "COMMIT")
}

fn run(connection: &Connection, sql: &str) -> Result<()> {
    connection.prepare_cached(sql)?.execute([])?;
    Ok(())
}

/// Tells each subscriber of a commit, and forgets those that have gone.
fn wake(subscribers: &mut Vec<Sender<()>>) {
    subscribers.retain(|subscriber| subscriber.try_send(()) != Err(TrySendError::Disconnected(())));
}

/// A change in the queue, whatever the type of its result.
trait QueuedChange: Send {
    /// Runs it, and says whether what it wrote is to be kept.
    fn apply(&mut self, db: WriteDb) -> bool;
    fn reply(self: Box<Self>, committed: &Result<()>);
}

/// A change, its result once it has run, and the caller who waits for that.
struct PendingChange<F, T, E> {
    change: Option<F>,
    result: Option<Result<T, E>>,
    reply: mpsc::SyncSender<Result<T, E>>,
}

impl<F, T, E> QueuedChange for PendingChange<F, T, E>
where
    F: FnOnce(WriteDb) -> Result<T, E> + Send,
    T: Send,
    E: From<Error> + Send,
{
    fn apply(&mut self, db: WriteDb) -> bool {
        if let Some(change) = self.change.take() {
            // A panic leaves no result, which the reply then reports.
            self.result = catch_unwind(AssertUnwindSafe(|| change(db))).ok();
        }
        matches!(self.result, Some(Ok(_)))
    }

    fn reply(self: Box<Self>, committed: &Result<()>) {
        let result = match (self.result, committed) {
            (Some(Err(own)), _) => Err(own),
            (_, Err(shared)) => Err(shared.clone().into()),
            (Some(value), Ok(())) => value,
            (None, Ok(())) => Err(Error::other("the change panicked and was undone").into()),
        };
        // It fails only if the caller has stopped waiting.
        self.reply.send(result).ok();
    }
}
