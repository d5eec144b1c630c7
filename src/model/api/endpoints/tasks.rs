//! A card's tasks.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{Json, NoBody};
use crate::model::api::description::path::CardName;
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{Created, Data};
use crate::model::api::requests::{NewTasks, TaskCheck, TaskPatch};
use crate::model::board::access::Access::{Contribute, Read};
use crate::model::card::Task;
use crate::model::ids::TaskId;

pub const LIST_TASKS: Endpoint<CardName, NoQuery, NoBody, Data<Vec<Task>>> =
    Endpoint::get("/api/cards/{ref}/tasks", Read, "A card's tasks");

pub const ADD_TASKS: Endpoint<CardName, NoQuery, Json<NewTasks>, Created<Vec<Task>>> =
    Endpoint::post("/api/cards/{ref}/tasks", Contribute, "Add tasks");

pub const GET_TASK: Endpoint<(CardName, TaskId), NoQuery, NoBody, Data<Task>> =
    Endpoint::get("/api/cards/{ref}/tasks/{id}", Read, "One task");

pub const EDIT_TASK: Endpoint<(CardName, TaskId), NoQuery, Json<TaskPatch>, Data<Task>> =
    Endpoint::patch("/api/cards/{ref}/tasks/{id}", Contribute, "Edit a task");

pub const REMOVE_TASK: Endpoint<(CardName, TaskId), NoQuery, NoBody, Data<Task>> =
    Endpoint::delete("/api/cards/{ref}/tasks/{id}", Contribute, "Remove a task");

pub const CHECK_TASK: Endpoint<(CardName, TaskId), NoQuery, Json<TaskCheck>, Data<Task>> =
    Endpoint::patch("/api/cards/{ref}/sub-tasks/{id}", Contribute, "Check or uncheck a task");
