//! Which certificate a host presents to a client.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::{Text, Timestamp, excerpt, first_few};
use rustls::client::verify_server_name;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::ParsedCertificate;
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc4519::{COMMON_NAME, ORGANIZATION_NAME};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::name::Name;
use x509_cert::time::Time;

use super::connector::{ConnectError, Connector, REFUSED};
use super::guard::{Guard, Trust};
use super::scheduler::{Check, Outcome, Policy};
use crate::watch::ClusterCache;

/// cert-manager signs a placeholder under this name while it issues the real certificate.
const TEMPORARY_ISSUER: &str = "cert-manager.local";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct TlsHost {
    pub(crate) host: Text,
    pub(crate) port: u16,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Handshake {
    Presented(ServedCertificate),
    UnknownName,
    Unreached(Text),
    Refused(Text),
}

#[derive(Clone, PartialEq)]
pub(crate) struct ServedCertificate {
    pub(crate) issuer: Text,
    pub(crate) not_before: Timestamp,
    pub(crate) not_after: Timestamp,
    /// `not_after` is that of the certificate that signed it, which is sooner than its own.
    pub(crate) ends_with_its_signer: bool,
    /// If it is not for the host: what it is instead, such as `a certificate for other.example.com`.
    pub(crate) mismatch: Option<Text>,
}

/// Such as `Let's Encrypt R11`.
fn display_name(name: &Name) -> Text {
    let attribute = |wanted| {
        let found = name.0.iter().flat_map(|part| part.0.iter()).find(|it| it.oid == wanted);
        found.map(|it| String::from_utf8_lossy(it.value.value())).unwrap_or_default()
    };
    let organisation = attribute(ORGANIZATION_NAME);
    let common = attribute(COMMON_NAME);
    excerpt(&if common.contains(&*organisation) { common.into() } else { format!("{organisation} {common}") })
}

fn timestamp(time: Time) -> Timestamp {
    Timestamp::default() + time.to_unix_duration()
}

impl ServedCertificate {
    fn of(chain: &[CertificateDer<'_>], host: &str) -> Option<Self> {
        let (der, rest) = chain.split_first()?;
        let own = Certificate::from_der(der).ok()?.tbs_certificate;
        let name = ServerName::try_from(host).ok()?;
        let fits = ParsedCertificate::try_from(der).is_ok_and(|parsed| verify_server_name(&parsed, &name).is_ok());
        let issuer = display_name(&own.issuer);
        let mismatch = match (fits, display_name(&own.subject)) {
            (true, _) => issuer.ends_with(TEMPORARY_ISSUER).then(|| "cert-manager's temporary certificate".to_owned()),
            // A controller's default certificate is its own issuer, and has a name that says so.
            (false, subject) if subject == issuer && !subject.is_empty() => {
                Some(format!("the certificate \"{subject}\""))
            }
            (false, _) => {
                let names = own.get::<SubjectAltName>().ok().flatten().map_or_else(Vec::new, |(_, names)| names.0);
                let names = names
                    .iter()
                    .filter_map(|it| if let GeneralName::DnsName(it) = it { Some(excerpt(it.as_str())) } else { None });
                Some(match first_few(names) {
                    names if names.is_empty() => "a certificate without a subjectAltName".to_owned(),
                    names => format!("a certificate for {names}"),
                })
            }
        };
        // It is of no use after the certificate that signed it has expired.
        let signers = rest.iter().filter_map(|der| Certificate::from_der(der).ok()).map(|it| it.tbs_certificate);
        let signer_ends =
            signers.filter(|it| it.subject == own.issuer).map(|it| timestamp(it.validity.not_after)).max();
        let ends = timestamp(own.validity.not_after);
        Some(Self {
            issuer,
            not_before: timestamp(own.validity.not_before),
            not_after: signer_ends.map_or(ends, |signer_ends| signer_ends.min(ends)),
            ends_with_its_signer: signer_ends.is_some_and(|signer_ends| signer_ends < ends),
            mismatch: mismatch.map(Text::from),
        })
    }
}

#[derive(Clone)]
pub(super) struct HandshakeCheck(pub(super) Arc<Guard>, pub(super) Arc<dyn Connector>);

impl Check for HandshakeCheck {
    type Target = TlsHost;
    type Answer = Handshake;
    const POLICY: Policy = Policy {
        confirmations: 2,
        steady_after: 2,
        intervals: 4,
        retry_delay: Duration::from_secs(30),
        spacing: Duration::from_millis(200),
    };

    async fn run(&self, TlsHost { host, port }: &TlsHost, cache: &ClusterCache) -> (Outcome, Handshake) {
        let Self(guard, connector) = self;
        let trust = if *port == 443 { Trust::HandshakeOnly } else { Trust::Written };
        let address = match guard.address(host, trust, cache).await {
            Ok(address) => SocketAddr::new(address, *port),
            Err((Outcome::Refused, why)) => return (Outcome::Refused, Handshake::Refused(why)),
            Err((outcome, why)) => return (outcome, Handshake::Unreached(why)),
        };
        let unreached = |why| (Outcome::Unreached, Handshake::Unreached(why));
        match connector.handshake(address, host).await.map(|chain| ServedCertificate::of(&chain, host)) {
            Ok(Some(served)) => {
                let is_current = (served.not_before..served.not_after).contains(&cache.state.lock().clock.now());
                let outcome = if is_current && served.mismatch.is_none() { Outcome::Passed } else { Outcome::Failed };
                (outcome, Handshake::Presented(served))
            }
            Ok(None) => unreached("its certificate cannot be read".into()),
            Err(ConnectError::UnknownName) => (Outcome::Failed, Handshake::UnknownName),
            Err(ConnectError::Unreached(why)) => unreached(why),
            Err(ConnectError::Refused) => unreached(REFUSED.into()),
            Err(ConnectError::Timeout) => unreached("the TLS handshake timed out".into()),
        }
    }
}
