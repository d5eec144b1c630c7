//! The board's repositories.

use crate::model::api::endpoints;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::LIST_REPOS, |call, _, _, _| call.read(|tx| tx.repo_views()));
    routes.add(endpoints::ADD_REPO, |call, _, _, new| call.write(move |tx| tx.add_repo(new)));
    routes.add(endpoints::EDIT_REPO, |call, name, _, patch| {
        call.write(move |tx| tx.edit_repo(&name, patch))
    });
    routes.add(endpoints::REMOVE_REPO, |call, name, _, _| {
        call.write(move |tx| tx.remove_repo(&name))
    });
    routes.add(endpoints::RECOGNISE_CLONE, |call, _, _, clone| {
        call.write(move |tx| tx.recognise_a_clone(&clone))
    });
    routes.add(endpoints::IDENTIFY_CLONE, |call, _, _, clone| {
        call.read(|tx| tx.identify_clone(&clone))
    });
}
