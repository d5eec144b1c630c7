//! What a browser asks for: pages and their assets.

use super::runs::diff_start;
use crate::board::{DiffStart, Result};
use crate::model::api::description::path::Parameter;
use crate::model::api::queries::RunsQuery;
use crate::model::board::access::Access;
use crate::model::evidence::Experiment;
use crate::model::ids::TextVersionId;
use crate::model::refusal::RefusalCode;
use crate::server::call::Call;
use crate::server::response::Response;
use crate::server::router::Routes;
use crate::web::{self, pages};

pub fn add_to(routes: &mut Routes) {
    add_board_pages(routes);
    add_card_pages(routes);
    add_flow_pages(routes);
    routes.add_outside_the_api("GET", "/join/{token}", Access::Public, join);
    routes.add_outside_the_api("GET", "/assets/{name}", Access::Public, asset);
}

fn add_board_pages(routes: &mut Routes) {
    routes.add_page("/", |call| {
        let filter = call.query()?;
        let draw = || call.read(|tx| pages::board::content(tx, &filter));
        let content = call.board_page.get(&filter, &call.board.revision(), draw)?;
        call.read(|tx| pages::board::page_around(tx, &filter, content))
    });
    routes.add_page("/inbox", |call| {
        let filter = call.query()?;
        call.read(|tx| pages::inbox::page(tx, &filter))
    });
    routes.add_page("/search", |call| {
        let words: String = call.query_value("q")?.unwrap_or_default();
        let after: Option<String> = call.query_value("after")?;
        let filter = call.query()?;
        call.read(|tx| pages::search::page(tx, &words, &filter, after.as_deref()))
    });
    routes.add_page("/map", |call| call.read(pages::story_map::page));
    routes.add_page("/runners", |call| call.read(|tx| pages::runners::page(tx, call.public_url)));
    routes.add_page("/settings", |call| call.read(|tx| pages::settings::page(tx, call.public_url)));
}

fn add_card_pages(routes: &mut Routes) {
    routes.add_page("/cards/{ref}", |call| {
        let card: String = call.path()?;
        call.read(|tx| pages::card::page(tx, &card))
    });
    routes.add_page("/cards/{ref}/history/{id}", |call| {
        let (card, id): (String, TextVersionId) = call.path()?;
        call.read(|tx| pages::text_version::page(tx, &card, id))
    });
    routes.add_page("/cards/{ref}/evidence/{experiment}", |call| {
        let (card, experiment): (String, Experiment) = call.path()?;
        let commit: Option<String> = call.query_value("git_sha")?;
        call.read(|tx| pages::experiment_log::page(tx, &card, experiment, commit.as_deref()))
    });
    routes.add_page("/cards/{ref}/restack", |call| {
        let card: String = call.path()?;
        call.read(|tx| pages::restack_log::page(tx, &card))
    });
    routes
        .add_page("/cards/{ref}/tries", |call| {
            let card: String = call.path()?;
            call.read(|tx| pages::review::tries::page(tx, &card))
        })
        .reading_a_diff();
    routes.add_page("/cards/{ref}/run", |call| {
        let card: String = call.path()?;
        let run = call.query_value("run")?;
        call.read(|tx| pages::run::page(tx, &card, run))
    });
    routes
        .add_page("/cards/{ref}/review", |call| {
            let card: String = call.path()?;
            let since = requested_start(call)?;
            let shown = call.query_value("shown")?;
            call.read(|tx| pages::review::page(tx, &card, since.as_ref(), shown))
        })
        .reading_a_diff();
}

fn add_flow_pages(routes: &mut Routes) {
    routes.add_page("/flows", |call| call.read(pages::flows::list));
    routes.add_page("/flows/{key}", |call| {
        let key: String = call.path()?;
        let stage = call.query_value("stage")?;
        let version = call.query_value("version")?;
        call.read(|tx| pages::flows::page(tx, &key, stage, version))
    });
    // It only renders: a draft is too long for an address.
    routes.add_outside_the_api("POST", "/flows/{key}", Access::Member, |call| {
        let draft = call.body_bytes()?;
        call.read(|tx| pages::flows::preview(tx, &draft)).map(Response::page)
    });
    routes.add_page("/insights", |call| {
        let flow = call.query_value("flow")?;
        let query: RunsQuery = call.query()?;
        call.read(|tx| pages::insights::page(tx, flow, &query.into()))
    });
}

impl Parameter for pages::review::ShownVersion {
    const JSON_TYPE: &str = "string";

    fn read(text: &str) -> std::result::Result<Self, String> {
        text.parse().map_err(String::from)
    }
}

/// Where Review's address says that the diff is to begin, if it says.
fn requested_start(call: &Call) -> Result<Option<DiffStart>> {
    let names_a_start =
        |(name, _): &(String, String)| matches!(name.as_str(), "whole" | "since" | "since_review");
    if !call.query_pairs.iter().any(names_a_start) {
        return Ok(None);
    }
    Ok(Some(diff_start(call.query()?)))
}

fn join(call: &Call) -> Result<Response> {
    let token: String = call.path()?;
    let html = call.read(|tx| {
        let person = tx.link(&token)?.name;
        Ok(pages::join::page(&tx.info().name, &person, &token, call.public_url))
    })?;
    Ok(Response::page(html))
}

fn asset(call: &Call) -> Result<Response> {
    let name: String = call.path()?;
    let Some(text) = web::asset(&name) else {
        return Err(RefusalCode::NotFound.because(format!("There is no {name}.")).into());
    };
    let media_type = mime_guess::from_path(&name).first_or_text_plain();
    Ok(Response::text(media_type.as_ref(), text))
}
