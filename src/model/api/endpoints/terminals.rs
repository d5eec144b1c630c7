//! Terminals, from the person's side, and handing a card back.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody};
use crate::model::api::description::path::CardName;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::Data;
use crate::model::api::requests::{NewComment, TerminalRequest};
use crate::model::api::views::{CardView, TerminalView};
use crate::model::board::access::Access::Member;

pub const GET_TERMINAL: Endpoint<CardName, NoQuery, NoBody, Data<TerminalView>> =
    Endpoint::get("/api/cards/{ref}/terminal", Member, "A card's latest terminal");

pub const OPEN_TERMINAL: Endpoint<CardName, NoQuery, Json<TerminalRequest>, Data<TerminalView>> =
    Endpoint::post("/api/cards/{ref}/terminal", Member, "Take a card over, to work in its tree");

pub const STOP_TERMINAL: Endpoint<CardName, NoQuery, NoBody, Data<TerminalView>> =
    Endpoint::post("/api/cards/{ref}/terminal/stop", Member, "Stop a card's terminal");

pub const HAND_BACK_CARD: Endpoint<CardName, NoQuery, Json<NewComment>, Data<CardView>> =
    Endpoint::post("/api/cards/{ref}/hand-back", Member, "Hand a card to the agent, with a note");
