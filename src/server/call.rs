//! One authenticated request, as a handler sees it.

use crate::model::input::limits;
use std::cell::RefCell;
use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tiny_http::Request;

use super::reply::{Answer, Reply};
use crate::board::{Board, ReadTx, Result, WriteTx};
use crate::model::board::access::Caller;
use crate::model::input::document;
use crate::model::refusal::Code;

pub struct Call<'a> {
    pub board: &'a Board,
    pub caller: &'a Caller,
    pub public_url: &'a str,
    /// The browser's cookies, if it is one.
    pub sessions: Vec<String>,
    /// What `Relay-Confirm` says, on a route that asks first.
    pub confirmation: Option<String>,
    pub params: Vec<(String, String)>,
    pub query: Vec<(String, String)>,
    pub request: RefCell<&'a mut Request>,
}

impl Call<'_> {
    pub fn param(&self, name: &str) -> String {
        lookup(&self.params, name).expect("the route's path has this parameter").to_owned()
    }

    pub fn card(&self) -> String {
        self.param("ref")
    }

    pub fn id(&self) -> Result<i64> {
        let id = self.param("id");
        Ok(id.parse().map_err(|_| {
            Code::NotFound.because(format!("{id:?} is not an id, which is a number."))
        })?)
    }

    pub fn query<T: FromStr<Err: std::fmt::Display>>(&self, name: &str) -> Result<Option<T>> {
        let unfit = |reason| Code::Invalid.because(format!("?{name} cannot be read: {reason}."));
        Ok(lookup(&self.query, name).map(|text| text.parse().map_err(unfit)).transpose()?)
    }

    pub fn flag(&self, name: &str) -> bool {
        lookup(&self.query, name).is_some_and(|value| !matches!(value, "0" | "false"))
    }

    /// How long `?wait=SECONDS` asks to be held.
    pub fn wait(&self, default_s: u64, max_s: u64) -> Result<Duration> {
        Ok(Duration::from_secs(self.query("wait")?.unwrap_or(default_s).min(max_s)))
    }

    pub fn header(&self, name: &'static str) -> Option<String> {
        header(&self.request.borrow(), name).map(str::to_owned)
    }

    /// The gate has it all already, so this never waits for a client.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let mut request = self.request.borrow_mut();
        let mut bytes = Vec::with_capacity(request.body_length().unwrap_or_default());
        let unread =
            |error| Code::BadRequest.because(format!("The body could not be read: {error}."));
        request.as_reader().read_to_end(&mut bytes).map_err(unread)?;
        Ok(bytes)
    }

    pub fn body<T: DeserializeOwned>(&self) -> Result<T> {
        // The bytes are freed before the value is built, and its strings are moved, not copied.
        let value = parse_value(&self.bytes()?)?;
        fit(value)
    }

    /// A flow or template, which may come straight from a file that a person saved.
    pub fn document(&self) -> Result<Value> {
        let unreadable = |reason| {
            Code::InvalidDocument.because(format!("The document cannot be read: {reason}."))
        };
        Ok(document::parse_json(&self.bytes()?).map_err(unreadable)?)
    }

    pub fn read<T: Serialize>(&self, query: impl FnOnce(&ReadTx) -> Result<T>) -> Result<Reply> {
        Ok(Answer::data(self.board.read(self.caller, query)?).into())
    }

    /// Carries out an event, unless the caller has yet to agree to its consequences.
    pub fn commit<T: Send + 'static>(
        &self,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let confirmation = self.confirmation.clone();
        self.commit_once(move |tx| tx.if_confirmed(confirmation.as_deref(), |tx| event(tx)))
    }

    pub fn write<T>(
        &self,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<Reply>
    where
        T: Serialize + Send + 'static,
    {
        Ok(Answer::data(self.commit(event)?).into())
    }

    pub fn create<T>(
        &self,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<Reply>
    where
        T: Serialize + Send + 'static,
    {
        Ok(Answer::data(self.commit(event)?).status(201).into())
    }

    /// An event on the card that the path names, given the request's body.
    pub fn on_card<B, T>(
        &self,
        event: impl FnOnce(&WriteTx, &str, B) -> Result<T> + Send + 'static,
    ) -> Result<Reply>
    where
        B: DeserializeOwned + Send + 'static,
        T: Serialize + Send + 'static,
    {
        let (card, body) = (self.card(), self.body()?);
        self.write(move |tx| event(tx, &card, body))
    }
}

pub fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    fit(parse_value(bytes)?)
}

/// An empty body counts as `{}`.
fn parse_value(bytes: &[u8]) -> Result<Value> {
    let body = if bytes.trim_ascii().is_empty() { b"{}".as_slice() } else { bytes };
    limits::json(body)?;
    Ok(serde_json::from_slice(body)
        .map_err(|error| Code::BadRequest.because(format!("The body is not JSON: {error}.")))?)
}

fn fit<T: DeserializeOwned>(value: Value) -> Result<T> {
    Ok(document::from_value(value)
        .map_err(|reason| Code::Invalid.because(format!("The body does not fit: {reason}.")))?)
}

fn lookup<'a>(pairs: &'a [(String, String)], name: &str) -> Option<&'a str> {
    pairs.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}

pub fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request
        .headers()
        .iter()
        .find(|header| header.field.equiv(name))
        .map(|header| header.value.as_str())
}
