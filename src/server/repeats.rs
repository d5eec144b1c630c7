//! Carrying a request out once, however often it is sent under one `Idempotency-Key`.

use serde::Serialize;

use super::call::Call;
use super::reply::{Answer, Reply};
use crate::board::{Result, WriteTx};
use crate::model::board::access::Caller;
use crate::model::refusal::Code;

impl Call<'_> {
    /// Commits an event, or refuses it if this request has been carried out before.
    pub fn commit_once<T: Send + 'static>(
        &self,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let is_a_repeat = self.repeat_check();
        self.board.write(self.caller, move |tx| {
            if is_a_repeat(tx)? {
                let message = "A request with this Idempotency-Key has been carried out already.";
                return Err(Code::AlreadyDone.because(message).into());
            }
            event(tx)
        })
    }

    /// Commits an event that answers a repeat itself, with what it created the first time.
    pub fn create_or_replay<T: Serialize + Send + 'static>(
        &self,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<Reply> {
        let is_a_repeat = self.repeat_check();
        let (was_repeated, created) =
            self.board.write(self.caller, move |tx| Ok((is_a_repeat(tx)?, event(tx)?)))?;
        let mut answer = Answer::data(created).status(201);
        if was_repeated {
            answer = answer.header("Idempotent-Replayed", "true");
        }
        Ok(answer.into())
    }

    /// The check runs in the event's own transaction, so a refused request does not use its key up.
    fn repeat_check(&self) -> impl FnOnce(&WriteTx) -> Result<bool> + Send + 'static {
        let request = self.request.borrow();
        let place = format!("{} {}", request.method(), request.url());
        // A webhook's key names its delivery, which the trigger itself answers for.
        let is_signed_in = !matches!(self.caller, Caller::Anonymous);
        let key = self.header("Idempotency-Key").filter(|_| is_signed_in);
        move |tx| tx.note_request(&place, key.as_deref())
    }
}
