//! Previews: a card's app, running so that a reviewer can try it.

mod address;
mod app;
mod startup;

use std::num::NonZeroU16;
use std::time::Duration;

use anyhow::{Context, Result};

pub use self::app::PreviewApp;
pub use self::startup::FirstAnswer;
use super::outcome::NodeResult;
use super::parts::RunnerParts;
use crate::model::preview;
use crate::model::protocol::{PreviewAssignment, PreviewNotice};
use crate::model::run::Outcome;
use crate::runner::link::obtain_commit;
use crate::runner::trees::{CommitToJudge, JobContext};

/// Runs the job of a preview, and tells the board once its port answers.
pub(super) fn run(
    parts: &RunnerParts,
    work: &PreviewAssignment,
    context: JobContext,
) -> Result<NodeResult> {
    let JobContext { job: held, link, log, tools } = context;
    let job = &held.assignment;
    let card_ref = job.card_ref.as_str();
    let commit = job.git_sha.as_ref().context("The board named no commit.")?;
    obtain_commit(&link.client, tools.publisher, card_ref, commit)
        .context("Could not get the card's commits")?;

    let host = &parts.config.preview_host;
    let app = PreviewApp {
        subject: CommitToJudge { card_ref, branch: Some(&job.vars.branch), commit },
        setup_command: work.setup_command.as_deref(),
        command: &job.run,
        host: host.as_deref(),
        silence_max: Duration::from_secs(preview::SILENCE_MAX_S),
        time_limit: Duration::try_from_secs_f64(job.timeout_s)?,
    };
    let tell_the_board = |answer: FirstAnswer| {
        let notice = PreviewNotice {
            lease_token: job.lease_token.clone(),
            port: NonZeroU16::try_from(answer.port)?,
            host: host.clone(),
            http_status: answer.http_status,
        };
        link.until_answered(&held.control, || Ok(link.client.note_a_preview(&job.id, &notice)?))
    };
    app.serve(&parts.trees, tools, log, tell_the_board)?;
    Ok(NodeResult::new(Outcome::Succeeded, preview::time_is_up()))
}
