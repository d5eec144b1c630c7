//! Caps the number of connections. At the cap, the one that has been silent longest makes way.

use std::collections::HashMap;
use std::net::{Shutdown, TcpStream};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::model::input::limits;

/// The client's socket, both ends of the Unix connection, and `tiny_http`'s copy of its end.
const DESCRIPTORS_EACH: u64 = 4;
/// The gate's thread, and `tiny_http`'s, which has Rust's usual stack.
const STACK_BYTES_EACH: u64 = (super::STACK_BYTES + 2 * limits::MIB) as u64;
const DESCRIPTORS_FOR_THE_REST: u64 = 256;

#[derive(Clone)]
pub struct Connections {
    open: Arc<Mutex<HashMap<RawFd, Open>>>,
    cap: usize,
}

struct Open {
    client: Arc<TcpStream>,
    /// `None` while a request of its is being answered.
    waiting_since: Option<Instant>,
}

/// One connection's place, given up when dropped.
pub struct Seat {
    connections: Connections,
    client: Arc<TcpStream>,
}

impl Connections {
    pub fn new() -> Self {
        let wanted = limits::CONNECTIONS as u64 * DESCRIPTORS_EACH + DESCRIPTORS_FOR_THE_REST;
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        if current.is_some_and(|current| current < wanted) {
            let current = Some(maximum.map_or(wanted, |maximum| maximum.min(wanted)));
            setrlimit(Resource::Nofile, Rlimit { current, maximum }).ok();
        }
        let allowed =
            getrlimit(Resource::Nofile).current.map_or(wanted, |current| current.min(wanted));
        // A thread that cannot have its stack ends the process.
        let memory = [Resource::Data, Resource::As]
            .into_iter()
            .filter_map(|kind| getrlimit(kind).current)
            .min();
        let by_memory = memory.map_or(u64::MAX, |bytes| bytes / 2 / STACK_BYTES_EACH);
        let cap = (allowed.saturating_sub(DESCRIPTORS_FOR_THE_REST) / DESCRIPTORS_EACH)
            .min(by_memory)
            .max(16);
        Connections { open: Arc::default(), cap: cap as usize }
    }

    pub fn admit(&self, client: &Arc<TcpStream>) -> Option<Seat> {
        let mut open = self.open.lock();
        if open.len() >= self.cap {
            let silent = open.iter().filter_map(|(fd, open)| Some((open.waiting_since?, *fd)));
            let longest = silent.min()?.1;
            open.remove(&longest)?.client.shutdown(Shutdown::Both).ok();
        }
        open.insert(
            client.as_raw_fd(),
            Open { client: Arc::clone(client), waiting_since: Some(Instant::now()) },
        );
        Some(Seat { connections: self.clone(), client: Arc::clone(client) })
    }
}

impl Seat {
    pub fn set_busy(&self, is_busy: bool) {
        if let Some(open) = self.connections.open.lock().get_mut(&self.client.as_raw_fd()) {
            open.waiting_since = (!is_busy).then(Instant::now);
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.connections.open.lock().remove(&self.client.as_raw_fd());
    }
}
