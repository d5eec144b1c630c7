//! Reads a command's pipes, whatever their size or encoding, and passes on whole characters.

use std::io::{BufRead, BufReader, PipeReader, Read};

use crossbeam_channel::Sender;

use crate::model::limits::{KIB, MIB};
use crate::runner::masking::Masker;

const READ_BYTES: usize = 64 * KIB;
const EVENT_BYTES_MAX: usize = 8 * MIB;

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    /// One line of a CLI's standard output.
    Event,
    Text,
}

/// Passes on whole lines, so that a secret is not cut in two. A line that outgrows the buffer is
/// masked first, and its end is held back.
pub fn read_text(mut pipe: PipeReader, masker: Masker, pieces: Sender<(Stream, String)>) {
    std::thread::spawn(move || {
        let mut decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        let (mut bytes, mut pending) = (vec![0; READ_BYTES], String::new());
        loop {
            let count = match pipe.read(&mut bytes) {
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
                read => read.unwrap_or(0),
            };
            pending.reserve(decoder.max_utf8_buffer_length(count).unwrap_or_default());
            let _ = decoder.decode_to_string(&bytes[..count], &mut pending, count == 0);
            let whole = match pending.rfind(['\n', '\r']) {
                _ if count == 0 => pending.len(),
                Some(line_end) => line_end + 1,
                None if pending.len() > READ_BYTES => {
                    pending = masker.mask(&pending);
                    pending.floor_char_boundary(
                        pending.len().saturating_sub(masker.bytes_to_hold_back()),
                    )
                }
                None => 0,
            };
            let was_heard =
                whole == 0 || pieces.send((Stream::Text, pending.drain(..whole).collect())).is_ok();
            if count == 0 || !was_heard {
                return;
            }
        }
    });
}

pub fn read_events(pipe: PipeReader, pieces: Sender<(Stream, String)>) {
    std::thread::spawn(move || {
        let mut pipe = BufReader::with_capacity(READ_BYTES, pipe);
        loop {
            let mut line = Vec::new();
            let piece = match (&mut pipe).take(EVENT_BYTES_MAX as u64).read_until(b'\n', &mut line)
            {
                Ok(0) | Err(_) => return,
                Ok(EVENT_BYTES_MAX) if !line.ends_with(b"\n") => {
                    let bytes = EVENT_BYTES_MAX + pipe.skip_until(b'\n').unwrap_or(0);
                    (Stream::Text, format!("[A line of {bytes} bytes is left out here.]\n"))
                }
                Ok(_) => (Stream::Event, String::from_utf8_lossy(&line).into_owned()),
            };
            if pieces.send(piece).is_err() {
                return;
            }
        }
    });
}
