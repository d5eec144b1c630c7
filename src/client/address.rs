//! Where a board is, and whether a key may be sent there.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use crate::model::text;

/// Where a board is: an `http` or `https` URL with no closing slash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address(String);

impl Address {
    pub fn parse(text: &str) -> Result<Address> {
        if let Ok(uri) = text.trim().parse::<Uri>()
            && let Some(scheme @ ("http" | "https")) = uri.scheme_str()
            && let Some(authority) = uri.authority()
            && !authority.as_str().contains('@')
            && uri.query().is_none()
        {
            let authority = authority.as_str().to_ascii_lowercase();
            let path = uri.path().trim_end_matches('/');
            return Ok(Address(format!("{scheme}://{authority}{path}")));
        }
        bail!("{text:?} is not a board's address. Write it like http://127.0.0.1:7878.")
    }

    /// How this machine reaches its own listener.
    pub fn of_listener(mut listener: SocketAddr) -> Address {
        if listener.ip().is_unspecified() {
            listener.set_ip(match listener {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        Address(format!("http://{listener}"))
    }

    pub fn is_loopback(&self) -> bool {
        let Ok(uri) = self.0.parse::<Uri>() else { return false };
        uri.host().is_some_and(text::is_loopback)
    }

    /// Whether others on the network could read a key on its way there.
    pub fn is_exposed(&self) -> bool {
        self.0.starts_with("http:") && !self.is_loopback()
    }

    /// Refuses an exposed address, unless the person has allowed that.
    pub fn check_exposure(&self, allowed_at_login: bool) -> Result<()> {
        let allowed_now = std::env::var("RELAY_ALLOW_HTTP").is_ok_and(|value| value == "1");
        if self.is_exposed() && !allowed_at_login && !allowed_now {
            bail!(
                "{self} is plain http to another machine, where your key could be read on the \
                 way. Use https, or on a private network, `relay login --allow-http` or \
                 RELAY_ALLOW_HTTP=1."
            );
        }
        Ok(())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_http_to_another_machine_is_exposed() {
        for (text, is_exposed) in [
            ("http://127.0.0.1:7878/", false),
            ("http://LOCALHOST", false),
            ("http://[::1]:1", false),
            ("https://board.example", false),
            ("http://board.example", true),
            ("http://127.0.0.1.example", true),
        ] {
            assert_eq!(Address::parse(text).unwrap().is_exposed(), is_exposed, "{text}");
        }
        for text in ["board.example", "ftp://x", "http://localhost@board.example", ""] {
            assert!(Address::parse(text).is_err(), "{text}");
        }
    }
}
