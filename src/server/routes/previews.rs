//! Previews, from the person's side. The runner's side is in `jobs`.

use crate::model::api::endpoints;
use crate::model::ids::JobId;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes
        .add(endpoints::GET_PREVIEW, |call, card, _, _| call.read(|tx| tx.required_preview(&card)));
    routes.add(endpoints::START_PREVIEW, |call, card, _, _| {
        call.write(move |tx| tx.start_preview(&card))
    });
    routes.add(endpoints::STOP_PREVIEW, |call, card, _, _| {
        call.write(move |tx| tx.stop_preview(&card))
    });
    routes.add(endpoints::GET_PREVIEW_LOG, |call, card, query, _| {
        let id = query.id.map(JobId);
        let offset = query.offset.unwrap_or(0);
        let limit = query.limit.unwrap_or(usize::MAX);
        call.read(|tx| Ok(vec![tx.preview_log(&card, id.as_ref(), offset, limit)?]))
    });
}
