//! The claims of an issuer's token.

use std::sync::Arc;

use adsum_model::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// A token is sent in a header, and the usual proxies take none longer.
const MAX_TOKEN_BYTES: usize = 32 << 10;

/// What a token says of its bearer.
#[derive(Clone, Debug)]
pub(crate) struct Claims(Arc<Value>);

impl Serialize for Claims {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Claims {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Value::deserialize(from).map(|claims| Self(claims.into()))
    }
}

/// A number or a truth value is compared as it is written.
pub(crate) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}

impl Claims {
    /// The claims as the secret states them, still unverified; `None` if it is no issuer's token at all.
    pub(crate) fn said_by(secret: &str) -> Option<Self> {
        let claims = jsonwebtoken::dangerous::insecure_decode_claims::<Self>(secret).ok();
        claims.filter(|it| secret.len() <= MAX_TOKEN_BYTES && !it.issuer().is_empty())
    }

    pub(crate) fn issuer(&self) -> &str {
        self.0["iss"].as_str().unwrap_or_default()
    }

    /// A name that starts with `/` leads into nested claims.
    pub(crate) fn values(&self, name: &str) -> Vec<String> {
        // Some issuers let anyone give any address.
        if name.trim_start_matches('/') == "email"
            && self.has("email_verified")
            && self.values("email_verified") != ["true"]
        {
            return Vec::new();
        }
        match if name.starts_with('/') { self.0.pointer(name) } else { self.0.get(name) } {
            Some(Value::Array(values)) => values.iter().filter_map(scalar).collect(),
            value => Vec::from_iter(value.and_then(scalar)),
        }
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        self.values(name).into_iter().next().filter(|text| !text.trim().is_empty())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        !self.0[name].is_null()
    }

    pub(crate) fn time(&self, name: &str) -> Option<Timestamp> {
        self.0[name].as_f64().map(|seconds| Timestamp::from_millis((seconds * 1_000.0) as i64))
    }
}
