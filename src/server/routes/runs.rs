//! Watching runs, and stopping or reviving them.

use serde::de::IgnoredAny;

use super::{Route, route};
use crate::board::{Result, Since};
use crate::model::api::requests::{Cancel, Retry};
use crate::model::api::views::{
    BoardName, Cancelled, CheckpointView, DiffView, JobView, LogPage, Restarted, ResumedRun,
    RunView, RunnerView,
};
use crate::model::board::access::Access::{Contribute, Member, Read};
use crate::model::card::diagnosis::Diagnosis;
use crate::model::ids::{AttemptId, RunId};
use crate::model::refusal::Code;
use crate::model::runner::state::TreeRelease;
use crate::server::call::Call;
use crate::server::reply::{Answer, Reply};

pub const ROUTES: &[Route] = &[
    route("GET", "/api/cards/{ref}/runs", Read, |call| call.read(|tx| tx.runs(&call.card())))
        .about("A card's runs")
        .data::<Vec<RunView>>(),
    route("GET", "/api/cards/{ref}/diagnosis", Read, |call| {
        call.read(|tx| tx.diagnose(&call.card()))
    })
    .about("Why a card is where it is")
    .data::<Diagnosis>(),
    route("GET", "/api/cards/{ref}/diff", Read, |call| {
        call.read(|tx| tx.diff(&call.card(), &since(call)?))
    })
    .about("What a card changes")
    .reading_a_diff()
    .query(&["since_review", "since"])
    .data::<DiffView>(),
    route("GET", "/api/cards/{ref}/patches/{name}", Read, patch)
        .about("The exact patch that a diff names")
        .bytes("application/octet-stream"),
    route("GET", "/api/cards/{ref}/checkpoint", Read, |call| {
        call.read(|tx| tx.checkpoint(&call.card(), call.query::<String>("git_sha")?.as_deref()))
    })
    .about("A card's commit")
    .query(&["git_sha"])
    .data::<CheckpointView>(),
    route("GET", "/api/cards/{ref}/checkpoint/bundle", Read, bundle)
        .about("A card's commits, as a git bundle")
        .query(&["git_sha"])
        .bytes("application/octet-stream"),
    route("POST", "/api/cards/{ref}/release-worktree", Member, |call| {
        call.on_card(|tx, card, IgnoredAny| tx.release_worktree(card))
    })
    .about("Have a card's worktree removed")
    .data::<TreeRelease>(),
    route("GET", "/api/cards/{ref}/logs", Read, logs)
        .about("The end of each log, or a page of one")
        .query(&["execution", "offset", "limit"])
        .data::<Vec<LogPage>>(),
    route("POST", "/api/cards/{ref}/cancel", Contribute, |call| {
        call.on_card(|tx, card, Cancel { reason }| tx.cancel(card, reason.as_deref()))
    })
    .about("Cancel a card's run")
    .body::<Cancel>()
    .data::<Cancelled>(),
    route("POST", "/api/cards/{ref}/retry", Member, |call| {
        call.on_card(|tx, card, Retry { at }| tx.retry(card, at.as_deref()))
    })
    .about("Retry a card's run")
    .body::<Retry>()
    .data::<ResumedRun>(),
    route("POST", "/api/cards/{ref}/advance", Member, |call| {
        call.on_card(|tx, card, IgnoredAny| tx.advance(card))
    })
    .about("Go on to the next task")
    .data::<ResumedRun>(),
    route("POST", "/api/runs/{id}/cancel", Contribute, cancel_run)
        .about("Cancel a run")
        .body::<Cancel>()
        .data::<Cancelled>(),
    route("POST", "/api/runs/{id}/retry", Member, retry_run)
        .about("Retry a run")
        .body::<Retry>()
        .data::<ResumedRun>(),
    route("POST", "/api/runs/{id}/advance", Member, advance_run)
        .about("Take a run on to its next task")
        .data::<ResumedRun>(),
    route("POST", "/api/board/restart-stalled", Member, |call| {
        call.write(|tx| tx.restart_stalled())
    })
    .about("Retry every stalled run")
    .data::<Restarted>(),
    route("POST", "/api/board/pause", Member, |call| call.write(|tx| tx.set_paused(true)))
        .about("Pause the board")
        .data::<BoardName>(),
    route("POST", "/api/board/resume", Member, |call| call.write(|tx| tx.set_paused(false)))
        .about("Resume the board")
        .data::<BoardName>(),
    route("GET", "/api/runners", Member, |call| call.read(|tx| tx.runners()))
        .about("List the runners")
        .data::<Vec<RunnerView>>(),
    route("GET", "/api/queue", Member, |call| call.read(|tx| tx.queue()))
        .about("The jobs, in the order of claiming")
        .data::<Vec<JobView>>(),
];

fn logs(call: &Call) -> Result<Reply> {
    let (card, offset) = (call.card(), call.query("offset")?.unwrap_or(0));
    match call.query("execution")? {
        Some(id) => call.read(|tx| {
            Ok(vec![tx.log_page(
                &card,
                AttemptId(id),
                offset,
                call.query("limit")?.unwrap_or(usize::MAX),
            )?])
        }),
        None => call.read(|tx| tx.log_tails(&card)),
    }
}

/// Where the query asks a diff to begin.
pub fn since(call: &Call) -> Result<Since> {
    Ok(match call.query("since")? {
        Some(commit) => Since::Commit(commit),
        None if call.flag("since_review") => Since::LastReview,
        None => Since::Base,
    })
}

fn patch(call: &Call) -> Result<Reply> {
    let file =
        call.board.read(call.caller, |tx| tx.open_patch(&call.card(), &call.param("name")))?;
    Ok(Answer::download("change.patch", "application/octet-stream", file).into())
}

fn bundle(call: &Call) -> Result<Reply> {
    let git_sha: Option<String> = call.query("git_sha")?;
    let file =
        call.board.read(call.caller, |tx| tx.open_bundle(&call.card(), git_sha.as_deref()))?;
    Ok(Answer::download("commits.bundle", "application/octet-stream", file).into())
}

fn cancel_run(call: &Call) -> Result<Reply> {
    let (id, Cancel { reason }) = (RunId(call.id()?), call.body()?);
    call.write(move |tx| {
        tx.cancel(tx.card_of_run(id, Code::NoActiveRun)?.as_str(), reason.as_deref())
    })
}

fn retry_run(call: &Call) -> Result<Reply> {
    let (id, Retry { at }) = (RunId(call.id()?), call.body()?);
    call.write(move |tx| {
        tx.retry(tx.card_of_run(id, Code::ActiveRunExists)?.as_str(), at.as_deref())
    })
}

fn advance_run(call: &Call) -> Result<Reply> {
    let id = RunId(call.id()?);
    call.write(move |tx| tx.advance(tx.card_of_run(id, Code::ActiveRunExists)?.as_str()))
}
