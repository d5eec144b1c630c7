//! The API as any program sees it, without Relay's own client.

use serde_json::Value;

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub key: Option<String>,
}

pub struct Reply {
    pub status: u16,
    pub body: Value,
    pub headers: ureq::http::HeaderMap,
}

impl Api {
    pub fn with_key(&self, key: &Value) -> Api {
        Api { url: self.url.clone(), key: key.as_str().map(str::to_owned) }
    }

    pub fn call(&self, method: &str, path: &str, body: &Value) -> Reply {
        self.call_with(
            method,
            path,
            &[],
            if body.is_null() { String::new() } else { body.to_string() },
        )
    }

    pub fn call_with(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: String,
    ) -> Reply {
        let mut request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let credential = self.key.as_ref().map(|key| format!("Bearer {key}"));
        for (name, value) in headers
            .iter()
            .copied()
            .chain(credential.as_deref().map(|value| ("Authorization", value)))
        {
            request = request.header(name, value);
        }
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .new_agent();
        let (head, mut body) = agent.run(request.body(body).unwrap()).unwrap().into_parts();
        let bytes = body.with_config().limit(u64::MAX).read_to_vec().unwrap();
        let text = String::from_utf8_lossy(&bytes);
        Reply {
            status: head.status.as_u16(),
            body: serde_json::from_str(&text).unwrap_or(text.into()),
            headers: head.headers,
        }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path, &Value::Null).data()
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.call("POST", path, &body)
    }

    /// As GitHub would.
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
        Api { url: hook["url"].as_str().unwrap().to_owned(), key: None }.call_with(
            "POST",
            "",
            &headers,
            body.to_owned(),
        )
    }

    pub fn patch(&self, path: &str, body: Value) -> Reply {
        self.call("PATCH", path, &body)
    }
}

impl Reply {
    #[track_caller]
    pub fn data(self) -> Value {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.body);
        self.body.get("data").cloned().unwrap_or(self.body)
    }

    /// Returns the message.
    #[track_caller]
    pub fn refused(self, status: u16, code: &str) -> String {
        assert_eq!(
            (self.status, self.body["error"]["code"].as_str()),
            (status, Some(code)),
            "{}",
            self.body
        );
        self.body["error"]["message"].as_str().unwrap().to_owned()
    }
}
