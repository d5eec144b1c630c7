//! Turns what a command writes, whatever its size or encoding, into what the caller asked for.

use std::io::{self, Write};
use std::time::Duration;

use encoding_rs::{Decoder, UTF_8};

use crate::model::input::limits::{KIB, MIB};
use crate::runner::secrets::Masker;

pub const READ_BYTES: usize = 64 * KIB;
const EVENT_BYTES_MAX: usize = 8 * MIB;
const ERRORS_KEPT_BYTES: usize = 64 * KIB;

/// How a command's output is to be read.
pub struct OutputOptions {
    /// Its standard output is one event a line, and is kept apart from its errors.
    pub reads_events: bool,
    /// Masks a line that is too long to pass on whole. The listener masks all else.
    pub masker: Masker,
}

/// Takes a command's output as it comes.
pub trait OutputListener {
    fn on_output(&mut self, stream: OutputKind, text: &str);

    /// How long the command may print nothing from now on.
    fn silence_max(&self) -> Option<Duration> {
        None
    }
}

/// The kind of a piece of output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutputKind {
    /// One line of a CLI's standard output.
    Event,
    Text,
}

/// One of a command's pipes. Where there is only one, it is `Errors`.
#[derive(Clone, Copy, PartialEq)]
pub enum Pipe {
    Output,
    Errors,
}

/// Takes the bytes of a command's pipes.
pub trait PipeSink {
    /// Takes bytes, or none at the pipe's end. Says whether they ended a silence.
    fn take(&mut self, pipe: Pipe, bytes: &[u8]) -> io::Result<bool>;

    fn silence_max(&self) -> Option<Duration> {
        None
    }
}

/// The sink of a command that has no pipes.
pub struct NoPipes;

impl PipeSink for NoPipes {
    fn take(&mut self, _: Pipe, _: &[u8]) -> io::Result<bool> {
        Ok(false)
    }
}

/// Copies standard output as it is, and keeps the end of the errors.
pub struct CapturingSink<'a> {
    stdout: &'a mut (dyn Write + Send),
    errors: Vec<u8>,
}

impl<'a> CapturingSink<'a> {
    pub fn new(stdout: &'a mut (dyn Write + Send)) -> CapturingSink<'a> {
        CapturingSink { stdout, errors: Vec::new() }
    }

    pub fn errors(&self) -> String {
        String::from_utf8_lossy(&self.errors).into_owned()
    }
}

impl PipeSink for CapturingSink<'_> {
    fn take(&mut self, pipe: Pipe, bytes: &[u8]) -> io::Result<bool> {
        match pipe {
            Pipe::Output => self.stdout.write_all(bytes)?,
            Pipe::Errors => {
                self.errors.extend_from_slice(bytes);
                self.errors.drain(..self.errors.len().saturating_sub(ERRORS_KEPT_BYTES));
            }
        }
        Ok(true)
    }
}

/// Passes whole lines to a listener, so that no secret and no character is cut in two.
pub struct LineSink<'a, L> {
    listener: &'a mut L,
    masker: Masker,
    decoder: Decoder,
    unfinished_text: String,
    /// The start of the event that is being read. It stops growing at the limit.
    unfinished_event: Vec<u8>,
    event_bytes: usize,
}

impl<'a, L: OutputListener> LineSink<'a, L> {
    pub fn new(masker: Masker, listener: &'a mut L) -> Self {
        LineSink {
            listener,
            masker,
            decoder: UTF_8.new_decoder_without_bom_handling(),
            unfinished_text: String::new(),
            unfinished_event: Vec::new(),
            event_bytes: 0,
        }
    }

    fn take_text(&mut self, bytes: &[u8]) -> bool {
        let is_last = bytes.is_empty();
        let text = &mut self.unfinished_text;
        text.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        // With that much room it reads every byte, and it replaces those that are not UTF-8.
        let _ = self.decoder.decode_to_string(bytes, text, is_last);
        let end = match text.rfind(['\n', '\r']) {
            _ if is_last => text.len(),
            Some(line_end) => line_end + 1,
            None if text.len() > READ_BYTES => {
                *text = self.masker.mask(text);
                let held_back = self.masker.bytes_to_hold_back();
                text.floor_char_boundary(text.len().saturating_sub(held_back))
            }
            None => 0,
        };
        if end > 0 {
            self.listener.on_output(OutputKind::Text, text.drain(..end).as_str());
        }
        end > 0
    }

    fn take_events(&mut self, bytes: &[u8]) -> bool {
        if bytes.is_empty() && self.event_bytes > 0 {
            self.finish_event();
            return true;
        }
        let mut has_finished_one = false;
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.event_bytes += part.len();
            if self.event_bytes <= EVENT_BYTES_MAX {
                self.unfinished_event.extend_from_slice(part);
            }
            if part.ends_with(b"\n") {
                self.finish_event();
                has_finished_one = true;
            }
        }
        has_finished_one
    }

    fn finish_event(&mut self) {
        let event = std::mem::take(&mut self.unfinished_event);
        let bytes = std::mem::take(&mut self.event_bytes);
        if bytes > EVENT_BYTES_MAX {
            let note = format!("[A line of {bytes} bytes is left out here.]\n");
            self.listener.on_output(OutputKind::Text, &note);
        } else {
            self.listener.on_output(OutputKind::Event, &String::from_utf8_lossy(&event));
        }
    }
}

impl<L: OutputListener> PipeSink for LineSink<'_, L> {
    fn take(&mut self, pipe: Pipe, bytes: &[u8]) -> io::Result<bool> {
        Ok(match pipe {
            Pipe::Output => self.take_events(bytes),
            Pipe::Errors => self.take_text(bytes),
        })
    }

    fn silence_max(&self) -> Option<Duration> {
        self.listener.silence_max()
    }
}
