//! Previews, from the person's side. The runner's side is in `jobs`.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::NoBody;
use crate::model::api::description::path::CardName;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::Data;
use crate::model::api::queries::PreviewLogQuery;
use crate::model::api::views::{LogText, PreviewView};
use crate::model::board::access::Access::Member;

pub const GET_PREVIEW: Endpoint<CardName, NoQuery, NoBody, Data<PreviewView>> =
    Endpoint::get("/api/cards/{ref}/preview", Member, "A card's latest preview");

pub const START_PREVIEW: Endpoint<CardName, NoQuery, NoBody, Data<PreviewView>> =
    Endpoint::post("/api/cards/{ref}/preview", Member, "Have a runner run a card's app");

pub const STOP_PREVIEW: Endpoint<CardName, NoQuery, NoBody, Data<PreviewView>> =
    Endpoint::post("/api/cards/{ref}/preview/stop", Member, "Stop a card's preview");

pub const GET_PREVIEW_LOG: Endpoint<CardName, PreviewLogQuery, NoBody, Data<Vec<LogText>>> =
    Endpoint::get("/api/cards/{ref}/preview/logs", Member, "What a preview has printed");
