//! One request and its response, which a report shows as evidence.

use mcp_lathe::client::{RawRequest, RawResponse};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::cli::live::paint::truncated;

/// The response headers that rules look at. Others are not shown, since they may hold cookies.
const SHOWN_HEADERS: [&str; 2] = ["allow", "mcp-session-id"];
const SHOWN_BYTES: usize = 500;

#[derive(Clone)]
pub struct Exchange {
    pub request: RawRequest,
    /// The response, or the reason why none arrived.
    pub response: Result<RawResponse, String>,
    pub over_http: bool,
}

impl Exchange {
    pub fn method(&self) -> &str {
        self.request.message["method"]
            .as_str()
            .unwrap_or(&self.request.verb)
    }

    pub fn status(&self) -> Option<u16> {
        self.response.as_ref().ok()?.status
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.as_ref().ok()?.header(name)
    }

    pub fn message(&self) -> &Value {
        self.response
            .as_ref()
            .map_or(&Value::Null, |response| &response.message)
    }

    pub fn result(&self) -> Option<&Value> {
        self.message()
            .get("result")
            .filter(|result| result.is_object())
    }

    /// Whether it is this JSON-RPC error and, on HTTP, this status.
    pub fn is_error(&self, code: i64, status: u16) -> bool {
        self.message()["error"]["code"] == code && self.status().is_none_or(|found| found == status)
    }

    /// What came back, in a few words.
    pub fn outcome(&self) -> String {
        let status = self.status().map(|status| format!("HTTP {status}"));
        let content = match self.message()["error"]["code"].as_i64() {
            Some(code) => Some(format!("error {code}")),
            None => self.result().map(|_| "a result".to_owned()),
        };
        let parts = Vec::from_iter(status.into_iter().chain(content));
        if parts.is_empty() {
            "no answer".to_owned()
        } else {
            parts.join(" with ")
        }
    }

    pub fn sent(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.over_http {
            lines.push(self.request.verb.clone());
            for (name, value) in &self.request.headers {
                lines.push(format!("{name}: {value}"));
            }
        }
        if self.request.message.is_object() {
            lines.push(truncated(&self.request.message.to_string(), SHOWN_BYTES));
        }
        lines
    }

    pub fn received(&self) -> Vec<String> {
        let response = match &self.response {
            Ok(response) => response,
            Err(reason) => return reason.lines().map(str::to_owned).collect(),
        };
        let status = response.status.map(|status| format!("HTTP {status}"));
        let headers = SHOWN_HEADERS
            .iter()
            .filter_map(|name| Some(format!("{name}: {}", response.header(name)?)));
        let body =
            Some(truncated(response.body.trim(), SHOWN_BYTES)).filter(|body| !body.is_empty());
        status.into_iter().chain(headers).chain(body).collect()
    }
}

impl Serialize for Exchange {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({"sent": self.sent().join("\n"), "received": self.received().join("\n")})
            .serialize(serializer)
    }
}
