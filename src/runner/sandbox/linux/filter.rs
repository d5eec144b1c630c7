//! The seccomp program that hands some of a command's calls to the guard.
//!
//! It is assembled here because `seccompiler` has no action that notifies a listener, and kills a
//! program of another architecture.

use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW,
    SECCOMP_RET_ERRNO, SECCOMP_RET_USER_NOTIF, c_long, seccomp_data, sock_filter, sock_fprog,
};

use super::calls::{self, GuardedCall};

/// The kernel's `AUDIT_ARCH` for this binary. All of these are little-endian.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(target_arch = "aarch64") {
    Some(0xC000_00B7)
} else if cfg!(target_arch = "riscv64") {
    Some(0xC000_00F3)
} else {
    None
};

/// The bit that marks a call of x32, which shares its architecture's number with x86-64.
const X32_CALL: u32 = 0x4000_0000;

/// Filters this thread and all that it starts. Returns the descriptor that the guard reads.
///
/// For a command that `is_serving` browsers, the guard also answers `bind` and `listen`.
pub fn install(is_serving: bool) -> io::Result<OwnedFd> {
    let mut instructions = program(ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?, is_serving);
    let program = sock_fprog { len: instructions.len() as u16, filter: instructions.as_mut_ptr() };
    // With the second flag, a signal does not interrupt a call that the guard has begun to check.
    let flags =
        libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the program and its instructions outlive the call, which copies them.
    let descriptor =
        unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel has just made this descriptor, and nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(descriptor as i32) })
}

fn program(architecture: u32, is_serving: bool) -> Vec<sock_filter> {
    let missing = SECCOMP_RET_ERRNO | libc::ENOSYS as u32;
    // A program of another architecture has other numbers. Only Landlock holds it, which would not
    // keep it from listening.
    let for_another_architecture = if is_serving { missing } else { SECCOMP_RET_ALLOW };
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        jump(BPF_JEQ, architecture, 1, 0),
        answer(for_another_architecture),
        load(offset_of!(seccomp_data, nr)),
        jump(BPF_JSET, X32_CALL, 0, 1),
        answer(for_another_architecture),
    ];
    if is_serving {
        for number in [libc::SYS_bind, libc::SYS_listen] {
            program.extend(if_call(number, vec![answer(SECCOMP_RET_USER_NOTIF)]));
        }
    }
    for (number, call) in calls::all() {
        let body = match call {
            GuardedCall::AskToWrite { mode, .. } => {
                if_argument(mode, BPF_JSET, libc::W_OK as u32, SECCOMP_RET_USER_NOTIF)
            }
            _ => vec![answer(SECCOMP_RET_USER_NOTIF)],
        };
        program.extend(if_call(number, body));
    }
    // Its requests would go past the guard. Programs do without it when it seems to be missing.
    program.extend(if_call(libc::SYS_io_uring_setup, vec![answer(missing)]));
    // This request types into a terminal.
    let refused = SECCOMP_RET_ERRNO | libc::EPERM as u32;
    let typing = if_argument(1, BPF_JEQ, libc::TIOCSTI as u32, refused);
    program.extend(if_call(libc::SYS_ioctl, typing));
    program.push(answer(SECCOMP_RET_ALLOW));
    program
}

/// Runs `body`, which must answer, if the loaded number is this one.
fn if_call(number: c_long, mut body: Vec<sock_filter>) -> Vec<sock_filter> {
    body.insert(0, jump(BPF_JEQ, number as u32, 0, body.len() as u8));
    body
}

/// Answers with `action` if the low half of an argument passes a test, and otherwise allows.
fn if_argument(position: usize, test: u32, value: u32, action: u32) -> Vec<sock_filter> {
    vec![
        load(offset_of!(seccomp_data, args) + position * size_of::<u64>()),
        jump(test, value, 0, 1),
        answer(action),
        answer(SECCOMP_RET_ALLOW),
    ]
}

fn load(offset: usize) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset as u32 }
}

fn jump(test: u32, value: u32, skip_if_true: u8, skip_if_false: u8) -> sock_filter {
    let code = (BPF_JMP | test | BPF_K) as u16;
    sock_filter { code, jt: skip_if_true, jf: skip_if_false, k: value }
}

fn answer(action: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: action }
}
