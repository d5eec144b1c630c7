//! What a browser asks for: pages, their assets, and word of changes.

use super::{Route, route};
use crate::board::{Board, ReadTx, Result, Revision};
use crate::model::api::views::Changed;
use crate::model::board::access::Access::{Member, Public, Read};
use crate::model::board::access::Caller;
use crate::model::ids::{RunId, TextVersionId};
use crate::model::refusal::Code;
use crate::server::call::Call;
use crate::server::reply::{Answer, Reply};
use crate::server::shared_page::SharedPage;
use crate::server::waiting::{Awaited, Wait};
use crate::web::{self, pages};

const HOLD_S: u64 = 25;

pub const ROUTES: &[Route] = &[
    route("GET", "/", Member, |call| {
        static BOARD: SharedPage = SharedPage::new();
        let draw = || call.board.read(call.caller, pages::board::page);
        Ok(Answer::page(BOARD.get(&call.board.revision(), draw)?).into())
    }),
    route("GET", "/inbox", Member, |call| show(call, pages::inbox::page)),
    route("GET", "/search", Member, |call| {
        let words: String = call.query("q")?.unwrap_or_default();
        let after: Option<String> = call.query("after")?;
        show(call, |tx| pages::search::page(tx, &words, after.as_deref()))
    }),
    route("GET", "/cards/{ref}", Member, |call| {
        show(call, |tx| pages::card::page(tx, &call.card()))
    }),
    route("GET", "/cards/{ref}/history/{id}", Member, |call| {
        show(call, |tx| pages::text_version::page(tx, &call.card(), TextVersionId(call.id()?)))
    }),
    route("GET", "/cards/{ref}/run", Member, |call| {
        show(call, |tx| pages::run::page(tx, &call.card(), call.query("run")?.map(RunId)))
    }),
    route("GET", "/cards/{ref}/review", Member, |call| {
        let since = super::runs::since(call)?;
        let shown = call.query("shown")?;
        show(call, |tx| pages::review::page(tx, &call.card(), &since, shown))
    })
    .reading_a_diff(),
    route("GET", "/map", Member, |call| show(call, pages::story_map::page)),
    route("GET", "/flows", Member, |call| show(call, pages::flows::list)),
    route("GET", "/flows/{key}", Member, |call| {
        show(call, |tx| {
            pages::flows::page(tx, &call.param("key"), call.query("stage")?, call.query("version")?)
        })
    }),
    // It only renders: a draft is too long for an address.
    route("POST", "/flows/{key}", Member, |call| {
        let draft = call.bytes()?;
        show(call, |tx| pages::flows::preview(tx, &draft))
    }),
    route("GET", "/insights", Member, |call| {
        show(call, |tx| {
            pages::insights::page(tx, call.query("flow")?, &super::insights::query(call)?)
        })
    }),
    route("GET", "/runners", Member, |call| {
        show(call, |tx| pages::runners::page(tx, call.public_url))
    }),
    route("GET", "/settings", Member, |call| {
        show(call, |tx| pages::settings::page(tx, call.public_url))
    }),
    route("GET", "/join/{token}", Public, |call| {
        let token = call.param("token");
        show(call, |tx| {
            Ok(pages::join::page(&tx.info().name, &tx.link(&token)?.name, &token, call.public_url))
        })
    }),
    route("GET", "/assets/{name}", Public, asset),
    route("GET", "/api/changes", Read, |call| {
        let change =
            Change { revision: call.board.revision(), after: call.query("after")?.unwrap_or(0) };
        Ok(Reply::Later(Wait::up_to(call.wait(HOLD_S, HOLD_S)?, change)))
    })
    .about("Wait for the board to change")
    .query(&["after", "wait"])
    .data::<Changed>(),
];

fn show(call: &Call, page: impl FnOnce(&ReadTx) -> Result<String>) -> Result<Reply> {
    Ok(Answer::page(call.board.read(call.caller, page)?).into())
}

fn asset(call: &Call) -> Result<Reply> {
    let name = call.param("name");
    let text =
        web::asset(&name).ok_or_else(|| Code::NotFound.because(format!("There is no {name}.")))?;
    Ok(Answer::bytes(mime_guess::from_path(&name).first_or_text_plain().as_ref(), text.into())
        .into())
}

struct Change {
    revision: Revision,
    after: u64,
}

impl Awaited for Change {
    fn is_ready(&self, _: &ReadTx) -> Result<bool> {
        Ok(self.revision.get() != self.after)
    }

    fn answer(&self, _: &Board, _: &Caller, _: bool) -> Result<Option<Answer>> {
        Ok(Some(Answer::data(Changed { revision: self.revision.get() })))
    }
}
