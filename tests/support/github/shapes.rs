//! The objects that many of GitHub's replies hold.

use serde_json::{Value, json};

pub const API: &str = "http://api.github.localhost";
/// The repository in the API, and on the web.
pub const REPO_API: &str = "http://api.github.localhost/repos/acme/shop";
pub const REPO_PAGE: &str = "http://github.localhost/acme/shop";
/// The time of whatever no test looks at the time of.
pub const LONG_AGO: &str = "2026-01-02T03:04:05Z";

const USER_LINKS: &str = "avatar followers following gists starred subscriptions organizations repos events \
     received_events";

const REPOSITORY_LINKS: &str = "archive assignees blobs branches collaborators comments commits \
    compare contents contributors deployments downloads events forks git_commits git_refs git_tags \
    hooks issue_comment issue_events issues keys labels languages merges milestones notifications \
    pulls releases stargazers statuses subscribers subscription tags teams trees";

/// One object with the fields of two.
pub fn merged(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// A field `NAME_url` for each of some names, which leads below `url`.
pub fn links(url: &str, names: &str) -> Value {
    let link = |name| (format!("{name}_url"), json!(format!("{url}/{name}")));
    Value::Object(names.split_whitespace().map(link).collect())
}

/// An account. One whose name ends in `[bot]` is an app's.
pub fn user(login: &str) -> Value {
    let name = relay::model::text::segment(login);
    let url = format!("{API}/users/{name}");
    let id = u32::from_str_radix(&relay::model::text::digest(login)[..7], 16).unwrap();
    let fields = json!({
        "login": login,
        "id": id,
        "node_id": format!("U_{id}"),
        "gravatar_id": "",
        "url": url,
        "html_url": format!("http://github.localhost/{name}"),
        "type": if login.ends_with("[bot]") { "Bot" } else { "User" },
        "site_admin": false,
    });
    merged(fields, links(&url, USER_LINKS))
}

/// An account with its public profile.
pub fn profile(login: &str) -> Value {
    let fields = json!({
        "user_view_type": "public",
        "name": null, "company": null, "blog": "", "location": null, "email": null,
        "hireable": null, "bio": null,
        "public_repos": 0, "public_gists": 0, "followers": 0, "following": 0,
        "created_at": LONG_AGO, "updated_at": LONG_AGO,
    });
    merged(user(login), fields)
}

/// The repository, as a status or a workflow run names it.
pub fn minimal_repository() -> Value {
    let fields = json!({
        "id": 1, "node_id": "R_1", "name": "shop", "full_name": "acme/shop", "owner": user("acme"),
        "private": false, "fork": false, "description": null, "url": REPO_API, "html_url": REPO_PAGE,
    });
    merged(fields, links(REPO_API, REPOSITORY_LINKS))
}

/// The repository, as a pull request holds it, after so many pushes.
pub fn repository(pushes: i64) -> Value {
    let first_push: jiff::Timestamp = LONG_AGO.parse().unwrap();
    let fields = json!({
        "default_branch": "main", "license": null, "homepage": null, "language": null,
        "mirror_url": null, "archived": false, "disabled": false, "size": 1,
        "forks": 0, "forks_count": 0, "watchers": 0, "watchers_count": 0, "stargazers_count": 0,
        "open_issues": 0, "open_issues_count": 0,
        "has_issues": true, "has_projects": false, "has_wiki": false, "has_pages": false,
        "has_downloads": false,
        "created_at": LONG_AGO, "updated_at": LONG_AGO,
        "pushed_at": first_push + jiff::SignedDuration::from_secs(pushes),
    });
    merged(merged(minimal_repository(), fields), links(REPO_PAGE, "git ssh clone svn"))
}
