//! Caps the number of connections. At the cap, the one that has been silent longest makes way.

use std::collections::HashMap;
use std::net::{Shutdown, TcpStream};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::model::input::limits::{self, KIB, MIB};

/// The stack of a connection's thread in the gate.
pub const STACK_BYTES: usize = 256 * KIB;
/// The gate's thread, and `tiny_http`'s, which has Rust's usual stack.
const STACK_BYTES_EACH: u64 = (STACK_BYTES + 2 * MIB) as u64;
/// The client's socket, both ends of the Unix connection, and `tiny_http`'s copy of its end.
const DESCRIPTORS_EACH: u64 = 4;
const DESCRIPTORS_FOR_THE_REST: u64 = 256;
const CAP_MIN: u64 = 16;

/// The connections that are open, and how many may be.
#[derive(Clone)]
pub struct Connections {
    open: Arc<Mutex<HashMap<RawFd, OpenConnection>>>,
    cap: usize,
}

/// A client's connection, and how long it has been silent.
struct OpenConnection {
    client: Arc<TcpStream>,
    /// `None` while a request of its is being answered.
    idle_since: Option<Instant>,
}

/// One connection's place under the cap. It is given up when dropped.
pub struct ConnectionSlot {
    connections: Connections,
    client: Arc<TcpStream>,
}

impl Connections {
    pub fn new() -> Self {
        let cap = cap_by_descriptors().min(cap_by_memory()).max(CAP_MIN);
        Connections { open: Arc::default(), cap: cap as usize }
    }

    /// Gives a client a slot, unless every slot has a request under way.
    pub fn admit(&self, client: &Arc<TcpStream>) -> Option<ConnectionSlot> {
        let mut open = self.open.lock();
        if open.len() >= self.cap {
            let idle = open.iter().filter_map(|(fd, other)| Some((other.idle_since?, *fd)));
            let (_, idle_longest) = idle.min()?;
            let evicted = open.remove(&idle_longest)?;
            if let Err(error) = evicted.client.shutdown(Shutdown::Both) {
                log::debug!("an idle connection had closed already: {error}");
            }
        }
        let connection =
            OpenConnection { client: Arc::clone(client), idle_since: Some(Instant::now()) };
        open.insert(client.as_raw_fd(), connection);
        Some(ConnectionSlot { connections: self.clone(), client: Arc::clone(client) })
    }
}

impl ConnectionSlot {
    pub fn set_busy(&self) {
        self.set_idle_since(None);
    }

    pub fn set_idle(&self) {
        self.set_idle_since(Some(Instant::now()));
    }

    fn set_idle_since(&self, since: Option<Instant>) {
        if let Some(connection) = self.connections.open.lock().get_mut(&self.client.as_raw_fd()) {
            connection.idle_since = since;
        }
    }
}

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        self.connections.open.lock().remove(&self.client.as_raw_fd());
    }
}

/// Raises the limit on open files as far as it needs and may, and says how many connections fit.
fn cap_by_descriptors() -> u64 {
    let wanted = limits::CONNECTIONS as u64 * DESCRIPTORS_EACH + DESCRIPTORS_FOR_THE_REST;
    // A limit of `None` is no limit.
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let mut allowed = current.unwrap_or(wanted).min(wanted);
    if allowed < wanted {
        let raised = maximum.unwrap_or(wanted).min(wanted);
        match setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }) {
            Ok(()) => allowed = raised,
            Err(error) => log::debug!("the limit on open files stays at {allowed}: {error}"),
        }
    }
    allowed.saturating_sub(DESCRIPTORS_FOR_THE_REST) / DESCRIPTORS_EACH
}

/// Says how many connections' stacks fit in half of the memory that is allowed. A thread that
/// cannot have its stack ends the process.
fn cap_by_memory() -> u64 {
    let limit = |resource| getrlimit(resource).current.unwrap_or(u64::MAX);
    limit(Resource::Data).min(limit(Resource::As)) / 2 / STACK_BYTES_EACH
}
