//! What needs no key, and the ways of getting one.

use super::{Route, route};
use crate::board::{Result, Tx};
use crate::model::access::Access::{Admin, Member, Public, Read};
use crate::model::ids::KeyId;
use crate::model::requests::SignIn;
use crate::model::views::{Link, Version};
use crate::server::call::Call;
use crate::server::credentials::session_cookie;
use crate::server::reply::{Answer, Reply};

pub const ROUTES: &[Route] = &[
    route("GET", "/api/version", Public, version),
    route("GET", "/healthz", Public, version),
    route("POST", "/api/sign-in", Public, sign_in),
    route("POST", "/api/sessions", Public, open_session),
    route("DELETE", "/api/sessions", Member, |call| {
        let sessions = call.sessions.clone();
        call.write(move |tx| tx.close_sessions(&sessions))
    }),
    route("POST", "/api/links", Member, |call| give_link(call, |tx| tx.mint_own_link())),
    route("POST", "/api/users", Admin, |call| {
        let person = call.body()?;
        give_link(call, move |tx| tx.mint_link(&person))
    }),
    route("DELETE", "/api/users/{name}", Admin, |call| {
        let name = call.param("name");
        call.write(move |tx| tx.remove_user(&name))
    }),
    route("GET", "/api/me", Read, |call| call.read(|tx| Ok(tx.identity()))),
    route("GET", "/api/keys", Admin, |call| call.read(|tx| tx.keys())),
    route("POST", "/api/keys", Admin, create_key),
    route("DELETE", "/api/keys/{id}", Admin, revoke_key),
];

fn version(_: &Call) -> Result<Reply> {
    Ok(Answer::bare(Version::of_this_build()).into())
}

fn open_session(call: &Call) -> Result<Reply> {
    let token = usable_token(call)?;
    let (cookie, session) = call.board.write(call.caller, move |tx| tx.open_session(&token))?;
    Ok(Answer::data(session)
        .status(201)
        .header("Set-Cookie", &session_cookie(&cookie, call.public_url))
        .into())
}

fn give_link(
    call: &Call,
    mint: impl FnOnce(&mut Tx) -> Result<String> + Send + 'static,
) -> Result<Reply> {
    let link = format!("{}/join/{}", call.public_url, call.board.write(call.caller, mint)?);
    Ok(Answer::data(Link { link }).status(201).into())
}

/// A wrong token is turned away before it can take up the writer's time.
fn usable_token(call: &Call) -> Result<String> {
    let SignIn { token } = call.body()?;
    call.board.read(call.caller, |tx| tx.link(&token)).map(|_| token)
}

fn sign_in(call: &Call) -> Result<Reply> {
    let token = usable_token(call)?;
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
