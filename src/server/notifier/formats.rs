//! A message as each service takes it. A card's text stays text, and mentions nobody.

use serde_json::json;
use ureq::http::{self, request::Builder};

use crate::model::refusal::IDEMPOTENCY_HEADER;
use crate::model::text;
use crate::model::webhooks::notification::{Channel, ChannelKind, Notification, NotificationEvent};
use crate::model::webhooks::signing;

/// Discord's limit is 2,000 characters, and ntfy's 4,096 bytes. Slack advises 4,000 characters.
const TEXT_BYTES_MAX: usize = 1900;
const DISCORD_SUPPRESS_EMBEDS: u32 = 1 << 2;
const DISCORD_MARKUP: &str = "\\*_~`|<>[]#";

type Request = http::Result<http::Request<String>>;

pub fn request(channel: &Channel, message: &Notification, public_url: &str) -> Request {
    let link = match &message.card_ref {
        Some(card) => format!("{public_url}/cards/{card}"),
        None => public_url.to_owned(),
    };
    match channel.kind {
        ChannelKind::Webhook => webhook(channel, message, &link),
        ChannelKind::Slack => slack(channel, message, &link),
        ChannelKind::Discord => discord(channel, message, &link),
        ChannelKind::Ntfy => ntfy(channel, message, &link),
    }
}

fn webhook(channel: &Channel, message: &Notification, link: &str) -> Request {
    let body = json!({
        "id": message.id,
        "event": message.event,
        "ref": message.card_ref,
        "repo": message.repo,
        "base": message.base,
        "title": message.title,
        "detail": message.detail,
        "text": message.headline(),
        "url": link,
        "created_at": message.created_at,
    })
    .to_string();
    let signature = signing::sign(channel.secret.as_deref().unwrap_or_default(), body.as_bytes());
    post_json(&channel.url)
        .header(signing::HEADER, signature)
        .header(IDEMPOTENCY_HEADER, &message.id)
        .body(body)
}

fn slack(channel: &Channel, message: &Notification, link: &str) -> Request {
    let escaped = text_without_mentions(message)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    let body = json!({
        "text": format!("{}\n<{link}>", cut_to_fit(&escaped, link)),
        "unfurl_links": false,
        "unfurl_media": false,
    });
    post_json(&channel.url).body(body.to_string())
}

fn discord(channel: &Channel, message: &Notification, link: &str) -> Request {
    let mut escaped = String::new();
    for character in text_without_mentions(message).chars() {
        if DISCORD_MARKUP.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    let body = json!({
        "content": format!("{}\n{link}", cut_to_fit(&escaped, link)),
        "allowed_mentions": {"parse": []},
        "flags": DISCORD_SUPPRESS_EMBEDS,
    });
    // Without `wait`, a message that Discord drops is answered as if it had been kept.
    post_json(&with_query(&channel.url, "wait=true")).body(body.to_string())
}

fn ntfy(channel: &Channel, message: &Notification, link: &str) -> Request {
    let priority = match message.event {
        NotificationEvent::Landed | NotificationEvent::Test => "low",
        _ => "default",
    };
    let query = form_urlencoded::Serializer::new(String::new())
        .append_pair("title", &message.headline())
        .append_pair("click", link)
        .append_pair("priority", priority)
        .finish();
    let mut request = http::Request::post(with_query(&channel.url, &query))
        .header("Content-Type", "text/plain; charset=utf-8");
    if let Some(token) = &channel.secret {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    request.body(cut_to_fit(&message.detail, link).to_owned())
}

fn post_json(url: &str) -> Builder {
    http::Request::post(url).header("Content-Type", "application/json")
}

fn with_query(url: &str, query: &str) -> String {
    let separator = if url.contains('?') { '&' } else { '?' };
    format!("{url}{separator}{query}")
}

/// Cuts text so that it fits beside the link, and does not end in half of an escape.
fn cut_to_fit<'a>(escaped: &'a str, link: &str) -> &'a str {
    text::head(escaped, TEXT_BYTES_MAX.saturating_sub(link.len())).trim_end_matches('\\')
}

/// Gives the headline and the detail. Some chat servers make a mention of any `@name`, so a
/// zero-width space follows each `@`.
fn text_without_mentions(message: &Notification) -> String {
    format!("{}\n{}", message.headline(), message.detail).replace('@', "@\u{200b}")
}
