//! Where notifications go.

use std::time::Duration;

use super::{Route, route};
use crate::board::{Board, ReadTx, Result};
use crate::model::board::access::Access::{Admin, Member};
use crate::model::board::access::Caller;
use crate::model::refusal::Code;
use crate::model::webhooks::notification::{ChannelView, Delivery, NewChannel, Notification};
use crate::server::reply::{Answer, Reply};
use crate::server::waiting::{Awaited, Wait};

/// Time for the try that is under way, and then for the test's own.
const TEST_WAIT: Duration = Duration::from_secs(25);

pub const ROUTES: &[Route] = &[
    route("GET", "/api/channels", Member, |call| call.read(|tx| tx.channels()))
        .about("List the channels")
        .data::<Vec<ChannelView>>(),
    route("PUT", "/api/channels/{name}", Admin, |call| {
        let (name, new) = (call.param("name"), call.body()?);
        call.write(move |tx| tx.put_channel(name, new))
    })
    .about("Add or replace a channel")
    .body::<NewChannel>()
    .data::<ChannelView>(),
    route("DELETE", "/api/channels/{name}", Admin, |call| {
        let name = call.param("name");
        call.write(move |tx| tx.remove_channel(&name))
    })
    .about("Remove a channel")
    .data::<()>(),
    route("POST", "/api/channels/{name}/test", Admin, |call| {
        let name = call.param("name");
        let id = call.board.write(call.caller, move |tx| tx.send_a_test(&name))?;
        Ok(Reply::Later(Wait::up_to(TEST_WAIT, Tried(id))))
    })
    .about("Send a test")
    .data::<Notification>(),
];

struct Tried(String);

impl Awaited for Tried {
    fn is_ready(&self, tx: &ReadTx) -> Result<bool> {
        Ok(tx.notification(&self.0)?.state != Delivery::Waiting)
    }

    fn answer(&self, board: &Board, caller: &Caller, _: bool) -> Result<Option<Answer>> {
        let message = board.read(caller, |tx| tx.notification(&self.0))?;
        if message.state == Delivery::Delivered {
            return Ok(Some(Answer::data(message)));
        }
        let reason = message.error.unwrap_or_else(|| "It has not answered.".to_owned());
        Err(Code::NotDelivered
            .because(format!(
                "The test did not arrive. {reason} Check the channel's URL and secret."
            ))
            .into())
    }
}
