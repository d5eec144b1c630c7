//! Pictures that are pasted into a card before it exists.
//!
//! Each is stored at once, and the card's description links to it as `upload:SHA256.EXTENSION`.
//! Creating the card attaches them in the same transaction, so no agent starts without them.

use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;

use crate::board::{Board, Result, WriteTx};
use crate::model::api::views::UploadedFile;
use crate::model::card::Attachment;

use crate::model::ids::{AttachmentId, CardId};

use crate::model::refusal::RefusalCode;

static LINK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\]\(upload:([0-9a-f]{64})\.([0-9a-z]{1,10})\)").expect("the pattern is valid")
});

impl Board {
    /// Stores a file that no card has yet. It is removed after a day unless one is made with it.
    pub fn upload(&self, bytes: impl Read) -> Result<UploadedFile> {
        Ok(UploadedFile { sha256: self.files().put_blob(bytes)? })
    }
}

impl WriteTx<'_> {
    /// Attaches the uploads that a new card's description links to, and points the links at them.
    pub(super) fn attach_uploads(&self, card: CardId) -> Result<()> {
        let mut text = self.db.card_text(card)?;
        let Some(description) = text.description.filter(|text| LINK.is_match(text)) else {
            return Ok(());
        };
        let mut rewritten = String::new();
        let mut copied_bytes = 0;
        for (index, found) in LINK.captures_iter(&description).enumerate() {
            let (_, [sha256, extension]) = found.extract();
            let id =
                self.attach_upload(card, sha256, format!("image-{}.{extension}", index + 1))?;
            let link = found.get_match();
            rewritten += &description[copied_bytes..link.start()];
            rewritten += &format!("](/api/attachments/{id})");
            copied_bytes = link.end();
        }
        text.description = Some(rewritten + &description[copied_bytes..]);
        Ok(self.db.save_card_text(card, &text)?)
    }

    fn attach_upload(&self, card: CardId, sha256: &str, filename: String) -> Result<AttachmentId> {
        let gone = || {
            RefusalCode::Invalid.because(format!(
                "The picture upload:{sha256} is not on the board, which keeps one for a day. \
                 Remove its link from the description, and paste it again."
            ))
        };
        let size = self.files.blob_size(sha256)?.ok_or_else(gone)?;

        let attachment = Attachment {
            id: AttachmentId::default(),
            content_type: mime_guess::from_path(&filename).first_or_octet_stream().to_string(),
            filename,
            size: size as i64,
            sha256: sha256.to_owned(),
            mockup: false,
        };
        Ok(self.list_on_a_card(card, attachment)?.id)
    }
}
