//! Reads issues through GraphQL. Only that API tells who last edited an issue's body, and it gives
//! many issues with their labels and comments for one request.

use serde::Deserialize;
use serde_json::json;

use super::api::GitHub;
use super::error::{Error, Result};
use crate::model::api::lenient;
use crate::model::ids::CommitId;
use crate::model::time::Time;

const QUERY: &str = include_str!("issues.graphql");
const PATH: &str = "graphql";
/// GitHub takes no comment on an issue after its 2,500th.
const COMMENT_PAGES_MAX: usize = 30;

/// An issue, as the query gives it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct IssueNode {
    pub id: String,
    pub number: u32,
    pub url: String,
    pub title: String,
    pub body: String,
    pub closed: bool,
    pub updated_at: Time,
    pub last_edited_at: Option<Time>,
    repository: Repository,
    pub author: Option<Actor>,
    pub editor: Option<Actor>,
    pub labels: Option<Connection<Label>>,
    pub labellings: Connection<Event>,
    pub renamings: Connection<Event>,
    pub closings: Connection<Event>,
    pub comments: Connection<CommentNode>,
}

/// A person, an app or an organisation. A deleted account is null where one of these would be.
#[derive(Deserialize)]
pub(super) struct Actor {
    #[serde(rename = "__typename")]
    pub kind: String,
    pub login: String,
}

/// One page of a list, oldest first.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Connection<T> {
    nodes: Vec<Option<T>>,
    page_info: Option<PageInfo>,
}

/// A label, by its present name.
#[derive(Deserialize)]
pub(super) struct Label {
    pub name: String,
}

/// Something that was done to an issue.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Event {
    pub created_at: Time,
    pub actor: Option<Actor>,
    pub label: Option<Label>,
    pub closer: Option<Closer>,
}

/// The commit or the pull request that closed an issue.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Closer {
    #[serde(deserialize_with = "lenient::commit_id")]
    pub oid: Option<CommitId>,
    pub message: Option<String>,
    pub head_ref_name: Option<String>,
    pub is_cross_repository: bool,
    pub merge_commit: Option<Box<Closer>>,
}

/// A comment, as the query gives it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CommentNode {
    /// The id by which the REST API knows it.
    pub full_database_id: String,
    pub body: String,
    pub viewer_did_author: bool,
    pub author: Option<Actor>,
}

/// Where a page lies in its list.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_previous_page: bool,
    start_cursor: Option<String>,
}

/// A repository, by the id that outlives its name.
#[derive(Deserialize, PartialEq)]
struct Repository {
    id: String,
}

/// A reply of the GraphQL API, which may have both data and errors.
#[derive(Deserialize)]
struct Answer {
    #[serde(default)]
    data: serde_json::Value,
    #[serde(default)]
    errors: Vec<QueryError>,
}

/// What the query asks for.
#[derive(Deserialize)]
struct Data {
    repository: Repository,
    nodes: Vec<Option<IssueNode>>,
}

/// Why a field of the data is null, or all of it.
#[derive(Deserialize)]
struct QueryError {
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    path: Vec<serde_json::Value>,
    message: String,
}

impl<T> Connection<T> {
    pub fn items(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.nodes.iter().flatten()
    }

    fn cursor_of_earlier_items(&self) -> Option<String> {
        self.page_info.as_ref().filter(|page| page.has_previous_page)?.start_cursor.clone()
    }
}

impl QueryError {
    /// Whether the rest of the reply can be relied on. Any other error leaves a null that would be
    /// taken for a deleted issue or account.
    fn is_harmless(&self) -> bool {
        let is_a_missing_issue = self.kind.as_deref() == Some("NOT_FOUND")
            && matches!(&self.path[..], [field, _] if field == "nodes");
        // A token that may read issues need not be able to read what closed one.
        is_a_missing_issue || self.path.iter().any(|field| field == "closer")
    }
}

/// The issues with these ids, each with all of its comments. One that is no longer in the repository
/// is `None`.
pub(super) fn read(github: &GitHub, ids: &[&str]) -> Result<Vec<Option<IssueNode>>> {
    let mut issues = query_in_parts(github, ids)?;
    for issue in issues.iter_mut().flatten() {
        for _ in 1..COMMENT_PAGES_MAX {
            let Some(cursor) = issue.comments.cursor_of_earlier_items() else { break };
            let Some(mut earlier) = query(github, &[&issue.id], Some(&cursor))?.remove(0) else {
                break;
            };
            earlier.comments.nodes.append(&mut issue.comments.nodes);
            issue.comments = earlier.comments;
        }
    }
    Ok(issues)
}

/// Asks for half as many at a time if a query fails, as one does that takes GitHub too long.
fn query_in_parts(github: &GitHub, ids: &[&str]) -> Result<Vec<Option<IssueNode>>> {
    match query(github, ids, None) {
        Err(Error::ServerError { .. } | Error::Unreadable { .. }) if ids.len() > 1 => {
            let (first, second) = ids.split_at(ids.len() / 2);
            let mut issues = query_in_parts(github, first)?;
            issues.extend(query_in_parts(github, second)?);
            Ok(issues)
        }
        result => result,
    }
}

fn query(github: &GitHub, ids: &[&str], before: Option<&str>) -> Result<Vec<Option<IssueNode>>> {
    let address = &github.repository;
    let variables =
        json!({"owner": address.owner(), "name": address.name(), "ids": ids, "before": before});
    let answer: Answer =
        github.post(PATH, &json!({"query": QUERY, "variables": variables}))?.json()?;
    let unreadable = |reason: String| Error::Unreadable { path: PATH.to_owned(), reason };
    if let Some(error) = answer.errors.into_iter().find(|error| !error.is_harmless()) {
        let message = error.message.trim_end_matches('.').to_owned();
        return Err(match error.kind.as_deref() {
            Some("FORBIDDEN") => Error::Forbidden { path: PATH.to_owned(), message, needs: None },
            _ => unreadable(message + "."),
        });
    }
    let Data { repository, nodes } =
        Data::deserialize(answer.data).map_err(|error| unreadable(error.to_string()))?;
    if nodes.len() != ids.len() {
        return Err(unreadable(format!("it has {} issues for {} ids", nodes.len(), ids.len())));
    }
    let if_it_is_here = |node: Option<IssueNode>| node.filter(|node| node.repository == repository);
    Ok(nodes.into_iter().map(if_it_is_here).collect())
}
