//! The OpenAPI document, which is made from the endpoints' descriptions.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::model::api::description::{ContentFormat, EndpointDescription};
use crate::model::board::access::Access;
use crate::model::refusal::{CONFIRM_HEADER, Refusal};

const CONFIRM_MEANING: &str = "With `ask`, a change that would stop or release other work is \
    refused as `unconfirmed`, and with `always` any change is. Send that error's `confirmation` to \
    go ahead.";

pub fn document(endpoints: &[EndpointDescription], public_url: &str) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = settings.into_generator();

    let mut paths = json!({});
    for endpoint in endpoints {
        let path = endpoint.path.replace('*', "");
        paths[path][endpoint.method.to_lowercase()] = operation(endpoint, &mut schemas);
    }
    let error = json!({
        "description": "The request was refused, and nothing changed.",
        "content": json_with_one_member("error", schemas.subschema_for::<Refusal>()),
    });
    json!({
        "openapi": "3.1.0",
        "info": {"title": "Relay", "version": env!("CARGO_PKG_VERSION")},
        "servers": [{"url": public_url}],
        "security": [{"key": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": error},
            "schemas": schemas.take_definitions(true),
        },
    })
}

fn operation(endpoint: &EndpointDescription, schemas: &mut SchemaGenerator) -> Value {
    let error = json!({"$ref": "#/components/responses/Error"});
    let mut operation = json!({
        "operationId": operation_id(endpoint),
        "summary": endpoint.summary,
        "description": format!("For {}.", endpoint.access.who()),
        "parameters": parameters(endpoint),
        "responses": {"4XX": error, "5XX": error},
    });
    if endpoint.access == Access::Public {
        operation["security"] = json!([]);
    }
    if let Some(body) = endpoint.body {
        operation["requestBody"] = json!({"content": content(body, schemas)});
    }
    for &status in endpoint.statuses {
        let content = if status == 204 { json!({}) } else { content(endpoint.reply, schemas) };
        let description = tiny_http::StatusCode(status).default_reason_phrase();
        operation["responses"][status.to_string()] =
            json!({"description": description, "content": content});
    }
    operation
}

/// Makes a name such as `post_cards_ref_move`.
fn operation_id(endpoint: &EndpointDescription) -> String {
    let mut id = endpoint.method.to_lowercase();
    for word in endpoint.path.split(|c: char| !c.is_alphanumeric()) {
        if !word.is_empty() && word != "api" {
            id += &format!("_{word}");
        }
    }
    id
}

fn parameters(endpoint: &EndpointDescription) -> Vec<Value> {
    let mut parameters = Vec::new();
    for name in endpoint.path_parameters() {
        parameters.push(json!({
            "name": name,
            "in": "path",
            "required": true,
            "schema": {"type": "string"},
        }));
    }
    for field in (endpoint.query)() {
        parameters.push(json!({
            "name": field.name,
            "in": "query",
            "description": field.meaning,
            "schema": {"type": field.json_type},
        }));
    }
    if endpoint.asks_first {
        parameters.push(json!({
            "name": CONFIRM_HEADER,
            "in": "header",
            "description": CONFIRM_MEANING,
            "schema": {"type": "string"},
        }));
    }
    parameters
}

fn content(content: ContentFormat, schemas: &mut SchemaGenerator) -> Value {
    match content {
        ContentFormat::Data(schema) => json_with_one_member("data", schema(schemas)),
        ContentFormat::Json(schema) => json!({"application/json": {"schema": schema(schemas)}}),
        ContentFormat::Bytes(media_type) => json!({media_type: {}}),
    }
}

fn json_with_one_member(name: &str, member: Schema) -> Value {
    let schema = json!({"type": "object", "required": [name], "properties": {name: member}});
    json!({"application/json": {"schema": schema}})
}
