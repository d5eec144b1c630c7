//! Triggers, and the deliveries that fire them.

use serde_json::Value;

use crate::board::{Result, WebhookDelivery};
use crate::model::api::endpoints;
use crate::model::refusal::IDEMPOTENCY_HEADER;
use crate::model::webhooks::signing;
use crate::model::webhooks::trigger::TriggerFiring;
use crate::server::call::Call;
use crate::server::json;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::LIST_TRIGGERS, |call, _, _, _| {
        call.read(|tx| tx.triggers(call.public_url))
    });
    routes.add(endpoints::PUT_TRIGGER, |call, name, _, new| {
        let public_url = call.public_url.to_owned();
        call.write(move |tx| tx.put_trigger(name, new, &public_url))
    });
    routes.add(endpoints::REMOVE_TRIGGER, |call, name, _, _| {
        call.write(move |tx| tx.remove_trigger(&name))
    });
    routes.add(endpoints::FIRE_TRIGGER, |call, name, _, body| {
        call.write(move |tx| tx.fire_by_hand(&name, body))
    });
    routes.add(endpoints::DELIVER_WEBHOOK, |call, name, _, bytes| deliver(call, name, &bytes));
}

/// Takes a webhook's delivery. Its signature is checked before anything is parsed or written.
fn deliver(call: &Call, trigger: String, bytes: &[u8]) -> Result<TriggerFiring> {
    let signature = call.header(signing::HEADER).unwrap_or_default();
    call.read(|tx| tx.check_signature(&trigger, bytes, &signature))?;
    let delivered = WebhookDelivery {
        id: call.header("X-GitHub-Delivery").or(call.header(IDEMPOTENCY_HEADER)),
        event: call.header("X-GitHub-Event"),
        body: parse_payload(bytes)?,
    };
    call.write(move |tx| tx.take_delivery(&trigger, delivered))
}

/// Parses a delivery's JSON. GitHub sends it inside a form unless it is told otherwise.
fn parse_payload(bytes: &[u8]) -> Result<Value> {
    if bytes.starts_with(b"payload=")
        && let Some((_, payload)) = form_urlencoded::parse(bytes).next()
    {
        return json::parse(payload.as_bytes());
    }
    json::parse(bytes)
}
