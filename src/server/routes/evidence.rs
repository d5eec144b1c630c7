//! What Relay has measured of a card's commit.

use std::task::Poll;

use crate::board::{Board, ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::board::access::Caller;
use crate::model::evidence::Evidence;
use crate::server::long_poll::{NowOrLater, WaitCondition};
use crate::server::router::Routes;

const WAIT_MAX_S: u64 = 60;

pub fn add_to(routes: &mut Routes) {
    routes.add_long_poll(endpoints::GET_EVIDENCE, |call, card, query, _| {
        let evidence = call.read_the_code_of(&card, |tx| tx.required_evidence(&card))?;
        let wait = query.duration(0, WAIT_MAX_S);
        if wait.is_zero() || !evidence.pending {
            return Ok(NowOrLater::Now(evidence));
        }
        Ok(NowOrLater::wait(wait, EvidenceIsComplete(card)))
    });
    routes.add(endpoints::GET_EXPERIMENT_LOG, |call, (card, experiment), query, _| {
        call.read_the_code_of(&card, |tx| {
            tx.experiment_log(&card, experiment, query.git_sha.as_deref())
        })
    });
}

/// The condition that a card's evidence is no longer pending.
struct EvidenceIsComplete(String);

impl WaitCondition for EvidenceIsComplete {
    type Reply = Evidence;

    fn is_met(&self, tx: &ReadTx) -> Result<bool> {
        Ok(!tx.required_evidence(&self.0)?.pending)
    }

    fn reply(&self, board: &Board, caller: &Caller, _: bool) -> Result<Poll<Evidence>> {
        board.read(caller, |tx| tx.required_evidence(&self.0)).map(Poll::Ready)
    }
}
