//! The board, its cards, their attachments and the earlier versions of their text.

use std::task::Poll;

use crate::board::{Board, ReadTx, Result, Revision};
use crate::model::api::endpoints;
use crate::model::api::queries::WaitQuery;
use crate::model::api::views::{BoardRevision, CardView};
use crate::model::board::access::Caller;
use crate::server::long_poll::{NowOrLater, WaitCondition};
use crate::server::respond::TypedFile;
use crate::server::response::ResponseBody;
use crate::server::router::Routes;

const CHANGE_WAIT_MAX_S: u64 = 25;
const CARD_WAIT_MAX_S: u64 = 60;

pub fn add_to(routes: &mut Routes) {
    add_board(routes);
    add_cards(routes);
    add_attachments(routes);
    add_hand_overs(routes);
    add_text_versions(routes);
}

fn add_board(routes: &mut Routes) {
    routes.add(endpoints::GET_BOARD, |call, _, query, _| call.read(|tx| tx.board_view(&query)));
    routes.add_long_poll(endpoints::WAIT_FOR_A_CHANGE, |call, _, query, _| {
        let wait = WaitQuery { seconds: query.wait_s };
        let change =
            BoardChanges { revision: call.board.revision(), after: query.after.unwrap_or(0) };
        Ok(NowOrLater::wait(wait.duration(CHANGE_WAIT_MAX_S, CHANGE_WAIT_MAX_S), change))
    });
    routes
        .add(endpoints::GET_INBOX, |call, _, filter, _| call.read(|tx| tx.filtered_inbox(&filter)));
    routes.add(endpoints::GET_STOPPAGE, |call, _, _, _| call.read(|tx| tx.stoppage()));
}

fn add_cards(routes: &mut Routes) {
    routes.add(endpoints::LIST_CARDS, |call, _, query, _| call.read(|tx| tx.list_cards(&query)));
    routes.add(endpoints::CREATE_CARD, |call, _, _, new| {
        call.create_or_replay(move |tx, key| tx.create_card(new, key))
    });
    routes.add(endpoints::IMPORT_CARDS, |call, _, query, import| {
        call.board.import(call.caller, import, query.dry_run)
    });
    routes.add_long_poll(endpoints::GET_CARD, |call, card, query, _| {
        let wait = query.duration(0, CARD_WAIT_MAX_S);
        if wait.is_zero() {
            return call.read(|tx| tx.card_view(&card)).map(NowOrLater::Now);
        }
        Ok(NowOrLater::wait(wait, CardIsAtRest(card)))
    });
    routes.add(endpoints::EDIT_CARD, |call, card, _, patch| {
        call.write(move |tx| tx.edit_card(&card, patch))
    });
    routes.add(endpoints::ADD_COMMENT, |call, card, _, comment| {
        call.create_or_replay(move |tx, key| tx.comment(&card, comment.body, key))
    });
    routes.add(endpoints::ARCHIVE_CARD, |call, card, _, _| call.write(move |tx| tx.archive(&card)));
    routes.add(endpoints::RESTORE_CARD, |call, card, _, _| call.write(move |tx| tx.restore(&card)));
}

fn add_attachments(routes: &mut Routes) {
    routes.add(endpoints::UPLOAD_PICTURE, |call, _, _, _| {
        call.read_body(|body| call.board.upload(body))
    });
    routes.add(endpoints::ADD_ATTACHMENT, |call, card, _, (new, content)| {
        call.write(move |tx| tx.attach(&card, &new, content))
    });
    routes.add(endpoints::GET_ATTACHMENT, |call, id, _, _| {
        let (attachment, file) = call.read(|tx| tx.open_attachment(id))?;
        Ok(TypedFile {
            media_type: attachment.content_type,
            body: ResponseBody::file(file),
            save_as: Some(attachment.filename),
        })
    });
    routes.add(endpoints::REMOVE_ATTACHMENT, |call, id, _, _| {
        call.write(move |tx| tx.remove_attachment(id))
    });
}

fn add_hand_overs(routes: &mut Routes) {
    routes.add(endpoints::ASK_A_PERSON, |call, card, _, ask| {
        call.write(move |tx| tx.ask(&card, ask))
    });
    routes.add(endpoints::ANSWER_CARD, |call, card, _, answer| {
        call.write(move |tx| tx.answer(&card, answer))
    });
    routes.add(endpoints::STEER_CARD, |call, card, _, note| {
        call.write(move |tx| tx.steer(&card, note.body))
    });
    routes.add(endpoints::MOVE_CARD, |call, card, _, destination| {
        call.write(move |tx| tx.move_card(&card, &destination))
    });
    routes.add(endpoints::APPROVE_CARD, |call, card, _, approval| {
        call.write(move |tx| tx.approve(&card, &approval))
    });
    routes.add(endpoints::ACKNOWLEDGE_ALARMS, |call, card, _, seen| {
        call.write(move |tx| tx.acknowledge(&card, &seen))
    });
    routes.add(endpoints::REVERT_CARD, |call, card, _, request| {
        call.write(move |tx| tx.revert(&card, request))
    });
    routes.add(endpoints::GET_RESTACK_LOG, |call, card, query, _| {
        let offset = query.offset.unwrap_or(0);
        let limit = query.limit.unwrap_or(usize::MAX);
        call.read(|tx| Ok(vec![tx.restack_log(&card, offset, limit)?]))
    });
    routes.add(endpoints::REJECT_CARD, |call, card, _, rejection| {
        call.write(move |tx| tx.reject(&card, rejection))
    });
    routes.add(endpoints::LIST_DRAFT_COMMENTS, |call, card, _, _| {
        call.read(|tx| tx.draft_comments(&card))
    });
    routes.add(endpoints::SAVE_DRAFT_COMMENT, |call, card, _, draft| {
        call.write(move |tx| tx.save_draft_comment(&card, draft))
    });
    routes.add(endpoints::REPLY_TO_A_COMMENT, |call, id, _, reply| {
        call.write(move |tx| tx.reply(id, reply.body))
    });
}

fn add_text_versions(routes: &mut Routes) {
    routes.add(endpoints::LIST_TEXT_VERSIONS, |call, card, _, _| {
        call.read(|tx| tx.text_versions(&card))
    });
    routes.add(endpoints::GET_TEXT_VERSION, |call, (card, id), _, _| {
        call.read(|tx| tx.text_version(&card, id))
    });
    routes.add(endpoints::RESTORE_TEXT_VERSION, |call, (card, id), _, _| {
        call.write(move |tx| tx.restore_text(&card, id))
    });
}

/// The condition that the board's revision is another than the one that the caller has seen.
struct BoardChanges {
    revision: Revision,
    after: u64,
}

impl WaitCondition for BoardChanges {
    type Reply = BoardRevision;

    fn is_met(&self, _: &ReadTx) -> Result<bool> {
        Ok(self.revision.get() != self.after)
    }

    fn reply(&self, _: &Board, _: &Caller, _: bool) -> Result<Poll<BoardRevision>> {
        Ok(Poll::Ready(BoardRevision { revision: self.revision.get() }))
    }
}

/// The condition that a card is done, or needs a person.
struct CardIsAtRest(String);

impl WaitCondition for CardIsAtRest {
    type Reply = CardView;

    fn is_met(&self, tx: &ReadTx) -> Result<bool> {
        tx.is_at_rest(&self.0)
    }

    fn reply(&self, board: &Board, caller: &Caller, _: bool) -> Result<Poll<CardView>> {
        board.read(caller, |tx| tx.card_view(&self.0)).map(Poll::Ready)
    }
}
