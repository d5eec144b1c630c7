//! The board's repositories. Changing one can run code on runners, so that is for admins.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody};
use crate::model::api::description::path::NoPath;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{Created, Data};
use crate::model::api::requests::{NewRepo, RepoPatch};
use crate::model::api::views::RepoView;
use crate::model::board::access::Access::{Admin, Read, Runner};
use crate::model::repository::CloneIdentity;

pub const LIST_REPOS: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<RepoView>>> =
    Endpoint::get("/api/repos", Read, "List the repositories");

pub const ADD_REPO: Endpoint<NoPath, NoQuery, Json<NewRepo>, Created<RepoView>> =
    Endpoint::post("/api/repos", Admin, "Add a repository");

pub const EDIT_REPO: Endpoint<String, NoQuery, Json<RepoPatch>, Data<RepoView>> =
    Endpoint::patch("/api/repos/{repo}", Admin, "Edit a repository");

pub const REMOVE_REPO: Endpoint<String, NoQuery, NoBody, Data<()>> =
    Endpoint::delete("/api/repos/{repo}", Admin, "Remove a repository");

pub const IDENTIFY_CLONE: Endpoint<NoPath, NoQuery, Json<CloneIdentity>, Data<Vec<RepoView>>> =
    Endpoint::post("/api/clones/identify", Read, "List the repositories that a clone is of");

pub const RECOGNISE_CLONE: Endpoint<NoPath, NoQuery, Json<CloneIdentity>, Data<Vec<RepoView>>> =
    Endpoint::post(
        "/api/clones/recognise",
        Runner,
        "Say that a clone has one of a repository's `known_by_commits`",
    );
