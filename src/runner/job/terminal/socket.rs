//! The socket over which `relay shell` gives the runner a pseudo-terminal.
//!
//! It lies in the clone's folder of state, which only the runner's user can enter, and no job. The
//! person's side sends the terminal and one line of variables. After that, a line from the runner's
//! side means that the command has been suspended, and the end of input that it has ended.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::client::home;
use crate::model::ids::JobId;
use crate::model::text;
use crate::runner::supervisor::system::with_a_socket_path;
use crate::runner::supervisor::{self, LOOK_FOR_A_STOP_EVERY, LeaseControl};

/// The name of the sockets' folder, in a clone's folder of state.
pub const FOLDER: &str = "terminals";
const WAIT_FOR_THE_PERSON: Duration = Duration::from_secs(10);

/// A person's terminal, as the runner receives it.
pub struct PersonsTerminal {
    /// The side of the pseudo-terminal that commands use.
    pub device: File,
    /// The variables that describe the terminal and the person's editor and shell.
    pub variables: BTreeMap<String, String>,
    pub connection: UnixStream,
}

/// Waits for `relay shell` to connect to a job's socket.
pub fn accept(folder: &Path, job: &JobId, control: &LeaseControl) -> Result<PersonsTerminal> {
    home::create_private_folder(folder)?;
    let listener = with_a_socket_path(folder, &name_of(job), UnixListener::bind)?;
    let connection = first_connection(&listener, control);
    std::fs::remove_file(folder.join(name_of(job)))?;
    let connection = connection?;

    connection.set_nonblocking(false)?;
    connection.set_read_timeout(Some(WAIT_FOR_THE_PERSON))?;
    let device = supervisor::receive_input(&connection)?.context("No terminal was sent.")?;
    let mut line = String::new();
    BufReader::new(&connection).read_line(&mut line)?;
    let variables = serde_json::from_str(&line)?;
    Ok(PersonsTerminal { device: device.into(), variables, connection })
}

/// Gives a terminal to a job. Returns `None` if the runner is not ready for it yet.
pub fn connect(
    folder: &Path,
    job: &JobId,
    device: &File,
    variables: &BTreeMap<String, String>,
) -> Result<Option<UnixStream>> {
    let mut connection = match with_a_socket_path(folder, &name_of(job), UnixStream::connect) {
        Err(error)
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
        {
            return Ok(None);
        }
        connected => connected.context("Could not reach the runner")?,
    };
    supervisor::send_input(&connection, Some(device))?;
    writeln!(connection, "{}", serde_json::to_string(variables)?)?;
    Ok(Some(connection))
}

fn first_connection(listener: &UnixListener, control: &LeaseControl) -> Result<UnixStream> {
    listener.set_nonblocking(true)?;
    let deadline = Instant::now() + WAIT_FOR_THE_PERSON;
    loop {
        match listener.accept() {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            accepted => return Ok(accepted?.0),
        }
        ensure!(Instant::now() < deadline, "`relay shell` did not connect to the runner.");
        control.sleep(LOOK_FOR_A_STOP_EVERY)?;
    }
}

fn name_of(job: &JobId) -> String {
    text::short_sha(&text::digest(job.to_string())).to_owned()
}
