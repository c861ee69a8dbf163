//! The connections that checks make: a TLS handshake, and one HTTP request. Neither goes through a proxy.

use std::fmt::Debug;
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use adsum_model::Text;
use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Uri, header};
use http_body_util::Empty;
use hyper_util::rt::TokioIo;
use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{AlertDescription, ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

/// For a connection, and again for its handshake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
pub(super) const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
pub(super) const REFUSED: &str = "no connection from the collector: connection refused";
const USER_AGENT: &str = concat!("adsum/", env!("CARGO_PKG_VERSION"));

/// Why a connection gave no result.
#[derive(Clone, Debug, PartialEq)]
pub enum ConnectError {
    /// This says nothing of what other clients get.
    Unreached(Text),
    /// Nothing listens there, or a firewall says so.
    Refused,
    /// The server says that it has no certificate for the host.
    UnknownName,
    /// The server took the request, and did not answer in time.
    Timeout,
}

/// All that is read of a response.
#[derive(Clone, Debug)]
pub struct ResponseHead {
    /// Its status.
    pub status: u16,
    /// Where it redirects to.
    pub location: Option<String>,
}

/// Something that connects to an address, under a deadline of its own.
pub trait Connector: Debug + Send + Sync {
    /// The certificates that the server presents for a host, its own first.
    fn handshake<'a>(
        &'a self,
        address: SocketAddr,
        host: &'a str,
    ) -> BoxFuture<'a, Result<Vec<CertificateDer<'static>>, ConnectError>>;

    /// Sends one GET, and follows no redirect.
    fn get<'a>(&'a self, address: SocketAddr, url: &'a Uri) -> BoxFuture<'a, Result<ResponseHead, ConnectError>>;
}

/// A check sends nothing secret, and judges the certificate itself, so that a private CA is no fault.
#[derive(Debug)]
struct AnyCertificate(Vec<SignatureScheme>);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.clone()
    }
}

/// Connects over TCP.
#[derive(Debug)]
pub struct TcpConnector(Arc<ClientConfig>);

impl Default for TcpConnector {
    fn default() -> Self {
        use aws_lc_rs::kx_group::{SECP256R1, SECP384R1, X25519};
        // A post-quantum key costs several times as much, and there is nothing here to protect.
        let provider =
            CryptoProvider { kx_groups: vec![X25519, SECP256R1, SECP384R1], ..aws_lc_rs::default_provider() };
        let verifier = AnyCertificate(provider.signature_verification_algorithms.supported_schemes());
        let mut config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .expect("the provider has cipher suites for both versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        // A resumed session would show the certificate of the first.
        config.resumption = Resumption::disabled();
        Self(config.into())
    }
}

fn unreached(why: &'static str) -> ConnectError {
    ConnectError::Unreached(Text::new_static(why))
}

async fn connect(address: SocketAddr) -> Result<TcpStream, ConnectError> {
    let connected = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await;
    let connected = connected.map_err(|_| unreached("no connection from the collector: timed out"))?;
    let stream = connected.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
    stream.map_err(|error| match error.kind() {
        ErrorKind::ConnectionRefused => ConnectError::Refused,
        kind => ConnectError::Unreached(format!("no connection from the collector: {kind}").into()),
    })
}

impl TcpConnector {
    async fn connect_tls(&self, address: SocketAddr, host: &str) -> Result<TlsStream<TcpStream>, ConnectError> {
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
            .map_err(|_| unreached("TLS takes no such name"))?;
        let handshake = TlsConnector::from(self.0.clone()).connect(name, connect(address).await?);
        let ended = timeout(CONNECT_TIMEOUT, handshake).await.map_err(|_| unreached("the TLS handshake timed out"))?;
        ended.map_err(|error| match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(rustls::Error::AlertReceived(AlertDescription::UnrecognisedName)) => ConnectError::UnknownName,
            _ => unreached("the TLS handshake failed"),
        })
    }
}

/// The connection is dropped once the head of the response has come, so no body is read.
async fn exchange(stream: impl AsyncRead + AsyncWrite + Unpin, url: &Uri) -> Result<ResponseHead, ConnectError> {
    let request = Request::get(url.path_and_query().map_or("/", |it| it.as_str()))
        .header(header::HOST, url.authority().map_or("", |it| it.as_str()))
        .header(header::USER_AGENT, USER_AGENT)
        .header(header::ACCEPT, "*/*")
        .header(header::CONNECTION, "close")
        .body(Empty::<Bytes>::new())
        .map_err(|_| unreached("the request cannot be written"))?;
    // A mesh or a load balancer may hang up on a client that does not come the usual way.
    let hung_up = |_| unreached("the connection was closed with no HTTP response");
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(hung_up)?;
    let driving = async {
        let _ = connection.await;
        std::future::pending().await
    };
    let response = tokio::select! {
        response = timeout(ANSWER_TIMEOUT, sender.send_request(request)) => response,
        never = driving => never,
    };
    let response = response.map_err(|_| ConnectError::Timeout)?.map_err(hung_up)?;
    let location = response.headers().get(header::LOCATION).and_then(|it| it.to_str().ok()).map(str::to_owned);
    Ok(ResponseHead { status: response.status().as_u16(), location })
}

impl Connector for TcpConnector {
    fn handshake<'a>(
        &'a self,
        address: SocketAddr,
        host: &'a str,
    ) -> BoxFuture<'a, Result<Vec<CertificateDer<'static>>, ConnectError>> {
        Box::pin(async move {
            let mut stream = self.connect_tls(address, host).await?;
            // Some servers log a connection that just ends as an error.
            let _ = timeout(CONNECT_TIMEOUT, stream.shutdown()).await;
            Ok(stream.get_ref().1.peer_certificates().unwrap_or_default().to_vec())
        })
    }

    fn get<'a>(&'a self, address: SocketAddr, url: &'a Uri) -> BoxFuture<'a, Result<ResponseHead, ConnectError>> {
        Box::pin(async move {
            match url.scheme_str() {
                Some("https") => exchange(self.connect_tls(address, url.host().unwrap_or_default()).await?, url).await,
                _ => exchange(connect(address).await?, url).await,
            }
        })
    }
}
