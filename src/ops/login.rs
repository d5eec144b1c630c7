//! `relay login`: checks a key or redeems a link, and stores the key.

use std::io::{BufRead, IsTerminal};

use anyhow::{Result, ensure};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use crate::client::Client;
use crate::client::address::Address;
use crate::client::logins::{self, Login};
use crate::model::api::endpoints;
use crate::model::api::requests::SignIn;
use crate::model::api::views::Identity;

pub fn login(url: &str, key: Option<String>, allow_http: bool) -> Result<Identity> {
    let (url, token) =
        url.split_once("/join/").map_or((url, None), |(url, token)| (url, Some(token)));
    let url = Address::parse(url)?;
    url.check_exposure(allow_http)?;
    let key = match (token, key) {
        (Some(token), _) => {
            let request = SignIn { token: token.trim().to_owned() };
            Client::new(url.clone(), String::new()).call(endpoints::SIGN_IN.body(&request))?.key
        }
        (None, Some(key)) if key != "-" => key,
        (None, _) => read_key()?,
    };
    let key = key.trim().to_owned();
    ensure!(
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()),
        "That is not a key. An admin makes one with `relay key create NAME`; give it here on standard input."
    );
    let identity = Client::new(url.clone(), key.clone()).call(endpoints::GET_IDENTITY)?;
    logins::store(Login { allow_http: url.is_exposed(), url, key, clone_id: None })?;
    Ok(identity)
}

/// A link that signs a browser in on this key, and goes on to the card if one is named.
pub fn browser_link(client: &Client, card_ref: Option<&str>) -> Result<String> {
    let mut query = String::new();
    if let Some(card_ref) = card_ref {
        let card = client.send(endpoints::GET_CARD.at(card_ref))?.summary().read()?;
        query = format!("?next=/cards/{}", card.card_ref);
    }
    Ok(client.call(endpoints::CREATE_OWN_LINK)?.link + &query)
}

/// Only for a person at a terminal. The link is printed too, for a machine with no browser.
pub fn open_in_a_browser(link: &str) {
    if std::io::stdout().is_terminal() {
        open::that_detached(link).ok();
    }
}

fn read_key() -> Result<String> {
    let (input, mut key) = (std::io::stdin(), String::new());
    let terminal = input.is_terminal().then(|| tcgetattr(&input)).transpose()?;
    if let Some(mut silent) = terminal.clone() {
        silent.local_modes = (silent.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        tcsetattr(&input, OptionalActions::Now, &silent)?;
        eprint!("Paste your key (it is not shown): ");
    }
    let read = input.lock().read_line(&mut key);
    terminal.map(|modes| tcsetattr(&input, OptionalActions::Now, &modes)).transpose()?;
    Ok(read.map(|_| key)?)
}
