//! Requests to one repository's host: conditional reads, lists of several pages, and writes.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::cache::Cache;
use super::error::{Error, Result};
use super::gh::{self, Request};
use super::reply::Reply;
use crate::model::forge::RepoAddress;

/// The most that GitHub puts on a page.
const PAGE_SIZE: usize = 100;
/// Only links that lead in a circle make a list this long.
const PAGES_MAX: usize = 1000;

/// One repository on GitHub or on a GitHub Enterprise host.
///
/// A path is relative to the API's root. [`GitHub::path`] makes one that is below the repository.
pub struct GitHub {
    pub repository: RepoAddress,
    cache: Option<Cache>,
    environment: Option<BTreeMap<String, String>>,
    counted_requests: AtomicU64,
}

impl GitHub {
    /// Makes one that remembers nothing between calls.
    pub fn new(repository: RepoAddress) -> GitHub {
        GitHub { repository, cache: None, environment: None, counted_requests: AtomicU64::new(0) }
    }

    /// The same, with replies kept below a folder such as `home::cache()`. Reads are then
    /// conditional, and after a rate limit all who share the folder send nothing until it is over.
    pub fn with_cache(self, folder: &Path) -> GitHub {
        GitHub { cache: Some(Cache::new(folder, self.repository.host())), ..self }
    }

    /// The same, with `gh` given these variables in place of this process's.
    pub fn with_environment(self, variables: BTreeMap<String, String>) -> GitHub {
        GitHub { environment: Some(variables), ..self }
    }

    /// The path of something in the repository, such as `pulls/7`.
    pub fn path(&self, below: &str) -> String {
        let path = format!("repos/{}/{}/{below}", self.repository.owner(), self.repository.name());
        path.trim_end_matches('/').to_owned()
    }

    /// How many of its requests have counted against the account's hourly limit.
    pub fn counted_requests(&self) -> u64 {
        self.counted_requests.load(Ordering::Relaxed)
    }

    /// Reads a path. GitHub does not count the request if the reply is the one that was kept.
    pub fn get(&self, path: &str) -> Result<Reply> {
        let Some(cache) = &self.cache else { return self.get_once(path) };
        let kept = cache.reply_to(path);
        let etag = kept.as_ref().and_then(|kept| kept.header("etag"));
        let reply = self.call(&Request { etag, ..Request::new("GET", path) })?;
        if let Some(mut kept) = kept
            && reply.is_unchanged()
        {
            kept.status = reply.status;
            kept.headers.extend(reply.headers);
            return Ok(kept);
        }
        if reply.header("etag").is_some() {
            cache.keep(&reply)?;
        }
        Ok(reply)
    }

    /// Reads a path, and keeps nothing of it.
    pub fn get_once(&self, path: &str) -> Result<Reply> {
        self.call(&Request::new("GET", path))
    }

    /// Reads a file, such as a log, and keeps nothing of it.
    pub fn get_text(&self, path: &str) -> Result<String> {
        Ok(self.call(&Request { allows_escapes: true, ..Request::new("GET", path) })?.body)
    }

    /// The items of every page of a list, which lie at a JSON pointer. That is empty for a plain list.
    pub fn list<T: DeserializeOwned>(&self, path: &str, pointer: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for page in self.pages(path, pointer)? {
            items.extend(page.items(pointer)?);
        }
        Ok(items)
    }

    /// Every page of a list.
    pub fn pages(&self, path: &str, pointer: &str) -> Result<Vec<Reply>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let first = format!("{path}{separator}per_page={PAGE_SIZE}");
        let mut pages = Vec::new();
        let mut next = Some(first.clone());
        while let Some(page_path) = next {
            if pages.len() == PAGES_MAX {
                let reason = format!("it has more than {PAGES_MAX} pages");
                return Err(Error::Unreadable { path: path.to_owned(), reason });
            }
            let page = self.get(&page_path)?;
            next = page.next_page();
            // A full page that was the last stays the same when another is added behind it.
            if next.is_none()
                && page.is_unchanged()
                && page.items::<IgnoredAny>(pointer)?.len() == PAGE_SIZE
            {
                next = Some(format!("{first}&page={}", pages.len() + 2));
            }
            pages.push(page);
        }
        Ok(pages)
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Reply> {
        self.call(&Request { body: Some(body), ..Request::new("POST", path) })
    }

    pub fn patch(&self, path: &str, body: &Value) -> Result<Reply> {
        self.call(&Request { body: Some(body), ..Request::new("PATCH", path) })
    }

    pub fn delete(&self, path: &str) -> Result<Reply> {
        self.call(&Request::new("DELETE", path))
    }

    fn call(&self, request: &Request) -> Result<Reply> {
        if let Some(cache) = &self.cache {
            cache.refuse_during_a_pause()?;
        }
        let host = self.repository.host();
        let reply = gh::call(host, self.environment.as_ref(), request)?;
        if !reply.is_unchanged() {
            self.counted_requests.fetch_add(1, Ordering::Relaxed);
        }
        let Some(error) = reply.error(host) else { return Ok(reply) };
        if let Error::RateLimited { limit, retry_after } = &error
            && let Some(cache) = &self.cache
        {
            let retry_after = cache.pause(*limit, *retry_after)?;
            return Err(Error::RateLimited { limit: *limit, retry_after });
        }
        Err(error)
    }
}
