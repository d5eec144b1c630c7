//! A page that is the same for everyone, drawn once for all the tabs that one change wakes.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::board::{Result, Revision};

/// Ages and the latest lines of output change with no commit.
const FRESH_FOR: Duration = Duration::from_millis(250);

pub struct SharedPage(Mutex<Option<Drawn>>);

struct Drawn {
    html: String,
    revision: u64,
    at: Instant,
}

impl SharedPage {
    pub const fn new() -> Self {
        SharedPage(Mutex::new(None))
    }

    /// It shows at least all that had been committed when this was called.
    pub fn get(
        &self,
        revision: &Revision,
        draw: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        let (wanted, asked_at) = (revision.get(), Instant::now());
        let mut last = self.0.lock();
        last.take_if(|drawn| drawn.revision < wanted || drawn.at + FRESH_FOR < asked_at);
        let drawn = match last.take() {
            Some(drawn) => drawn,
            None => Drawn { revision: revision.get(), at: Instant::now(), html: draw()? },
        };
        Ok(last.insert(drawn).html.clone())
    }
}
