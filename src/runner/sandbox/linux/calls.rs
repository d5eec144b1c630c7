//! The system calls that the guard checks, and where each has its arguments.

use libc::c_long;

/// What a call asks for. Each number is the position of an argument.
#[derive(Clone, Copy)]
pub enum GuardedCall {
    Connect,
    Signal,
    SignalWithValue,
    SignalByDescriptor,
    /// Changes a file's mode, owner, attributes or length.
    Change(FileArgument),
    /// Changes a file's times.
    Touch(FileArgument),
    /// Asks whether a file may be written. Landlock lets the kernel say yes to what it then
    /// refuses, so that a tool such as pip would not turn to a folder that it can write.
    AskToWrite {
        file: FileArgument,
        mode: usize,
    },
}

/// How a call names its file.
#[derive(Clone, Copy)]
pub enum FileArgument {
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

const COMMON: &[(c_long, GuardedCall)] = &[
    (libc::SYS_connect, GuardedCall::Connect),
    (libc::SYS_kill, GuardedCall::Signal),
    (libc::SYS_rt_sigqueueinfo, GuardedCall::SignalWithValue),
    (libc::SYS_pidfd_send_signal, GuardedCall::SignalByDescriptor),
    (libc::SYS_fchmod, GuardedCall::Change(FileArgument::Descriptor)),
    (libc::SYS_fchmodat, GuardedCall::Change(FileArgument::At { flags: None })),
    (SYS_FCHMODAT2, GuardedCall::Change(FileArgument::At { flags: Some(3) })),
    (libc::SYS_fchown, GuardedCall::Change(FileArgument::Descriptor)),
    (libc::SYS_fchownat, GuardedCall::Change(FileArgument::At { flags: Some(4) })),
    (libc::SYS_setxattr, GuardedCall::Change(FileArgument::Path)),
    (libc::SYS_lsetxattr, GuardedCall::Change(FileArgument::Link)),
    (libc::SYS_fsetxattr, GuardedCall::Change(FileArgument::Descriptor)),
    (SYS_SETXATTRAT, GuardedCall::Change(FileArgument::At { flags: Some(2) })),
    (libc::SYS_removexattr, GuardedCall::Change(FileArgument::Path)),
    (libc::SYS_lremovexattr, GuardedCall::Change(FileArgument::Link)),
    (libc::SYS_fremovexattr, GuardedCall::Change(FileArgument::Descriptor)),
    (SYS_REMOVEXATTRAT, GuardedCall::Change(FileArgument::At { flags: Some(2) })),
    (libc::SYS_truncate, GuardedCall::Change(FileArgument::Path)),
    (libc::SYS_utimensat, GuardedCall::Touch(FileArgument::At { flags: Some(3) })),
    (
        libc::SYS_faccessat,
        GuardedCall::AskToWrite { file: FileArgument::At { flags: None }, mode: 2 },
    ),
    (
        libc::SYS_faccessat2,
        GuardedCall::AskToWrite { file: FileArgument::At { flags: Some(3) }, mode: 2 },
    ),
];

#[cfg(target_arch = "x86_64")]
const OLDER: &[(c_long, GuardedCall)] = &[
    (libc::SYS_chmod, GuardedCall::Change(FileArgument::Path)),
    (libc::SYS_chown, GuardedCall::Change(FileArgument::Path)),
    (libc::SYS_lchown, GuardedCall::Change(FileArgument::Link)),
    (libc::SYS_utime, GuardedCall::Touch(FileArgument::Path)),
    (libc::SYS_utimes, GuardedCall::Touch(FileArgument::Path)),
    (libc::SYS_futimesat, GuardedCall::Touch(FileArgument::At { flags: None })),
    (libc::SYS_access, GuardedCall::AskToWrite { file: FileArgument::Path, mode: 1 }),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[(c_long, GuardedCall)] = &[];

/// The checked call that has this number.
pub fn by_number(number: c_long) -> Option<GuardedCall> {
    let (_, call) = all().find(|(other, _)| *other == number)?;
    Some(call)
}

/// Every checked call, with its number.
pub fn all() -> impl Iterator<Item = (c_long, GuardedCall)> {
    COMMON.iter().chain(OLDER).copied()
}
