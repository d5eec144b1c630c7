//! `relay login`: checks a key or redeems a link, and stores the key.

use std::io::IsTerminal;

use anyhow::{Result, ensure};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use crate::client::Client;
use crate::client::address::Address;
use crate::client::logins::{self, Login};
use crate::model::api::endpoints;
use crate::model::api::requests::SignIn;
use crate::model::api::views::Identity;
use crate::model::board::access::Role;

/// Signs this machine in, by a link to join or by a board's address and a key. The key `-`, or none,
/// is read from standard input.
pub fn login(url: &str, key: Option<String>, allow_http: bool) -> Result<Identity> {
    let (url, token) = match url.split_once("/join/") {
        Some((url, token)) => (url, Some(token)),
        None => (url, None),
    };
    let url = Address::parse(url)?;
    url.check_exposure(allow_http)?;
    let key = match (token, key) {
        (Some(token), _) => redeem(&url, token)?,
        (None, Some(key)) if key != "-" => key,
        (None, _) => read_key("Paste your key (it is not shown): ")?,
    };
    let key = checked_key(&key)?;
    let identity = Client::new(url.clone(), key.clone()).call(endpoints::GET_IDENTITY)?;
    logins::store(Login { allow_http: url.is_exposed(), url, key, clone_id: None })?;
    Ok(identity)
}

/// Signs a person in for one command, if this client has a runner's key. Nothing is stored, since the
/// runner reads the same logins.
pub fn as_a_person(client: &Client) -> Result<Option<Client>> {
    if client.call(endpoints::GET_IDENTITY)?.role != Some(Role::Runner) {
        return Ok(None);
    }
    let cause = "This machine is signed in as a runner, and only a person can do this. Do not run \
                 `relay login` here, which would replace the runner's key.";
    ensure!(
        std::io::stdin().is_terminal(),
        "{cause} Run this at a terminal, where it asks for your key, or with your own key in \
         RELAY_API_KEY."
    );
    eprintln!(
        "{cause}\nYour own key is in ~/.config/relay/logins.json on the machine where you signed in, \
         and an admin can make you another with `relay key create YOUR-NAME`."
    );
    let key = checked_key(&read_key("Paste your key (it is not shown or stored): ")?)?;
    Ok(Some(Client::new(client.address().clone(), key)))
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

/// Opens a link, if a person is at the terminal. The caller prints it too, for a machine with no
/// browser.
pub fn open_in_a_browser(link: &str) {
    if std::io::stdout().is_terminal()
        && let Err(error) = open::that_detached(link)
    {
        log::debug!("No browser could be opened: {error}");
    }
}

/// A key as it was given, without the space around it.
fn checked_key(key: &str) -> Result<String> {
    let key = key.trim().to_owned();
    ensure!(
        !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()),
        "That is not a key. An admin makes one with `relay key create NAME`; give it here on \
         standard input."
    );
    Ok(key)
}

/// Trades a link's token for a key.
fn redeem(url: &Address, token: &str) -> Result<String> {
    let request = SignIn { token: token.trim().to_owned() };
    let client = Client::new(url.clone(), String::new());
    Ok(client.call(endpoints::SIGN_IN.body(&request))?.key)
}

/// Reads a line of standard input. A terminal does not show it.
fn read_key(prompt: &str) -> Result<String> {
    let input = std::io::stdin();
    let mut key = String::new();
    if !input.is_terminal() {
        input.read_line(&mut key)?;
        return Ok(key);
    }
    let usual = tcgetattr(&input)?;
    let mut silent = usual.clone();
    silent.local_modes = (silent.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
    tcsetattr(&input, OptionalActions::Now, &silent)?;
    eprint!("{prompt}");
    let read = input.read_line(&mut key);
    tcsetattr(&input, OptionalActions::Now, &usual)?;
    read?;
    Ok(key)
}
