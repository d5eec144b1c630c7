//! Terminals, from the person's side, and handing a card back.

use crate::model::api::endpoints;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::GET_TERMINAL, |call, card, _, _| call.read(|tx| tx.terminal(&card)));
    routes.add(endpoints::OPEN_TERMINAL, |call, card, _, request| {
        call.write(move |tx| tx.open_terminal(&card, &request))
    });
    routes.add(endpoints::STOP_TERMINAL, |call, card, _, _| {
        call.write(move |tx| tx.stop_terminal(&card))
    });
    routes.add(endpoints::HAND_BACK_CARD, |call, card, _, note| {
        call.write(move |tx| tx.hand_back_with_a_note(&card, note.body))
    });
}
