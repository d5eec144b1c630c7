//! What the runner and a supervisor say over the socket that is the supervisor's standard input.
//!
//! The runner sends one byte, with the command's input attached to it, and a line with the
//! [`SupervisorRequest`]. Each further line is a new deadline, and the end of input means stop. The
//! one line back is the [`SupervisorReply`].
//!
//! An upgrade may replace the binary under a runner that is still at work. So the names in these
//! messages must stay as they are.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};

use crate::runner::sandbox::{Policy, Variables, os_text};

/// The first argument of a supervisor's process.
pub const VERB: &str = "supervise";

/// What a supervisor is to run.
///
/// The variables and the directory are the command's alone. The supervisor runs outside the
/// sandbox, where one such as `LD_PRELOAD` must not reach it.
#[derive(Serialize, Deserialize)]
pub struct SupervisorRequest {
    #[serde(with = "os_text::list")]
    pub argv: Vec<OsString>,
    #[serde(with = "os_text::map")]
    pub variables: Variables,
    #[serde(with = "os_text::one")]
    pub directory: PathBuf,
    pub policy: Option<Policy>,
    #[serde(with = "os_text::one")]
    pub lock: PathBuf,
    pub tag: u64,
    pub lease_grace: Duration,
    /// The command's input is a terminal that no session has yet. Its output goes there too.
    #[serde(default)]
    pub input_is_its_terminal: bool,
}

/// How a supervisor's command ended.
#[derive(Serialize, Deserialize)]
pub enum SupervisorReply {
    Exited(i32),
    CouldNotStart(String),
    LeaseEnded,
    Stopped,
}

/// Sends the first byte, with the command's standard input attached if it has one.
pub fn send_input(socket: &UnixStream, input: Option<&File>) -> io::Result<()> {
    let descriptors: Vec<_> = input.iter().map(|file| file.as_fd()).collect();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attachment = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        attachment.push(SendAncillaryMessage::ScmRights(&descriptors));
    }
    retry_on_intr(|| sendmsg(socket, &[IoSlice::new(b"\n")], &mut attachment, SendFlags::empty()))?;
    Ok(())
}

pub fn receive_input(socket: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attachment = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut attachment, RecvFlags::empty())?;
    let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = attachment.drain().next() else {
        return Ok(None);
    };
    let input = descriptors.next();
    if let Some(input) = &input {
        fcntl_setfd(input, FdFlags::CLOEXEC)?;
    }
    Ok(input)
}

/// Sends a value as one line of JSON.
pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}

/// Reads the request. There is none if the runner went away before it had sent it whole.
pub fn receive_request(socket: &mut impl BufRead) -> io::Result<Option<SupervisorRequest>> {
    let mut line = String::new();
    socket.read_line(&mut line)?;
    if !line.ends_with('\n') {
        return Ok(None);
    }
    Ok(Some(serde_json::from_str(&line)?))
}

pub fn send_deadline(socket: &UnixStream, deadline: Duration) -> io::Result<()> {
    send(socket, &u64::try_from(deadline.as_millis()).unwrap_or(u64::MAX))
}

/// Reads the next deadline. Anything else, such as the end of input, means stop.
pub fn receive_deadline(socket: &mut impl BufRead) -> Option<Duration> {
    let line = socket.lines().next()?.ok()?;
    line.parse().ok().map(Duration::from_millis)
}
