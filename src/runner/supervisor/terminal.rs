//! Gives a command a terminal, as a shell does for a job in the foreground.

use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};

/// Makes the terminal this session's own, with the command in its foreground.
///
/// The supervisor leads the session. So it gets SIGHUP when the terminal is closed, and the command
/// can be suspended, which a session's leader cannot.
pub fn attach(command: &mut Command, terminal: OwnedFd) -> Result<()> {
    rustix::process::ioctl_tiocsctty(&terminal).context("the terminal has been closed")?;
    command.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal);
    // SAFETY: it makes only calls that are safe between fork and exec, and allocates nothing.
    unsafe { command.pre_exec(enter_the_foreground) };
    Ok(())
}

/// Tells whoever has the terminal's other side that the command has been suspended.
pub fn report_a_suspension() {
    if let Err(error) = writeln!(io::stdout(), "suspended") {
        log::debug!("No one is at the terminal: {error}");
    }
}

fn enter_the_foreground() -> io::Result<()> {
    // SAFETY: these calls read no memory, and install no handler.
    unsafe {
        libc::signal(libc::SIGTTOU, libc::SIG_IGN);
        if libc::tcsetpgrp(libc::STDIN_FILENO, libc::getpid()) != 0 {
            return Err(io::Error::last_os_error());
        }
        // A runner that was started in the background ignores some of these.
        for signal in [libc::SIGQUIT, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU] {
            libc::signal(signal, libc::SIG_DFL);
        }
    }
    Ok(())
}
