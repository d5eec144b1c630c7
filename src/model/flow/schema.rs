//! Widens the JSON Schema from the canonical form to every form that is read.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

/// Lets each optional property be null.
pub fn allow_null(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for (name, property) in properties {
        if required.contains(&json!(name)) {
            continue;
        }
        if let Some(kind) = property["type"].as_str() {
            property["type"] = json!([kind, "null"]);
        } else if let Some(reference) =
            property.as_object_mut().and_then(|fields| fields.remove("$ref"))
        {
            property["anyOf"] = json!([{"$ref": reference}, {"type": "null"}]);
        }
    }
}

/// Adds another spelling to the words of an enum.
pub fn also(word: &'static str) -> impl FnMut(&mut Schema) {
    move |schema| {
        if let Some(Value::Array(words)) = schema.get_mut("enum") {
            words.push(json!(word));
        }
    }
}

/// The schema of a flow's trigger, with the older names of its fields.
pub fn trigger(_: &mut SchemaGenerator) -> Schema {
    let name = json!({"type": ["string", "null"]});
    json_schema!({
        "type": "object",
        "properties": {
            "stage": {"description": "The stage that the flow works in.", "type": ["string", "null"]},
            "works_in": name, "pulls_from": name, "lands_on": name,
        },
        "anyOf": [{"required": ["stage"]}, {"required": ["works_in"]}],
        "additionalProperties": false,
    })
}
