//! The item in another tracker that a card was made from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ids::CardId;
use crate::model::input::limits;
use crate::model::text;
use crate::model::vocabulary::vocabulary;

/// Which outside item a card stands for. An item has one card on the whole board.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CardSource {
    /// What tells the item from all others, such as `jira:PROJ-12` or `github:github.com/a/b/7`.
    pub identity: String,
    /// What people call it, such as `PROJ-12` or `a/b#7`.
    pub key: String,
    /// Its web page. The board keeps only an `http` or `https` address.
    #[serde(default)]
    pub url: Option<String>,
}

/// An outside item as it reads now.
///
/// A field that is `None` is not known, so the card keeps what it has. A blank one clears the card's.
#[derive(Clone, Debug)]
pub struct SourceItem {
    pub source: CardSource,
    pub title: String,
    pub description: Option<String>,
    pub acceptance_criteria: Option<String>,
    pub tag: Option<String>,
    /// People outside the team may have written it.
    pub is_untrusted: bool,
}

/// What the board keeps of a card's source.
#[derive(Clone, Debug)]
pub struct SourceRecord {
    pub card_id: CardId,
    pub source: CardSource,
    /// The digest of the item's text when it was last seen.
    pub item_digest: Option<String>,
    /// The digest of the card's text when the source last wrote it. Any other text is an edit.
    pub card_digest: Option<String>,
}

vocabulary! {
    /// What an item's present text did to its card. `work_has_begun` and `edited_here` say that the
    /// item has changed and why its card was left. They are given once for each change. `followed` says
    /// that an import has left the card to the poll that follows its issue.
    SourceOutcome {
        Created = "created",
        Updated = "updated",
        Unchanged = "unchanged",
        WorkHasBegun = "work_has_begun",
        EditedHere = "edited_here",
        Followed = "followed",
    }
}

impl CardSource {
    /// The source for an issue's web address, such as `https://github.com/a/b/issues/7`.
    pub fn github_issue(url: &str) -> Option<CardSource> {
        let address = url.strip_prefix("https://").or(url.strip_prefix("http://"))?;
        let path = address.split(['?', '#']).next()?.trim_end_matches('/');
        let [host, owner, repo, "issues", number] = path.split('/').collect::<Vec<_>>()[..] else {
            return None;
        };
        let number: u64 = number.parse().ok()?;
        Some(CardSource {
            // GitHub's names match in any case.
            identity: format!("github:{host}/{owner}/{repo}/{number}").to_lowercase(),
            key: format!("{owner}/{repo}#{number}"),
            url: Some(url.to_owned()),
        })
    }

    /// The Jira site or Linear workspace that its link names, such as `shop.atlassian.net`. A key is
    /// unique only there.
    pub fn site(&self) -> Option<String> {
        let url = self.url.as_ref()?.to_lowercase();
        let (_, address) = url.split_once("://")?;
        let key = self.key.to_lowercase();
        let (site, _) = address
            .split_once(&format!("/browse/{key}"))
            .or(address.split_once(&format!("/issue/{key}")))?;
        Some(site.to_owned())
    }

    /// For a forge's issue: what follows `Closes` in a commit or a pull request that is to close it.
    pub fn closing_reference(&self) -> Option<&str> {
        let issue = CardSource::github_issue(self.url.as_deref()?)?;
        (issue.key == self.key).then_some(&self.key)
    }
}

impl SourceItem {
    /// A GitHub issue, worded in the same way however it reaches the board.
    pub fn github_issue(url: &str, title: &str, body: &str) -> Option<SourceItem> {
        let body = body.replace("\r\n", "\n");
        let description = format!("{}\n\nFrom {url}", body.trim());
        Some(SourceItem {
            source: CardSource::github_issue(url)?,
            title: text::first_line(&text::one_line(title), limits::TITLE_CHARS - 1),
            description: Some(text::head(description.trim(), limits::TEXT_BYTES).to_owned()),
            acceptance_criteria: None,
            tag: None,
            is_untrusted: true,
        })
    }

    pub(crate) fn digest(&self) -> String {
        let fields = (&self.title, &self.description, &self.acceptance_criteria, &self.tag);
        text::digest(serde_json::json!(fields).to_string())
    }
}
