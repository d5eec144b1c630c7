//! A JSON list of issues, as `gh issue list` prints it or a person writes it.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use super::options::ReadOptions;
use super::parsed::{ParsedCards, non_blank};
use super::words;
use crate::model::api::requests::ImportedCard;
use crate::model::card::source::{CardSource, SourceItem};
use crate::model::input::document;
use crate::model::text::one_line;

pub const COMMAND: &str = "gh issue list --limit 10000 --json title,body,labels,url";

/// How many issues `gh` lists if it is given no `--limit`.
const DEFAULT_LIMIT_OF_GH: usize = 30;

#[derive(Deserialize)]
struct Issue {
    title: String,
    body: Option<String>,
    description: Option<String>,
    tag: Option<String>,
    labels: Option<Vec<Label>>,
    url: Option<String>,
    /// The issue's page, in GitHub's REST API. There `url` is an address in the API.
    html_url: Option<String>,
    number: Option<u64>,
    state: Option<String>,
    status: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a label's name, or an object that has one")]
enum Label {
    Name(String),
    Object { name: String },
}

pub fn read(json: Value, options: &ReadOptions) -> Result<ParsedCards, String> {
    let issues: Vec<Issue> = document::from_value(json)
        .map_err(|reason| format!("{reason}. Make it with `{COMMAND}`"))?;
    let mut parsed = ParsedCards::default();
    let mut finished = Vec::new();
    let mut names = HashSet::new();
    let mut untitled = Vec::new();
    for (index, issue) in issues.iter().enumerate() {
        let mut states = issue.state.iter().chain(&issue.status);
        match states.find(|state| words::is_finished(state) || options.leaves_out(state)) {
            Some(state) => finished.push(state.to_lowercase()),
            None if issue.title.trim().is_empty() => untitled.push((index + 1).to_string()),
            None => parsed.cards.push(issue.card(&mut names)),
        }
    }
    parsed.note_incomplete("item", &untitled, "title");
    parsed.note_finished("finished issue", &finished);
    if issues.len() == DEFAULT_LIMIT_OF_GH && issues.iter().all(|issue| issue.url.is_some()) {
        parsed.notes.push(format!(
            "The file has {DEFAULT_LIMIT_OF_GH} issues, which is where `gh` stops unless it is \
             given --limit. To get them all, use `{COMMAND}`."
        ));
    }
    Ok(parsed)
}

impl Issue {
    /// `names` has what the earlier issues with no address are known by.
    fn card(&self, names: &mut HashSet<String>) -> ImportedCard {
        let title = one_line(&self.title);
        let text = self.body.as_ref().or(self.description.as_ref());
        let body = text.map(|text| text.replace("\r\n", "\n")).unwrap_or_default();
        let first_label = self.labels.iter().flatten().find_map(|label| match label {
            Label::Name(name) | Label::Object { name } => non_blank(name),
        });
        let tag = self.tag.as_deref().and_then(non_blank).or(first_label);
        let mut card = ImportedCard { title: title.clone(), tag, ..ImportedCard::default() };
        let Some(url) = self.html_url.as_ref().or(self.url.as_ref()) else {
            // A number alone could be any repository's.
            let mut name = format!("{} {title}", self.number.unwrap_or_default());
            if !names.insert(name.clone()) {
                name += &format!(" {}", one_line(&body));
            }
            return ImportedCard { description: non_blank(&body), source: Some(name), ..card };
        };
        card.source = self.url.clone().or(Some(url.clone()));
        if let Some(item) = SourceItem::github_issue(url, &title, &body) {
            card.description = item.description;
            card.item = Some(item.source);
        } else {
            card.description = non_blank(&format!("{}\n\nFrom {url}", body.trim()));
            card.item = source_at(url);
        }
        // A list that was made without the bodies must not clear those that the cards have.
        if text.is_none() {
            card.description = None;
        }
        card
    }
}

/// The source for an issue that is not GitHub's.
fn source_at(url: &str) -> Option<CardSource> {
    let (_, address) = url.split_once("://")?;
    Some(CardSource {
        identity: format!("url:{address}"),
        key: address.to_owned(),
        url: Some(url.to_owned()),
    })
}
