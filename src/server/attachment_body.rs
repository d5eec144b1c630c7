//! Reads an attachment's JSON body without holding its data, which is decoded straight to disk.
//!
//! `serde_json` holds each string whole. So the data's string is cut out of the body here, and
//! `serde_json` judges the rest.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use base64::prelude::BASE64_STANDARD;
use base64::read::DecoderReader;

use super::json;
use crate::board::{Error, Result};
use crate::model::api::requests::NewAttachment;
use crate::model::input::limits::{self, KIB, MIB};
use crate::model::refusal::RefusalCode;
use crate::store::{self, FileStore, FinishedBlob};

const DATA_KEY: &[u8] = b"\"data_base64\"";
const READ_BYTES: usize = 64 * KIB;

/// Reads the body. Returns the request, and apart from it the bytes that its data stands for.
pub fn read(body: impl Read, files: &FileStore) -> Result<(NewAttachment, FinishedBlob)> {
    let mut body = BufReader::with_capacity(READ_BYTES, body);
    let mut rest = Vec::new();
    let mut content = None;
    while copy_up_to_a_quote(&mut body, &mut rest)? {
        if ends_by_opening_the_data(&rest) {
            content = Some(decode(JsonString::opened_in(&mut body), files)?);
            rest.push(b'"');
        } else {
            copy_the_rest_of_a_string(&mut body, &mut rest)?;
        }
    }
    let new: NewAttachment = json::convert(json::parse(&rest)?)?;
    let content = match content {
        Some(content) if new.data_base64.is_empty() => content,
        // The key itself was written with escapes.
        _ => decode(new.data_base64.replace(['\r', '\n'], "").as_bytes(), files)?,
    };
    Ok((new, content))
}

/// Copies the next quote and all before it, and says whether there was one.
fn copy_up_to_a_quote(body: &mut impl BufRead, json: &mut Vec<u8>) -> Result<bool> {
    let room = limits::JSON_BODY_BYTES + 1 - json.len().min(limits::JSON_BODY_BYTES);
    let copied = body.take(room as u64).read_until(b'"', json).map_err(store::Error::from)?;
    if json.len() > limits::JSON_BODY_BYTES {
        let limit = limits::JSON_BODY_BYTES / MIB;
        let message = format!("The limit for this body, apart from data_base64, is {limit} MiB.");
        return Err(RefusalCode::TooLarge.because(message).into());
    }
    Ok(copied > 0 && json.ends_with(b"\""))
}

fn copy_the_rest_of_a_string(body: &mut impl BufRead, json: &mut Vec<u8>) -> Result<()> {
    while copy_up_to_a_quote(body, json)? && ends_in_an_escaped_quote(json) {}
    Ok(())
}

fn ends_by_opening_the_data(json: &[u8]) -> bool {
    let before_the_quote = json[..json.len() - 1].trim_ascii_end();
    before_the_quote.strip_suffix(b":").is_some_and(|key| key.trim_ascii_end().ends_with(DATA_KEY))
}

fn ends_in_an_escaped_quote(json: &[u8]) -> bool {
    let backslashes = json.iter().rev().skip(1).take_while(|byte| **byte == b'\\');
    backslashes.count() % 2 == 1
}

fn decode(base64: impl Read, files: &FileStore) -> Result<FinishedBlob> {
    let mut draft = files.draft_blob()?;
    let describe = |error: io::Error| -> Error {
        match error.kind() {
            ErrorKind::InvalidData => RefusalCode::Invalid
                .because("data_base64 is not base64. Encode the file's bytes.")
                .into(),
            ErrorKind::UnexpectedEof => RefusalCode::BadRequest
                .because("The body is not JSON: it ends inside data_base64.")
                .into(),
            _ => store::Error::from(error).into(),
        }
    };
    io::copy(&mut DecoderReader::new(base64, &BASE64_STANDARD), &mut draft).map_err(describe)?;
    Ok(draft.finish()?)
}

/// The characters of one JSON string of base64, without its line breaks.
struct JsonString<R> {
    json: R,
    has_ended: bool,
}

impl<R: BufRead> JsonString<R> {
    /// `json` is just past the opening quote, and is left just past the closing one.
    fn opened_in(json: R) -> Self {
        JsonString { json, has_ended: false }
    }

    /// Reads the escape that comes next, and gives the character that it stands for.
    fn unescape(&mut self) -> io::Result<u8> {
        let mut escape = vec![0; 2];
        self.json.read_exact(&mut escape)?;
        if escape[1] == b'u' {
            self.json.by_ref().take(4).read_to_end(&mut escape)?;
        }
        let quoted = [b"\"", escape.as_slice(), b"\""].concat();
        let character: char = serde_json::from_slice(&quoted).or(Err(ErrorKind::InvalidData))?;
        Ok(u8::try_from(character).or(Err(ErrorKind::InvalidData))?)
    }
}

impl<R: BufRead> Read for JsonString<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !buffer.is_empty() {
            let available = self.json.fill_buf()?;
            let available = &available[..available.len().min(buffer.len())];
            match available.first() {
                None => return Err(ErrorKind::UnexpectedEof.into()),
                Some(b'"') => {
                    self.json.consume(1);
                    self.has_ended = true;
                }
                Some(b'\\') => {
                    buffer[0] = self.unescape()?;
                    if !matches!(buffer[0], b'\r' | b'\n') {
                        return Ok(1);
                    }
                }
                Some(_) => {
                    let plain = memchr::memchr2(b'"', b'\\', available).unwrap_or(available.len());
                    return self.json.read(&mut buffer[..plain]);
                }
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Store;

    /// The file's name and content, or the code of the refusal.
    fn outcome(files: &FileStore, body: &str) -> String {
        match read(body.as_bytes(), files) {
            Ok((new, content)) => {
                let file = files.blob(&files.keep_blob(content).unwrap()).unwrap();
                format!("{}: {}", new.filename, io::read_to_string(file).unwrap())
            }
            Err(error) => error.into_refusal().code.to_string(),
        }
    }

    #[test]
    fn the_data_is_read_however_json_may_spell_it() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        for (body, expected) in [
            (r#"{"filename": "a", "data_base64": "Pz8/Pj4+IQ=="}"#, "a: ???>>>!"),
            (r#"{"data_base64" : "Pz8\/Pj4\u002BIQ\u003d=", "filename":"a"}"#, "a: ???>>>!"),
            (r#"{"filename": "a", "data_base64": "\nPz8/P\r\nj4+IQ==\n"}"#, "a: ???>>>!"),
            (r#"{"filename": "a", "data\u005fbase64": "SGk="}"#, "a: Hi"),
            (
                r#"{"filename": "\"data_base64\": \"\\", "data_base64": "SGk="}"#,
                r#""data_base64": "\: Hi"#,
            ),
            (r#"{"filename": "data_base64", "data_base64": ""}"#, "data_base64: "),
            (r#"{"filename": "a", "data_base64": "SGk"}"#, "invalid"),
            (r#"{"filename": "a", "data_base64": "SGk=SGk="}"#, "invalid"),
            (r#"{"filename": "a", "data_base64": "SG\"k"}"#, "invalid"),
            (r#"{"filename": "a", "data_base64": "SG\u4e2dk"}"#, "invalid"),
            (r#"{"filename": "a", "data_base64": 7}"#, "invalid"),
            (r#"{"filename": "a", "data_base64": "SGk=", "other": 1}"#, "invalid"),
            (r#"{"filename": "a"}"#, "invalid"),
            (r#"{"filename": "a", "data_base64": "SGk="#, "bad_request"),
            (r#"{"filename": "a", "data_base64": "SGk=""#, "bad_request"),
            (&format!(r#"{{"filename": "{}"}}"#, "a".repeat(5 * MIB)), "too_large"),
        ] {
            assert_eq!(outcome(&store.files, body), expected, "{body:.100}");
            assert_eq!(store.files.scratch().read_dir().unwrap().count(), 0, "{body:.100}");
        }
    }
}
