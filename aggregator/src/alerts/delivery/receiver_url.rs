//! A receiver's URL and format. Any part of a URL after its origin may be a secret, so no error here quotes one.

use std::time::Duration;

use adsum_model::{hex, root_cause};
use adsum_transport::is_loopback;
use reqwest::{Certificate, Client, Url};

use crate::state::alerts::ReceiverId;
use crate::{http_client, secrets};

const CONNECT_DEADLINE: Duration = Duration::from_secs(5);
/// Two requests, for a test alert and its resolution, must fit in the time that the CLI waits.
const ANSWER_DEADLINE: Duration = Duration::from_secs(14);
const ALERTMANAGER_PATH: &str = "/api/v2/alerts";

/// What a receiver is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReceiverFormat {
    /// The alert as the API has it, signed.
    Webhook,
    /// A message for Slack's incoming webhooks.
    Slack,
    /// Alertmanager's v2 API.
    Alertmanager,
}

impl ReceiverFormat {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Webhook => "webhook",
            Self::Slack => "slack",
            Self::Alertmanager => "alertmanager",
        }
    }
}

/// A receiver, or a key, that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidReceiver(pub(super) String);

/// A receiver's checked URL. It has no `Debug` and no `Display`.
#[derive(Clone, PartialEq)]
pub struct ReceiverUrl {
    pub(super) format: ReceiverFormat,
    pub(super) url: Url,
}

impl ReceiverUrl {
    /// Checks a URL. An Alertmanager's needs no path.
    pub fn new(format: ReceiverFormat, text: &str) -> Result<Self, InvalidReceiver> {
        let invalid = |why: &str| InvalidReceiver(format!("{why}; write it as https://HOST[:PORT]/PATH"));
        let text = text.trim();
        let Some((_, after_scheme)) =
            text.split_once("://").filter(|(it, _)| ["http", "https"].contains(&&*it.to_lowercase()))
        else {
            return Err(invalid("it does not begin with http:// or https://"));
        };
        // The parser would drop these, or take the path for the host, which is shown.
        if after_scheme.starts_with(['/', '\\']) || text.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(invalid("it has no host, or holds white space"));
        }
        if [",http://", ",https://", ";http://", ";https://"].iter().any(|next| text.contains(next)) {
            return Err(InvalidReceiver("it holds a second URL; put a space between them".to_owned()));
        }
        let mut url = Url::parse(text).map_err(|error| invalid(&error.to_string()))?;
        if url.fragment().is_some() {
            return Err(InvalidReceiver("what follows its # would not be sent; write that as %23".to_owned()));
        }
        // A slash in a user's name or password ends the host early, and what precedes it would be shown.
        let is_bare_host = url.domain().is_some_and(|it| !it.contains('.') && !is_loopback(it));
        if is_bare_host && !url.authority().contains('@') && after_scheme.contains('@') {
            return Err(InvalidReceiver(
                "its host is unclear; write / before an @ as %2F and ? as %3F, or an @ after the host as %40".into(),
            ));
        }
        if url.port() == Some(0) {
            return Err(invalid("its port is 0"));
        }
        if format == ReceiverFormat::Alertmanager {
            let prefix = url.path().trim_end_matches('/').trim_end_matches(ALERTMANAGER_PATH);
            url.set_path(&format!("{prefix}{ALERTMANAGER_PATH}"));
        }
        Ok(Self { format, url })
    }

    /// The scheme, host and port: all of it that is ever shown.
    pub(super) fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(super) fn id(&self) -> ReceiverId {
        ReceiverId(hex(&secrets::hash(&format!("{} {}", self.format.as_str(), self.url))[..8]).into())
    }

    pub(super) fn http_client(&self, roots: &[Certificate]) -> Result<Client, InvalidReceiver> {
        let client = http_client::client(&self.url, roots).connect_timeout(CONNECT_DEADLINE).timeout(ANSWER_DEADLINE);
        client.build().map_err(|error| {
            InvalidReceiver(format!("cannot set up TLS for {}: {}", self.origin(), root_cause(&error)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_url_is_refused_without_being_quoted() {
        for text in [
            "hooks.test/hunter2",
            "ftp://hooks.test/hunter2",
            "https:///hunter2",
            "https://me:hunter2@/x",
            "https://hooks.test:hunter2/x",
            "https://hooks.test/hunter2 x",
            "https://hooks.test/x#hunter2",
            "https://hooks.test:0/hunter2",
            "https://hunter2/x@hooks.test/a",
            "https://hunter2:123?x@hooks.test/a",
            "https://hooks.test/a,https://other.test/hunter2",
            "",
        ] {
            let error = ReceiverUrl::new(ReceiverFormat::Webhook, text).err().expect(text).to_string();
            assert!(!error.contains("hunter2"), "{error}");
        }
    }

    /// With another id, an upgrade would send every open alert again, and abandon the queue.
    #[test]
    fn a_receivers_id_is_a_stored_format() {
        let url = ReceiverUrl::new(ReceiverFormat::Webhook, "http://hooks.test/a").unwrap();
        assert_eq!(url.id().0, "0bca3f2a1a846eac");
    }

    #[test]
    fn only_the_origin_is_shown() {
        let url = ReceiverUrl::new(ReceiverFormat::Slack, "HTTPS://me:a@hooks.test:8443/b?c=d").unwrap();
        assert_eq!(url.origin(), "https://hooks.test:8443");
        let origin = |text| ReceiverUrl::new(ReceiverFormat::Webhook, text).unwrap().origin();
        assert_eq!(
            ["https://hooks.test/a@b", "http://me:a@relay/b@c"].map(origin),
            ["https://hooks.test", "http://relay"]
        );
    }

    #[test]
    fn an_alertmanager_is_found_with_or_without_its_path() {
        let path = |text| ReceiverUrl::new(ReceiverFormat::Alertmanager, text).unwrap().url.path().to_owned();
        assert_eq!(path("http://a.test"), "/api/v2/alerts");
        assert_eq!(path("http://a.test/am/"), "/am/api/v2/alerts");
        assert_eq!(path("http://a.test/am/api/v2/alerts/"), "/am/api/v2/alerts");
    }
}
