//! The rules that agents follow. Every later job is given them, so only people write them.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody};
use crate::model::api::description::path::NoPath;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{Created, Data};
use crate::model::api::requests::NewRule;
use crate::model::api::views::RuleView;
use crate::model::board::access::Access::{Member, Read};
use crate::model::ids::RuleId;

pub const LIST_RULES: Endpoint<NoPath, NoQuery, NoBody, Data<Vec<RuleView>>> =
    Endpoint::get("/api/rules", Read, "List the rules that agents follow, oldest first");

pub const ADD_RULE: Endpoint<NoPath, NoQuery, Json<NewRule>, Created<RuleView>> =
    Endpoint::post("/api/rules", Member, "Add a rule");

pub const REMOVE_RULE: Endpoint<RuleId, NoQuery, NoBody, Data<RuleView>> =
    Endpoint::delete("/api/rules/{id}", Member, "Remove a rule");
