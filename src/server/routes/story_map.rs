//! The story map.

use crate::model::api::endpoints;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::GET_STORY_MAP, |call, _, _, _| call.read(|tx| tx.story_map()));
    routes.add(endpoints::CHANGE_MAP_VIEW, |call, _, _, changes| {
        call.write(move |tx| tx.change_map_view(changes))
    });
    routes.add(endpoints::ADD_MAP_PART, |call, kind, _, edit| {
        call.write(move |tx| tx.add_map_part(kind, edit))
    });
    routes.add(endpoints::EDIT_MAP_PART, |call, (kind, id), _, edit| {
        call.write(move |tx| tx.edit_map_part(kind, id, edit))
    });
    routes.add(endpoints::REMOVE_MAP_PART, |call, (kind, id), _, _| {
        call.write(move |tx| tx.remove_map_part(kind, id))
    });
    routes.add(endpoints::MAP_CARD, |call, card, _, placing| {
        call.write(move |tx| tx.map_card(&card, placing))
    });
}
