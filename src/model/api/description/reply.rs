//! The kinds of reply that an endpoint can give. `server::respond` writes each of them.

use std::marker::PhantomData;

use schemars::JsonSchema;

use super::content::ContentFormat;

/// A kind of reply to a request that succeeds.
pub trait Reply {
    const STATUSES: &[u16] = &[200];
    const CONTENT: ContentFormat;
}

/// A kind of reply that a client reads as JSON.
pub trait JsonReply: Reply {
    type Value;
}

/// A kind of reply that a client saves as it comes.
pub trait BytesReply: Reply {}

/// `{"data": T}`.
pub struct Data<T>(PhantomData<T>);

/// `{"data": T}`, with the status 201.
pub struct Created<T>(PhantomData<T>);

/// `{"data": T}`, with the status 201 if the thing is new and otherwise 200.
pub struct CreatedOrChanged<T>(PhantomData<T>);

/// A `T` with no envelope.
pub struct BareJson<T>(PhantomData<T>);

/// A `T` with no envelope, or the status 204 if there is none.
pub struct BareOrNothing<T>(PhantomData<T>);

/// A file that has a media type of its own.
pub struct AnyFile;

/// A file to be saved, such as a patch or a git bundle.
pub struct BinaryFile;

/// A tar archive.
pub struct TarArchive;

/// Figures in Prometheus's text format.
pub struct PrometheusText;

impl<T: JsonSchema> Reply for Data<T> {
    const CONTENT: ContentFormat = ContentFormat::data::<T>();
}

impl<T: JsonSchema> Reply for Created<T> {
    const STATUSES: &[u16] = &[201];
    const CONTENT: ContentFormat = ContentFormat::data::<T>();
}

impl<T: JsonSchema> Reply for CreatedOrChanged<T> {
    const STATUSES: &[u16] = &[200, 201];
    const CONTENT: ContentFormat = ContentFormat::data::<T>();
}

impl<T: JsonSchema> Reply for BareJson<T> {
    const CONTENT: ContentFormat = ContentFormat::json::<T>();
}

impl<T: JsonSchema> Reply for BareOrNothing<T> {
    const STATUSES: &[u16] = &[200, 204];
    const CONTENT: ContentFormat = ContentFormat::json::<T>();
}

impl Reply for AnyFile {
    const CONTENT: ContentFormat = ContentFormat::Bytes("*/*");
}

impl BinaryFile {
    pub const MEDIA_TYPE: &str = "application/octet-stream";
}

impl Reply for BinaryFile {
    const CONTENT: ContentFormat = ContentFormat::Bytes(Self::MEDIA_TYPE);
}

impl TarArchive {
    pub const MEDIA_TYPE: &str = "application/x-tar";
}

impl Reply for TarArchive {
    const CONTENT: ContentFormat = ContentFormat::Bytes(Self::MEDIA_TYPE);
}

impl PrometheusText {
    pub const MEDIA_TYPE: &str = "text/plain";
}

impl Reply for PrometheusText {
    const CONTENT: ContentFormat = ContentFormat::Bytes(Self::MEDIA_TYPE);
}

impl<T: JsonSchema> JsonReply for Data<T> {
    type Value = T;
}

impl<T: JsonSchema> JsonReply for Created<T> {
    type Value = T;
}

impl<T: JsonSchema> JsonReply for CreatedOrChanged<T> {
    type Value = T;
}

impl<T: JsonSchema> JsonReply for BareJson<T> {
    type Value = T;
}

impl<T: JsonSchema> JsonReply for BareOrNothing<T> {
    type Value = Option<T>;
}

impl BytesReply for AnyFile {}
impl BytesReply for BinaryFile {}
impl BytesReply for TarArchive {}
