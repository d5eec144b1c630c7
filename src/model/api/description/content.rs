//! What a request's body or a reply holds, in the form that the OpenAPI document needs.

use schemars::{JsonSchema, Schema, SchemaGenerator};

type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

/// The format of a body or a reply.
#[derive(Clone, Copy)]
pub enum ContentFormat {
    /// JSON of this schema.
    Json(SchemaOf),
    /// `{"data": …}` around JSON of this schema.
    Data(SchemaOf),
    /// Bytes of this media type.
    Bytes(&'static str),
}

impl ContentFormat {
    pub(super) const fn json<T: JsonSchema>() -> ContentFormat {
        ContentFormat::Json(SchemaGenerator::subschema_for::<T>)
    }

    pub(super) const fn data<T: JsonSchema>() -> ContentFormat {
        ContentFormat::Data(SchemaGenerator::subschema_for::<T>)
    }
}
