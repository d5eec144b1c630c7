//! Installing, setting up, checking and backing up.

use super::{Route, route};
use crate::board::Result;
use crate::model::board::access::Access::{self, Admin, Public};
use crate::model::board::checklist::{Checklist, StepReport};
use crate::model::board::health::Health;
use crate::model::refusal::Code;
use crate::model::runner::scaffold::{self, Manifest, ManifestItem};
use crate::model::time::Time;
use crate::server::binary;
use crate::server::call::Call;
use crate::server::reply::{Answer, Reply};

pub const ROUTES: &[Route] = &[
    route("GET", "/install", Public, |call| {
        Ok(Answer::bytes(
            "text/plain; charset=utf-8",
            scaffold::install_script(call.public_url, own_binary()?).into(),
        )
        .into())
    }),
    route("GET", "/api/scaffold", Public, |_| {
        Ok(Answer::bare(Manifest::with(binary::item().cloned())).into())
    })
    .about("The binary and the files that Relay owns, with their hashes")
    .bare::<Manifest>(),
    route("GET", "/api/scaffold/{*path}", Public, scaffold_item).about("One of those").bytes("*/*"),
    route("GET", "/api/setup", Access::Key, |call| call.read(|tx| tx.checklist(call.public_url)))
        .about("The set-up checklist")
        .data::<Checklist>(),
    route("POST", "/api/setup/steps/{step}", Access::Key, report_a_step)
        .about("Record what only the repository shows")
        .body::<StepReport>()
        .data::<Checklist>(),
    route("GET", "/api/doctor", Access::Key, |call| {
        Ok(Answer::data(call.board.health(call.caller, call.flag("deep"))?).into())
    })
    .about("The board's checks of itself")
    .query(&["deep"])
    .data::<Health>(),
    route("GET", "/api/time", Public, |call| Ok(Answer::data(call.board.now()).into()))
        .about("The board's clock")
        .data::<Time>(),
    route("GET", "/api/backup", Admin, backup)
        .about("An archive of the whole board")
        .bytes("application/x-tar"),
    route("POST", "/api/backup/kept", Admin, |call| call.write(|tx| tx.note_a_backup()))
        .about("Record that a backup has been stored")
        .data::<()>(),
];

fn own_binary() -> Result<&'static ManifestItem> {
    Ok(binary::item().ok_or_else(|| {
        Code::NotFound.because(
            "This board cannot read its own binary. Install Relay from a package, or with cargo.",
        )
    })?)
}

fn scaffold_item(call: &Call) -> Result<Reply> {
    let path = call.param("path");
    match (
        scaffold::OWNED.iter().find(|(known, _)| *known == path),
        binary::open().filter(|_| path == scaffold::BINARY),
    ) {
        (Some((_, text)), _) => {
            Ok(Answer::bytes("text/markdown; charset=utf-8", text.as_bytes().into()).into())
        }
        (_, Some(bytes)) => Ok(Answer::stream(
            "application/octet-stream",
            bytes,
            Some(own_binary()?.bytes as usize),
        )
        .into()),
        _ => Err(Code::NotFound
            .because(format!("There is no {path:?}. GET /api/scaffold lists what there is."))
            .into()),
    }
}

fn report_a_step(call: &Call) -> Result<Reply> {
    let step = call
        .param("step")
        .parse()
        .map_err(|reason: String| Code::NotFound.because(reason + "."))?;
    let (report, url) = (call.body()?, call.public_url.to_owned());
    call.write(move |tx| tx.report_a_step(step, report).and_then(|()| tx.checklist(&url)))
}

fn backup(call: &Call) -> Result<Reply> {
    let (write, (archive, mut sink)) = (
        call.board.backup(call.board.files().scratch())?,
        std::io::pipe().map_err(crate::store::Error::from)?,
    );
    std::thread::spawn(move || {
        write(&mut sink).inspect_err(|fault| log::warn!("A backup was cut short: {fault}"))
    });
    Ok(Answer::stream("application/x-tar", archive, None).into())
}
