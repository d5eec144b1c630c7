//! The JSON of `gh issue list`.

use serde::Deserialize;

use super::parsed::{ParsedCards, non_blank};
use crate::model::api::requests::ImportedCard;
use crate::model::input::document;
use crate::model::text::{self, one_line};

pub const COMMAND: &str = "gh issue list --json title,body,labels,url";

/// One issue, as `gh` prints it.
#[derive(Deserialize)]
struct GitHubIssue {
    title: String,
    body: Option<String>,
    labels: Option<Vec<IssueLabel>>,
    url: Option<String>,
    number: Option<u64>,
    state: Option<String>,
}

/// One of an issue's labels.
#[derive(Deserialize)]
struct IssueLabel {
    name: String,
}

pub fn read(text: &str) -> Result<ParsedCards, String> {
    let json = document::parse_json(text.as_bytes())?;
    let issues: Vec<GitHubIssue> = document::from_value(json)
        .map_err(|reason| format!("{reason}. Make it with `{COMMAND}`"))?;
    let mut parsed = ParsedCards::default();
    let mut closed = 0;
    for issue in issues {
        if issue.state.as_ref().is_some_and(|state| state.eq_ignore_ascii_case("closed")) {
            closed += 1;
        } else {
            parsed.cards.push(card(issue));
        }
    }
    if closed > 0 {
        parsed.left_out.push(format!("Left out {}.", text::count(closed, "closed issue")));
    }
    Ok(parsed)
}

fn card(issue: GitHubIssue) -> ImportedCard {
    let title = one_line(&issue.title);
    let body = issue.body.unwrap_or_default().replace("\r\n", "\n");
    let mut description = body.trim().to_owned();
    if let Some(url) = &issue.url {
        description += &format!("\n\nFrom {url}");
    }
    let labels = issue.labels.unwrap_or_default();
    let source = match issue.url {
        Some(url) => url,
        // A number alone could be any repository's.
        None => format!("{} {title}", issue.number.unwrap_or_default()),
    };
    ImportedCard {
        title,
        description: non_blank(&description),
        tag: labels.first().and_then(|label| non_blank(&label.name)),
        source: Some(source),
        ..ImportedCard::default()
    }
}
