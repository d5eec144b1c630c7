//! What the board remembers of how a person reads diffs.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::Json;
use crate::model::api::description::path::{CardName, NoPath};
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::Data;
use crate::model::board::access::Access::Member;
use crate::model::card::viewing::{DiffOptions, ViewedFile};

pub const MARK_FILE_VIEWED: Endpoint<CardName, NoQuery, Json<ViewedFile>, Data<()>> = Endpoint::put(
    "/api/cards/{ref}/viewed-files",
    Member,
    "Mark a file as viewed by you, or with no version remove the mark",
);

pub const SET_DIFF_OPTIONS: Endpoint<NoPath, NoQuery, Json<DiffOptions>, Data<()>> =
    Endpoint::put("/api/me/diff-options", Member, "Choose how Review lays out diffs for you");
