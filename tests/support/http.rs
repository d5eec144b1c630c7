//! The API as any program sees it, without Relay's own client.

use serde_json::Value;

/// A daemon's address, and the key that requests to it carry.
#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub key: Option<String>,
}

/// A reply. A body that is not JSON is kept as a string.
pub struct Reply {
    pub status: u16,
    pub body: Value,
    pub headers: ureq::http::HeaderMap,
}

/// An HTTP client that uses no proxy, and takes any status as an answer.
pub fn agent() -> ureq::Agent {
    ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent()
}

impl Api {
    /// The same daemon with another key, or with none if `key` is null.
    pub fn with_key(&self, key: &Value) -> Api {
        Api { url: self.url.clone(), key: key.as_str().map(str::to_owned) }
    }

    /// Sends a JSON body, or none if `body` is null.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Reply {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.call_with(method, path, &[], body)
    }

    /// Sends any body, with further headers.
    pub fn call_with(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: String,
    ) -> Reply {
        let mut request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        if let Some(key) = &self.key {
            request = request.header("Authorization", format!("Bearer {key}"));
        }
        let (head, mut body) = agent().run(request.body(body).unwrap()).unwrap().into_parts();
        let bytes = body.with_config().limit(u64::MAX).read_to_vec().unwrap();
        let text = String::from_utf8_lossy(&bytes);
        Reply {
            status: head.status.as_u16(),
            body: serde_json::from_str(&text).unwrap_or(text.into()),
            headers: head.headers,
        }
    }

    /// The data of a request that must succeed.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, &Value::Null).data()
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.call("POST", path, &body)
    }

    /// Sends a signed delivery to a trigger, as GitHub would.
    pub fn deliver(&self, hook: &Value, event: &str, id: &str, body: &str) -> Reply {
        let signature = relay::model::webhooks::signing::sign(
            hook["secret"].as_str().unwrap(),
            body.as_bytes(),
        );
        let headers = [
            ("X-Hub-Signature-256", signature.as_str()),
            ("X-GitHub-Event", event),
            ("X-GitHub-Delivery", id),
        ];
        let sender = Api { url: hook["url"].as_str().unwrap().to_owned(), key: None };
        sender.call_with("POST", "", &headers, body.to_owned())
    }

    pub fn patch(&self, path: &str, body: Value) -> Reply {
        self.call("PATCH", path, &body)
    }
}

impl Reply {
    /// Checks that it is a success, and returns its data.
    #[track_caller]
    pub fn data(self) -> Value {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.body);
        self.body.get("data").cloned().unwrap_or(self.body)
    }

    /// Checks that it is this refusal, and returns its message.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> String {
        assert_eq!(self.status, status, "{}", self.body);
        assert_eq!(self.body["error"]["code"].as_str(), Some(code), "{}", self.body);
        self.body["error"]["message"].as_str().unwrap().to_owned()
    }
}
