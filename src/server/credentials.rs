//! Who is calling: a key or token in `Authorization`, or a browser's session.
//!
//! A cookie goes to every port of its host, where agents' dev servers run too. So the cookie alone
//! only reads. A write also needs `Relay-Proof`, which the browser keeps for this origin alone.

use cookie::{Cookie, SameSite};

use crate::board::{Board, Result, SESSION_LIFETIME};
use crate::model::board::access::{Caller, SESSION_COOKIE_PREFIX};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::text;

/// The header that only the board's own pages send.
pub const PROOF_HEADER: &str = "Relay-Proof";

/// What a request's headers say of who sent it.
pub struct Credentials {
    authorization: Option<String>,
    /// The values of its session cookies. Other boards on the same host get theirs sent here too.
    pub sessions: Vec<String>,
    /// `None` for a request that only reads.
    proof: Option<String>,
}

impl Credentials {
    pub fn read(method: &str, header: impl Fn(&'static str) -> Option<String>) -> Credentials {
        let sessions = Cookie::split_parse(header("Cookie").unwrap_or_default())
            .flatten()
            .filter(|cookie| cookie.name().starts_with(SESSION_COOKIE_PREFIX))
            .map(|cookie| cookie.value().to_owned())
            .collect();
        let proof =
            if only_reads(method) { None } else { Some(header(PROOF_HEADER).unwrap_or_default()) };
        Credentials { authorization: header("Authorization"), sessions, proof }
    }

    pub fn caller(&self, board: &Board) -> Result<Caller> {
        if let Some(secret) = self.bearer_secret() {
            return board.authenticate(secret);
        }
        if !self.sessions.is_empty() {
            return board.authenticate_browser(&self.sessions, self.proof.as_deref());
        }
        let message =
            "This needs a key. Send `Authorization: Bearer KEY`, or run `relay login URL`.";
        Err(RefusalCode::Unauthorized.because(message).into())
    }

    fn bearer_secret(&self) -> Option<&str> {
        let (scheme, secret) = self.authorization.as_ref()?.split_once(' ')?;
        if scheme.eq_ignore_ascii_case("Bearer") { Some(secret.trim()) } else { None }
    }
}

/// Refuses a write from another site's page. Browsers name the origin, and other programs do not.
pub fn check_origin(
    method: &str,
    header: impl Fn(&'static str) -> Option<String>,
    public_url: &str,
) -> std::result::Result<(), Refusal> {
    let Some(origin) = header("Origin") else { return Ok(()) };
    let host = origin.split_once("://").map(|(_, host)| host);
    if only_reads(method) || origin == public_url || host == header("Host").as_deref() {
        return Ok(());
    }
    Err(RefusalCode::Forbidden.because(format!(
        "A page at {origin} may not change this board. If that is its address, start it with \
         --public-url."
    )))
}

/// Makes the value of the `Set-Cookie` header that signs a browser in.
pub fn session_cookie(session: &str, public_url: &str) -> String {
    let name = format!("{SESSION_COOKIE_PREFIX}{}", &text::digest(public_url)[..8]);
    let lifetime = cookie::time::Duration::seconds(SESSION_LIFETIME.as_secs() as i64);
    Cookie::build((name, session))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(public_url.starts_with("https:"))
        .max_age(lifetime)
        .to_string()
}

fn only_reads(method: &str) -> bool {
    matches!(method, "GET" | "HEAD")
}
