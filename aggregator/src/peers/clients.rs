//! Requests from one aggregator to another, on the port that serves everything else.
//!
//! A certificate names the public address and not each aggregator's own. So each says in the store which certificate it
//! serves, and that one alone is accepted from it.

use std::sync::Arc;

use adsum_model::Text;
use adsum_transport::Endpoint;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};

use super::LocalPeer;
use crate::state::{PeerId, View, fingerprint};

impl LocalPeer {
    /// A client for another aggregator.
    pub(crate) fn endpoint(&self, View { peers, .. }: &View, id: PeerId) -> Result<Endpoint, String> {
        let address = peers.get(id).and_then(|peer| peer.address.as_ref()).ok_or("it has stopped")?;
        let mut endpoints = self.endpoints.lock();
        if let Some(known) = endpoints.get(address) {
            return Ok(known.clone());
        }
        endpoints.retain(|old, _| peers.all().any(|peer| peer.address.as_ref() == Some(old)));
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let fingerprints = address.certificate.iter().chain(&address.next_certificate).cloned().collect();
        let pinned = Arc::new(Pinned { fingerprints, algorithms: provider.signature_verification_algorithms });
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?.dangerous().with_custom_certificate_verifier(pinned);
        let endpoint = Endpoint::direct(&address.url, self.secret.clone(), builder.with_no_client_auth());
        let endpoint = endpoint.map_err(|error| error.to_string())?;
        endpoints.insert(address.clone(), endpoint.clone());
        Ok(endpoint)
    }
}

#[derive(Debug)]
struct Pinned {
    fingerprints: Vec<Text>,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verified = Result<HandshakeSignatureValid, Error>;

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.fingerprints.contains(&fingerprint(certificate)) {
            true => Ok(ServerCertVerified::assertion()),
            false => Err(Error::General("another certificate is served there".into())),
        }
    }

    fn verify_tls12_signature(&self, message: &[u8], cert: &CertificateDer, dss: &DigitallySignedStruct) -> Verified {
        verify_tls12_signature(message, cert, dss, &self.algorithms)
    }

    fn verify_tls13_signature(&self, message: &[u8], cert: &CertificateDer, dss: &DigitallySignedStruct) -> Verified {
        verify_tls13_signature(message, cert, dss, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
