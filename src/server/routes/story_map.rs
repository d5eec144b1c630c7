//! The story map. `{kind}` is `activities`, `steps` or `releases`.

use super::{Route, route};
use crate::board::Result;
use crate::model::board::access::Access::{Member, Read};
use crate::model::board::story_map::{
    MapView, MappedCard, Part, PartEdit, PartKind, Placing, StoryMap,
};
use crate::model::ids::PartId;
use crate::model::refusal::Code;
use crate::server::call::Call;

pub const ROUTES: &[Route] = &[
    route("GET", "/api/story-map", Read, |call| call.read(|tx| tx.story_map()))
        .about("The story map")
        .data::<StoryMap>(),
    route("PATCH", "/api/story-map/view", Member, |call| {
        let changes = call.body()?;
        call.write(move |tx| tx.change_map_view(changes))
    })
    .about("Change the team's view of the map")
    .body::<MapView>()
    .data::<MapView>(),
    route("POST", "/api/story-map/{kind}", Member, |call| {
        let (kind, edit) = (kind(call)?, call.body()?);
        call.create(move |tx| tx.add_map_part(kind, edit))
    })
    .about("Add to the activities, steps or releases")
    .body::<PartEdit>()
    .statuses(&[201])
    .data::<Part>(),
    route("PATCH", "/api/story-map/{kind}/{id}", Member, |call| {
        let (kind, id, edit) = (kind(call)?, PartId(call.id()?), call.body()?);
        call.write(move |tx| tx.edit_map_part(kind, id, edit))
    })
    .about("Rename or move an activity, step or release")
    .body::<PartEdit>()
    .data::<Part>(),
    route("DELETE", "/api/story-map/{kind}/{id}", Member, |call| {
        let (kind, id) = (kind(call)?, PartId(call.id()?));
        call.write(move |tx| tx.remove_map_part(kind, id))
    })
    .about("Remove an activity, step or release")
    .data::<()>(),
    route("POST", "/api/cards/{ref}/map", Member, |call| {
        call.on_card(|tx, card, placing| tx.map_card(card, placing))
    })
    .about("Put a card on the map, or in its tray")
    .body::<Placing>()
    .data::<MappedCard>(),
];

fn kind(call: &Call) -> Result<PartKind> {
    Ok(call.param("kind").parse().map_err(|reason: String| Code::NotFound.because(reason + "."))?)
}
