//! The runner protocol.
//!
//! Its writes go straight to the board, and ignore `Idempotency-Key`. Each is safe to send twice.

use std::sync::Arc;
use std::task::Poll;

use crate::board::{Board, ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::queries::WaitQuery;
use crate::model::board::access::Caller;
use crate::model::ids::JobId;
use crate::model::protocol::{
    Assignment, BoardCommands, CheckIn, HeartbeatReply, LEASE_HEADER, NoticeReply, StoredBundle,
    StoredContents, StoredPatch,
};
use crate::server::call::Call;
use crate::server::first_release;
use crate::server::long_poll::{NowOrLater, WaitCondition};
use crate::server::router::Routes;

const WAIT_MAX_S: u64 = 25;

pub fn add_to(routes: &mut Routes) {
    add_runners(routes);
    add_calls_about_a_job(routes);
}

fn add_runners(routes: &mut Routes) {
    routes.add_long_poll(endpoints::CLAIM_JOB, |call, _, query, check_in| {
        claim(call, &query, check_in)
    });
    routes.add_long_poll(endpoints::HEARTBEAT, |call, _, query, check_in| {
        heartbeat(call, &query, check_in)
    });
    routes.add(endpoints::NOTE_SALVAGE, |call, _, _, notice| {
        call.board.write(call.caller, move |tx| tx.note_salvage(notice))?;
        Ok(acknowledged())
    });
    routes.add(endpoints::RAISE_ALARM, |call, _, _, notice| {
        call.board.write(call.caller, move |tx| tx.raise_alarm(notice))?;
        Ok(acknowledged())
    });
    routes.add(endpoints::NOTE_GIT_REVERT, |call, _, _, notice| {
        call.board.write(call.caller, move |tx| tx.note_a_git_revert(notice))?;
        Ok(acknowledged())
    });
    routes.add(endpoints::LIST_HARNESSES, |call, _, _, _| {
        let list = call.read(|tx| tx.harness_list())?;
        Ok(first_release::adapt_harness_list(call, list))
    });
    routes.add(endpoints::GET_COMMANDS, |call, _, query, _| {
        let commands = call.read(|tx| tx.find_repository(query.repo.as_deref()))?.commands;
        Ok(BoardCommands {
            setup_command: commands.setup_command,
            verify_command: commands.verify_command,
        })
    });
}

/// The calls about one job. The protocol gives talk turns paths of their own.
fn add_calls_about_a_job(routes: &mut Routes) {
    for endpoint in [endpoints::REPORT_JOB, endpoints::REPORT_TURN] {
        routes.add(endpoint, |call, job, _, report| {
            call.board.write(call.caller, move |tx| tx.report(&job, report))
        });
    }
    for endpoint in [endpoints::NOTE_JOB_SPEND, endpoints::NOTE_TURN_SPEND] {
        routes.add(endpoint, |call, job, _, notice| {
            call.board.write(call.caller, move |tx| tx.note_spend(&job, notice))?;
            Ok(acknowledged())
        });
    }
    for endpoint in [endpoints::APPEND_JOB_LOG, endpoints::APPEND_TURN_LOG] {
        routes.add(endpoint, |call, job, _, batch| {
            let size = call.board.append_log(call.caller, &job, &batch)?;
            Ok(NoticeReply { size: Some(size), ..acknowledged() })
        });
    }
    routes.add(endpoints::START_BRANCH, |call, job, _, start| {
        call.board.write(call.caller, move |tx| tx.start_branch(&job, start))?;
        Ok(acknowledged())
    });
    routes.add(endpoints::NOTE_PREVIEW, |call, job, _, notice| {
        let board_url = call.public_url.to_owned();
        call.board
            .write(call.caller, move |tx| tx.note_a_previews_port(&job, &notice, &board_url))?;
        Ok(acknowledged())
    });
    routes.add(endpoints::UPLOAD_BUNDLE, |call, job, _, _| {
        Ok(StoredBundle { bundle: store_the_body(call, &job)? })
    });
    routes.add(endpoints::UPLOAD_PATCH, |call, job, _, _| {
        Ok(StoredPatch { patch: store_the_body(call, &job)? })
    });
    routes.add(endpoints::UPLOAD_CONTENTS, |call, job, _, _| {
        Ok(StoredContents { contents: store_the_body(call, &job)? })
    });
    routes.add(endpoints::UPLOAD_COMMITS_SO_FAR, |call, job, _, upload| {
        call.board.store_commits_so_far(call.caller, job, upload)?;
        Ok(acknowledged())
    });
    routes.add(endpoints::UPLOAD_CHECKPOINT, |call, job, _, upload| {
        call.board.store_checkpoint(call.caller, job, upload)?;
        Ok(acknowledged())
    });
}

fn claim(
    call: &Call,
    query: &WaitQuery,
    check_in: CheckIn,
) -> Result<NowOrLater<Option<Assignment>>> {
    let check_in = Arc::new(first_release::adapt_check_in(call, check_in));
    let for_the_writer = Arc::clone(&check_in);
    let (job, longest_hold) = call.board.write(call.caller, move |tx| {
        let job = tx.claim(&for_the_writer)?;
        Ok((job, tx.longest_hold_of(&for_the_writer)?))
    })?;
    ReadTx::check_version(&check_in)?;
    let wait = query.duration(WAIT_MAX_S, WAIT_MAX_S).min(longest_hold);
    if job.is_some() || wait.is_zero() {
        return Ok(NowOrLater::Now(job));
    }
    Ok(NowOrLater::wait(wait, JobIsAvailable(check_in)))
}

fn heartbeat(
    call: &Call,
    query: &WaitQuery,
    check_in: CheckIn,
) -> Result<NowOrLater<HeartbeatReply>> {
    let check_in = Arc::new(first_release::adapt_check_in(call, check_in));
    let for_the_writer = Arc::clone(&check_in);
    let longest_hold = call.board.write(call.caller, move |tx| {
        tx.heartbeat(&for_the_writer)?;
        Ok(tx.info().settings.longest_hold())
    })?;
    let wait = query.duration(0, WAIT_MAX_S).min(longest_hold);
    if wait.is_zero() {
        return call.read(|tx| tx.heartbeat_reply(&check_in)).map(NowOrLater::Now);
    }
    Ok(NowOrLater::wait(wait, RunnerHasNews(check_in)))
}

/// Stores the request's body as a file of the job's, and gives its name.
fn store_the_body(call: &Call, job: &JobId) -> Result<String> {
    let lease_token = call.header(LEASE_HEADER).unwrap_or_default();
    call.read_body(|body| call.board.store_file(call.caller, job, &lease_token, body))
}

fn acknowledged() -> NoticeReply {
    NoticeReply { status: "ok".to_owned(), size: None }
}

/// The condition that there is a job for a claim, or that its runner has withdrawn the claim.
struct JobIsAvailable(Arc<CheckIn>);

impl WaitCondition for JobIsAvailable {
    type Reply = Option<Assignment>;

    fn is_met(&self, tx: &ReadTx) -> Result<bool> {
        Ok(tx.has_a_job_for(&self.0)? || tx.is_withdrawn(&self.0)?)
    }

    fn reply(&self, board: &Board, caller: &Caller, time_is_up: bool) -> Result<Poll<Self::Reply>> {
        if time_is_up {
            return Ok(Poll::Ready(None));
        }
        let check_in = Arc::clone(&self.0);
        board.write(caller, move |tx| {
            let job = tx.claim_again(&check_in)?;
            if job.is_some() || tx.is_withdrawn(&check_in)? {
                return Ok(Poll::Ready(job));
            }
            Ok(Poll::Pending)
        })
    }
}

/// The condition that a runner has old harnesses, other repositories or syncs, or a job that it must stop.
struct RunnerHasNews(Arc<CheckIn>);

impl WaitCondition for RunnerHasNews {
    type Reply = HeartbeatReply;

    fn is_met(&self, tx: &ReadTx) -> Result<bool> {
        let has_old_harnesses =
            self.0.harnesses_digest.as_ref().is_some_and(|digest| *digest != tx.harnesses_digest());
        let has_other_syncs = match self.0.syncs_issues {
            Some(known) => known != tx.has_syncs_for(&self.0.runner)?,
            None => false,
        };
        Ok(has_old_harnesses
            || has_other_syncs
            || tx.has_other_repos(&self.0)?
            || !tx.jobs_to_stop(&self.0)?.is_empty())
    }

    fn reply(&self, board: &Board, caller: &Caller, _: bool) -> Result<Poll<HeartbeatReply>> {
        board.read(caller, |tx| tx.heartbeat_reply(&self.0)).map(Poll::Ready)
    }
}
