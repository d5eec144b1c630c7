//! The channels that notifications go to.

use std::task::Poll;
use std::time::Duration;

use crate::board::{Board, ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::board::access::Caller;
use crate::model::refusal::RefusalCode;
use crate::model::webhooks::notification::{DeliveryState, Notification};
use crate::server::long_poll::{NowOrLater, WaitCondition};
use crate::server::router::Routes;

/// Time for the try that is under way, and then for the test's own.
const TEST_WAIT: Duration = Duration::from_secs(25);

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::LIST_CHANNELS, |call, _, _, _| call.read(|tx| tx.channels()));
    routes.add(endpoints::PUT_CHANNEL, |call, name, _, new| {
        call.write(move |tx| tx.put_channel(name, new))
    });
    routes.add(endpoints::REMOVE_CHANNEL, |call, name, _, _| {
        call.write(move |tx| tx.remove_channel(&name))
    });
    routes.add_long_poll(endpoints::TEST_CHANNEL, |call, name, _, _| {
        let id = call.board.write(call.caller, move |tx| tx.send_a_test(&name))?;
        Ok(NowOrLater::wait(TEST_WAIT, NotificationIsTried { id }))
    });
}

/// The condition that a notification has been delivered or given up.
struct NotificationIsTried {
    id: String,
}

impl WaitCondition for NotificationIsTried {
    type Reply = Notification;

    fn is_met(&self, tx: &ReadTx) -> Result<bool> {
        Ok(tx.notification(&self.id)?.state != DeliveryState::Waiting)
    }

    fn reply(&self, board: &Board, caller: &Caller, _: bool) -> Result<Poll<Notification>> {
        let notification = board.read(caller, |tx| tx.notification(&self.id))?;
        if notification.state == DeliveryState::Delivered {
            return Ok(Poll::Ready(notification));
        }
        let reason = notification.error.as_deref().unwrap_or("It has not answered.");
        let message =
            format!("The test did not arrive. {reason} Check the channel's URL and secret.");
        Err(RefusalCode::NotDelivered.because(message).into())
    }
}
