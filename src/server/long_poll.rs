//! How a handler says that its reply must wait for something.

use std::task::Poll;
use std::time::{Duration, Instant};

use super::response::Response;
use crate::board::{Board, ReadTx, Result};
use crate::model::board::access::Caller;

/// A reply of the type `T`, or what must be waited for to get one.
pub enum NowOrLater<T> {
    Now(T),
    Later(LongPoll<T>),
}

/// A condition, and the time until which a request waits for it.
pub struct LongPoll<T> {
    pub deadline: Instant,
    pub condition: Box<dyn WaitCondition<Reply = T>>,
}

/// What a request is waiting for.
pub trait WaitCondition: Send {
    type Reply;

    /// Says whether the wait may be over. It is asked after each commit, so it must be cheap.
    fn is_met(&self, tx: &ReadTx) -> Result<bool>;

    /// Makes the reply. `Pending` goes back to waiting, which is not allowed once `time_is_up`.
    fn reply(&self, board: &Board, caller: &Caller, time_is_up: bool) -> Result<Poll<Self::Reply>>;
}

impl<T: 'static> NowOrLater<T> {
    pub fn wait(longest: Duration, condition: impl WaitCondition<Reply = T> + 'static) -> Self {
        let deadline = Instant::now() + longest;
        NowOrLater::Later(LongPoll { deadline, condition: Box::new(condition) })
    }

    /// Has the reply turned into a response, whenever it comes.
    pub fn respond_with(self, respond: fn(T) -> Response) -> NowOrLater<Response> {
        match self {
            NowOrLater::Now(reply) => NowOrLater::Now(respond(reply)),
            NowOrLater::Later(LongPoll { deadline, condition }) => {
                let condition = Box::new(WithResponse { condition, respond });
                NowOrLater::Later(LongPoll { deadline, condition })
            }
        }
    }
}

/// A condition whose reply is turned into a response.
struct WithResponse<T> {
    condition: Box<dyn WaitCondition<Reply = T>>,
    respond: fn(T) -> Response,
}

impl<T> WaitCondition for WithResponse<T> {
    type Reply = Response;

    fn is_met(&self, tx: &ReadTx) -> Result<bool> {
        self.condition.is_met(tx)
    }

    fn reply(&self, board: &Board, caller: &Caller, time_is_up: bool) -> Result<Poll<Response>> {
        Ok(self.condition.reply(board, caller, time_is_up)?.map(self.respond))
    }
}
