//! A message as each service takes it. A card's text stays text, and mentions nobody.

use serde_json::json;
use ureq::http::{self, Request};

use crate::model::text;
use crate::model::webhooks::notification::{Channel, ChannelKind, Event, Notification};
use crate::model::webhooks::signing;

/// Discord's limit is 2,000 characters, and ntfy's 4,096 bytes. Slack advises 4,000 characters.
const TEXT_BYTES_MAX: usize = 1900;
const DISCORD_SUPPRESS_EMBEDS: u32 = 1 << 2;

pub fn request(
    channel: &Channel,
    message: &Notification,
    public_url: &str,
) -> http::Result<Request<String>> {
    let link = message
        .card_ref
        .as_ref()
        .map_or_else(|| public_url.to_owned(), |card| format!("{public_url}/cards/{card}"));
    let (headline, detail) = (message.headline(), &message.detail);
    let fit = |escaped: String| {
        text::head(&escaped, TEXT_BYTES_MAX.saturating_sub(link.len()))
            .trim_end_matches('\\')
            .to_owned()
    };
    let with_query = |query: String| {
        format!("{}{}{query}", channel.url, if channel.url.contains('?') { '&' } else { '?' })
    };
    let json = |url: &str| Request::post(url).header("Content-Type", "application/json");
    match channel.kind {
        ChannelKind::Webhook => {
            let body = json!({
                "id": message.id, "event": message.event, "ref": message.card_ref, "title": message.title,
                "detail": detail, "text": headline, "url": link, "created_at": message.created_at,
            }).to_string();
            let signature =
                signing::sign(channel.secret.as_deref().unwrap_or_default(), body.as_bytes());
            json(&channel.url)
                .header(signing::HEADER, signature)
                .header("Idempotency-Key", &message.id)
                .body(body)
        }
        ChannelKind::Slack => {
            let escaped = silenced(&format!("{headline}\n{detail}"))
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            json(&channel.url).body(json!({"text": format!("{}\n<{link}>", fit(escaped)), "unfurl_links": false, "unfurl_media": false}).to_string())
        }
        ChannelKind::Discord => {
            let marks = |c: char| "\\*_~`|<>[]#".contains(c).then_some('\\').into_iter().chain([c]);
            let escaped =
                silenced(&format!("{headline}\n{detail}")).chars().flat_map(marks).collect();
            let body = json!({"content": format!("{}\n{link}", fit(escaped)), "allowed_mentions": {"parse": []}, "flags": DISCORD_SUPPRESS_EMBEDS});
            // Without `wait`, a message that Discord drops is answered as if it had been kept.
            json(&with_query("wait=true".to_owned())).body(body.to_string())
        }
        ChannelKind::Ntfy => {
            let priority = if matches!(message.event, Event::Landed | Event::Test) {
                "low"
            } else {
                "default"
            };
            let query = form_urlencoded::Serializer::new(String::new())
                .extend_pairs([
                    ("title", headline.as_str()),
                    ("click", &link),
                    ("priority", priority),
                ])
                .finish();
            let request = Request::post(with_query(query))
                .header("Content-Type", "text/plain; charset=utf-8");
            channel
                .secret
                .iter()
                .fold(request, |request, token| {
                    request.header("Authorization", format!("Bearer {token}"))
                })
                .body(fit(detail.clone()))
        }
    }
}

/// Other chat servers take these formats too, and some make a mention of any `@name`.
fn silenced(text: &str) -> String {
    text.replace('@', "@\u{200b}")
}
