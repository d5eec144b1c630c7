//! The story map.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{ChangesTo, Json, NoBody};
use crate::model::api::description::path::{CardName, NoPath};
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{Created, Data};
use crate::model::board::access::Access::{Member, Read};
use crate::model::board::story_map::{
    MapMove, MapPart, MapPartEdit, MapPartKind, MapView, MappedCard, StoryMap,
};
use crate::model::ids::PartId;

pub const GET_STORY_MAP: Endpoint<NoPath, NoQuery, NoBody, Data<StoryMap>> =
    Endpoint::get("/api/story-map", Read, "The story map");

pub const CHANGE_MAP_VIEW: Endpoint<NoPath, NoQuery, ChangesTo<MapView>, Data<MapView>> =
    Endpoint::patch("/api/story-map/view", Member, "Change the team's view of the map");

pub const ADD_MAP_PART: Endpoint<MapPartKind, NoQuery, Json<MapPartEdit>, Created<MapPart>> =
    Endpoint::post("/api/story-map/{kind}", Member, "Add to the activities, steps or releases");

pub const EDIT_MAP_PART: Endpoint<
    (MapPartKind, PartId),
    NoQuery,
    Json<MapPartEdit>,
    Data<MapPart>,
> = Endpoint::patch(
    "/api/story-map/{kind}/{id}",
    Member,
    "Rename or move an activity, step or release",
);

pub const REMOVE_MAP_PART: Endpoint<(MapPartKind, PartId), NoQuery, NoBody, Data<()>> =
    Endpoint::delete("/api/story-map/{kind}/{id}", Member, "Remove an activity, step or release");

pub const MAP_CARD: Endpoint<CardName, NoQuery, Json<MapMove>, Data<MappedCard>> =
    Endpoint::post("/api/cards/{ref}/map", Member, "Put a card on the map, or in its tray");
