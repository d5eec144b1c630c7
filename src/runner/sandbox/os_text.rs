//! Writes paths, arguments and variables in JSON: as strings, or as bytes where they are not UTF-8.
//!
//! Each module is for `#[serde(with = …)]`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path or another string of the system's, on its way into JSON.
#[derive(Serialize)]
#[serde(untagged)]
enum OsTextOut<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// A path or another string of the system's, as it was found in JSON.
#[derive(Deserialize)]
#[serde(untagged)]
enum OsTextIn {
    Text(String),
    Bytes(Vec<u8>),
}

fn written(value: &impl AsRef<OsStr>) -> OsTextOut<'_> {
    let value = value.as_ref();
    match value.to_str() {
        Some(text) => OsTextOut::Text(text),
        None => OsTextOut::Bytes(value.as_bytes()),
    }
}

fn read<T: From<OsString>>(value: OsTextIn) -> T {
    match value {
        OsTextIn::Text(text) => OsString::from(text).into(),
        OsTextIn::Bytes(bytes) => OsString::from_vec(bytes).into(),
    }
}

/// For one path or string.
pub mod one {
    use super::*;

    pub fn serialize<S: Serializer>(value: &impl AsRef<OsStr>, to: S) -> Result<S::Ok, S::Error> {
        written(value).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>, T: From<OsString>>(from: D) -> Result<T, D::Error> {
        OsTextIn::deserialize(from).map(read)
    }
}

/// For a list of them.
pub mod list {
    use super::*;

    pub fn serialize<S: Serializer>(list: &[impl AsRef<OsStr>], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(list.iter().map(written))
    }

    pub fn deserialize<'a, D, T>(from: D) -> Result<Vec<T>, D::Error>
    where
        D: Deserializer<'a>,
        T: From<OsString>,
    {
        Ok(Vec::<OsTextIn>::deserialize(from)?.into_iter().map(read).collect())
    }
}

/// For variables. They are written as a list of pairs, since a key in JSON can only be a string.
pub mod map {
    use super::*;
    use crate::runner::sandbox::Variables;

    pub fn serialize<S: Serializer>(map: &Variables, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(map.iter().map(|(name, value)| (written(name), written(value))))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Variables, D::Error> {
        let pairs = Vec::<(OsTextIn, OsTextIn)>::deserialize(from)?;
        Ok(pairs.into_iter().map(|(name, value)| (read(name), read(value))).collect())
    }
}
