//! A card's tasks.

use super::{Route, route};
use crate::board::Result;
use crate::model::api::requests::{NewTasks, TaskCheck, TaskPatch};
use crate::model::board::access::Access::{Contribute, Read};
use crate::model::card::Task;
use crate::model::ids::TaskId;
use crate::server::call::Call;
use crate::server::reply::Reply;

pub const ROUTES: &[Route] = &[
    route("GET", "/api/cards/{ref}/tasks", Read, |call| call.read(|tx| tx.tasks(&call.card())))
        .about("A card's tasks")
        .data::<Vec<Task>>(),
    route("POST", "/api/cards/{ref}/tasks", Contribute, add)
        .about("Add tasks")
        .body::<NewTasks>()
        .statuses(&[201])
        .data::<Vec<Task>>(),
    route("GET", "/api/cards/{ref}/tasks/{id}", Read, |call| {
        call.read(|tx| tx.task(&call.card(), TaskId(call.id()?)))
    })
    .about("One task")
    .data::<Task>(),
    route("PATCH", "/api/cards/{ref}/tasks/{id}", Contribute, edit)
        .about("Edit a task")
        .body::<TaskPatch>()
        .data::<Task>(),
    route("DELETE", "/api/cards/{ref}/tasks/{id}", Contribute, remove)
        .about("Remove a task")
        .data::<Task>(),
    route("PATCH", "/api/cards/{ref}/sub-tasks/{id}", Contribute, check)
        .about("Check or uncheck a task")
        .body::<TaskCheck>()
        .data::<Task>(),
];

fn add(call: &Call) -> Result<Reply> {
    let (card, NewTasks { tasks }) = (call.card(), call.body()?);
    call.create(move |tx| tx.add_tasks(&card, tasks))
}

fn edit(call: &Call) -> Result<Reply> {
    let id = TaskId(call.id()?);
    call.on_card(move |tx, card, patch| tx.edit_task(card, id, patch))
}

fn remove(call: &Call) -> Result<Reply> {
    let (card, id) = (call.card(), TaskId(call.id()?));
    call.write(move |tx| tx.remove_task(&card, id))
}

fn check(call: &Call) -> Result<Reply> {
    let id = TaskId(call.id()?);
    call.on_card(move |tx, card, TaskCheck { done }| tx.check_task(card, id, done))
}
