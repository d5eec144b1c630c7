//! What a delivery of GitHub's webhook says about who labelled an issue.

use serde_json::Value;

/// Who gave an issue its label.
#[derive(Debug, PartialEq)]
pub enum Labeller {
    /// The repository is that person's own.
    Owner,
    /// An app, or an account that the delivery does not name. An app may act on a stranger's words.
    NoPerson,
    /// Only GitHub's API can tell whether this account has write access.
    Unchecked(String),
}

/// Who labelled the issue, if the delivery is about a label.
pub fn labeller(body: &Value) -> Option<Labeller> {
    if body["action"] != "labeled" {
        return None;
    }
    let sender = &body["sender"];
    Some(match sender["login"].as_str() {
        Some(_) if sender["type"] == "Bot" => Labeller::NoPerson,
        Some(login) if body["repository"]["owner"]["login"] == login => Labeller::Owner,
        Some(login) => Labeller::Unchecked(login.to_owned()),
        None => Labeller::NoPerson,
    })
}

/// The label that a delivery is about, if any.
pub fn label(body: &Value) -> Option<&str> {
    body["label"]["name"].as_str()
}

/// The web address of the issue that a delivery is about, if any.
pub fn issue_url(body: &Value) -> Option<&str> {
    body["issue"]["html_url"].as_str()
}
