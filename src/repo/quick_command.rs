//! Runs a command that should answer at once, and must not be waited for if it asks something.

use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

const TIME_MAX: Duration = Duration::from_secs(15);
const POLL_INTERVAL: Duration = Duration::from_millis(5);
const OUTPUT_BYTES_MAX: u64 = 4096;

/// Runs a command for a few seconds at most. Returns how it ended, and the start of what it printed.
pub fn run(command: &mut Command) -> io::Result<(ExitStatus, String)> {
    let mut output = tempfile::tempfile()?;
    let mut child = command
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .spawn()?;
    let began = Instant::now();
    while began.elapsed() < TIME_MAX {
        if let Some(status) = child.try_wait()? {
            let mut bytes = Vec::new();
            output.rewind()?;
            output.take(OUTPUT_BYTES_MAX).read_to_end(&mut bytes)?;
            return Ok((status, String::from_utf8_lossy(&bytes).trim().to_owned()));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    if let Err(error) = kill_process_group(Pid::from_child(&child), Signal::KILL) {
        log::debug!("A command that gave no answer could not be stopped: {error}");
    }
    child.wait()?;
    Err(io::Error::new(
        io::ErrorKind::TimedOut,
        format!("it gave no answer in {} s, and may be asking something", TIME_MAX.as_secs()),
    ))
}
