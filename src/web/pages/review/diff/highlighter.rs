//! The thread that colours lines.
//!
//! A line's colours depend on all the lines before it, so the thread remembers how far it has come in
//! the last few files. A request waits for it only briefly, and the page asks again for what it lacks.

use std::collections::{HashMap, VecDeque};
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};

use super::grammars::{Colouring, Document, Grammars, Span};

/// After this long without a request, it lets go of the grammars and the files.
const IDLE_TIME: Duration = Duration::from_secs(60);
const FILES_KEPT: usize = 12;
const REQUESTS_QUEUED: usize = 4;

static REQUESTS: LazyLock<Sender<Request>> = LazyLock::new(|| {
    let (sender, receiver) = bounded(REQUESTS_QUEUED);
    std::thread::spawn(move || {
        while let Ok(first) = receiver.recv() {
            // The panic has been printed, and the lines of its request stay plain.
            catch_unwind(AssertUnwindSafe(|| serve_until_idle(first, &receiver))).ok();
        }
    });
    sender
});

/// The spans of some lines, by each line's number.
pub type LineColours = HashMap<u32, Vec<Span>>;

struct Request {
    document: Document,
    lines: RangeInclusive<u32>,
    deadline: Instant,
    /// It gets `None` if the deadline came first.
    reply: Sender<Option<LineColours>>,
}

/// Colours some lines of a document. It gives `None` if they are not ready by the deadline.
pub fn colours(
    document: Document,
    lines: RangeInclusive<u32>,
    deadline: Instant,
) -> Option<LineColours> {
    let (reply, replies) = bounded(1);
    REQUESTS.try_send(Request { document, lines, deadline, reply }).ok()?;
    match replies.recv_deadline(deadline) {
        Ok(colours) => colours,
        Err(RecvTimeoutError::Timeout) => None,
        Err(RecvTimeoutError::Disconnected) => Some(LineColours::new()),
    }
}

fn serve_until_idle(first: Request, requests: &Receiver<Request>) {
    let grammars = Grammars::load();
    // The most recent comes first.
    let mut recent: VecDeque<Colouring> = VecDeque::new();
    let later = std::iter::from_fn(|| requests.recv_timeout(IDLE_TIME).ok());
    for Request { document, lines, deadline, reply } in std::iter::once(first).chain(later) {
        let position = recent.iter().position(|known| known.document == document);
        let known = position.and_then(|position| recent.remove(position));
        let mut colouring = known.unwrap_or_else(|| grammars.begin(document));
        let colours = colour_up_to(&grammars, &mut colouring, lines, deadline);
        // It fails only if the request has stopped waiting.
        reply.send(colours).ok();
        recent.push_front(colouring);
        recent.truncate(FILES_KEPT);
    }
}

fn colour_up_to(
    grammars: &Grammars,
    colouring: &mut Colouring,
    lines: RangeInclusive<u32>,
    deadline: Instant,
) -> Option<LineColours> {
    let needed = colouring.document.lines.partition_point(|(number, _)| number <= lines.end());
    while colouring.spans.len() < needed && grammars.advance(colouring) {
        if Instant::now() > deadline {
            return None;
        }
    }
    let numbers = colouring.document.lines.iter().map(|(number, _)| *number);
    let wanted = numbers.zip(&colouring.spans).filter(|(number, _)| lines.contains(number));
    Some(wanted.map(|(number, spans)| (number, spans.clone())).collect())
}
