//! A page's content that is the same for everyone, drawn once for all the tabs that one change wakes.
//! The frame around it names the person who asks, and so is never kept here.

use std::time::{Duration, Instant};

use maud::Markup;
use parking_lot::Mutex;

use crate::board::{Result, Revision};
use crate::model::card::filter::CardFilter;

/// Ages and the latest lines of output change with no commit.
const FRESH_FOR: Duration = Duration::from_millis(250);

/// The latest drawings of one page, one for each filter that it has just been asked for with.
#[derive(Default)]
pub struct PageCache(Mutex<Vec<CachedPage>>);

/// A page, and the revision and the time at which its drawing began.
struct CachedPage {
    filter: CardFilter,
    html: Markup,
    revision: u64,
    drawn_at: Instant,
}

impl PageCache {
    /// Gives a page that shows at least all that had been committed when this was called.
    pub fn get(
        &self,
        filter: &CardFilter,
        revision: &Revision,
        draw: impl FnOnce() -> Result<Markup>,
    ) -> Result<Markup> {
        let wanted = revision.get();
        let asked_at = Instant::now();
        let mut pages = self.0.lock();
        pages.retain(|page| page.revision >= wanted && page.drawn_at + FRESH_FOR >= asked_at);
        if let Some(page) = pages.iter().find(|page| page.filter == *filter) {
            return Ok(page.html.clone());
        }
        let revision = revision.get();
        let drawn_at = Instant::now();
        let html = draw()?;
        pages.push(CachedPage { filter: filter.clone(), html: html.clone(), revision, drawn_at });
        Ok(html)
    }
}
