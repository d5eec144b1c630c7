//! The kinds of body that an endpoint can take. `server::body` reads each of them.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use super::content::ContentFormat;

/// A kind of request body.
pub trait Body {
    const CONTENT: Option<ContentFormat>;
}

/// A kind of body that a client sends as JSON.
pub trait JsonBody: Body {
    type Sent: Serialize;
}

/// The endpoint takes no body, or the request has been given its body already.
pub struct NoBody;

/// A `T` as JSON.
pub struct Json<T>(PhantomData<T>);

/// A `T` as a person may have saved it in a file, with comments or a byte-order mark.
pub struct Document<T>(PhantomData<T>);

/// A `T` as JSON that may be too large to be parsed in the usual way.
pub struct LargeJson<T>(PhantomData<T>);

/// A JSON object with those fields of a `T` that are to change.
pub struct ChangesTo<T>(PhantomData<T>);

/// Any JSON, which must not be parsed until its signature has been checked.
pub struct SignedJson;

/// The bytes of a file.
pub struct FileBytes;

impl Body for NoBody {
    const CONTENT: Option<ContentFormat> = None;
}

impl<T: JsonSchema> Body for Json<T> {
    const CONTENT: Option<ContentFormat> = Some(ContentFormat::json::<T>());
}

impl<T: JsonSchema> Body for Document<T> {
    const CONTENT: Option<ContentFormat> = Some(ContentFormat::json::<T>());
}

impl<T: JsonSchema> Body for LargeJson<T> {
    const CONTENT: Option<ContentFormat> = Some(ContentFormat::json::<T>());
}

impl<T: JsonSchema> Body for ChangesTo<T> {
    const CONTENT: Option<ContentFormat> = Some(ContentFormat::json::<T>());
}

impl Body for SignedJson {
    const CONTENT: Option<ContentFormat> = Some(ContentFormat::json::<Value>());
}

impl Body for FileBytes {
    const CONTENT: Option<ContentFormat> = Some(ContentFormat::Bytes("application/octet-stream"));
}

impl<T: JsonSchema + Serialize> JsonBody for Json<T> {
    type Sent = T;
}

impl<T: JsonSchema + Serialize> JsonBody for Document<T> {
    type Sent = T;
}

impl<T: JsonSchema + Serialize> JsonBody for LargeJson<T> {
    type Sent = T;
}

impl<T: JsonSchema> JsonBody for ChangesTo<T> {
    type Sent = Map<String, Value>;
}
