//! The earlier versions of a card's text.

use super::{Route, route};
use crate::model::api::views::CardView;
use crate::model::board::access::Access::{Member, Read};
use crate::model::card::text_version::TextVersion;
use crate::model::ids::TextVersionId;

pub const ROUTES: &[Route] = &[
    route("GET", "/api/cards/{ref}/history", Read, |call| {
        call.read(|tx| tx.text_versions(&call.card()))
    })
    .about("The earlier versions of a card's text, newest first")
    .data::<Vec<TextVersion>>(),
    route("GET", "/api/cards/{ref}/history/{id}", Read, |call| {
        call.read(|tx| tx.text_version(&call.card(), TextVersionId(call.id()?)))
    })
    .about("One earlier text")
    .data::<TextVersion>(),
    route("POST", "/api/cards/{ref}/history/{id}/restore", Member, |call| {
        let card = call.card();
        let id = TextVersionId(call.id()?);
        call.write(move |tx| tx.restore_text(&card, id))
    })
    .about("Put an earlier text back")
    .data::<CardView>(),
];
