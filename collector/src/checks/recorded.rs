//! The hosts of a recorded cluster. Its checks are answered from the recording, and make no connection.

use std::future::ready;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use adsum_model::Dns;
use futures::future::BoxFuture;
use http::Uri;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;
use x509_cert::Certificate;
use x509_cert::der::asn1::GeneralizedTime;
use x509_cert::der::{Decode, Encode};

use super::{ConnectError, Connector, Network, Resolver, ResponseHead};
use crate::cluster::Replay;

const DAY_SECONDS: i64 = 86_400;

#[derive(Deserialize)]
struct RecordedHost {
    address: IpAddr,
    /// In PEM.
    certificate: String,
    status: u16,
}

impl RecordedHost {
    fn of(replay: &Replay, name: &str) -> Option<Self> {
        Self::deserialize(replay.host(name)?).ok()
    }

    /// It moves by whole days, so that the locations which share a certificate go on sharing it. That breaks its
    /// signature, which no check reads.
    fn certificate(&self, moved_seconds: i64) -> Option<CertificateDer<'static>> {
        let moved_seconds = (moved_seconds + DAY_SECONDS / 2).div_euclid(DAY_SECONDS) * DAY_SECONDS;
        let mut parsed =
            Certificate::from_der(&CertificateDer::from_pem_slice(self.certificate.as_bytes()).ok()?).ok()?;
        let validity = &mut parsed.tbs_certificate.validity;
        for time in [&mut validity.not_before, &mut validity.not_after] {
            let seconds = time.to_unix_duration().as_secs().checked_add_signed(moved_seconds)?;
            *time = GeneralizedTime::from_unix_duration(Duration::from_secs(seconds)).ok()?.into();
        }
        Some(parsed.to_der().ok()?.into())
    }
}

impl Network {
    /// The hosts of a recording.
    pub fn recorded(replay: Arc<Replay>) -> Self {
        Self { resolver: Some(replay.clone()), connector: Some(replay), allowed: Vec::new() }
    }
}

impl Resolver for Replay {
    fn look_up<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Vec<IpAddr>, Dns>> {
        Box::pin(ready(RecordedHost::of(self, host).map(|it| vec![it.address]).ok_or(Dns::Missing)))
    }
}

impl Connector for Replay {
    fn handshake<'a>(
        &'a self,
        _: SocketAddr,
        host: &'a str,
    ) -> BoxFuture<'a, Result<Vec<CertificateDer<'static>>, ConnectError>> {
        let certificate = RecordedHost::of(self, host).and_then(|it| it.certificate(self.moved_seconds()));
        Box::pin(ready(certificate.map(|it| vec![it]).ok_or(ConnectError::Refused)))
    }

    fn get<'a>(&'a self, _: SocketAddr, url: &'a Uri) -> BoxFuture<'a, Result<ResponseHead, ConnectError>> {
        let host = url.host().and_then(|name| RecordedHost::of(self, name));
        Box::pin(ready(host.map(|it| ResponseHead { status: it.status, location: None }).ok_or(ConnectError::Refused)))
    }
}
