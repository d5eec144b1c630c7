//! What each route says of itself, and the OpenAPI document that is made from that.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::routes::{self, Route};
use crate::model::board::access::Access;
use crate::model::refusal::{CONFIRM_HEADER, Refusal};

/// Each query parameter means one thing, wherever it is taken.
const QUERY: &[(&str, &str, &str)] = &[
    ("after", "string", "Go on from here: the last card's ref, or the last revision."),
    ("archived", "boolean", "Look among archived cards instead."),
    ("card", "string", "Count only this card's runs, all of them."),
    ("deep", "boolean", "Read the whole database for damage too."),
    ("dry_run", "boolean", "Say what would change, and change nothing."),
    ("execution", "integer", "The attempt whose log is wanted."),
    ("git_sha", "string", "A commit other than the card's current one."),
    ("include_done", "boolean", "Take in the last stage's cards."),
    ("limit", "integer", "At most this many cards, or bytes of a log."),
    ("offset", "integer", "The byte to begin at."),
    ("q", "string", "Words that the card must hold."),
    ("since_review", "boolean", "Only what is new since the caller's last review."),
    ("since", "string", "Only what is new since this commit, which someone has reviewed."),
    ("version", "integer", "Count only runs of this version."),
    ("wait", "integer", "Hold the request for up to this many seconds, until there is news."),
    ("window", "string", "7d, 30d (the default) or all."),
];

const CONFIRM_MEANING: &str = "With `ask`, a change that would stop or release other work is refused as \
    `unconfirmed`, and with `always` any change is. Send that error's `confirmation` to go ahead.";

type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

#[derive(Clone, Copy)]
pub struct Docs {
    summary: &'static str,
    query: &'static [&'static str],
    body: Option<SchemaOf>,
    statuses: &'static [u16],
    reply: Content,
}

#[derive(Clone, Copy)]
enum Content {
    Data(SchemaOf),
    Bare(SchemaOf),
    Bytes(&'static str),
}

impl Docs {
    /// A page, which is no part of the API.
    pub const NONE: Docs = Docs {
        summary: "",
        query: &[],
        body: None,
        statuses: &[200],
        reply: Content::Bytes("text/html"),
    };
}

impl Route {
    pub(super) const fn about(mut self, summary: &'static str) -> Route {
        self.docs.summary = summary;
        self
    }

    pub(super) const fn query(mut self, names: &'static [&'static str]) -> Route {
        self.docs.query = names;
        self
    }

    pub(super) const fn body<T: JsonSchema>(mut self) -> Route {
        self.docs.body = Some(SchemaGenerator::subschema_for::<T>);
        self
    }

    pub(super) const fn statuses(mut self, of_success: &'static [u16]) -> Route {
        self.docs.statuses = of_success;
        self
    }

    /// Answers `{"data": T}`.
    pub(super) const fn data<T: JsonSchema>(mut self) -> Route {
        self.docs.reply = Content::Data(SchemaGenerator::subschema_for::<T>);
        self
    }

    pub(super) const fn bare<T: JsonSchema>(mut self) -> Route {
        self.docs.reply = Content::Bare(SchemaGenerator::subschema_for::<T>);
        self
    }

    pub(super) const fn bytes(mut self, media_type: &'static str) -> Route {
        self.docs.reply = Content::Bytes(media_type);
        self
    }
}

pub fn document(public_url: &str) -> Value {
    let settings = schemars::generate::SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let (mut schemas, mut paths) = (settings.into_generator(), json!({}));
    for route in routes::all().filter(|route| !route.docs.summary.is_empty()) {
        paths[route.path.replace('*', "")][route.method.to_lowercase()] =
            operation(route, &mut schemas);
    }
    let error = wrapped("error", schemas.subschema_for::<Refusal>());
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Relay", "version": env!("CARGO_PKG_VERSION")},
        "servers": [{"url": public_url}],
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": {"description": "The request was refused, and nothing changed.", "content": error}},
            "schemas": schemas.take_definitions(true),
        },
    })
}

fn operation(
    Route { method, path, access, asks_first, docs, .. }: &Route,
    schemas: &mut SchemaGenerator,
) -> Value {
    let in_the_path = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_the_path = in_the_path.map(|name| json!({"name": name.trim_start_matches('*'), "in": "path", "required": true, "schema": {"type": "string"}}));
    let in_the_query = docs.query.iter().map(|name| {
        let (_, kind, meaning) =
            QUERY.iter().find(|(known, ..)| known == name).expect("a test builds the document");
        json!({"name": name, "in": "query", "description": meaning, "schema": {"type": kind}})
    });
    let confirm = asks_first.then(|| json!({"name": CONFIRM_HEADER, "in": "header", "description": CONFIRM_MEANING, "schema": {"type": "string"}}));
    let words = path
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && *word != "api");
    let mut operation = json!({
        "operationId": words.fold(method.to_lowercase(), |id, word| format!("{id}_{word}")),
        "summary": docs.summary,
        "description": format!("For {}.", access.who()),
        "parameters": in_the_path.chain(in_the_query).chain(confirm).collect::<Vec<_>>(),
        "responses": {"4XX": {"$ref": "#/components/responses/Error"}, "5XX": {"$ref": "#/components/responses/Error"}},
    });
    if *access == Access::Public {
        operation["security"] = json!([]);
    }
    if let Some(body) = docs.body {
        operation["requestBody"] =
            json!({"content": {"application/json": {"schema": body(schemas)}}});
    }
    for status in docs.statuses {
        let content = match docs.reply {
            _ if *status == 204 => json!({}),
            Content::Data(schema) => wrapped("data", schema(schemas)),
            Content::Bare(schema) => json!({"application/json": {"schema": schema(schemas)}}),
            Content::Bytes(media_type) => json!({media_type: {}}),
        };
        operation["responses"][status.to_string()] = json!({"description": tiny_http::StatusCode(*status).default_reason_phrase(), "content": content});
    }
    operation
}

fn wrapped(name: &str, schema: Schema) -> Value {
    json!({"application/json": {"schema": {"type": "object", "required": [name], "properties": {name: schema}}}})
}
