//! What a handler receives for each kind of body, and how that is read.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::call::Call;
use super::{attachment_body, json};
use crate::board::Result;
use crate::model::api::description::body::{
    Body, ChangesTo, Document, FileBytes, Json, LargeJson, NoBody, SignedJson,
};
use crate::model::api::requests::NewAttachment;
use crate::model::board::template::Template;
use crate::model::flow::Flow;
use crate::model::harness::{Agent, Harness};
use crate::model::input::{document, limits};
use crate::model::protocol::CheckpointUpload;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::store::FinishedBlob;

/// A kind of body that the server can read.
pub trait ReadBody: Body {
    /// What a handler receives.
    type Received: 'static;

    fn read(call: &Call) -> Result<Self::Received>;
}

impl ReadBody for NoBody {
    type Received = NoBody;

    fn read(_: &Call) -> Result<NoBody> {
        Ok(NoBody)
    }
}

impl<T: DeserializeOwned + JsonSchema + 'static> ReadBody for Json<T> {
    type Received = T;

    fn read(call: &Call) -> Result<T> {
        // The bytes are freed before the value is built, and its strings are moved, not copied.
        let value = json::parse(&call.body_bytes()?)?;
        json::convert(value)
    }
}

impl<T: JsonSchema> ReadBody for ChangesTo<T> {
    type Received = Map<String, Value>;

    fn read(call: &Call) -> Result<Self::Received> {
        Json::<Self::Received>::read(call)
    }
}

impl ReadBody for SignedJson {
    type Received = Vec<u8>;

    fn read(call: &Call) -> Result<Vec<u8>> {
        call.body_bytes()
    }
}

/// The bytes stay unread, for the handler to copy with [`Call::read_body`].
impl ReadBody for FileBytes {
    type Received = FileBytes;

    fn read(_: &Call) -> Result<FileBytes> {
        Ok(FileBytes)
    }
}

impl ReadBody for LargeJson<NewAttachment> {
    type Received = (NewAttachment, FinishedBlob);

    fn read(call: &Call) -> Result<Self::Received> {
        call.read_body(|body| attachment_body::read(body, call.board.files()))
    }
}

/// A long list of files has more values than other bodies may, so it goes straight into its type.
impl ReadBody for LargeJson<CheckpointUpload> {
    type Received = CheckpointUpload;

    fn read(call: &Call) -> Result<CheckpointUpload> {
        let bytes = call.body_bytes()?;
        limits::json_of_at_most(limits::CHECKPOINT_VALUES, &bytes)?;
        let upload = serde_json::from_slice(&bytes).map_err(|error| {
            let code = if error.is_data() { RefusalCode::Invalid } else { RefusalCode::BadRequest };
            code.because(format!("The checkpoint cannot be read: {error}."))
        })?;
        Ok(upload)
    }
}

impl ReadBody for Document<Flow> {
    type Received = Flow;

    fn read(call: &Call) -> Result<Flow> {
        Ok(Flow::read(&parse_document(call)?).map_err(Refusal::from)?)
    }
}

impl ReadBody for Document<Template> {
    type Received = Template;

    fn read(call: &Call) -> Result<Template> {
        Ok(Template::read(&parse_document(call)?).map_err(Refusal::from)?)
    }
}

impl ReadBody for Document<Agent> {
    type Received = Agent;

    fn read(call: &Call) -> Result<Agent> {
        convert_document(&document_named_by_the_path(call, "name")?)
    }
}

impl ReadBody for Document<Harness> {
    type Received = Harness;

    fn read(call: &Call) -> Result<Harness> {
        convert_document(&document_named_by_the_path(call, "key")?)
    }
}

fn parse_document(call: &Call) -> Result<Value> {
    let document = document::parse_json(&call.body_bytes()?).map_err(|reason| {
        RefusalCode::InvalidDocument.because(format!("The document cannot be read: {reason}."))
    })?;
    Ok(document)
}

/// Parses a document that may leave out the name which the path gives, but may not contradict it.
fn document_named_by_the_path(call: &Call, field: &str) -> Result<Value> {
    let mut document = parse_document(call)?;
    let name: String = call.path()?;
    if let Some(fields) = document.as_object_mut() {
        let given = fields.entry(field).or_insert(name.as_str().into());
        if *given != name {
            let message =
                format!("The document's {field} is {given}, not {name:?}. Make the two agree.");
            return Err(RefusalCode::KeyMismatch.because(message).into());
        }
    }
    Ok(document)
}

fn convert_document<T: DeserializeOwned>(value: &Value) -> Result<T> {
    Ok(document::from_value(value)
        .map_err(|reason| RefusalCode::InvalidDocument.because(reason + "."))?)
}
