//! A network whose DNS, certificates and answers a test writes.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use adsum_collector::Settings;
use adsum_collector::checks::{ConnectError, Connector, Network, Resolver, ResponseHead};
use adsum_model::{Dns, Timestamp};
use futures::future::BoxFuture;
use http::Uri;
use parking_lot::Mutex;
use rcgen::{CertificateParams, DistinguishedName, DnType, Issuer, KeyPair};
use rustls::pki_types::CertificateDer;
use serde_json::Value;
use tokio::time::Instant;

use crate::harness::{Harness, settings};
use crate::written::{play_with, time};

pub(crate) const DAY: i64 = 86_400;

type Script<In, Out> = Mutex<Box<dyn FnMut(&In) -> Out + Send>>;
type Chain = Vec<CertificateDer<'static>>;

/// Until told otherwise, every host has one public address, and nothing there can be reached.
#[derive(derive_more::Debug)]
#[debug("ScriptedNetwork")]
pub(crate) struct ScriptedNetwork {
    names: Script<str, Result<Vec<IpAddr>, Dns>>,
    certificates: Script<str, Result<Chain, ConnectError>>,
    answers: Script<Uri, Result<ResponseHead, ConnectError>>,
    /// Each connection, as `ADDRESS HOST` for a handshake and `ADDRESS URL` for a request.
    connections: Mutex<Vec<(Instant, String)>>,
}

pub(crate) fn unreached<T>() -> Result<T, ConnectError> {
    Err(ConnectError::Unreached("no connection".into()))
}

pub(crate) fn status(status: u16) -> Result<ResponseHead, ConnectError> {
    Ok(ResponseHead { status, location: None })
}

fn params(common_name: &str, names: &[&str], [from, until]: [i64; 2]) -> CertificateParams {
    let at = |second| {
        rcgen::date_time_ymd(1970, 1, 1) + time(second).parse::<Timestamp>().unwrap().since(Timestamp::default())
    };
    let mut params = CertificateParams::new(Vec::from_iter(names.iter().map(|name| name.to_string()))).unwrap();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    (params.not_before, params.not_after) = (at(from), at(until));
    params
}

/// A certificate that is valid between two seconds of the recording, and the one that signed it.
pub(crate) fn signed(issuer: &str, issuer_until: i64, names: &[&str], valid: [i64; 2]) -> Chain {
    let key = KeyPair::generate().unwrap();
    let signer = params(issuer, &[], [-999 * DAY, issuer_until]);
    let signers_own = signer.self_signed(&key).unwrap();
    let own = params("leaf", names, valid).signed_by(&KeyPair::generate().unwrap(), &Issuer::new(signer, key)).unwrap();
    vec![own.der().clone(), signers_own.der().clone()]
}

pub(crate) fn certificate(names: &[&str], valid: [i64; 2]) -> Chain {
    signed("Shop CA", 9_999 * DAY, names, valid)
}

impl ScriptedNetwork {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self {
            names: Mutex::new(Box::new(|_| Ok(vec![[203, 0, 113, 1].into()]))),
            certificates: Mutex::new(Box::new(|_| unreached())),
            answers: Mutex::new(Box::new(|_| unreached())),
            connections: Mutex::default(),
        })
    }

    pub(crate) fn resolve(&self, script: impl FnMut(&str) -> Result<Vec<IpAddr>, Dns> + Send + 'static) {
        *self.names.lock() = Box::new(script);
    }

    pub(crate) fn resolve_to(&self, address: &str) {
        let address = address.parse().unwrap();
        self.resolve(move |_| Ok(vec![address]));
    }

    pub(crate) fn present(&self, chain: Result<Chain, ConnectError>) {
        *self.certificates.lock() = Box::new(move |_| chain.clone());
    }

    pub(crate) fn answer(&self, script: impl FnMut(&Uri) -> Result<ResponseHead, ConnectError> + Send + 'static) {
        *self.answers.lock() = Box::new(script);
    }

    /// The connections so far, each once.
    pub(crate) fn reached(&self) -> Vec<String> {
        let all = std::collections::BTreeSet::from_iter(self.connections.lock().iter().map(|(_, it)| it.clone()));
        Vec::from_iter(all)
    }

    pub(crate) fn connections_within(&self, last: Duration) -> usize {
        self.connections.lock().iter().filter(|(at, _)| at.elapsed() < last).count()
    }

    pub(crate) fn settings(self: &Arc<Self>) -> Settings {
        let network = Network { resolver: Some(self.clone()), connector: Some(self.clone()), allowed: Vec::new() };
        Settings { network, allow_checks: true, ..settings() }
    }

    pub(crate) fn play(self: &Arc<Self>, steps: &[(u64, Vec<Value>)]) -> Harness {
        play_with(self.settings(), steps)
    }

    /// A connection that cannot be made takes as long as a real one is given.
    fn connect<'a, T: Send + 'a>(
        &self,
        to: String,
        result: Result<T, ConnectError>,
    ) -> BoxFuture<'a, Result<T, ConnectError>> {
        self.connections.lock().push((Instant::now(), to));
        Box::pin(async move {
            if result.is_err() {
                tokio::time::sleep(Duration::from_secs(3)).await;
            }
            result
        })
    }
}

impl Resolver for ScriptedNetwork {
    fn look_up<'a>(&'a self, host: &'a str) -> BoxFuture<'a, Result<Vec<IpAddr>, Dns>> {
        Box::pin(std::future::ready(self.names.lock()(host)))
    }
}

impl Connector for ScriptedNetwork {
    fn handshake<'a>(&'a self, address: SocketAddr, host: &'a str) -> BoxFuture<'a, Result<Chain, ConnectError>> {
        self.connect(format!("{address} {host}"), self.certificates.lock()(host))
    }

    fn get<'a>(&'a self, address: SocketAddr, url: &'a Uri) -> BoxFuture<'a, Result<ResponseHead, ConnectError>> {
        self.connect(format!("{address} {url}"), self.answers.lock()(url))
    }
}
