//! A card's tries.

use crate::model::api::endpoints;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::LIST_TRIES, |call, card, _, _| call.read(|tx| tx.tries(&card)));
    routes.add(endpoints::START_TRIES, |call, card, _, new| {
        call.write(move |tx| tx.start_tries(&card, &new))
    });
    routes.add(endpoints::STOP_TRIES, |call, card, _, _| {
        call.write(move |tx| {
            tx.stop_tries(&card)?;
            tx.tries(&card)
        })
    });
    routes.add(endpoints::PICK_TRY, |call, card, _, pick| {
        call.write(move |tx| tx.pick(&card, &pick))
    });
}
