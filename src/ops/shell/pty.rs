//! A pseudo-terminal that stands between the person's terminal and a command in the sandbox.
//!
//! The command is never given the person's terminal, so it cannot type into it or go on reading it.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags, retry_on_intr};
use rustix::process::{Signal, kill_current_process_group, kill_process_group};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{self, OptionalActions, QueueSelector, Termios};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGWINCH};

const BUFFER_BYTES: usize = 16 * 1024;
/// Turns off what a program that was killed may have left on: colours, a hidden cursor, the second
/// screen, and reports of the mouse, the focus, pastes and modified keys.
const RESET: &str = "\x1b[0m\x1b[?25h\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\
                     \x1b[?1004l\x1b[?2004l\x1b[<u\x1b[>4m";
/// How long the terminal must be silent before it is taken to have answered every query.
const QUIET: Timespec = Timespec { tv_sec: 0, tv_nsec: 150_000_000 };
const LATE_READS_MAX: usize = 100;

/// This side of the pseudo-terminal.
pub struct Pty {
    master: File,
}

/// The person's terminal, in raw mode until this is dropped.
struct RawTerminal {
    input: File,
    usual: Termios,
}

impl Pty {
    /// Makes one with the settings and the size of the person's. Also returns the command's side.
    pub fn open() -> Result<(Pty, File)> {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)
            .context("Could not open a pseudo-terminal")?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        grantpt(&master)?;
        unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let device = rustix::fs::open(ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        termios::tcsetattr(&device, OptionalActions::Now, &termios::tcgetattr(io::stdin())?)?;
        rustix::io::ioctl_fionbio(&master, true)?;
        let pty = Pty { master: master.into() };
        pty.follow_the_size()?;
        Ok((pty, device.into()))
    }

    /// Passes keys, output and sizes on until the command has ended. Returns `false` if this process
    /// is to end instead, or its terminal has gone.
    pub fn relay(self, mut runner: UnixStream) -> Result<bool> {
        let mut resized = signal_pipe(&[SIGWINCH])?;
        let told_to_end = signal_pipe(&[SIGHUP, SIGINT, SIGTERM])?;
        let mut terminal = RawTerminal::enter()?;
        self.follow_the_size()?;
        let mut buffer = vec![0; BUFFER_BYTES];
        let mut typed = Vec::new();
        loop {
            // A long paste waits here, since the command may print before it reads on.
            let (keys, room) = if typed.is_empty() {
                (PollFlags::IN, PollFlags::empty())
            } else {
                (PollFlags::empty(), PollFlags::OUT)
            };
            let mut sources = [
                PollFd::new(&terminal.input, keys),
                PollFd::new(&self.master, PollFlags::IN | room),
                PollFd::new(&runner, PollFlags::IN),
                PollFd::new(&resized, PollFlags::IN),
                PollFd::new(&told_to_end, PollFlags::IN),
            ];
            retry_on_intr(|| poll(&mut sources, None))?;
            let [has_keys, _, has_news, was_resized, must_end] =
                sources.map(|source| !source.revents().is_empty());
            if must_end {
                return Ok(false);
            }
            if was_resized && resized.read(&mut buffer)? > 0 {
                self.follow_the_size()?;
            }
            if has_keys {
                let Ok(count @ 1..) = terminal.input.read(&mut buffer) else { return Ok(false) };
                typed.extend_from_slice(&buffer[..count]);
            }
            self.send_keys(&mut typed)?;
            self.show_output(&mut buffer)?;
            if has_news {
                for _ in 0..LATE_READS_MAX {
                    self.show_output(&mut buffer)?;
                }
                let Ok(1..) = runner.read(&mut buffer) else { return Ok(true) };
                drop(terminal);
                kill_current_process_group(Signal::TSTP)?;
                terminal = RawTerminal::enter()?;
                self.follow_the_size()?;
                self.continue_the_command();
            }
        }
    }

    fn send_keys(&self, typed: &mut Vec<u8>) -> io::Result<()> {
        match (&self.master).write(typed) {
            Ok(count) => drop(typed.drain(..count)),
            Err(error) if is_idle_or_closed(&error) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn show_output(&self, buffer: &mut [u8]) -> io::Result<()> {
        match (&self.master).read(buffer) {
            Ok(count) => show(&buffer[..count]),
            Err(error) if is_idle_or_closed(&error) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn follow_the_size(&self) -> io::Result<()> {
        Ok(termios::tcsetwinsize(&self.master, termios::tcgetwinsize(io::stdin())?)?)
    }

    fn continue_the_command(&self) {
        let group = termios::tcgetpgrp(&self.master);
        if let Err(error) = group.and_then(|group| kill_process_group(group, Signal::CONT)) {
            log::debug!("The command has ended while it was suspended: {error}");
        }
    }
}

impl RawTerminal {
    fn enter() -> Result<RawTerminal> {
        let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let usual = termios::tcgetattr(&input)?;
        let mut raw = usual.clone();
        raw.make_raw();
        termios::tcsetattr(&input, OptionalActions::Drain, &raw)?;
        Ok(RawTerminal { input, usual })
    }

    /// Restores the terminal. What it still sends is thrown away: a command can make it answer a
    /// query, and the person's shell would take that for typing.
    fn leave(&mut self) -> io::Result<()> {
        show(RESET.as_bytes())?;
        for _ in 0..LATE_READS_MAX {
            let mut source = [PollFd::new(&self.input, PollFlags::IN)];
            if retry_on_intr(|| poll(&mut source, Some(&QUIET)))? == 0 {
                break;
            }
            termios::tcflush(&self.input, QueueSelector::IFlush)?;
        }
        Ok(termios::tcsetattr(&self.input, OptionalActions::Flush, &self.usual)?)
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        if let Err(error) = self.leave() {
            log::debug!("The terminal has gone: {error}");
        }
    }
}

fn show(output: &[u8]) -> io::Result<()> {
    let mut screen = io::stdout().lock();
    screen.write_all(output)?;
    screen.flush()
}

/// Whether an error only says that the other side has nothing to give or take now, or has gone.
fn is_idle_or_closed(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
        || Errno::from_io_error(error) == Some(Errno::IO)
}

/// A socket that can be read once one of these signals has come.
fn signal_pipe(signals: &[i32]) -> io::Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    for signal in signals {
        signal_hook::low_level::pipe::register(*signal, writer.try_clone()?)?;
    }
    Ok(reader)
}
