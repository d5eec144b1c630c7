//! The checks of what agents can reach from this machine.

use anyhow::Result;

use super::failure::failure;
use crate::model::board::health::HealthCheck;
use crate::model::protocol::{SandboxState, SandboxStatus};
use crate::ops::up_options::apply_saved_options;
use crate::ops::warnings;
use crate::repo::Repo;
use crate::runner::publisher::Publisher;
use crate::runner::sandbox::what_a_socket_gives;
use crate::runner::{self, CONFIG_PATH, RunnerConfig};

/// Tries the sandbox, and says what each socket that is allowed gives away.
pub fn examine(repo: &Repo, config: &RunnerConfig) -> Result<Vec<HealthCheck>> {
    let mut config = config.clone();
    apply_saved_options(repo, &mut config)?;
    let sandbox = runner::try_the_sandbox(repo, &config)?;
    let state = sandbox.state();
    let confinement = match state.status {
        SandboxStatus::Broken => {
            HealthCheck::fail("confinement", state.describe(), SandboxState::REMEDY)
        }
        SandboxStatus::On | SandboxStatus::Off => HealthCheck::ok("confinement", state.describe()),
    };
    let mut checks = vec![confinement];
    for socket in sandbox.allowed_sockets() {
        let detail =
            format!("Through {}, agents can {}.", socket.display(), what_a_socket_gives(&socket));
        let fix = format!(
            "If they can do without, take it out of {CONFIG_PATH}, or run `relay up --allow \"\"`."
        );
        checks.push(HealthCheck::warn("socket", detail, fix));
    }
    Ok(checks)
}

/// Warns of a remote that takes a push with no credential.
pub fn open_remote(publisher: &Publisher) -> Option<HealthCheck> {
    warnings::open_remote(publisher).unwrap_or_else(|error| Some(failure("push", &error)))
}
