//! The system calls that the guard checks, and where each has its arguments.

use libc::c_long;

/// What a call asks for. Each number is the position of an argument.
#[derive(Clone, Copy)]
pub enum Call {
    Connect,
    Signal,
    SignalWithValue,
    SignalByDescriptor,
    /// Changes a file's mode, owner, attributes or length.
    Change(Subject),
    /// Changes a file's times.
    Touch(Subject),
    /// Asks whether a file may be written. Landlock lets the kernel say yes to what it then
    /// refuses, so that a tool such as pip would not turn to a folder that it can write.
    AskToWrite {
        file: Subject,
        mode: usize,
    },
}

/// How a call names its file.
#[derive(Clone, Copy)]
pub enum Subject {
    /// By a path, whose last link is followed.
    Path,
    /// By a path, which may name a link itself.
    Link,
    Descriptor,
    /// By a folder's descriptor and a path from it.
    At {
        flags: Option<usize>,
    },
}

// These are newer than `libc`'s lists, and have one number on every architecture.
const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;

const COMMON: &[(c_long, Call)] = &[
    (libc::SYS_connect, Call::Connect),
    (libc::SYS_kill, Call::Signal),
    (libc::SYS_rt_sigqueueinfo, Call::SignalWithValue),
    (libc::SYS_pidfd_send_signal, Call::SignalByDescriptor),
    (libc::SYS_fchmod, Call::Change(Subject::Descriptor)),
    (libc::SYS_fchmodat, Call::Change(Subject::At { flags: None })),
    (SYS_FCHMODAT2, Call::Change(Subject::At { flags: Some(3) })),
    (libc::SYS_fchown, Call::Change(Subject::Descriptor)),
    (libc::SYS_fchownat, Call::Change(Subject::At { flags: Some(4) })),
    (libc::SYS_setxattr, Call::Change(Subject::Path)),
    (libc::SYS_lsetxattr, Call::Change(Subject::Link)),
    (libc::SYS_fsetxattr, Call::Change(Subject::Descriptor)),
    (SYS_SETXATTRAT, Call::Change(Subject::At { flags: Some(2) })),
    (libc::SYS_removexattr, Call::Change(Subject::Path)),
    (libc::SYS_lremovexattr, Call::Change(Subject::Link)),
    (libc::SYS_fremovexattr, Call::Change(Subject::Descriptor)),
    (SYS_REMOVEXATTRAT, Call::Change(Subject::At { flags: Some(2) })),
    (libc::SYS_truncate, Call::Change(Subject::Path)),
    (libc::SYS_utimensat, Call::Touch(Subject::At { flags: Some(3) })),
    (libc::SYS_faccessat, Call::AskToWrite { file: Subject::At { flags: None }, mode: 2 }),
    (libc::SYS_faccessat2, Call::AskToWrite { file: Subject::At { flags: Some(3) }, mode: 2 }),
];

#[cfg(target_arch = "x86_64")]
const OLDER: &[(c_long, Call)] = &[
    (libc::SYS_chmod, Call::Change(Subject::Path)),
    (libc::SYS_chown, Call::Change(Subject::Path)),
    (libc::SYS_lchown, Call::Change(Subject::Link)),
    (libc::SYS_utime, Call::Touch(Subject::Path)),
    (libc::SYS_utimes, Call::Touch(Subject::Path)),
    (libc::SYS_futimesat, Call::Touch(Subject::At { flags: None })),
    (libc::SYS_access, Call::AskToWrite { file: Subject::Path, mode: 1 }),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[(c_long, Call)] = &[];

/// Every checked call, with its number.
pub fn all() -> impl Iterator<Item = (c_long, Call)> {
    COMMON.iter().chain(OLDER).copied()
}
