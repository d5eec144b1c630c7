//! Watching runs, and stopping or reviving them.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody};
use crate::model::api::description::path::{CardName, NoPath};
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{BinaryFile, Data};
use crate::model::api::queries::{CommitQuery, DiffQuery, LogQuery};
use crate::model::api::requests::{CancelRequest, RetryRequest, RewindRequest};
use crate::model::api::views::{
    BoardName, CancelledRun, CheckpointView, DiffView, JobView, LogPage, RestartedRuns, ResumedRun,
    RewindView, RunView, RunnerView,
};
use crate::model::board::access::Access::{Admin, Contribute, Member, Read};
use crate::model::card::diagnosis::Diagnosis;
use crate::model::ids::RunId;
use crate::model::runner::state::TreeRelease;

pub const LIST_RUNS: Endpoint<CardName, NoQuery, NoBody, Data<Vec<RunView>>> =
    Endpoint::get("/api/cards/{ref}/runs", Read, "A card's runs");

pub const GET_DIAGNOSIS: Endpoint<CardName, NoQuery, NoBody, Data<Diagnosis>> =
    Endpoint::get("/api/cards/{ref}/diagnosis", Read, "Why a card is where it is");

pub const GET_DIFF: Endpoint<CardName, DiffQuery, NoBody, Data<DiffView>> =
    Endpoint::get("/api/cards/{ref}/diff", Read, "What a card changes");

pub const GET_PATCH: Endpoint<(CardName, String), NoQuery, NoBody, BinaryFile> =
    Endpoint::get("/api/cards/{ref}/patches/{name}", Read, "The exact patch that a diff names");

pub const GET_CHECKPOINT: Endpoint<CardName, CommitQuery, NoBody, Data<CheckpointView>> =
    Endpoint::get("/api/cards/{ref}/checkpoint", Read, "A card's commit");

pub const GET_BUNDLE: Endpoint<CardName, CommitQuery, NoBody, BinaryFile> =
    Endpoint::get("/api/cards/{ref}/checkpoint/bundle", Read, "A card's commits, as a git bundle");

pub const RELEASE_WORKTREE: Endpoint<CardName, NoQuery, NoBody, Data<TreeRelease>> =
    Endpoint::post("/api/cards/{ref}/release-worktree", Member, "Have a card's worktree removed");

pub const GET_LOGS: Endpoint<CardName, LogQuery, NoBody, Data<Vec<LogPage>>> =
    Endpoint::get("/api/cards/{ref}/logs", Read, "The end of each log, or a page of one");

pub const CANCEL_CARD: Endpoint<CardName, NoQuery, Json<CancelRequest>, Data<CancelledRun>> =
    Endpoint::post("/api/cards/{ref}/cancel", Contribute, "Cancel a card's run");

pub const RETRY_CARD: Endpoint<CardName, NoQuery, Json<RetryRequest>, Data<ResumedRun>> =
    Endpoint::post("/api/cards/{ref}/retry", Member, "Retry a card's run");

pub const REWIND_CARD: Endpoint<CardName, NoQuery, Json<RewindRequest>, Data<RewindView>> =
    Endpoint::post("/api/cards/{ref}/rewind", Member, "Go back to an earlier attempt")
        .asking_first();

pub const ADVANCE_CARD: Endpoint<CardName, NoQuery, NoBody, Data<ResumedRun>> =
    Endpoint::post("/api/cards/{ref}/advance", Member, "Go on to the next task");

pub const CANCEL_RUN: Endpoint<RunId, NoQuery, Json<CancelRequest>, Data<CancelledRun>> =
    Endpoint::post("/api/runs/{id}/cancel", Contribute, "Cancel a run");

pub const RETRY_RUN: Endpoint<RunId, NoQuery, Json<RetryRequest>, Data<ResumedRun>> =
    Endpoint::post("/api/runs/{id}/retry", Member, "Retry a run");

pub const ADVANCE_RUN: Endpoint<RunId, NoQuery, NoBody, Data<ResumedRun>> =
    Endpoint::post("/api/runs/{id}/advance", Member, "Take a run on to its next task");

pub const RESTART_STALLED: Endpoint<NoPath, NoQuery, NoBody, Data<RestartedRuns>> =
    Endpoint::post("/api/board/restart-stalled", Member, "Retry every stalled run");

pub const PAUSE_BOARD: Endpoint<NoPath, NoQuery, NoBody, Data<BoardName>> =
    Endpoint::post("/api/board/pause", Member, "Pause the board");

pub const RESUME_BOARD: Endpoint<NoPath, NoQuery, NoBody, Data<BoardName>> =
    Endpoint::post("/api/board/resume", Member, "Resume the board");

pub const LIST_RUNNERS: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<RunnerView>>> =
    Endpoint::get("/api/runners", Member, "List the runners");

pub const REMOVE_RUNNER: Endpoint<String, NoQuery, NoBody, Data<()>> =
    Endpoint::delete("/api/runners/{name}", Admin, "Remove a runner that is gone").asking_first();

pub const GET_QUEUE: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<JobView>>> =
    Endpoint::get("/api/queue", Member, "The jobs, in the order of claiming");
