//! The two things that a job may ask of its runner, over a socket in its temporary folder: to fetch
//! the base, and to mask a text. Both need what the job itself is not given.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rustix::event::{PollFd, PollFlags, poll};
use serde::{Deserialize, Serialize};

use crate::model::input::limits;
use crate::repo::RemoteOutage;
use crate::runner::secrets::Masker;

/// The variable that names the socket, and the socket's name in the job's temporary folder.
pub const VARIABLE: &str = "RELAY_RUNNER_SOCKET";
pub const SOCKET: &str = ".relay";
/// The limit on a request, which allows for JSON's spending six bytes on one.
const REQUEST_BYTES_MAX: usize = 8 * limits::JSON_BODY_BYTES;
const SILENCE_MAX: Duration = Duration::from_secs(10);

/// Something that a job asks of its runner.
#[derive(Serialize, Deserialize)]
pub enum JobRequest {
    FetchTheBase,
    Mask(String),
}

/// Why a request has failed.
#[derive(Serialize, Deserialize)]
enum RequestFailure {
    Outage(RemoteOutage),
    Other(String),
}

/// Answers a job's requests.
pub struct RequestHandler<'a> {
    pub masker: &'a Masker,
    pub fetch_the_base: &'a (dyn Fn() -> Result<()> + Sync),
}

/// Asks this job's runner. It gives `None` outside a job, and under a runner that has no such socket.
pub fn ask_the_runner(request: &JobRequest) -> Result<Option<String>> {
    let Some(path) = std::env::var_os(VARIABLE) else { return Ok(None) };
    let mut stream = UnixStream::connect(path).context("Could not reach the job's runner")?;
    stream.write_all(&serde_json::to_vec(request)?)?;
    stream.shutdown(Shutdown::Write)?;
    let reply: Result<String, RequestFailure> =
        serde_json::from_reader(std::io::BufReader::new(stream))
            .context("The job's runner gave no answer")?;
    match reply {
        Ok(answer) => Ok(Some(answer)),
        Err(RequestFailure::Outage(outage)) => Err(outage.into()),
        Err(RequestFailure::Other(reason)) => Err(anyhow!(reason)),
    }
}

impl RequestHandler<'_> {
    /// Answers requests for as long as `work` takes. `folder` is the job's temporary folder.
    pub fn during<T>(&self, folder: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let listener =
            UnixListener::bind(folder.join(SOCKET)).context("Could not make the job's socket")?;
        let (has_ended, is_working) = UnixStream::pair()?;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                if let Err(error) = self.serve(&listener, &has_ended) {
                    log::warn!("A job's requests can no longer be answered: {error}");
                }
            });
            // Closing this end is what stops that thread, after a panic too.
            let _is_working = is_working;
            work()
        })
    }

    fn serve(&self, listener: &UnixListener, has_ended: &UnixStream) -> std::io::Result<()> {
        loop {
            let mut waited_for =
                [PollFd::new(listener, PollFlags::IN), PollFd::new(has_ended, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut waited_for, None))?;
            if !waited_for[1].revents().is_empty() {
                return Ok(());
            }
            if let Err(error) = self.answer(listener.accept()?.0) {
                log::debug!("A job's request was not answered: {error:#}");
            }
        }
    }

    fn answer(&self, mut stream: UnixStream) -> Result<()> {
        stream.set_read_timeout(Some(SILENCE_MAX))?;
        stream.set_write_timeout(Some(SILENCE_MAX))?;
        let mut request = Vec::new();
        (&stream).take(REQUEST_BYTES_MAX as u64).read_to_end(&mut request)?;
        let reply: Result<String, RequestFailure> = match serde_json::from_slice(&request)? {
            JobRequest::Mask(text) => Ok(self.masker.mask(&text)),
            JobRequest::FetchTheBase => match (self.fetch_the_base)() {
                Ok(()) => Ok(String::new()),
                Err(error) => Err(self.masked_failure(error)),
            },
        };
        Ok(stream.write_all(&serde_json::to_vec(&reply)?)?)
    }

    fn masked_failure(&self, error: anyhow::Error) -> RequestFailure {
        match error.downcast::<RemoteOutage>() {
            Ok(outage) => RequestFailure::Outage(RemoteOutage {
                cause: self.masker.mask(&outage.cause),
                ..outage
            }),
            Err(error) => RequestFailure::Other(self.masker.mask(&format!("{error:#}"))),
        }
    }
}
