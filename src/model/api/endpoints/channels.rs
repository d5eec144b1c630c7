//! The channels that notifications go to.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody};
use crate::model::api::description::path::NoPath;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::Data;
use crate::model::board::access::Access::{Admin, Member};
use crate::model::webhooks::notification::{ChannelView, NewChannel, Notification};

pub const LIST_CHANNELS: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<ChannelView>>> =
    Endpoint::get("/api/channels", Member, "List the channels");

pub const PUT_CHANNEL: Endpoint<String, NoQuery, Json<NewChannel>, Data<ChannelView>> =
    Endpoint::put("/api/channels/{name}", Admin, "Add or replace a channel");

pub const REMOVE_CHANNEL: Endpoint<String, NoQuery, NoBody, Data<()>> =
    Endpoint::delete("/api/channels/{name}", Admin, "Remove a channel");

pub const TEST_CHANNEL: Endpoint<String, NoQuery, NoBody, Data<Notification>> =
    Endpoint::post("/api/channels/{name}/test", Admin, "Send a test");
