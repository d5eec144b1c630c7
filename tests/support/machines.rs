//! Runs Relay as it would be on other machines: as another user, or with less from the kernel.

use std::io;
use std::mem::offset_of;
use std::os::unix::fs::{PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use libc::{c_long, seccomp_data, sock_filter, sock_fprog};

use super::sandbox::{RELAY, TestSandbox};

const NOBODY: u32 = 65534;

/// Who runs Relay, and what the kernel refuses them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    pub user: User,
    pub lacks: MissingKernelFeature,
}

/// Who runs Relay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum User {
    /// Whoever runs the tests, which in a container is root.
    Current,
    /// `nobody` if the tests run as root, and otherwise the current user.
    Ordinary,
}

/// What the kernel does not offer, which a seccomp filter brings about.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MissingKernelFeature {
    Nothing,
    /// As in most containers.
    Namespaces,
    /// As on Ubuntu 24.04, where a namespace is granted and cannot be used.
    Mounts,
    /// As under WSL2, or inside another sandbox that has the one listener.
    SeccompListener,
    Landlock,
}

impl Machine {
    pub const CURRENT: Machine = Machine::new(User::Current, MissingKernelFeature::Nothing);

    /// Each user, with namespaces allowed and refused.
    pub const USUAL: [Machine; 4] = [
        Machine::CURRENT,
        Machine::new(User::Current, MissingKernelFeature::Namespaces),
        Machine::new(User::Ordinary, MissingKernelFeature::Nothing),
        Machine::new(User::Ordinary, MissingKernelFeature::Namespaces),
    ];

    pub const fn new(user: User, lacks: MissingKernelFeature) -> Machine {
        Machine { user, lacks }
    }

    /// The built binary as this machine would run it. The test's files are first given to its user.
    pub fn relay(self, sandbox: &TestSandbox, arguments: &[&str]) -> Command {
        let mut command = sandbox.command(self.binary(sandbox), arguments);
        self.hand_over(sandbox);
        self.apply(&mut command);
        command
    }

    /// Gives all the test's files to this machine's user.
    pub fn hand_over(self, sandbox: &TestSandbox) {
        if self.changes_user() {
            give_to_nobody(&sandbox.path(""));
        }
    }

    /// Makes a command run as this machine's user, and under its kernel's refusals.
    pub fn apply(self, command: &mut Command) {
        if self.changes_user() {
            command.uid(NOBODY).gid(NOBODY);
        }
        if self.lacks != MissingKernelFeature::Nothing {
            let mut filter = self.lacks.filter();
            // SAFETY: it makes two system calls, and allocates nothing.
            unsafe { command.pre_exec(move || install(&mut filter)) };
        }
    }

    fn changes_user(self) -> bool {
        self.user == User::Ordinary && rustix::process::geteuid().is_root()
    }

    /// The built binary, or a copy if it lies where `nobody` cannot go.
    fn binary(self, sandbox: &TestSandbox) -> PathBuf {
        let is_open = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o001 != 0;
        if !self.changes_user() || Path::new(RELAY).ancestors().all(is_open) {
            return RELAY.into();
        }
        if !sandbox.path("relay").exists() {
            sandbox.sh(&format!("cp '{RELAY}' \"$SANDBOX/relay\""));
        }
        sandbox.path("relay")
    }
}

impl MissingKernelFeature {
    fn filter(self) -> Vec<sock_filter> {
        const ANY: Option<(usize, u32)> = None;
        let namespaces = Some((0, (libc::CLONE_NEWUSER | libc::CLONE_NEWNS) as u32));
        let listener = Some((1, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER as u32));
        let mut filter = match self {
            MissingKernelFeature::Nothing => Vec::new(),
            MissingKernelFeature::Namespaces => [
                refuse(libc::SYS_unshare, namespaces, libc::EPERM),
                refuse(libc::SYS_clone, namespaces, libc::EPERM),
                // Its flags are out of a filter's sight, so container engines refuse it whole.
                refuse(libc::SYS_clone3, ANY, libc::ENOSYS),
            ]
            .concat(),
            MissingKernelFeature::Mounts => refuse(libc::SYS_mount, ANY, libc::EACCES),
            MissingKernelFeature::SeccompListener => {
                refuse(libc::SYS_seccomp, listener, libc::EBUSY)
            }
            MissingKernelFeature::Landlock => {
                refuse(libc::SYS_landlock_create_ruleset, ANY, libc::ENOSYS)
            }
        };
        filter.push(instruction(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0));
        filter
    }
}

/// Fails a call: always, or if the argument at a position has any of some bits.
fn refuse(call: c_long, bits: Option<(usize, u32)>, errno: i32) -> Vec<sock_filter> {
    let load = |offset: usize| instruction(libc::BPF_LD | libc::BPF_ABS, offset as u32, 0);
    let mut body = Vec::new();
    if let Some((position, bits)) = bits {
        body.push(load(offset_of!(seccomp_data, args) + 8 * position));
        body.push(instruction(libc::BPF_JMP | libc::BPF_JSET, bits, 1));
    }
    body.push(instruction(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | errno as u32, 0));
    let is_the_call = instruction(libc::BPF_JMP | libc::BPF_JEQ, call as u32, body.len() as u8);
    [vec![load(offset_of!(seccomp_data, nr)), is_the_call], body].concat()
}

fn instruction(code: u32, value: u32, skip_if_false: u8) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: skip_if_false, k: value }
}

fn install(filter: &mut [sock_filter]) -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    let program = sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: the program outlives the call, which copies it.
    match unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &program) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

fn give_to_nobody(path: &Path) {
    match lchown(path, Some(NOBODY), Some(NOBODY)) {
        // A process of the test may be at work here.
        Err(error) if error.kind() == io::ErrorKind::NotFound => return,
        changed => changed.unwrap(),
    }
    if path.is_symlink() {
        return;
    }
    if let Ok(entries) = path.read_dir() {
        for entry in entries {
            give_to_nobody(&entry.unwrap().path());
        }
    }
}
