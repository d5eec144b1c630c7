//! The runner protocol. Its replies are not wrapped in `data`.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{FileBytes, Json, LargeJson, NoBody};
use crate::model::api::description::path::NoPath;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{BareJson, BareOrNothing};
use crate::model::api::queries::{RepoQuery, WaitQuery};
use crate::model::board::access::Access::{Read, Runner};
use crate::model::ids::JobId;
use crate::model::input::limits;
use crate::model::protocol::{
    AlarmNotice, Assignment, BoardCommands, BranchStart, CheckIn, CheckpointUpload, HarnessList,
    HeartbeatReply, JobReport, LogBatch, NoticeReply, PreviewNotice, ReportReply, RevertNotice,
    SalvageNotice, SpendNotice, StoredBundle, StoredContents, StoredPatch,
};

pub const CLAIM_JOB: Endpoint<NoPath, WaitQuery, Json<CheckIn>, BareOrNothing<Assignment>> =
    Endpoint::post("/api/node-jobs/claim", Runner, "Claim a job");

pub const HEARTBEAT: Endpoint<NoPath, WaitQuery, Json<CheckIn>, BareJson<HeartbeatReply>> =
    Endpoint::post("/api/node-jobs/heartbeat", Runner, "Renew leases");

pub const NOTE_SALVAGE: Endpoint<NoPath, NoQuery, Json<SalvageNotice>, BareJson<NoticeReply>> =
    Endpoint::post("/api/node-jobs/salvage", Runner, "Tell of salvaged work");

pub const RAISE_ALARM: Endpoint<NoPath, NoQuery, Json<AlarmNotice>, BareJson<NoticeReply>> =
    Endpoint::post(
        "/api/node-jobs/alarm",
        Runner,
        "Tell of a card's commit on the base that Relay did not land",
    );

pub const NOTE_GIT_REVERT: Endpoint<NoPath, NoQuery, Json<RevertNotice>, BareJson<NoticeReply>> =
    Endpoint::post("/api/node-jobs/git-revert", Runner, "Tell of a revert that is on a base");

pub const REPORT_JOB: Endpoint<JobId, NoQuery, Json<JobReport>, BareJson<ReportReply>> =
    Endpoint::post("/api/node-jobs/{id}/outcome", Runner, "Report a result");

pub const NOTE_JOB_SPEND: Endpoint<JobId, NoQuery, Json<SpendNotice>, BareJson<NoticeReply>> =
    Endpoint::post("/api/node-jobs/{id}/spend", Runner, "Tell what a stopped agent had used");

pub const START_BRANCH: Endpoint<JobId, NoQuery, Json<BranchStart>, BareJson<NoticeReply>> =
    Endpoint::post("/api/node-jobs/{id}/branch", Runner, "Name the card's branch");

pub const NOTE_PREVIEW: Endpoint<JobId, NoQuery, Json<PreviewNotice>, BareJson<NoticeReply>> =
    Endpoint::post("/api/node-jobs/{id}/preview", Runner, "Say where a preview answers");

pub const APPEND_JOB_LOG: Endpoint<JobId, NoQuery, Json<LogBatch>, BareJson<NoticeReply>> =
    Endpoint::post("/api/node-jobs/{id}/logs", Runner, "Add to the log");

pub const UPLOAD_BUNDLE: Endpoint<JobId, NoQuery, FileBytes, BareJson<StoredBundle>> =
    Endpoint::post(
        "/api/node-jobs/{id}/bundle",
        Runner,
        "Upload a git bundle as the body, with Relay-Lease-Token",
    )
    .taking_up_to(limits::BUNDLE_BYTES);

pub const UPLOAD_PATCH: Endpoint<JobId, NoQuery, FileBytes, BareJson<StoredPatch>> =
    Endpoint::post(
        "/api/node-jobs/{id}/patch",
        Runner,
        "Upload a patch as the body, with Relay-Lease-Token",
    )
    .taking_up_to(limits::BUNDLE_BYTES);

pub const UPLOAD_CONTENTS: Endpoint<JobId, NoQuery, FileBytes, BareJson<StoredContents>> =
    Endpoint::post(
        "/api/node-jobs/{id}/contents",
        Runner,
        "Upload a tar archive of changed files as the body, with Relay-Lease-Token",
    )
    .taking_up_to(limits::UPLOAD_BODY_BYTES);

pub const UPLOAD_COMMITS_SO_FAR: Endpoint<
    JobId,
    NoQuery,
    LargeJson<CheckpointUpload>,
    BareJson<NoticeReply>,
> = Endpoint::post(
    "/api/node-jobs/{id}/commits-so-far",
    Runner,
    "Upload what an agent that is still at work has committed",
)
.taking_up_to(limits::UPLOAD_BODY_BYTES);

pub const UPLOAD_CHECKPOINT: Endpoint<
    JobId,
    NoQuery,
    LargeJson<CheckpointUpload>,
    BareJson<NoticeReply>,
> = Endpoint::post("/api/node-jobs/{id}/checkpoint", Runner, "Upload a checkpoint")
    .taking_up_to(limits::UPLOAD_BODY_BYTES);

pub const APPEND_TURN_LOG: Endpoint<JobId, NoQuery, Json<LogBatch>, BareJson<NoticeReply>> =
    Endpoint::post("/api/talk/turns/{id}/events", Runner, "Add to a turn's log");

pub const NOTE_TURN_SPEND: Endpoint<JobId, NoQuery, Json<SpendNotice>, BareJson<NoticeReply>> =
    Endpoint::post("/api/talk/turns/{id}/spend", Runner, "Tell what a stopped turn had used");

pub const REPORT_TURN: Endpoint<JobId, NoQuery, Json<JobReport>, BareJson<ReportReply>> =
    Endpoint::post("/api/talk/turns/{id}/outcome", Runner, "Report a turn's reply");

pub const LIST_HARNESSES: Endpoint<NoPath, NoQuery, NoBody, BareJson<HarnessList>> =
    Endpoint::get("/api/harnesses", Read, "List the harnesses");

pub const GET_COMMANDS: Endpoint<NoPath, RepoQuery, NoBody, BareJson<BoardCommands>> =
    Endpoint::get("/api/commands", Runner, "The set-up and test commands");
