//! Widens the JSON Schema from the canonical form to every form that is read.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

pub fn allow_null(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let properties =
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, property) in properties.filter(|(name, _)| !required.contains(&json!(name))) {
        if let Some(kind) = property["type"].as_str() {
            property["type"] = json!([kind, "null"]);
        } else if let Some(reference) =
            property.as_object_mut().and_then(|fields| fields.remove("$ref"))
        {
            property["anyOf"] = json!([{"$ref": reference}, {"type": "null"}]);
        }
    }
}

pub fn also(word: &'static str) -> impl FnMut(&mut Schema) {
    move |schema| {
        schema
            .get_mut("enum")
            .and_then(Value::as_array_mut)
            .into_iter()
            .for_each(|words| words.push(json!(word)))
    }
}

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
