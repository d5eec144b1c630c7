//! Installing, setting up, watching, checking and backing up.

use serde_json::Value;

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody};
use crate::model::api::description::path::NoPath;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{AnyFile, BareJson, Data, PrometheusText, TarArchive};
use crate::model::api::queries::DoctorQuery;
use crate::model::api::views::BuildInfo;
use crate::model::board::access::Access;
use crate::model::board::access::Access::{Admin, Public, Read};
use crate::model::board::checklist::{Checklist, StepId, StepReport};
use crate::model::board::health::Health;
use crate::model::runner::scaffold::Manifest;
use crate::model::time::Time;

pub const GET_VERSION: Endpoint<NoPath, NoQuery, NoBody, BareJson<BuildInfo>> =
    Endpoint::get("/api/version", Public, "The board's version");

pub const CHECK_LIVENESS: Endpoint<NoPath, NoQuery, NoBody, BareJson<BuildInfo>> =
    Endpoint::get("/healthz", Public, "Whether the board is up");

pub const GET_PROMETHEUS_METRICS: Endpoint<NoPath, NoQuery, NoBody, PrometheusText> =
    Endpoint::get("/metrics", Read, "Figures for Prometheus");

pub const GET_OPENAPI: Endpoint<NoPath, NoQuery, NoBody, BareJson<Value>> =
    Endpoint::get("/api/openapi.json", Public, "This document");

pub const GET_MANIFEST: Endpoint<NoPath, NoQuery, NoBody, BareJson<Manifest>> = Endpoint::get(
    "/api/scaffold",
    Public,
    "The binary and the files that Relay owns, with their hashes",
);

pub const GET_SCAFFOLD_FILE: Endpoint<String, NoQuery, NoBody, AnyFile> =
    Endpoint::get("/api/scaffold/{*path}", Public, "One of those");

pub const GET_CHECKLIST: Endpoint<NoPath, NoQuery, NoBody, Data<Checklist>> =
    Endpoint::get("/api/setup", Access::Key, "The set-up checklist");

pub const REPORT_SETUP_STEP: Endpoint<StepId, NoQuery, Json<StepReport>, Data<Checklist>> =
    Endpoint::post("/api/setup/steps/{step}", Access::Key, "Record what only the repository shows");

pub const GET_HEALTH: Endpoint<NoPath, DoctorQuery, NoBody, Data<Health>> =
    Endpoint::get("/api/doctor", Access::Key, "The board's checks of itself");

pub const GET_TIME: Endpoint<NoPath, NoQuery, NoBody, Data<Time>> =
    Endpoint::get("/api/time", Public, "The board's clock");

pub const GET_BACKUP: Endpoint<NoPath, NoQuery, NoBody, TarArchive> =
    Endpoint::get("/api/backup", Admin, "An archive of the whole board");

pub const NOTE_BACKUP: Endpoint<NoPath, NoQuery, NoBody, Data<()>> =
    Endpoint::post("/api/backup/kept", Admin, "Record that a backup has been stored");
