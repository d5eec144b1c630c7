//! What needs no key, and the ways of getting one.

use super::{Route, route};
use crate::board::{Result, WriteTx};
use crate::model::api::requests::{NewKey, SignIn};
use crate::model::api::views::Session;
use crate::model::api::views::{Identity, Link, MintedKey, Version};
use crate::model::board::access::Access::{Admin, Member, Public, Read};
use crate::model::board::access::{Key, UnusedLink};
use crate::model::ids::KeyId;
use crate::server::call::Call;
use crate::server::credentials::session_cookie;
use crate::server::reply::{Answer, Reply};

pub const ROUTES: &[Route] = &[
    route("GET", "/api/version", Public, version).about("The board's version").bare::<Version>(),
    route("GET", "/healthz", Public, version).about("Whether the board is up").bare::<Version>(),
    route("POST", "/api/sign-in", Public, sign_in)
        .about("Turn a sign-in link into a key")
        .body::<SignIn>()
        .statuses(&[201])
        .data::<MintedKey>(),
    route("POST", "/api/sessions", Public, open_session)
        .about("Sign a browser in with a link")
        .body::<SignIn>()
        .statuses(&[201])
        .data::<Session>(),
    route("DELETE", "/api/sessions", Member, |call| {
        let sessions = call.sessions.clone();
        call.write(move |tx| tx.close_sessions(&sessions))
    })
    .about("Sign this browser out")
    .data::<()>(),
    route("POST", "/api/links", Member, |call| give_link(call, |tx| tx.mint_own_link()))
        .about("Make a link that signs a browser in on this key")
        .statuses(&[201])
        .data::<Link>(),
    route("GET", "/api/links", Admin, |call| call.read(|tx| tx.unused_links()))
        .about("List the sign-in links that have not been used")
        .data::<Vec<UnusedLink>>(),
    route("DELETE", "/api/links/{id}", Admin, |call| {
        let id = call.param("id");
        call.write(move |tx| tx.revoke_link(&id))
    })
    .about("Revoke a sign-in link")
    .data::<UnusedLink>(),
    route("POST", "/api/users", Admin, |call| {
        let person = call.body()?;
        give_link(call, move |tx| tx.mint_link(&person))
    })
    .about("Make a sign-in link for a person")
    .body::<NewKey>()
    .statuses(&[201])
    .data::<Link>(),
    route("DELETE", "/api/users/{name}", Admin, |call| {
        let name = call.param("name");
        call.write(move |tx| tx.remove_user(&name))
    })
    .about("Revoke all of a person's keys and links")
    .data::<Vec<Key>>(),
    route("GET", "/api/me", Read, |call| call.read(|tx| Ok(tx.identity())))
        .about("Who is calling")
        .data::<Identity>(),
    route("GET", "/api/keys", Admin, |call| call.read(|tx| tx.keys()))
        .about("List the keys")
        .data::<Vec<Key>>(),
    route("POST", "/api/keys", Admin, create_key)
        .about("Make a key")
        .body::<NewKey>()
        .statuses(&[201])
        .data::<MintedKey>(),
    route("DELETE", "/api/keys/{id}", Admin, revoke_key).about("Revoke a key").data::<Key>(),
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
    mint: impl FnOnce(&mut WriteTx) -> Result<String> + Send + 'static,
) -> Result<Reply> {
    let link = format!("{}/join/{}", call.public_url, call.commit_once(mint)?);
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
