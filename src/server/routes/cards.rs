//! The board and its cards.

use serde::de::IgnoredAny;

use super::{Route, route};
use crate::board::{Board, ReadTx, Result};
use crate::model::api::requests::{
    self, Acknowledge, Approve, Ask, CardPatch, CardQuery, Import, Move, NewAttachment, NewCard,
    NewComment, Reject,
};
use crate::model::api::views::{
    BoardView, CardSummary, CardView, EntryView, Imported, Steered, Upload, WaitingCard,
};
use crate::model::board::access::Access::{Contribute, Member, Read};
use crate::model::board::access::Caller;
use crate::model::card::Attachment;
use crate::model::card::review::DraftComment;
use crate::model::ids::AttachmentId;
use crate::model::input::limits;
use crate::server::call::Call;
use crate::server::reply::{Answer, Reply};
use crate::server::upload;
use crate::server::waiting::{Awaited, Wait};

const WAIT_MAX_S: u64 = 60;

pub const ROUTES: &[Route] = &[
    route("GET", "/api/board", Read, board)
        .about("The stages and their cards")
        .query(&["include_done"])
        .bare::<BoardView>(),
    route("GET", "/api/inbox", Read, |call| call.read(|tx| tx.inbox()))
        .about("What needs a person")
        .data::<Vec<WaitingCard>>(),
    route("GET", "/api/stoppage", Read, |call| call.read(|tx| tx.stoppage()))
        .about("A card that shows why work has stopped")
        .data::<Option<WaitingCard>>(),
    route("GET", "/api/cards", Read, list)
        .about("List or search cards")
        .query(&["q", "limit", "after", "archived", "include_done"])
        .data::<Vec<CardSummary>>(),
    route("POST", "/api/cards", Contribute, create)
        .about("Create a card")
        .body::<NewCard>()
        .statuses(&[201])
        .data::<CardView>(),
    route("POST", "/api/uploads", Member, |call| {
        let upload = call.board.upload(call.request.borrow_mut().as_reader())?;
        Ok(Answer::data(upload).status(201).into())
    })
    .about("Store a picture, sent as its bytes, for a card that is about to be created")
    .statuses(&[201])
    .data::<Upload>()
    .taking(limits::ATTACHMENT_BYTES),
    route("POST", "/api/import", Member, |call| {
        let Import { cards } = call.body()?;
        Ok(Answer::data(call.board.import(call.caller, cards, call.flag("dry_run"))?).into())
    })
    .about("Create many cards, each once")
    .query(&["dry_run"])
    .body::<Import>()
    .data::<Vec<Imported>>()
    .taking(limits::UPLOAD_BODY_BYTES),
    route("GET", "/api/cards/{ref}", Read, show)
        .about("One card")
        .query(&["wait"])
        .data::<CardView>(),
    route("PATCH", "/api/cards/{ref}", Contribute, |call| {
        call.on_card(|tx, card, patch| tx.edit_card(card, patch))
    })
    .about("Edit a card")
    .body::<CardPatch>()
    .data::<CardView>(),
    route("POST", "/api/cards/{ref}/comments", Contribute, comment)
        .about("Comment")
        .body::<NewComment>()
        .statuses(&[201])
        .data::<EntryView>(),
    route("POST", "/api/cards/{ref}/attachments", Contribute, attach)
        .about("Attach a file")
        .body::<NewAttachment>()
        .statuses(&[201])
        .data::<Attachment>()
        .taking(limits::UPLOAD_BODY_BYTES),
    route("GET", "/api/attachments/{id}", Read, download)
        .about("An attachment's bytes")
        .bytes("*/*"),
    route("DELETE", "/api/attachments/{id}", Member, |call| {
        let id = AttachmentId(call.id()?);
        call.write(move |tx| tx.remove_attachment(id))
    })
    .about("Remove an attachment, and delete its file")
    .data::<Attachment>(),
    route("POST", "/api/cards/{ref}/needs-input", Contribute, |call| {
        call.on_card(|tx, card, ask| tx.ask(card, ask))
    })
    .about("Ask a person")
    .body::<Ask>()
    .data::<CardView>(),
    route("POST", "/api/cards/{ref}/answer", Member, |call| {
        call.on_card(|tx, card, answer| tx.answer(card, answer))
    })
    .about("Answer")
    .body::<requests::Answer>()
    .data::<CardView>(),
    route("POST", "/api/cards/{ref}/steer", Member, |call| {
        call.on_card(|tx, card, NewComment { body }| tx.steer(card, body))
    })
    .about("Stop the agent, and give it a note")
    .body::<NewComment>()
    .data::<Steered>(),
    route("POST", "/api/cards/{ref}/move", Member, |call| {
        call.on_card(|tx, card, to| tx.move_card(card, &to))
    })
    .about("Move a card")
    .asking_first()
    .body::<Move>()
    .data::<CardView>(),
    route("POST", "/api/cards/{ref}/approve", Member, |call| {
        call.on_card(|tx, card, seen| tx.approve(card, &seen))
    })
    .about("Approve")
    .body::<Approve>()
    .data::<CardView>(),
    route("POST", "/api/cards/{ref}/acknowledge", Member, |call| {
        call.on_card(|tx, card, seen| tx.acknowledge(card, &seen))
    })
    .about("Acknowledge a card's alarms")
    .body::<Acknowledge>()
    .data::<CardView>(),
    route("POST", "/api/cards/{ref}/reject", Member, |call| {
        call.on_card(|tx, card, why| tx.reject(card, why))
    })
    .about("Reject")
    .body::<Reject>()
    .data::<CardView>(),
    route("GET", "/api/cards/{ref}/draft-comments", Member, |call| {
        call.read(|tx| tx.draft_comments(&call.card()))
    })
    .about("Your unsent comments on lines")
    .data::<Vec<DraftComment>>(),
    route("PUT", "/api/cards/{ref}/draft-comments", Member, |call| {
        call.on_card(|tx, card, draft| tx.save_draft_comment(card, draft))
    })
    .about("Save an unsent comment on a line, or with a blank body remove it")
    .body::<DraftComment>()
    .data::<()>(),
    route("POST", "/api/cards/{ref}/archive", Member, |call| {
        call.on_card(|tx, card, IgnoredAny| tx.archive(card))
    })
    .about("Archive")
    .asking_first()
    .data::<CardView>(),
    route("POST", "/api/cards/{ref}/restore", Member, |call| {
        call.on_card(|tx, card, IgnoredAny| tx.restore(card))
    })
    .about("Restore")
    .data::<CardView>(),
];

fn board(call: &Call) -> Result<Reply> {
    let view = call.board.read(call.caller, |tx| tx.board_view(call.flag("include_done")))?;
    Ok(Answer::bare(view).into())
}

fn list(call: &Call) -> Result<Reply> {
    let query = CardQuery {
        words: call.query("q")?,
        limit: call.query("limit")?,
        after: call.query("after")?,
        archived: call.flag("archived"),
        include_done: call.flag("include_done"),
    };
    call.read(|tx| tx.list_cards(&query))
}

fn create(call: &Call) -> Result<Reply> {
    let (new, once) = (call.body()?, call.header("Idempotency-Key"));
    call.create_or_replay(move |tx| tx.create_card(new, once.as_deref()))
}

fn show(call: &Call) -> Result<Reply> {
    match call.wait(0, WAIT_MAX_S)? {
        wait if wait.is_zero() => call.read(|tx| tx.card_view(&call.card())),
        wait => Ok(Reply::Later(Wait::up_to(wait, AtRest(call.card())))),
    }
}

fn comment(call: &Call) -> Result<Reply> {
    let (card, NewComment { body }, once) =
        (call.card(), call.body()?, call.header("Idempotency-Key"));
    call.create_or_replay(move |tx| tx.comment(&card, body, once.as_deref()))
}

fn attach(call: &Call) -> Result<Reply> {
    let card = call.card();
    let (new, content) = upload::read(call.request.borrow_mut().as_reader(), call.board.files())?;
    call.create(move |tx| tx.attach(&card, &new, content))
}

fn download(call: &Call) -> Result<Reply> {
    let (attachment, file) =
        call.board.read(call.caller, |tx| tx.open_attachment(AttachmentId(call.id()?)))?;
    Ok(Answer::download(&attachment.filename, &attachment.content_type, file).into())
}

/// The card is done, or needs a person.
struct AtRest(String);

impl Awaited for AtRest {
    fn is_ready(&self, tx: &ReadTx) -> Result<bool> {
        tx.is_at_rest(&self.0)
    }

    fn answer(&self, board: &Board, caller: &Caller, _: bool) -> Result<Option<Answer>> {
        board.read(caller, |tx| tx.card_view(&self.0)).map(|card| Some(Answer::data(card)))
    }
}
