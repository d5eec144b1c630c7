//! Talk, from the person's side and the runner's.

use super::{Route, node_jobs, route};
use crate::board::Result;
use crate::model::api::requests::Talk;
use crate::model::api::views::TalkTurnView;
use crate::model::board::access::Access::{Member, Runner};
use crate::model::ids::JobId;
use crate::model::protocol::{Acknowledged, JobKind, LogBatch, Report, ReportReply, SpendNotice};
use crate::server::call::Call;
use crate::server::reply::{Answer, Reply};

pub const ROUTES: &[Route] = &[
    route("GET", "/api/cards/{ref}/talk", Member, |call| call.read(|tx| tx.turns(&call.card())))
        .about("A card's talk")
        .data::<Vec<TalkTurnView>>(),
    route("POST", "/api/cards/{ref}/talk", Member, |call| {
        let (card, Talk { prompt }) = (call.card(), call.body()?);
        call.create(move |tx| tx.talk(&card, prompt))
    })
    .about("Ask a card's agent")
    .body::<Talk>()
    .statuses(&[201])
    .data::<TalkTurnView>(),
    route("GET", "/api/talk/turns/{id}", Member, |call| {
        call.read(|tx| tx.turn(&JobId(call.param("id"))))
    })
    .about("One turn of talk")
    .data::<TalkTurnView>(),
    route("POST", "/api/talk/turns/{id}/stop", Member, |call| {
        let id = JobId(call.param("id"));
        call.write(move |tx| tx.stop_turn(&id))
    })
    .about("Stop a turn")
    .data::<TalkTurnView>(),
    route("POST", "/api/talk/turns/{id}/events", Runner, |call| {
        node_jobs::logs(call, JobKind::Talk)
    })
    .about("Add to a turn's log")
    .body::<LogBatch>()
    .bare::<Acknowledged>(),
    route("POST", "/api/talk/turns/{id}/spend", Runner, |call| {
        node_jobs::spend(call, JobKind::Talk)
    })
    .about("Tell what a stopped turn had used")
    .body::<SpendNotice>()
    .bare::<Acknowledged>(),
    route("POST", "/api/talk/turns/{id}/outcome", Runner, outcome)
        .about("Report a turn's reply")
        .body::<Report>()
        .bare::<ReportReply>(),
];

fn outcome(call: &Call) -> Result<Reply> {
    let (id, report) = (JobId(call.param("id")), call.body()?);
    Ok(Answer::bare(call.board.write(call.caller, move |tx| tx.report_turn(&id, report))?).into())
}
