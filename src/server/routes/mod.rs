//! The handlers. Each file but `pages` handles the endpoints in the file of the same name in
//! `model/api/endpoints`.
//!
//! A handler is given the call, and then the endpoint's path, query and body.

mod access;
mod cards;
mod channels;
mod diffs;
mod evidence;
mod flows;
mod issues;
mod jobs;
mod operations;
mod pages;
mod previews;
mod repositories;
mod rules;
mod runs;
mod setup;
mod story_map;
mod talk;
mod tasks;
mod terminals;
mod tries;
mod triggers;

use std::sync::LazyLock;

use super::router::{Route, Router, Routes};

pub(super) static ROUTER: LazyLock<Router> = LazyLock::new(|| {
    let mut routes = Routes::default();
    access::add_to(&mut routes);
    cards::add_to(&mut routes);
    tasks::add_to(&mut routes);
    talk::add_to(&mut routes);
    previews::add_to(&mut routes);
    terminals::add_to(&mut routes);
    diffs::add_to(&mut routes);
    runs::add_to(&mut routes);
    tries::add_to(&mut routes);
    evidence::add_to(&mut routes);
    jobs::add_to(&mut routes);
    flows::add_to(&mut routes);
    setup::add_to(&mut routes);
    repositories::add_to(&mut routes);
    rules::add_to(&mut routes);
    story_map::add_to(&mut routes);
    triggers::add_to(&mut routes);
    issues::add_to(&mut routes);
    channels::add_to(&mut routes);
    operations::add_to(&mut routes);
    pages::add_to(&mut routes);
    Router::new(routes)
});

/// Every route, of the API and of the pages.
pub fn all() -> impl Iterator<Item = &'static Route> {
    ROUTER.routes.iter()
}
