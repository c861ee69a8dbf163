//! What the link and sessions share: how a message is written, and a refusal.

use serde::{Deserialize, Serialize};

use crate::text::Text;

/// Declares a message type: an enum, written as an object with one field, that reads other fields as `None`.
macro_rules! messages {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $key:literal: $variant:ident($payload:ty),)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Serialize)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $key)] $variant($payload),)*
        }

        impl $name {
            /// Reads a message. One of a type that this release does not know is `None`.
            pub fn decode(text: &str) -> Result<Option<Self>, Text> {
                #[derive(Deserialize)]
                #[serde(expecting = "a JSON object")]
                #[allow(non_snake_case)]
                struct Envelope {
                    $(#[serde(rename = $key)] $variant: Option<$payload>,)*
                }
                let envelope: Envelope = serde_json::from_str(text).map_err(|it| $crate::text::json_error(&it))?;
                Ok(None$(.or(envelope.$variant.map(Self::$variant)))*)
            }

            /// Writes a message.
            pub fn encode(&self) -> String {
                serde_json::to_string(self).expect("messages have only string keys")
            }
        }
    };
}
pub(crate) use messages;

/// Why an aggregator ends a link, or why a session is refused or cut short.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// A stable code.
    pub code: Text,
    /// The cause and the likely fix.
    pub message: String,
}

impl Refusal {
    /// Makes one.
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code: Text::new_static(code), message: message.into() }
    }
}
