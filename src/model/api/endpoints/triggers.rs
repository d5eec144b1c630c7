//! Triggers, and the deliveries that fire them.

use serde_json::Value;

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody, SignedJson};
use crate::model::api::description::path::NoPath;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::Data;
use crate::model::board::access::Access::{Admin, Member, Public};
use crate::model::webhooks::trigger::{NewTrigger, TriggerFiring, TriggerView};

pub const LIST_TRIGGERS: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<TriggerView>>> =
    Endpoint::get("/api/triggers", Member, "List the triggers");

pub const PUT_TRIGGER: Endpoint<String, NoQuery, Json<NewTrigger>, Data<TriggerView>> =
    Endpoint::put("/api/triggers/{name}", Admin, "Add or replace a trigger");

pub const REMOVE_TRIGGER: Endpoint<String, NoQuery, NoBody, Data<()>> =
    Endpoint::delete("/api/triggers/{name}", Admin, "Remove a trigger");

pub const FIRE_TRIGGER: Endpoint<String, NoQuery, Json<Value>, Data<TriggerFiring>> =
    Endpoint::post("/api/triggers/{name}/fire", Admin, "Fire a trigger by hand");

pub const DELIVER_WEBHOOK: Endpoint<String, NoQuery, SignedJson, Data<TriggerFiring>> =
    Endpoint::post("/api/hooks/{name}", Public, "Deliver a webhook, signed in X-Hub-Signature-256");
