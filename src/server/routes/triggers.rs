//! Triggers, and the deliveries that fire them.

use serde_json::Value;

use super::{Route, route};
use crate::board::{Delivered, Result};
use crate::model::board::access::Access::{Admin, Member, Public};
use crate::model::webhooks::signing;
use crate::model::webhooks::trigger::{NewTrigger, TriggerFiring, TriggerView};
use crate::server::call::{Call, parse};
use crate::server::reply::Reply;

pub const ROUTES: &[Route] = &[
    route("GET", "/api/triggers", Member, |call| call.read(|tx| tx.triggers(call.public_url)))
        .about("List the triggers")
        .data::<Vec<TriggerView>>(),
    route("PUT", "/api/triggers/{name}", Admin, |call| {
        let (name, new, url) = (call.param("name"), call.body()?, call.public_url.to_owned());
        call.write(move |tx| tx.put_trigger(name, new, &url))
    })
    .about("Add or replace a trigger")
    .body::<NewTrigger>()
    .data::<TriggerView>(),
    route("DELETE", "/api/triggers/{name}", Admin, |call| {
        let name = call.param("name");
        call.write(move |tx| tx.remove_trigger(&name))
    })
    .about("Remove a trigger")
    .data::<()>(),
    route("POST", "/api/triggers/{name}/fire", Admin, |call| {
        let (name, body) = (call.param("name"), call.body()?);
        call.write(move |tx| tx.fire_by_hand(&name, body))
    })
    .about("Fire a trigger by hand")
    .body::<Value>()
    .data::<TriggerFiring>(),
    route("POST", "/api/hooks/{name}", Public, deliver)
        .about("Deliver a webhook, signed in X-Hub-Signature-256")
        .body::<Value>()
        .data::<TriggerFiring>(),
];

/// The signature is checked before anything is parsed or written.
fn deliver(call: &Call) -> Result<Reply> {
    let (name, bytes, signature) =
        (call.param("name"), call.bytes()?, call.header(signing::HEADER).unwrap_or_default());
    call.board.read(call.caller, |tx| tx.check_signature(&name, &bytes, &signature))?;
    // GitHub sends a form unless it is told to send JSON.
    let from_a_form =
        bytes.starts_with(b"payload=").then(|| form_urlencoded::parse(&bytes).next()).flatten();
    let body = parse(from_a_form.as_ref().map_or(&bytes, |(_, payload)| payload.as_bytes()))?;
    let delivered = Delivered {
        id: call.header("X-GitHub-Delivery").or(call.header("Idempotency-Key")),
        event: call.header("X-GitHub-Event"),
        body,
    };
    call.write(move |tx| tx.take_delivery(&name, delivered))
}
