//! The runner protocol. Its replies are not wrapped in `data`.

use std::sync::Arc;

use super::{Route, route};
use crate::board::{Board, ReadTx, Result, WriteTx};
use crate::model::board::access::Access::{Read, Runner};
use crate::model::board::access::Caller;
use crate::model::board::settings::Settings;
use crate::model::ids::JobId;
use crate::model::input::limits;
use crate::model::protocol::{
    Acknowledged, AlarmNotice, Assignment, BoardCommands, BranchStart, CheckIn, CheckpointUpload,
    HarnessList, HeartbeatReply, JobKind, LogBatch, Report, ReportReply, SalvageNotice,
    SpendNotice, StoredBundle, StoredPatch,
};
use crate::model::refusal::Code;
use crate::server::call::Call;
use crate::server::first_release;
use crate::server::reply::{Answer, Reply};
use crate::server::waiting::{Awaited, Wait};

const HOLD_MAX_S: u64 = 25;

pub const ROUTES: &[Route] = &[
    route("POST", "/api/node-jobs/claim", Runner, claim)
        .about("Claim a job")
        .query(&["wait"])
        .body::<CheckIn>()
        .statuses(&[200, 204])
        .bare::<Assignment>(),
    route("POST", "/api/node-jobs/heartbeat", Runner, heartbeat)
        .about("Renew leases")
        .query(&["wait"])
        .body::<CheckIn>()
        .bare::<HeartbeatReply>(),
    route("POST", "/api/node-jobs/salvage", Runner, salvage)
        .about("Tell of salvaged work")
        .body::<SalvageNotice>()
        .bare::<Acknowledged>(),
    route("POST", "/api/node-jobs/alarm", Runner, alarm)
        .about("Tell of a card's commit on the base that Relay did not land")
        .body::<AlarmNotice>()
        .bare::<Acknowledged>(),
    route("POST", "/api/node-jobs/{id}/outcome", Runner, outcome)
        .about("Report a result")
        .body::<Report>()
        .bare::<ReportReply>(),
    route("POST", "/api/node-jobs/{id}/spend", Runner, |call| spend(call, JobKind::Node))
        .about("Tell what a stopped agent had used")
        .body::<SpendNotice>()
        .bare::<Acknowledged>(),
    route("POST", "/api/node-jobs/{id}/branch", Runner, branch)
        .about("Name the card's branch")
        .body::<BranchStart>()
        .bare::<Acknowledged>(),
    route("POST", "/api/node-jobs/{id}/logs", Runner, |call| logs(call, JobKind::Node))
        .about("Add to the log")
        .body::<LogBatch>()
        .bare::<Acknowledged>(),
    route("POST", "/api/node-jobs/{id}/bundle", Runner, bundle)
        .about("Upload a git bundle as the body, with Relay-Lease-Token")
        .bare::<StoredBundle>()
        .taking(limits::BUNDLE_BYTES),
    route("POST", "/api/node-jobs/{id}/patch", Runner, patch)
        .about("Upload a patch as the body, with Relay-Lease-Token")
        .bare::<StoredPatch>()
        .taking(limits::BUNDLE_BYTES),
    route("POST", "/api/node-jobs/{id}/checkpoint", Runner, checkpoint)
        .about("Upload a checkpoint")
        .body::<CheckpointUpload>()
        .bare::<Acknowledged>()
        .taking(limits::UPLOAD_BODY_BYTES),
    route("GET", "/api/harnesses", Read, harnesses)
        .about("List the harnesses")
        .bare::<HarnessList>(),
    route("GET", "/api/commands", Runner, commands)
        .about("The set-up and test commands")
        .bare::<BoardCommands>(),
];

fn claim(call: &Call) -> Result<Reply> {
    let request = check_in(call)?;
    let wait = call.wait(HOLD_MAX_S, HOLD_MAX_S)?;
    let arriving = Arc::clone(&request);
    let (job, hold) = call.board.write(call.caller, move |tx| {
        Ok((tx.claim(&arriving)?, wait.min(tx.longest_hold_of(&arriving)?)))
    })?;
    ReadTx::check_version(&request)?;
    Ok(match job {
        Some(job) => Answer::bare(job).into(),
        None if hold.is_zero() => Answer::nothing().into(),
        None => Reply::Later(Wait::up_to(hold, AJob(request))),
    })
}

fn heartbeat(call: &Call) -> Result<Reply> {
    let request = check_in(call)?;
    let wait = call.wait(0, HOLD_MAX_S)?;
    let arriving = Arc::clone(&request);
    let hold = call.board.write(call.caller, move |tx| {
        tx.heartbeat(&arriving).map(|()| wait.min(tx.info().settings.longest_hold()))
    })?;
    if hold.is_zero() {
        return Ok(
            Answer::bare(call.board.read(call.caller, |tx| tx.heartbeat_reply(&request))?).into()
        );
    }
    Ok(Reply::Later(Wait::up_to(hold, News(request))))
}

fn outcome(call: &Call) -> Result<Reply> {
    let (id, report) = (JobId(call.param("id")), call.body()?);
    Ok(Answer::bare(call.board.write(call.caller, move |tx| tx.report(&id, report))?).into())
}

pub fn spend(call: &Call, kind: JobKind) -> Result<Reply> {
    let id = JobId(call.param("id"));
    let notice = call.body()?;
    let note = move |tx: &mut WriteTx| match kind {
        JobKind::Node => tx.note_spend(&id, notice),
        JobKind::Talk => tx.note_a_turns_spend(&id, notice),
    };
    call.board.write(call.caller, note).map(ok)
}

fn branch(call: &Call) -> Result<Reply> {
    let (id, start) = (JobId(call.param("id")), call.body()?);
    call.board.write(call.caller, move |tx| tx.start_branch(&id, start)).map(ok)
}

pub fn logs(call: &Call, kind: JobKind) -> Result<Reply> {
    let size = call.board.append_log(call.caller, kind, &JobId(call.param("id")), &call.body()?)?;
    Ok(Answer::bare(Acknowledged { status: "ok".to_owned(), size: Some(size) }).into())
}

fn bundle(call: &Call) -> Result<Reply> {
    Ok(Answer::bare(StoredBundle { bundle: store_the_body(call)? }).into())
}

fn patch(call: &Call) -> Result<Reply> {
    Ok(Answer::bare(StoredPatch { patch: store_the_body(call)? }).into())
}

fn store_the_body(call: &Call) -> Result<String> {
    let id = JobId(call.param("id"));
    let lease_token = call.header("Relay-Lease-Token").unwrap_or_default();
    call.board.store_file(call.caller, &id, &lease_token, call.request.borrow_mut().as_reader())
}

/// A long list of files has more values than other bodies may, so it is read straight into its type.
fn checkpoint(call: &Call) -> Result<Reply> {
    let body = call.bytes()?;
    limits::json_of_at_most(limits::CHECKPOINT_VALUES, &body)?;
    let upload = serde_json::from_slice(&body).map_err(|error| {
        let code = if error.is_data() { Code::Invalid } else { Code::BadRequest };
        code.because(format!("The checkpoint cannot be read: {error}."))
    })?;
    drop(body);
    call.board.store_checkpoint(call.caller, JobId(call.param("id")), upload).map(ok)
}

fn salvage(call: &Call) -> Result<Reply> {
    let notice = call.body()?;
    call.board.write(call.caller, move |tx| tx.note_salvage(notice)).map(ok)
}

fn alarm(call: &Call) -> Result<Reply> {
    let notice = call.body()?;
    call.board.write(call.caller, move |tx| tx.raise_alarm(notice)).map(ok)
}

fn commands(call: &Call) -> Result<Reply> {
    let settings = call.board.read(call.caller, |tx| Ok(tx.info().settings.clone()))?;
    let Settings { setup_command, verify_command, .. } = settings;
    Ok(Answer::bare(BoardCommands { setup_command, verify_command }).into())
}

fn harnesses(call: &Call) -> Result<Reply> {
    let list = call.board.read(call.caller, |tx| tx.harness_list())?;
    Ok(Answer::bare(first_release::adapt_harness_list(call, list)).into())
}

fn check_in(call: &Call) -> Result<Arc<CheckIn>> {
    Ok(Arc::new(first_release::adapt_check_in(call, call.body()?)))
}

fn ok((): ()) -> Reply {
    Answer::bare(Acknowledged { status: "ok".to_owned(), size: None }).into()
}

struct AJob(Arc<CheckIn>);

impl Awaited for AJob {
    fn is_ready(&self, tx: &ReadTx) -> Result<bool> {
        Ok(tx.has_a_job_for(&self.0)? || tx.is_withdrawn(&self.0)?)
    }

    fn answer(&self, board: &Board, caller: &Caller, time_is_up: bool) -> Result<Option<Answer>> {
        if time_is_up {
            return Ok(Some(Answer::nothing()));
        }
        let request = Arc::clone(&self.0);
        let (job, is_withdrawn) = board
            .write(caller, move |tx| Ok((tx.claim_again(&request)?, tx.is_withdrawn(&request)?)))?;
        Ok(job.map(Answer::bare).or(is_withdrawn.then(Answer::nothing)))
    }
}

struct News(Arc<CheckIn>);

impl Awaited for News {
    fn is_ready(&self, tx: &ReadTx) -> Result<bool> {
        let has_old_harnesses =
            self.0.harnesses_digest.as_ref().is_some_and(|digest| *digest != tx.harnesses_digest());
        Ok(has_old_harnesses || !tx.jobs_to_stop(&self.0)?.is_empty())
    }

    fn answer(&self, board: &Board, caller: &Caller, _: bool) -> Result<Option<Answer>> {
        board.read(caller, |tx| tx.heartbeat_reply(&self.0)).map(|reply| Some(Answer::bare(reply)))
    }
}
