//! What a handler must return for each kind of reply, and the response that is made of it.

use std::fs::File;
use std::io::PipeReader;

use schemars::JsonSchema;
use serde::Serialize;

use super::response::{Response, ResponseBody};
use crate::model::api::description::reply::{
    AnyFile, BareJson, BareOrNothing, BinaryFile, Created, CreatedOrChanged, Data, PrometheusText,
    Reply, TarArchive,
};

/// A kind of reply that the server can give.
pub trait Respond: Reply {
    /// What a handler returns.
    type Returned: 'static;

    fn respond(returned: Self::Returned) -> Response;
}

/// Something that has just been saved, and whether that created it.
pub struct Saved<T> {
    pub value: T,
    pub is_new: bool,
}

/// A file for [`AnyFile`].
pub struct TypedFile {
    pub media_type: String,
    pub body: ResponseBody,
    /// For a file that someone else wrote, which a browser must save and not show.
    pub save_as: Option<String>,
}

/// A file for [`BinaryFile`].
pub struct NamedFile {
    pub name: &'static str,
    pub file: File,
}

/// `{"data": …}`.
#[derive(Serialize)]
struct Envelope<T> {
    data: T,
}

impl<T: Serialize + JsonSchema + 'static> Respond for Data<T> {
    type Returned = T;

    fn respond(data: T) -> Response {
        Response::json(&Envelope { data })
    }
}

impl<T: Serialize + JsonSchema + 'static> Respond for Created<T> {
    type Returned = T;

    fn respond(data: T) -> Response {
        Data::<T>::respond(data).status(201)
    }
}

impl<T: Serialize + JsonSchema + 'static> Respond for CreatedOrChanged<T> {
    type Returned = Saved<T>;

    fn respond(saved: Saved<T>) -> Response {
        if saved.is_new {
            Created::<T>::respond(saved.value)
        } else {
            Data::<T>::respond(saved.value)
        }
    }
}

impl<T: Serialize + JsonSchema + 'static> Respond for BareJson<T> {
    type Returned = T;

    fn respond(value: T) -> Response {
        Response::json(&value)
    }
}

impl<T: Serialize + JsonSchema + 'static> Respond for BareOrNothing<T> {
    type Returned = Option<T>;

    fn respond(value: Option<T>) -> Response {
        match value {
            Some(value) => Response::json(&value),
            None => Response::no_content(),
        }
    }
}

impl Respond for AnyFile {
    type Returned = TypedFile;

    fn respond(file: TypedFile) -> Response {
        let response = Response::new(&file.media_type, file.body);
        match file.save_as {
            Some(name) => response.saved_as(&name),
            None => response,
        }
    }
}

impl Respond for BinaryFile {
    type Returned = NamedFile;

    fn respond(NamedFile { name, file }: NamedFile) -> Response {
        Response::new(Self::MEDIA_TYPE, ResponseBody::file(file)).saved_as(name)
    }
}

impl Respond for TarArchive {
    type Returned = PipeReader;

    fn respond(archive: PipeReader) -> Response {
        let body = ResponseBody::Stream { reader: Box::new(archive), length: None };
        Response::new(Self::MEDIA_TYPE, body)
    }
}

impl Respond for PrometheusText {
    type Returned = String;

    fn respond(text: String) -> Response {
        Response::text(&format!("{}; version=0.0.4; charset=utf-8", Self::MEDIA_TYPE), text)
    }
}
