//! The board, its cards, their attachments and the earlier versions of their text.

use crate::model::api::description::Endpoint;
use crate::model::api::description::body::{FileBytes, Json, LargeJson, NoBody};
use crate::model::api::description::path::{CardName, NoPath};
use crate::model::api::description::query::NoQuery;
use crate::model::api::description::reply::{AnyFile, BareJson, Created, Data};
use crate::model::api::queries::{
    BoardQuery, CardQuery, ChangesQuery, DryRunQuery, LogRangeQuery, WaitQuery,
};
use crate::model::api::requests::{
    AcknowledgeRequest, AnswerRequest, ApproveRequest, AskRequest, CardPatch, ImportRequest,
    MoveRequest, NewAttachment, NewCard, NewComment, RejectRequest, RevertRequest,
};
use crate::model::api::views::{
    BoardRevision, BoardView, CardSummary, CardView, EntryView, ImportResult, LogText, SteerReply,
    UploadedFile, WaitingCard,
};
use crate::model::board::access::Access::{Contribute, Job, Member, Read};
use crate::model::card::Attachment;
use crate::model::card::filter::CardFilter;
use crate::model::card::review_comment::{DraftComment, ReviewComment};
use crate::model::card::text_version::TextVersion;
use crate::model::ids::{AttachmentId, ReviewCommentId, TextVersionId};
use crate::model::input::limits;

pub const GET_BOARD: Endpoint<NoPath, BoardQuery, NoBody, BareJson<BoardView>> =
    Endpoint::get("/api/board", Read, "The stages and their cards");

pub const WAIT_FOR_A_CHANGE: Endpoint<NoPath, ChangesQuery, NoBody, Data<BoardRevision>> =
    Endpoint::get("/api/changes", Read, "Wait for the board to change");

pub const GET_INBOX: Endpoint<NoPath, CardFilter, NoBody, Data<Vec<WaitingCard>>> =
    Endpoint::get("/api/inbox", Read, "What needs a person");

pub const GET_STOPPAGE: Endpoint<NoPath, NoQuery, NoBody, Data<Option<WaitingCard>>> =
    Endpoint::get("/api/stoppage", Read, "A card that shows why work has stopped");

pub const LIST_CARDS: Endpoint<NoPath, CardQuery, NoBody, Data<Vec<CardSummary>>> =
    Endpoint::get("/api/cards", Read, "List or search cards");

pub const CREATE_CARD: Endpoint<NoPath, NoQuery, Json<NewCard>, Created<CardView>> =
    Endpoint::post("/api/cards", Contribute, "Create a card").replaying_repeats();

pub const UPLOAD_PICTURE: Endpoint<NoPath, NoQuery, FileBytes, Created<UploadedFile>> =
    Endpoint::post(
        "/api/uploads",
        Member,
        "Store a picture, sent as its bytes, for a card that is about to be created",
    )
    .taking_up_to(limits::ATTACHMENT_BYTES);

pub const IMPORT_CARDS: Endpoint<
    NoPath,
    DryRunQuery,
    Json<ImportRequest>,
    Data<Vec<ImportResult>>,
> = Endpoint::post("/api/import", Member, "Create many cards, each once")
    .taking_up_to(limits::UPLOAD_BODY_BYTES);

pub const GET_CARD: Endpoint<CardName, WaitQuery, NoBody, Data<CardView>> =
    Endpoint::get("/api/cards/{ref}", Read, "One card");

pub const EDIT_CARD: Endpoint<CardName, NoQuery, Json<CardPatch>, Data<CardView>> =
    Endpoint::patch("/api/cards/{ref}", Contribute, "Edit a card");

pub const ADD_COMMENT: Endpoint<CardName, NoQuery, Json<NewComment>, Created<EntryView>> =
    Endpoint::post("/api/cards/{ref}/comments", Contribute, "Comment").replaying_repeats();

pub const ADD_ATTACHMENT: Endpoint<
    CardName,
    NoQuery,
    LargeJson<NewAttachment>,
    Created<Attachment>,
> = Endpoint::post("/api/cards/{ref}/attachments", Contribute, "Attach a file")
    .taking_up_to(limits::UPLOAD_BODY_BYTES);

pub const GET_ATTACHMENT: Endpoint<AttachmentId, NoQuery, NoBody, AnyFile> =
    Endpoint::get("/api/attachments/{id}", Read, "An attachment's bytes");

pub const REMOVE_ATTACHMENT: Endpoint<AttachmentId, NoQuery, NoBody, Data<Attachment>> =
    Endpoint::delete("/api/attachments/{id}", Member, "Remove an attachment, and delete its file");

pub const ASK_A_PERSON: Endpoint<CardName, NoQuery, Json<AskRequest>, Data<CardView>> =
    Endpoint::post("/api/cards/{ref}/needs-input", Contribute, "Ask a person");

pub const ANSWER_CARD: Endpoint<CardName, NoQuery, Json<AnswerRequest>, Data<CardView>> =
    Endpoint::post("/api/cards/{ref}/answer", Member, "Answer");

pub const STEER_CARD: Endpoint<CardName, NoQuery, Json<NewComment>, Data<SteerReply>> =
    Endpoint::post("/api/cards/{ref}/steer", Member, "Stop the agent, and give it a note");

pub const MOVE_CARD: Endpoint<CardName, NoQuery, Json<MoveRequest>, Data<CardView>> =
    Endpoint::post("/api/cards/{ref}/move", Member, "Move a card").asking_first();

pub const APPROVE_CARD: Endpoint<CardName, NoQuery, Json<ApproveRequest>, Data<CardView>> =
    Endpoint::post("/api/cards/{ref}/approve", Member, "Approve");

pub const ACKNOWLEDGE_ALARMS: Endpoint<
    CardName,
    NoQuery,
    Json<AcknowledgeRequest>,
    Data<CardView>,
> = Endpoint::post("/api/cards/{ref}/acknowledge", Member, "Acknowledge a card's alarms");

pub const REVERT_CARD: Endpoint<CardName, NoQuery, Json<RevertRequest>, Created<CardView>> =
    Endpoint::post("/api/cards/{ref}/revert", Member, "Undo a card's landing, with a new card");

pub const GET_RESTACK_LOG: Endpoint<CardName, LogRangeQuery, NoBody, Data<Vec<LogText>>> =
    Endpoint::get("/api/cards/{ref}/restack/logs", Member, "What a card's latest restack printed");

pub const REJECT_CARD: Endpoint<CardName, NoQuery, Json<RejectRequest>, Data<CardView>> =
    Endpoint::post("/api/cards/{ref}/reject", Member, "Reject");

pub const LIST_DRAFT_COMMENTS: Endpoint<CardName, NoQuery, NoBody, Data<Vec<DraftComment>>> =
    Endpoint::get("/api/cards/{ref}/draft-comments", Member, "Your unsent comments on a diff");

pub const SAVE_DRAFT_COMMENT: Endpoint<CardName, NoQuery, Json<DraftComment>, Data<()>> =
    Endpoint::put(
        "/api/cards/{ref}/draft-comments",
        Member,
        "Save an unsent comment on a line or a file, or with a blank body remove it",
    );

pub const REPLY_TO_A_COMMENT: Endpoint<
    ReviewCommentId,
    NoQuery,
    Json<NewComment>,
    Data<ReviewComment>,
> = Endpoint::put("/api/review-comments/{id}/reply", Job, "Answer a reviewer's comment");

pub const ARCHIVE_CARD: Endpoint<CardName, NoQuery, NoBody, Data<CardView>> =
    Endpoint::post("/api/cards/{ref}/archive", Member, "Archive").asking_first();

pub const RESTORE_CARD: Endpoint<CardName, NoQuery, NoBody, Data<CardView>> =
    Endpoint::post("/api/cards/{ref}/restore", Member, "Restore");

pub const LIST_TEXT_VERSIONS: Endpoint<CardName, NoQuery, NoBody, Data<Vec<TextVersion>>> =
    Endpoint::get(
        "/api/cards/{ref}/history",
        Read,
        "The earlier versions of a card's text, newest first",
    );

pub const GET_TEXT_VERSION: Endpoint<
    (CardName, TextVersionId),
    NoQuery,
    NoBody,
    Data<TextVersion>,
> = Endpoint::get("/api/cards/{ref}/history/{id}", Read, "One earlier text");

pub const RESTORE_TEXT_VERSION: Endpoint<
    (CardName, TextVersionId),
    NoQuery,
    NoBody,
    Data<CardView>,
> = Endpoint::post("/api/cards/{ref}/history/{id}/restore", Member, "Put an earlier text back");
