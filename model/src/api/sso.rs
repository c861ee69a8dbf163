//! Signing in at an OpenID Connect issuer. The aggregator is the issuer's client, for browsers and the CLI alike.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

/// The code of the error for a device code that nobody has approved yet.
pub const AUTHORIZATION_PENDING: &str = "authorization_pending";
/// The same, when the issuer also wants to be asked less often.
pub const SLOW_DOWN: &str = "slow_down";

/// An issuer at which people can sign in.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SsoProvider {
    /// Its URL.
    pub issuer: String,
    /// What to call it.
    pub name: String,
}

/// The issuers at which people can sign in.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SsoProviderList {
    /// In the order of the OIDC file.
    pub items: Vec<SsoProvider>,
}

/// A request to begin a sign-in in a browser.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewAuthorization {
    /// The issuer's URL.
    pub issuer: String,
    /// Where the issuer is to send the browser back. The issuer must know it.
    pub redirect_uri: String,
}

/// A sign-in in a browser that has begun. The aggregator keeps nothing of it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Authorization {
    /// Where to send the browser.
    pub url: String,
    /// The browser must come back with this.
    pub state: String,
    /// The PKCE verifier, to send with the code.
    pub verifier: String,
}

/// A request to begin a sign-in on another device.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NewDeviceAuthorization {
    /// The issuer's URL.
    pub issuer: String,
}

/// A sign-in on another device that has begun.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeviceAuthorization {
    /// The page for the person to open.
    pub url: String,
    /// What they enter or confirm there.
    pub user_code: String,
    /// What to ask for the tokens with.
    pub device_code: String,
    /// How long to wait before each asking.
    pub interval_seconds: u64,
    /// How long the codes are good.
    pub expires_in_seconds: u64,
}

/// What an issuer gives tokens for.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum SsoGrant {
    /// The code that a browser came back with.
    #[serde(rename_all = "camelCase")]
    Code {
        /// The code.
        code: String,
        /// From the `Authorization`.
        verifier: String,
        /// As in the `NewAuthorization`.
        redirect_uri: String,
    },
    /// A device code, once somebody has approved it.
    Device {
        /// The code.
        code: String,
    },
    /// A refresh token.
    Refresh {
        /// The token.
        token: String,
    },
}

/// A grant, with its issuer.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SsoProof {
    /// The issuer's URL.
    pub issuer: String,
    /// The grant.
    pub grant: SsoGrant,
}

/// An issuer's tokens.
#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SsoTokens {
    /// What to send as `Authorization: Bearer`.
    pub id_token: String,
    /// How long that is good.
    pub expires_in_seconds: u64,
    /// Absent if the issuer gives none, or the one that was sent stays good.
    pub refresh_token: Option<String>,
}
