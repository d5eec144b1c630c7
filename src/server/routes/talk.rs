//! Talk, from the person's side. The runner's side is in `jobs`.

use crate::model::api::endpoints;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::LIST_TURNS, |call, card, _, _| call.read(|tx| tx.turns(&card)));
    routes.add(endpoints::START_TURN, |call, card, _, talk| {
        call.write(move |tx| tx.talk(&card, talk.prompt))
    });
    routes.add(endpoints::GET_TURN, |call, id, _, _| call.read(|tx| tx.turn(&id)));
    routes.add(endpoints::STOP_TURN, |call, id, _, _| call.write(move |tx| tx.stop_turn(&id)));
}
