//! Parses a body as JSON, within the limits, and words what is wrong with one.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::board::Result;
use crate::model::input::{document, limits};
use crate::model::refusal::RefusalCode;

/// Parses JSON of any shape. An empty body counts as `{}`.
pub fn parse(bytes: &[u8]) -> Result<Value> {
    let body = if bytes.trim_ascii().is_empty() { b"{}".as_slice() } else { bytes };
    limits::json(body)?;
    let value = serde_json::from_slice(body).map_err(|error| {
        RefusalCode::BadRequest.because(format!("The body is not JSON: {error}."))
    })?;
    Ok(value)
}

/// Turns JSON into the type that an endpoint takes.
pub fn convert<T: DeserializeOwned>(value: Value) -> Result<T> {
    let converted = document::from_value(value).map_err(|reason| {
        RefusalCode::Invalid.because(format!("The body does not fit: {reason}."))
    })?;
    Ok(converted)
}
