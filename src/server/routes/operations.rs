//! Installing, setting up, watching, checking and backing up.

use std::io::{self, PipeReader};

use crate::board::{Board, Result};
use crate::model::api::endpoints;
use crate::model::api::views::BuildInfo;
use crate::model::board::access::Access;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::runner::scaffold::{self, Manifest, ManifestItem};
use crate::server::respond::TypedFile;
use crate::server::response::{Response, ResponseBody};
use crate::server::router::Routes;
use crate::server::{binary, metrics, openapi};
use crate::store;

pub fn add_to(routes: &mut Routes) {
    add_installing(routes);
    add_watching(routes);
    routes.add(endpoints::GET_BACKUP, |call, _, _, _| start_backup(call.board));
    routes.add(endpoints::NOTE_BACKUP, |call, _, _, _| call.write(|tx| tx.note_a_backup()));
}

fn add_installing(routes: &mut Routes) {
    routes.add_outside_the_api("GET", "/install", Access::Public, |call| {
        let script = scaffold::install_script(call.public_url, own_binary()?);
        Ok(Response::text("text/plain; charset=utf-8", script))
    });
    routes.add(endpoints::GET_MANIFEST, |_, _, _, _| {
        Ok(Manifest::with(binary::manifest_item().cloned()))
    });
    routes.add(endpoints::GET_SCAFFOLD_FILE, |_, path, _, _| scaffold_file(&path));
    routes.add(endpoints::GET_CHECKLIST, |call, _, _, _| {
        call.read(|tx| tx.checklist(call.public_url))
    });
    routes.add(endpoints::REPORT_SETUP_STEP, |call, step, _, report| {
        let public_url = call.public_url.to_owned();
        call.write(move |tx| {
            tx.report_a_step(step, report)?;
            tx.checklist(&public_url)
        })
    });
}

fn add_watching(routes: &mut Routes) {
    routes.add(endpoints::GET_VERSION, |_, _, _, _| Ok(BuildInfo::of_this_build()));
    routes.add(endpoints::CHECK_LIVENESS, |_, _, _, _| Ok(BuildInfo::of_this_build()));
    routes.add(endpoints::GET_TIME, |call, _, _, _| Ok(call.board.now()));
    routes.add(endpoints::GET_HEALTH, |call, _, query, _| call.board.health(call.caller, &query));
    routes.add(endpoints::GET_PROMETHEUS_METRICS, |call, _, _, _| {
        let vitals = call.read(|tx| tx.vitals())?;
        Ok(metrics::as_text(&vitals).expect("the names are valid"))
    });
    routes.add(endpoints::GET_OPENAPI, |call, _, _, _| {
        Ok(openapi::document(call.endpoints, call.public_url))
    });
}

fn own_binary() -> std::result::Result<&'static ManifestItem, Refusal> {
    let message =
        "This board cannot read its own binary. Install Relay from a package, or with cargo.";
    binary::manifest_item().ok_or_else(|| RefusalCode::NotFound.because(message))
}

fn scaffold_file(path: &str) -> Result<TypedFile> {
    if let Some((_, text)) = scaffold::OWNED.iter().find(|(known, _)| *known == path) {
        return Ok(TypedFile {
            media_type: "text/markdown; charset=utf-8".to_owned(),
            body: ResponseBody::Bytes(text.as_bytes().to_vec()),
            save_as: None,
        });
    }
    if path == scaffold::BINARY
        && let Some(reader) = binary::open()
    {
        let length = Some(own_binary()?.bytes as usize);
        return Ok(TypedFile {
            media_type: "application/octet-stream".to_owned(),
            body: ResponseBody::Stream { reader: Box::new(reader), length },
            save_as: None,
        });
    }
    let message = format!("There is no {path:?}. GET /api/scaffold lists what there is.");
    Err(RefusalCode::NotFound.because(message).into())
}

/// Starts a thread that writes a backup's archive as fast as it is read.
fn start_backup(board: &Board) -> Result<PipeReader> {
    let write_archive = board.backup(board.files().scratch())?;
    let (reader, mut writer) = io::pipe().map_err(store::Error::from)?;
    std::thread::spawn(move || {
        if let Err(fault) = write_archive(&mut writer) {
            log::warn!("A backup was cut short: {fault}");
        }
    });
    Ok(reader)
}
