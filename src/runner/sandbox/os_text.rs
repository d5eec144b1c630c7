//! Writes paths, arguments and variables in JSON: as strings, or as bytes where they are not UTF-8.
//!
//! Each module is for `#[serde(with = …)]`.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize)]
#[serde(untagged)]
enum Written<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Read {
    Text(String),
    Bytes(Vec<u8>),
}

fn written(value: &impl AsRef<OsStr>) -> Written<'_> {
    let value = value.as_ref();
    value.to_str().map_or(Written::Bytes(value.as_bytes()), Written::Text)
}

fn read<T: From<OsString>>(value: Read) -> T {
    match value {
        Read::Text(text) => OsString::from(text).into(),
        Read::Bytes(bytes) => OsString::from_vec(bytes).into(),
    }
}

pub mod one {
    use super::*;

    pub fn serialize<S: Serializer>(value: &impl AsRef<OsStr>, to: S) -> Result<S::Ok, S::Error> {
        written(value).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>, T: From<OsString>>(from: D) -> Result<T, D::Error> {
        Read::deserialize(from).map(read)
    }
}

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
        Ok(Vec::<Read>::deserialize(from)?.into_iter().map(read).collect())
    }
}

/// A map is written as a list of pairs, since a key in JSON can only be a string.
pub mod map {
    use super::*;
    use crate::runner::sandbox::Variables;

    pub fn serialize<S: Serializer>(map: &Variables, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(map.iter().map(|(name, value)| (written(name), written(value))))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Variables, D::Error> {
        let pairs = Vec::<(Read, Read)>::deserialize(from)?;
        Ok(pairs.into_iter().map(|(name, value)| (read(name), read(value))).collect())
    }
}
