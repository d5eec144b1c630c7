//! The sweeper, which stops a runner's commands when the runner and their supervisors have all died.
//!
//! It waits as a shell, whose name and arguments do not mention Relay. So `killall -9 relay`, which
//! is how those die together, does not reach it.

use std::fs::File;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};

use super::processes::GRACE;
use super::{leftovers, orphans};

/// The first argument of a sweeper's process, once its runner has gone.
pub const SWEEP_VERB: &str = "sweep";
const LOCK_VARIABLE: &str = "JOBS_LOCK";
/// The time between SIGTERM and SIGKILL. It is short, since a lease may be about to end.
const SWEEP_GRACE: Duration = GRACE.checked_div(4).unwrap();

/// A process that waits for this one to end. Dropping this dismisses it.
pub struct Sweeper {
    shell: Child,
}

impl Sweeper {
    pub(super) fn start(executable: &Path, lock: &Path) -> Result<Sweeper> {
        let script = format!(r#"read -r dismissal || exec "$PROGRAM" {SWEEP_VERB}"#);
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &script]).current_dir("/");
        command.env_clear().env("PROGRAM", executable).env(LOCK_VARIABLE, lock);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // In a session of its own, a signal to the runner's group or terminal does not reach it.
        // SAFETY: `setsid` is one system call, which is safe between a fork and an exec.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let shell = orphans::spawn_supervisor(command).context("Could not start /bin/sh")?;
        Ok(Sweeper { shell })
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        if let Some(mut input) = self.shell.stdin.take()
            && let Err(error) = input.write_all(b"\n")
        {
            log::debug!("A sweeper ended before it was dismissed: {error}");
        }
        if let Err(error) = orphans::wait_for_supervisor(&mut self.shell) {
            log::debug!("Could not collect a sweeper: {error}");
        }
    }
}

/// Does the work of `relay sweep`.
///
/// The next runner may have started already. Its commands are safe, since their supervisors share
/// the lock that this waits for.
pub fn sweep() -> Result<()> {
    let path = std::env::var_os(LOCK_VARIABLE).context("Only Relay itself runs this verb")?;
    let path = Path::new(&path);
    let lock = File::open(path).with_context(|| format!("Could not open {}", path.display()))?;
    lock.lock()?;
    leftovers::stop(leftovers::tag_for(path), SWEEP_GRACE);
    Ok(())
}
