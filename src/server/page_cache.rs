//! A page's content that is the same for everyone, drawn once for all the tabs that one change wakes.
//! The frame around it names the person who asks, and so is never kept here.

use std::time::{Duration, Instant};

use maud::Markup;
use parking_lot::Mutex;

use crate::board::{Result, Revision};

/// Ages and the latest lines of output change with no commit.
const FRESH_FOR: Duration = Duration::from_millis(250);

/// The latest drawing of one page.
pub struct PageCache(Mutex<Option<CachedPage>>);

/// A page, and the revision and the time at which its drawing began.
struct CachedPage {
    html: Markup,
    revision: u64,
    drawn_at: Instant,
}

impl PageCache {
    pub const fn new() -> Self {
        PageCache(Mutex::new(None))
    }

    /// Gives a page that shows at least all that had been committed when this was called.
    pub fn get(
        &self,
        revision: &Revision,
        draw: impl FnOnce() -> Result<Markup>,
    ) -> Result<Markup> {
        let wanted = revision.get();
        let asked_at = Instant::now();
        let mut cached = self.0.lock();
        if let Some(page) = &*cached
            && page.revision >= wanted
            && page.drawn_at + FRESH_FOR >= asked_at
        {
            return Ok(page.html.clone());
        }
        let revision = revision.get();
        let drawn_at = Instant::now();
        let html = draw()?;
        *cached = Some(CachedPage { html: html.clone(), revision, drawn_at });
        Ok(html)
    }
}
