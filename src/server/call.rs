//! One authenticated request, as a handler sees it.

use std::cell::RefCell;
use std::io::Read;

use tiny_http::Request;

use super::page_cache::PageCache;
use crate::board::{Board, ReadTx, Result, WriteTx};
use crate::model::api::description::EndpointDescription;
use crate::model::api::description::path::{Parameter, Path};
use crate::model::api::description::query::{Query, QueryValue};
use crate::model::board::access::Caller;
use crate::model::refusal::{IDEMPOTENCY_HEADER, RefusalCode};

/// A request whose caller may use its route, with the board that it is for.
pub struct Call<'a> {
    pub board: &'a Board,
    pub caller: &'a Caller,
    pub public_url: &'a str,
    /// The latest drawings of the board's columns.
    pub board_page: &'a PageCache,
    /// Every endpoint that this server has.
    pub endpoints: &'a [EndpointDescription],
    /// The browser's cookies, if it is one.
    pub sessions: Vec<String>,
    /// What `Relay-Confirm` says, on a route that asks first.
    pub confirmation: Option<String>,
    /// Decoded, in the order of the path's parameters.
    pub path_values: Vec<String>,
    pub query_pairs: Vec<(String, String)>,
    pub request: RefCell<&'a mut Request>,
    /// What the handler has added to its response.
    pub response_headers: RefCell<Vec<(&'static str, String)>>,
}

impl Call<'_> {
    /// Reads the values in the path: one, or a pair.
    pub fn path<P: Path>(&self) -> Result<P> {
        Ok(P::read(&self.path_values)?)
    }

    pub fn query<Q: Query>(&self) -> Result<Q> {
        Ok(Q::read(&self.query_pairs)?)
    }

    /// Reads one parameter of a page's query.
    pub fn query_value<T: Parameter>(&self, name: &str) -> Result<Option<T>> {
        Ok(QueryValue::read(name, &self.query_pairs)?)
    }

    pub fn header(&self, name: &'static str) -> Option<String> {
        header(&self.request.borrow(), name).map(str::to_owned)
    }

    /// Lends the body to `read`. The gate has it all already, so that never waits for a client.
    pub fn read_body<T>(&self, read: impl FnOnce(&mut dyn Read) -> T) -> T {
        read(self.request.borrow_mut().as_reader())
    }

    pub fn body_bytes(&self) -> Result<Vec<u8>> {
        let length = self.request.borrow().body_length().unwrap_or_default();
        let mut bytes = Vec::with_capacity(length);
        self.read_body(|body| body.read_to_end(&mut bytes)).map_err(|error| {
            RefusalCode::BadRequest.because(format!("The body could not be read: {error}."))
        })?;
        Ok(bytes)
    }

    pub fn add_response_header(&self, name: &'static str, value: String) {
        self.response_headers.borrow_mut().push((name, value));
    }

    pub fn read<T>(&self, query: impl FnOnce(&ReadTx) -> Result<T>) -> Result<T> {
        self.board.read(self.caller, query)
    }

    /// Reads something that holds a card's code, which a job may see only in its own repository.
    pub fn read_the_code_of<T>(
        &self,
        card_ref: &str,
        query: impl FnOnce(&ReadTx) -> Result<T>,
    ) -> Result<T> {
        self.read(|tx| {
            tx.check_access_to_the_code_of(card_ref)?;
            query(tx)
        })
    }

    /// Commits an event, unless the request is a repeat or its caller has yet to agree to the
    /// event's consequences.
    pub fn write<T: Send + 'static>(
        &self,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let request = self.idempotent_request();
        let confirmation = self.confirmation.clone();
        self.board.write(self.caller, move |tx| {
            request.refuse_a_repeat(tx)?;
            tx.if_confirmed(confirmation.as_deref(), |tx| event(tx))
        })
    }

    /// Commits an event that is given the `Idempotency-Key`, and answers a repeat itself with what
    /// it created the first time.
    pub fn create_or_replay<T: Send + 'static>(
        &self,
        event: impl FnOnce(&mut WriteTx, Option<&str>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let request = self.idempotent_request();
        let (is_a_repeat, created) = self.board.write(self.caller, move |tx| {
            let is_a_repeat = request.note(tx)?;
            Ok((is_a_repeat, event(tx, request.key.as_deref())?))
        })?;
        if is_a_repeat {
            self.add_response_header("Idempotent-Replayed", "true".to_owned());
        }
        Ok(created)
    }

    fn idempotent_request(&self) -> IdempotentRequest {
        let key = match self.caller {
            // A webhook's key names its delivery, which the trigger itself answers for.
            Caller::Anonymous => None,
            _ => self.header(IDEMPOTENCY_HEADER),
        };
        let request = self.request.borrow();
        IdempotentRequest { address: format!("{} {}", request.method(), request.url()), key }
    }
}

/// What tells a repeat of a request from a new one.
struct IdempotentRequest {
    address: String,
    key: Option<String>,
}

impl IdempotentRequest {
    /// Records it, and says whether it is a repeat. This is done in the event's own transaction, so
    /// a refused request does not use its key up.
    fn note(&self, tx: &WriteTx) -> Result<bool> {
        tx.note_request(&self.address, self.key.as_deref())
    }

    fn refuse_a_repeat(&self, tx: &WriteTx) -> Result<()> {
        if self.note(tx)? {
            let message = "A request with this Idempotency-Key has been carried out already.";
            return Err(RefusalCode::AlreadyDone.because(message).into());
        }
        Ok(())
    }
}

pub fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    let header = request.headers().iter().find(|header| header.field.equiv(name))?;
    Some(header.value.as_str())
}
