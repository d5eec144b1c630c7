//! What the diff viewer asks for once its page is open, and what the board remembers for it.

use crate::board::Result;
use crate::model::api::description::path::Parameter;
use crate::model::api::description::query::QueryValue;
use crate::model::api::endpoints;
use crate::model::board::access::Access;
use crate::model::card::viewing::DiffOptions;
use crate::model::diff::image_type;
use crate::model::ids::{AttemptId, CommitId};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::server::call::Call;
use crate::server::response::{Response, ResponseBody};
use crate::server::router::Routes;
use crate::web::pages::review::diff::parts::{self, Gap, Layout, ShownDiff};
use crate::web::pages::review::diff::step_page;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::MARK_FILE_VIEWED, |call, card, _, file| {
        call.write(move |tx| tx.mark_file_viewed(&card, &file))
    });
    routes.add(endpoints::SET_DIFF_OPTIONS, |call, _, _, options| {
        call.write(move |tx| tx.set_diff_options(options))
    });
    routes.add_page("/cards/{ref}/steps/{id}", step).reading_a_diff();
    routes.add_page("/cards/{ref}/diff/bodies", bodies).reading_a_diff();
    routes.add_page("/cards/{ref}/diff/blocks", blocks).reading_a_diff();
    routes.add_page("/cards/{ref}/diff/context", context).reading_a_diff();
    routes.add_outside_the_api("GET", "/cards/{ref}/diff/image", Access::Member, image);
}

fn step(call: &Call) -> Result<String> {
    let (card, attempt): (String, AttemptId) = call.path()?;
    call.read(|tx| step_page(tx, &card, attempt))
}

fn bodies(call: &Call) -> Result<String> {
    let shown = shown_diff(call)?;
    let mut files = Vec::new();
    for index in required::<String>(call, "files")?.split('-') {
        files.push(usize::read(index).map_err(|reason| unreadable("files", &reason))?);
    }
    call.read(|tx| parts::bodies(tx, &shown, &files))
}

fn blocks(call: &Call) -> Result<String> {
    let shown = shown_diff(call)?;
    let file = required(call, "file")?;
    let blocks = required(call, "from")?..required(call, "to")?;
    call.read(|tx| parts::blocks(tx, &shown, file, blocks))
}

fn context(call: &Call) -> Result<String> {
    let shown = shown_diff(call)?;
    let file = required(call, "file")?;
    let gap = Gap {
        old: required(call, "old")?,
        new: required(call, "new")?,
        count: required(call, "count")?,
        heading: "",
    };
    let part = required(call, "from")?..required(call, "to")?;
    call.read(|tx| parts::context(tx, &shown, file, gap, part))
}

/// A picture from a change. A page can show it, but by itself it is only saved, so an SVG never runs.
fn image(call: &Call) -> Result<Response> {
    let card: String = call.path()?;
    let commit = commit(call)?;
    let path: String = required(call, "path")?;
    let blob: String = required(call, "blob")?;
    let content = call.read(|tx| tx.file_contents(&card, &commit)?.read(&blob))?;
    let (Some(media_type), Some(content)) = (image_type(&path), content) else {
        return Err(RefusalCode::NotFound.because("The board has no such picture.").into());
    };
    let name = path.rsplit('/').next().unwrap_or(&path);
    Ok(Response::new(media_type, ResponseBody::Bytes(content)).saved_as(name))
}

fn shown_diff(call: &Call) -> Result<ShownDiff> {
    let card: String = call.path()?;
    let flag = |name| <bool as QueryValue>::read(name, &call.query_pairs);
    let options = DiffOptions {
        side_by_side: flag("side_by_side")?,
        hide_white_space: flag("hide_white_space")?,
    };
    Ok(ShownDiff {
        card_ref: card.parse().map_err(Refusal::from)?,
        base: required(call, "base")?,
        commit: commit(call)?,
        layout: Layout { options, is_read_only: flag("read_only")? },
    })
}

fn commit(call: &Call) -> Result<CommitId> {
    Ok(required::<String>(call, "commit")?.parse().map_err(Refusal::from)?)
}

fn required<T: Parameter>(call: &Call, name: &str) -> Result<T> {
    call.query_value(name)?.ok_or_else(|| unreadable(name, "it is missing").into())
}

fn unreadable(name: &str, reason: &str) -> Refusal {
    RefusalCode::Invalid.because(format!("?{name} cannot be read: {reason}."))
}
