//! What needs no key, and the ways of getting one.

use super::{Route, route};
use crate::board::Result;
use crate::model::access::Access::{Admin, Public, Read};
use crate::model::ids::KeyId;
use crate::model::requests::SignIn;
use crate::model::views::Version;
use crate::server::call::Call;
use crate::server::reply::{Answer, Reply};
use crate::web;

pub const ROUTES: &[Route] = &[
    route("GET", "/api/version", Public, version),
    route("GET", "/healthz", Public, version),
    route("GET", web::STYLESHEET_PATH, Public, |_| {
        Ok(Answer::bytes("text/css", web::STYLESHEET.into()).into())
    }),
    route("GET", "/", Public, |call| Ok(Answer::page(web::front(call.public_url)).into())),
    route("GET", "/join/{token}", Public, show_link),
    route("POST", "/api/sign-in", Public, sign_in),
    route("GET", "/api/me", Read, |call| call.read(|tx| Ok(tx.identity()))),
    route("GET", "/api/keys", Admin, |call| call.read(|tx| tx.keys())),
    route("POST", "/api/keys", Admin, create_key),
    route("DELETE", "/api/keys/{id}", Admin, revoke_key),
];

fn version(_: &Call) -> Result<Reply> {
    Ok(Answer::bare(Version::of_this_build()).into())
}

fn show_link(call: &Call) -> Result<Reply> {
    let token = call.param("token");
    let link = format!("{}/join/{token}", call.public_url);
    let page = call
        .board
        .read(call.caller, |tx| Ok(web::sign_in(&tx.info().name, &tx.link(&token)?.name, &link)));
    Ok(Reply::Now(match page.map_err(|error| error.into_refusal()) {
        Ok(page) => Answer::page(page),
        Err(refusal) => {
            Answer::page(web::refusal(&refusal.message)).status(refusal.code.http_status())
        }
    }))
}

fn sign_in(call: &Call) -> Result<Reply> {
    let SignIn { token } = call.body()?;
    // A wrong token is turned away before it can take up the writer's time.
    call.board.read(call.caller, |tx| tx.link(&token))?;
    call.create(move |tx| tx.redeem_link(&token))
}

fn create_key(call: &Call) -> Result<Reply> {
    let request = call.body()?;
    call.create(move |tx| tx.mint_key(&request))
}

fn revoke_key(call: &Call) -> Result<Reply> {
    let id = KeyId(call.id()?);
    call.write(move |tx| tx.revoke_key(id))
}
