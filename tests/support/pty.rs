//! A command on a pseudo-terminal, as a person would run it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::Arc;

use parking_lot::Mutex;
use regex::Regex;
use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use super::{eventually, wait_for_text};

/// A command that leads a terminal's session. It is killed when dropped.
pub struct Pty {
    child: Child,
    master: File,
    printed: Arc<Mutex<Vec<u8>>>,
}

impl Pty {
    pub fn spawn(mut command: Command) -> Pty {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = File::from(openpt(flags).unwrap());
        grantpt(&master).unwrap();
        unlockpt(&master).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let path = ptsname(&master, Vec::new()).unwrap();
        let device = File::from(rustix::fs::open(path, flags, Mode::empty()).unwrap());
        tcsetwinsize(&master, size(40, 120)).unwrap();

        command.env("TERM", "xterm-256color").stdin(device.try_clone().unwrap());
        command.stdout(device.try_clone().unwrap()).stderr(device);
        let lead_a_session = || {
            rustix::process::setsid()?;
            // SAFETY: the terminal is the standard input by now, and stays open.
            let input = unsafe { std::os::fd::BorrowedFd::borrow_raw(0) };
            Ok(rustix::process::ioctl_tiocsctty(input)?)
        };
        // SAFETY: it makes two system calls, and allocates nothing.
        let child = unsafe { command.pre_exec(lead_a_session) }.spawn().unwrap();

        let printed = Arc::new(Mutex::new(Vec::new()));
        let mut output = master.try_clone().unwrap();
        let sink = Arc::clone(&printed);
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                sink.lock().extend_from_slice(&buffer[..count]);
            }
        });
        Pty { child, master, printed }
    }

    /// Types keys, and forgets what was printed before them.
    pub fn press(&mut self, keys: &str) {
        self.printed.lock().clear();
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        tcsetwinsize(&self.master, size(rows, columns)).unwrap();
    }

    /// Waits until it has printed these words. Spaces are left out, as a program may draw them by
    /// moving the cursor.
    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        let invisible = Regex::new(r"\x1b\[[0-?]*[ -/]*[@-~]| ").unwrap();
        wait_for_text(&words.replace(' ', ""), || {
            invisible.replace_all(&String::from_utf8_lossy(&self.printed.lock()), "").into_owned()
        });
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("it has ended", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn size(rows: u16, columns: u16) -> Winsize {
    Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }
}
