//! The calls with which a runner syncs a forge's issues.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::Json;
use crate::model::api::description::path::NoPath;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{BareJson, BareOrNothing};
use crate::model::api::queries::WaitQuery;
use crate::model::board::access::Access::Runner;
use crate::model::input::limits;
use crate::model::protocol::{IssueSync, SyncClaim, SyncReply, SyncReport};

pub const CLAIM_SYNC: Endpoint<NoPath, WaitQuery, Json<SyncClaim>, BareOrNothing<IssueSync>> =
    Endpoint::post("/api/issue-syncs/claim", Runner, "Claim a sync of a forge's issues");

pub const REPORT_SYNC: Endpoint<String, NoQuery, Json<SyncReport>, BareJson<SyncReply>> =
    Endpoint::post("/api/issue-syncs/{name}/report", Runner, "Report on a trigger's sync")
        .taking_up_to(limits::UPLOAD_BODY_BYTES);
