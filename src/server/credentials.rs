//! Who is calling: a key or token in `Authorization`, or a browser's session.
//!
//! A cookie goes to every port of its host, where agents' dev servers run too. So the cookie alone
//! only reads. A write also needs `Relay-Proof`, which the browser keeps for this origin alone.

use cookie::{Cookie, SameSite};

use crate::board::{Board, Result, SESSION_LIFETIME};
use crate::model::board::access::Caller;
use crate::model::refusal::{Code, Refusal};
use crate::model::text;

const COOKIE: &str = "relay_session_";

#[derive(Default)]
pub struct Credentials {
    authorization: Option<String>,
    /// Other boards on the same host send theirs too.
    pub sessions: Vec<String>,
    /// `None` for a request that only reads.
    proof: Option<String>,
}

impl Credentials {
    pub fn read(method: &str, header: impl Fn(&'static str) -> Option<String>) -> Credentials {
        let cookies = Cookie::split_parse(header("Cookie").unwrap_or_default()).flatten();
        Credentials {
            authorization: header("Authorization"),
            sessions: cookies
                .filter(|cookie| cookie.name().starts_with(COOKIE))
                .map(|cookie| cookie.value().to_owned())
                .collect(),
            proof: (!only_reads(method)).then(|| header("Relay-Proof").unwrap_or_default()),
        }
    }

    pub fn caller(&self, board: &Board) -> Result<Caller> {
        match self.authorization.as_ref().and_then(|value| value.split_once(' ')) {
            Some((scheme, secret)) if scheme.eq_ignore_ascii_case("Bearer") => {
                board.authenticate(secret.trim())
            }
            _ if !self.sessions.is_empty() => {
                board.authenticate_browser(&self.sessions, self.proof.as_deref())
            }
            _ => {
                let how =
                    "This needs a key. Send `Authorization: Bearer KEY`, or run `relay login URL`.";
                Err(Code::Unauthorized.because(how).into())
            }
        }
    }
}

/// Browsers say where a write comes from. Other programs do not.
pub fn check_origin(
    method: &str,
    header: impl Fn(&'static str) -> Option<String>,
    public_url: &str,
) -> std::result::Result<(), Refusal> {
    let is_own = |origin: &String| {
        origin == public_url
            || origin.split_once("://").map(|(_, host)| host) == header("Host").as_deref()
    };
    match header("Origin").filter(|origin| !only_reads(method) && !is_own(origin)) {
        None => Ok(()),
        Some(origin) => Err(Code::Forbidden.because(format!("A page at {origin} may not change this board. If that is its address, start it with --public-url."))),
    }
}

pub fn session_cookie(session: &str, public_url: &str) -> String {
    let name = format!("{COOKIE}{}", text::short_sha(&text::digest(public_url)));
    let cookie = Cookie::build((name, session)).path("/").http_only(true).same_site(SameSite::Lax);
    let lifetime = cookie::time::Duration::seconds(SESSION_LIFETIME.as_secs() as i64);
    cookie.secure(public_url.starts_with("https:")).max_age(lifetime).to_string()
}

fn only_reads(method: &str) -> bool {
    ["GET", "HEAD"].contains(&method)
}
