//! A card's tasks.

use super::{Route, route};
use crate::board::Result;
use crate::model::access::Access::{Contribute, Read};
use crate::model::ids::TaskId;
use crate::model::requests::{NewTasks, TaskCheck};
use crate::server::call::Call;
use crate::server::reply::Reply;

pub const ROUTES: &[Route] = &[
    route("GET", "/api/cards/{ref}/tasks", Read, |call| call.read(|tx| tx.tasks(&call.card()))),
    route("POST", "/api/cards/{ref}/tasks", Contribute, add),
    route("GET", "/api/cards/{ref}/tasks/{id}", Read, |call| {
        call.read(|tx| tx.task(&call.card(), TaskId(call.id()?)))
    }),
    route("PATCH", "/api/cards/{ref}/tasks/{id}", Contribute, edit),
    route("DELETE", "/api/cards/{ref}/tasks/{id}", Contribute, remove),
    route("PATCH", "/api/cards/{ref}/sub-tasks/{id}", Contribute, check),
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
