//! Files on a card.

use std::fs::File;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::board::error::refuse;
use crate::board::{Board, Result, Tx};
use crate::model::access::Caller;
use crate::model::card::Attachment;
use crate::model::ids::AttachmentId;
use crate::model::limits;
use crate::model::refusal::Code;
use crate::model::requests::NewAttachment;
use crate::model::timeline::EntryType;

impl Board {
    /// The bytes are stored before the transaction, so that a large file delays no other write.
    pub fn attach(
        &self,
        caller: &Caller,
        card_ref: &str,
        new: NewAttachment,
    ) -> Result<Attachment> {
        let card = self.read(caller, |tx| tx.card_to_change(card_ref))?.id;
        let name = new.filename.rsplit(['/', '\\']).next().unwrap_or_default();
        let filename = limits::line("file's name", name, limits::TITLE_CHARS)?;
        let content_type = match new.content_type.as_deref().map(str::parse::<mime_guess::Mime>) {
            None => mime_guess::from_path(&filename).first_or_octet_stream(),
            Some(Ok(content_type)) => content_type,
            Some(Err(_)) => return refuse(Code::Invalid, "content_type must look like image/png."),
        };
        let Ok(bytes) = BASE64_STANDARD.decode(new.data_base64.replace(['\r', '\n'], "")) else {
            return refuse(Code::Invalid, "data_base64 is not base64. Encode the file's bytes.");
        };
        limits::attachment(&filename, bytes.len() as u64)?;
        let attachment = Attachment {
            id: AttachmentId::default(),
            filename,
            content_type: content_type.essence_str().to_owned(),
            size: bytes.len() as i64,
            sha256: self.files().put_blob(bytes.as_slice())?,
            mockup: new.mockup,
        };
        self.write(caller, move |tx| {
            tx.record(card, EntryType::Attached, format!("Attached {}.", attachment.filename))?;
            Ok(tx.db.insert_attachment(card, &attachment)?)
        })
    }
}

impl Tx<'_> {
    pub fn open_attachment(&self, id: AttachmentId) -> Result<(Attachment, File)> {
        let Some(attachment) = self.db.attachment(id)? else {
            return refuse(
                Code::NotFound,
                format!("There is no attachment {id}. `relay card REF` lists them."),
            );
        };
        let file = self.files.blob(&attachment.sha256)?;
        Ok((attachment, file))
    }
}
