//! A card's tasks.

use crate::model::api::endpoints;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::LIST_TASKS, |call, card, _, _| call.read(|tx| tx.tasks(&card)));
    routes.add(endpoints::ADD_TASKS, |call, card, _, new| {
        call.write(move |tx| tx.add_tasks(&card, new.tasks))
    });
    routes.add(endpoints::GET_TASK, |call, (card, id), _, _| call.read(|tx| tx.task(&card, id)));
    routes.add(endpoints::EDIT_TASK, |call, (card, id), _, patch| {
        call.write(move |tx| tx.edit_task(&card, id, patch))
    });
    routes.add(endpoints::REMOVE_TASK, |call, (card, id), _, _| {
        call.write(move |tx| tx.remove_task(&card, id))
    });
    routes.add(endpoints::CHECK_TASK, |call, (card, id), _, check| {
        call.write(move |tx| tx.check_task(&card, id, check.done))
    });
}
