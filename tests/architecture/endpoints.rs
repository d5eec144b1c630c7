//! The API is described once, in `src/model/api/endpoints`, and everything else goes through that.

use regex::Regex;

use super::{files, folder};

/// The method and the path of each endpoint that is described.
fn described() -> Vec<(String, String)> {
    let description = Regex::new(r#"Endpoint::(\w+)\(\s*"([^"]+)""#).unwrap();
    let mut endpoints = Vec::new();
    for (path, code) in files(&folder("src/model/api/endpoints"), "rs") {
        let before = endpoints.len();
        for found in description.captures_iter(&code) {
            endpoints.push((found[1].to_uppercase(), found[2].to_owned()));
        }
        let constants = code.matches("pub const ").count();
        assert_eq!(endpoints.len() - before, constants, "not all of {path:?} was recognised");
    }
    assert!(endpoints.contains(&("POST".to_owned(), "/api/cards/{ref}/move".to_owned())));
    endpoints
}

#[test]
fn each_described_endpoint_has_one_route() {
    for (method, path) in described() {
        let routes = relay::server::routes().filter(|it| it.method == method && it.path == path);
        assert_eq!(routes.count(), 1, "{method} {path} needs one handler in src/server/routes");
    }
}

#[test]
fn each_route_of_the_api_is_described() {
    let described = described();
    for route in relay::server::routes().filter(|route| route.path.starts_with("/api/")) {
        let endpoint = (route.method.to_owned(), route.path.to_owned());
        assert!(described.contains(&endpoint), "{endpoint:?} is not in src/model/api/endpoints");
    }
}

#[test]
fn no_form_spells_its_request_out() {
    let spelled_out = Regex::new(r#""(POST|PUT|PATCH|DELETE) "#).unwrap();
    assert!(spelled_out.is_match(r#"form data-api="POST /api/cards" {}"#));
    for (path, code) in files(&folder("src/web"), "rs") {
        assert!(!spelled_out.is_match(&code), "{path:?} should name an endpoint instead");
    }
}
