//! Signing in, keys and people.

use crate::board::Result;
use crate::model::api::endpoints;
use crate::model::api::views::{BrowserSession, SignInLink};
use crate::server::call::Call;
use crate::server::credentials::session_cookie;
use crate::server::router::Routes;

pub fn add_to(routes: &mut Routes) {
    routes.add(endpoints::SIGN_IN, |call, _, _, sign_in| {
        check_token(call, &sign_in.token)?;
        call.write(move |tx| tx.redeem_link(&sign_in.token))
    });
    routes.add(endpoints::OPEN_SESSION, |call, _, _, sign_in| open_session(call, sign_in.token));
    routes.add(endpoints::CLOSE_SESSION, |call, _, _, _| {
        let sessions = call.sessions.clone();
        call.write(move |tx| tx.close_sessions(&sessions))
    });
    routes.add(endpoints::CREATE_OWN_LINK, |call, _, _, _| {
        let token = call.write(|tx| tx.mint_own_link())?;
        Ok(sign_in_link(call, &token))
    });
    routes.add(endpoints::LIST_LINKS, |call, _, _, _| call.read(|tx| tx.unused_links()));
    routes.add(endpoints::REVOKE_LINK, |call, id, _, _| call.write(move |tx| tx.revoke_link(&id)));
    routes.add(endpoints::ADD_USER, |call, _, _, person| {
        let token = call.write(move |tx| tx.mint_link(&person))?;
        Ok(sign_in_link(call, &token))
    });
    routes.add(endpoints::REMOVE_USER, |call, name, _, _| {
        call.write(move |tx| tx.remove_user(&name))
    });
    routes.add(endpoints::GET_IDENTITY, |call, _, _, _| call.read(|tx| Ok(tx.identity())));
    routes.add(endpoints::LIST_KEYS, |call, _, _, _| call.read(|tx| tx.keys()));
    routes.add(endpoints::CREATE_KEY, |call, _, _, new| call.write(move |tx| tx.mint_key(&new)));
    routes.add(endpoints::REVOKE_KEY, |call, id, _, _| call.write(move |tx| tx.revoke_key(id)));
}

fn open_session(call: &Call, token: String) -> Result<BrowserSession> {
    check_token(call, &token)?;
    let (cookie, session) = call.write(move |tx| tx.open_session(&token))?;
    call.add_response_header("Set-Cookie", session_cookie(&cookie, call.public_url));
    Ok(session)
}

/// Turns a wrong token away before it can take up the writer's time.
fn check_token(call: &Call, token: &str) -> Result<()> {
    call.read(|tx| tx.link(token))?;
    Ok(())
}

fn sign_in_link(call: &Call, token: &str) -> SignInLink {
    SignInLink { link: format!("{}/join/{token}", call.public_url) }
}
