//! Talk, from the person's side. The runner's side is in `jobs`.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody};
use crate::model::api::description::path::CardName;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{Created, Data};
use crate::model::api::requests::TalkRequest;
use crate::model::api::views::TalkTurnView;
use crate::model::board::access::Access::Member;
use crate::model::ids::JobId;

pub const LIST_TURNS: Endpoint<CardName, NoQuery, NoBody, Data<Vec<TalkTurnView>>> =
    Endpoint::get("/api/cards/{ref}/talk", Member, "A card's talk");

pub const START_TURN: Endpoint<CardName, NoQuery, Json<TalkRequest>, Created<TalkTurnView>> =
    Endpoint::post("/api/cards/{ref}/talk", Member, "Ask a card's agent");

pub const GET_TURN: Endpoint<JobId, NoQuery, NoBody, Data<TalkTurnView>> =
    Endpoint::get("/api/talk/turns/{id}", Member, "One turn of talk");

pub const STOP_TURN: Endpoint<JobId, NoQuery, NoBody, Data<TalkTurnView>> =
    Endpoint::post("/api/talk/turns/{id}/stop", Member, "Stop a turn");
