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
