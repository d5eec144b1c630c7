//! Files on a card.

use std::fs::File;

use crate::board::error::{refuse, refuse_with};
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::NewAttachment;
use crate::model::card::Attachment;
use crate::model::card::timeline::EntryType;
use crate::model::ids::{AttachmentId, CardId};
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::Remedy;
use crate::store::FinishedBlob;

impl WriteTx<'_> {
    /// Attaches `content`, which was written before the transaction so that it delays no other.
    /// The request's own data is not looked at.
    pub fn attach(
        &self,
        card_ref: &str,
        new: &NewAttachment,
        content: FinishedBlob,
    ) -> Result<Attachment> {
        let card = self.card_to_change(card_ref)?.id;
        let name = new.filename.rsplit(['/', '\\']).next().unwrap_or_default();
        let filename = limits::line("file's name", name, limits::TITLE_CHARS)?;
        let content_type = match new.content_type.as_deref().map(str::parse::<mime_guess::Mime>) {
            None => mime_guess::from_path(&filename).first_or_octet_stream(),
            Some(Ok(content_type)) => content_type,
            Some(Err(_)) => {
                return refuse(RefusalCode::Invalid, "content_type must look like image/png.");
            }
        };
        let attachment = self.list_on_a_card(
            card,
            Attachment {
                id: AttachmentId::default(),
                filename,
                content_type: content_type.essence_str().to_owned(),
                size: content.size as i64,
                sha256: content.name.clone(),
                mockup: new.mockup,
            },
        )?;
        // Inside the transaction, so that removing an equal file cannot come between the two.
        self.files.keep_blob(content)?;
        Ok(attachment)
    }

    /// Adds an attachment to a card and its timeline, and returns it with its id.
    pub(super) fn list_on_a_card(&self, card: CardId, file: Attachment) -> Result<Attachment> {
        limits::attachment(&file.filename, file.size as u64)?;
        self.record(card, EntryType::Attached, format!("Attached {}.", file.filename))?;
        Ok(self.db.insert_attachment(card, &file)?)
    }

    /// Removes an attachment, and its file unless another has the same bytes.
    pub fn remove_attachment(&self, id: AttachmentId) -> Result<Attachment> {
        let attachment = self.attachment(id)?;
        let card = self.db.delete_attachment(id)?;
        let text = format!("Removed the attachment {}.", attachment.filename);
        self.record(card, EntryType::Edited, text)?;
        // Before the commit: a crash may leave a row to remove again, but never a file unlisted.
        if !self.db.blobs_in_use()?.contains(&attachment.sha256) {
            self.files.remove_blob(&attachment.sha256)?;
        }
        Ok(attachment)
    }
}

impl ReadTx<'_> {
    pub fn open_attachment(&self, id: AttachmentId) -> Result<(Attachment, File)> {
        let attachment = self.attachment(id)?;
        // A restored database may list an attachment that was removed after the copy was made.
        let Some(file) = self.files.find_blob(&attachment.sha256)? else {
            let message = format!("The board no longer has the file {}.", attachment.filename);
            return refuse_with(RefusalCode::NotFound, message, Remedy::Detach { attachment: id });
        };
        Ok((attachment, file))
    }

    fn attachment(&self, id: AttachmentId) -> Result<Attachment> {
        let missing = || {
            RefusalCode::NotFound
                .because(format!("There is no attachment {id}. Each card lists its own."))
        };
        Ok(self.db.attachment(id)?.ok_or_else(missing)?)
    }
}
