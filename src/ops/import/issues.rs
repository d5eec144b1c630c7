//! The JSON of `gh issue list`.

use serde::Deserialize;

use super::{Reading, filled};
use crate::model::api::requests::ImportedCard;
use crate::model::input::document;
use crate::model::text::{self, one_line};

pub const COMMAND: &str = "gh issue list --json title,body,labels,url";

#[derive(Deserialize)]
struct Issue {
    title: String,
    body: Option<String>,
    labels: Option<Vec<Label>>,
    url: Option<String>,
    number: Option<u64>,
    state: Option<String>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

pub fn read(text: &str) -> Result<Reading, String> {
    let issues: Vec<Issue> = document::from_value(document::parse_json(text.as_bytes())?)
        .map_err(|reason| format!("{reason}. Make it with `{COMMAND}`"))?;
    let (closed, open): (Vec<_>, Vec<_>) = issues.into_iter().partition(|issue| {
        issue.state.as_ref().is_some_and(|state| state.eq_ignore_ascii_case("closed"))
    });
    let left_out = (!closed.is_empty())
        .then(|| format!("Left out {}.", text::count(closed.len(), "closed issue")));
    Ok(Reading {
        cards: open.into_iter().map(card).collect(),
        left_out: left_out.into_iter().collect(),
    })
}

fn card(Issue { title, body, labels, url, number, .. }: Issue) -> ImportedCard {
    let title = one_line(&title);
    let body = body.unwrap_or_default().replace("\r\n", "\n");
    let origin = url.as_ref().map(|url| format!("From {url}")).unwrap_or_default();
    ImportedCard {
        description: filled(&format!("{}\n\n{origin}", body.trim())),
        tag: labels.into_iter().flatten().next().and_then(|label| filled(&label.name)),
        // A number alone could be any repository's.
        source: Some(url.unwrap_or_else(|| format!("{} {title}", number.unwrap_or_default()))),
        title,
        ..ImportedCard::default()
    }
}
