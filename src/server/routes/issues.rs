//! The calls with which a runner syncs a forge's issues. Each is safe to send twice.

use std::task::Poll;

use crate::board::{Board, ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::queries::WaitQuery;
use crate::model::board::access::Caller;
use crate::model::protocol::{IssueSync, RunnerInfo};
use crate::server::call::Call;
use crate::server::long_poll::{NowOrLater, WaitCondition};
use crate::server::router::Routes;

const WAIT_MAX_S: u64 = 25;

pub fn add_to(routes: &mut Routes) {
    routes.add_long_poll(endpoints::CLAIM_SYNC, |call, _, query, body| {
        claim(call, &query, body.runner)
    });
    routes.add(endpoints::REPORT_SYNC, |call, name, _, report| {
        call.board.write(call.caller, move |tx| tx.report_on_a_sync(&name, report))
    });
}

fn claim(
    call: &Call,
    query: &WaitQuery,
    runner: RunnerInfo,
) -> Result<NowOrLater<Option<IssueSync>>> {
    let mut wait = query.duration(0, WAIT_MAX_S);
    if let Some(turn) = call.read(|tx| tx.next_sync_for(&runner))? {
        wait = wait.min(turn.since(call.board.now()));
    }
    if wait.is_zero() {
        let sync = call.board.write(call.caller, move |tx| tx.claim_a_sync(&runner))?;
        return Ok(NowOrLater::Now(sync));
    }
    Ok(NowOrLater::wait(wait, SyncIsDue(runner)))
}

/// The condition that a runner could claim a sync.
///
/// The reply is always empty, and the runner asks again. One that has died while its request
/// waited is therefore never given the lease.
struct SyncIsDue(RunnerInfo);

impl WaitCondition for SyncIsDue {
    type Reply = Option<IssueSync>;

    fn is_met(&self, tx: &ReadTx) -> Result<bool> {
        Ok(tx.next_sync_for(&self.0)?.is_some_and(|turn| turn <= tx.now()))
    }

    fn reply(&self, _: &Board, _: &Caller, _: bool) -> Result<Poll<Self::Reply>> {
        Ok(Poll::Ready(None))
    }
}
