//! Tokens, as they are asked for, issued and listed.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::Identity;
use crate::access::{Access, Grant, Role};
use crate::labels::Labels;
use crate::names::LocationName;
use crate::serde_support::is_default;
use crate::time::Timestamp;

/// A request for a token. An unknown field is refused, since a misspelt limit would be no limit.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewToken {
    /// Its role.
    pub role: Role,
    /// The locations to limit it to. A collector needs exactly one.
    #[serde(default)]
    pub locations: Vec<LocationName>,
    /// The namespaces to limit it to.
    #[serde(default)]
    pub namespaces: Vec<String>,
    /// A note on what it is for.
    #[serde(default)]
    pub name: String,
    /// Only for a collector: labels to give its location.
    #[serde(default, skip_serializing_if = "Labels::is_empty")]
    pub labels: Labels,
    /// Only for a collector: refuse it if its location has a token, or a collector has ever connected for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first: bool,
    /// How long it lasts. Without this, it lasts until it is revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ttl_seconds: Option<u64>,
}

/// A token, without its secret.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    /// What it is revoked by.
    pub id: String,
    /// A note on what it is for.
    pub name: String,
    /// What it allows.
    #[serde(flatten)]
    pub grant: Grant,
    /// When it was made.
    pub created: Timestamp,
    /// When it stops working. An issuer's token has that in its `identity`.
    pub expires: Option<Timestamp>,
    /// When it was last shown to an aggregator, or had a link or a stream open.
    pub last_used: Option<Timestamp>,
    /// When it was revoked.
    pub revoked_at: Option<Timestamp>,
    /// The fleet file lists its hash.
    #[serde(default, skip_serializing_if = "is_default")]
    pub declared: bool,
    /// Only for an OpenID Connect issuer's token. Its id and name are then its bearer's.
    pub identity: Option<Identity>,
}

impl Token {
    /// The number of hexadecimal digits in an id.
    pub const ID_LENGTH: usize = 12;

    /// Takes on the grant that serves for a role, and says whether there is one. If not, it takes on its highest.
    pub fn act_as(&mut self, needed: Role) -> bool {
        let grants = self.identity.as_ref().map_or(&[][..], |it| &it.grants);
        if let Some(grant) = grants.iter().find(|it| it.role.includes(needed)).or(grants.last()) {
            self.grant = grant.clone();
        }
        self.grant.role.includes(needed)
    }

    /// Where it may act in the role that it has taken on.
    pub fn access(&self) -> Access {
        let grants = self.identity.as_ref().map_or(std::slice::from_ref(&self.grant), |it| &it.grants);
        grants.iter().filter(|it| it.role.includes(self.grant.role)).cloned().collect()
    }

    /// Whether it is neither revoked nor expired.
    pub fn is_good(&self, now: Timestamp) -> bool {
        self.revoked_at.is_none() && self.expires.is_none_or(|end| now < end)
    }
}

/// A new token. Its secret is not kept, and cannot be shown again.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    /// The token.
    #[serde(flatten)]
    pub token: Token,
    /// What to send as `Authorization: Bearer`.
    pub secret: String,
    /// What a fleet file lists it as.
    pub hash: String,
}

/// Tokens.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TokenList {
    /// Oldest first.
    pub items: Vec<Token>,
    /// The aggregator's time.
    #[serde(default)]
    pub time: Timestamp,
}
