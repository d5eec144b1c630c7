//! Waits for a preview's port to answer, and gives up on a command whose port does not.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use crate::model::input::limits::KIB;
use crate::model::text;
use crate::runner::link::JobLog;
use crate::runner::sandbox::LOOPBACK;
use crate::runner::supervisor::{OutputKind, OutputListener};

/// How long a command that keeps printing may take to answer, as when it compiles.
const START_TIME_MAX: Duration = Duration::from_secs(10 * 60);
const ASK_EVERY: Duration = Duration::from_millis(100);
const LIST_PORTS_EVERY: Duration = Duration::from_millis(500);
const OUTPUT_KEPT_BYTES: usize = 16 * KIB;

/// The start of one preview's command.
pub struct Startup {
    port: u16,
    silence_max: Duration,
    began: Instant,
    state: Mutex<StartupState>,
    has_ended: AtomicBool,
}

/// How far a preview's start has come.
pub enum StartupState {
    /// Its port has not answered. `ports` are those on which it was last seen to listen.
    Waiting {
        ports: Vec<u16>,
    },
    Answered,
    /// Its port answered, but its address could not be given out.
    NotAnnounced(anyhow::Error),
}

/// An app's answer to the first `GET /`.
pub struct FirstAnswer {
    pub port: u16,
    /// It has none if the answer was not HTTP.
    pub http_status: Option<u16>,
}

/// Writes a preview's output to its log, and says when the command is to be given up.
pub struct StartupListener<'a> {
    startup: &'a Startup,
    log: &'a mut JobLog,
    end: String,
}

impl Startup {
    pub fn new(port: u16, silence_max: Duration) -> Startup {
        Startup {
            port,
            silence_max,
            began: Instant::now(),
            state: Mutex::new(StartupState::Waiting { ports: Vec::new() }),
            has_ended: AtomicBool::new(false),
        }
    }

    pub fn listener<'a>(&'a self, log: &'a mut JobLog) -> StartupListener<'a> {
        StartupListener { startup: self, log, end: String::new() }
    }

    /// Asks the port while `run` runs the command, and calls `on_answer` at its first answer.
    pub fn watch_during<T>(
        &self,
        own_ports: impl Fn() -> Vec<u16> + Send,
        on_answer: impl FnOnce(FirstAnswer) -> Result<()> + Send,
        run: impl FnOnce() -> T,
    ) -> T {
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let Some(answer) = self.wait_for_an_answer(own_ports) else { return };
                *self.state.lock() = StartupState::Answered;
                if let Err(error) = on_answer(answer) {
                    *self.state.lock() = StartupState::NotAnnounced(error);
                }
            });
            let result = run();
            self.has_ended.store(true, Ordering::Relaxed);
            result
        })
    }

    pub fn finish(self) -> StartupState {
        self.state.into_inner()
    }

    /// The port's first answer, unless the command ended before that.
    fn wait_for_an_answer(&self, own_ports: impl Fn() -> Vec<u16>) -> Option<FirstAnswer> {
        let mut listed_at = Instant::now();
        while !self.has_ended.load(Ordering::Relaxed) {
            if let Ok(answer) = self.ask() {
                return Some(answer);
            }
            if listed_at.elapsed() >= LIST_PORTS_EVERY {
                let ports = own_ports();
                // A command that is being stopped has closed its ports already.
                if !ports.is_empty() {
                    *self.state.lock() = StartupState::Waiting { ports };
                }
                listed_at = Instant::now();
            }
            std::thread::sleep(ASK_EVERY);
        }
        None
    }

    /// Asks for the first page. Many servers listen long before they can answer.
    fn ask(&self) -> io::Result<FirstAnswer> {
        let addresses = LOOPBACK.map(|ip| SocketAddr::new(ip, self.port));
        let mut connection = TcpStream::connect(addresses.as_slice())?;
        connection.set_read_timeout(Some(ASK_EVERY))?;
        let request =
            format!("GET / HTTP/1.1\r\nHost: localhost:{}\r\nConnection: close\r\n\r\n", self.port);
        connection.write_all(request.as_bytes())?;
        let mut page = vec![0];
        loop {
            match connection.read_exact(&mut page) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if self.has_ended.load(Ordering::Relaxed) {
                        return Err(error);
                    }
                }
                read => break read?,
            }
        }
        // Some servers log an error if the rest is left unread.
        if let Err(error) = connection.take(1024 * KIB as u64).read_to_end(&mut page) {
            log::debug!("A preview's first page was not read to its end: {error}");
        }
        Ok(FirstAnswer { port: self.port, http_status: status_of(&page) })
    }
}

fn status_of(response: &[u8]) -> Option<u16> {
    let response = String::from_utf8_lossy(response);
    response.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()
}

impl StartupListener<'_> {
    pub fn end_of_the_output(self) -> String {
        self.end
    }
}

impl OutputListener for StartupListener<'_> {
    fn on_output(&mut self, _: OutputKind, output: &str) {
        self.end += &self.log.write(output);
        if self.end.len() > 2 * OUTPUT_KEPT_BYTES {
            self.end = text::tail(&self.end, OUTPUT_KEPT_BYTES).to_owned();
        }
    }

    fn silence_max(&self) -> Option<Duration> {
        let Startup { silence_max, began, state, .. } = self.startup;
        match *state.lock() {
            StartupState::Answered => None,
            StartupState::Waiting { .. } if began.elapsed() < START_TIME_MAX.max(*silence_max) => {
                Some(*silence_max)
            }
            StartupState::Waiting { .. } | StartupState::NotAnnounced(_) => Some(Duration::ZERO),
        }
    }
}
