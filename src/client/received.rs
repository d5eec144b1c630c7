//! A reply that is kept whole, with whatever a newer board has added to it.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::model::api::views::{CardSummary, CardView, DiffView};
use crate::model::card::Attachment;
use crate::model::protocol::CommitDiff;

/// A reply's data as the board sent it, which its endpoint describes as a `T`.
///
/// It is not read as a `T` until that is asked for, so nothing fails over a part that nobody needs.
#[derive(Clone, PartialEq)]
pub struct Received<T> {
    json: Value,
    described_as: PhantomData<T>,
}

impl<T> Received<T> {
    pub fn new(json: Value) -> Received<T> {
        Received { json, described_as: PhantomData }
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    pub fn into_json(self) -> Value {
        self.json
    }

    pub fn read(&self) -> serde_json::Result<T>
    where
        T: DeserializeOwned,
    {
        serde_json::from_value(self.json.clone())
    }
}

impl Received<CardView> {
    /// The same data, of which only the summary's fields are to be read.
    pub fn summary(self) -> Received<CardSummary> {
        Received::new(self.json)
    }

    pub fn mockups(self) -> Received<Vec<Attachment>> {
        Received::new(self.json["mockups"].clone())
    }
}

impl Received<CardSummary> {
    /// The card's ref, which can be had even if this version cannot read the rest.
    pub fn card_ref(&self) -> &str {
        self.json["ref"].as_str().unwrap_or_default()
    }
}

impl Received<DiffView> {
    /// The same data, of which only the change's fields are to be read.
    pub fn change(self) -> Received<CommitDiff> {
        Received::new(self.json)
    }
}

impl<T> Received<Vec<T>> {
    pub fn into_items(self) -> serde_json::Result<Vec<Received<T>>> {
        let items: Vec<Value> = serde_json::from_value(self.json)?;
        Ok(items.into_iter().map(Received::new).collect())
    }

    pub fn from_items(items: Vec<Received<T>>) -> Self {
        Received::new(items.into_iter().map(Received::into_json).collect())
    }
}

impl<T> Serialize for Received<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json.serialize(serializer)
    }
}
