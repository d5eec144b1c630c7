//! What Relay has measured of a card's commit.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::NoBody;
use crate::model::api::description::path::CardName;
use crate::model::api::description::reply::Data;
use crate::model::api::queries::{CommitQuery, WaitQuery};
use crate::model::board::access::Access::Read;
use crate::model::evidence::{Evidence, Experiment, ExperimentLog};

pub const GET_EVIDENCE: Endpoint<CardName, WaitQuery, NoBody, Data<Evidence>> =
    Endpoint::get("/api/cards/{ref}/evidence", Read, "The evidence for a card's commit");

pub const GET_EXPERIMENT_LOG: Endpoint<
    (CardName, Experiment),
    CommitQuery,
    NoBody,
    Data<ExperimentLog>,
> = Endpoint::get("/api/cards/{ref}/evidence/{experiment}", Read, "What an experiment printed");
