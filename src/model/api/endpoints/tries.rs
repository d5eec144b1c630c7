//! Several agents' tries at a card, and a person's pick among them.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody};
use crate::model::api::description::path::CardName;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{Created, Data};
use crate::model::api::requests::{NewTries, PickRequest};
use crate::model::api::views::{CardView, TryView};
use crate::model::board::access::Access::Member;

pub const LIST_TRIES: Endpoint<CardName, NoQuery, NoBody, Data<Vec<TryView>>> =
    Endpoint::get("/api/cards/{ref}/tries", Member, "A card's latest tries, to compare");

pub const START_TRIES: Endpoint<CardName, NoQuery, Json<NewTries>, Created<Vec<TryView>>> =
    Endpoint::post("/api/cards/{ref}/tries", Member, "Have several agents each try a card");

pub const STOP_TRIES: Endpoint<CardName, NoQuery, NoBody, Data<Vec<TryView>>> =
    Endpoint::post("/api/cards/{ref}/tries/stop", Member, "Stop waiting for a card's tries");

pub const PICK_TRY: Endpoint<CardName, NoQuery, Json<PickRequest>, Data<CardView>> =
    Endpoint::post("/api/cards/{ref}/pick", Member, "Make one try's work the card's")
        .asking_first();
