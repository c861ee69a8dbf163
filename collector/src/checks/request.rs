//! Whether a workload answers the request that its annotation `adsum/check` describes.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::time::Duration;

use adsum_model::{Digest, Text};
use http::Uri;
use http::uri::PathAndQuery;
use percent_encoding::percent_decode_str;

use super::connector::{ANSWER_TIMEOUT, ConnectError, REFUSED, ResponseHead};
use super::guard::Trust;
use super::handshake::{Handshake, HandshakeCheck, TlsHost};
use super::scheduler::{Check, Outcome, Policy};
use crate::objects::PathMatch;
use crate::watch::ClusterCache;

const MAX_ANNOTATION_BYTES: usize = 300;
const MAX_REDIRECTS: usize = 3;

/// The value of `adsum/check`, such as `/healthz 200`.
pub(crate) struct CheckAnnotation {
    /// It may have a query, which does not leave the cluster.
    pub(crate) path: Text,
    pub(crate) expected: Statuses,
}

/// Each is three characters, such as `200` or `2xx`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Statuses(Vec<Text>);

impl Statuses {
    fn contains(&self, status: u16) -> bool {
        let status = status.to_string();
        self.0.iter().any(|expected| status.starts_with(expected.trim_end_matches('x')))
    }
}

impl fmt::Display for Statuses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join(" or "))
    }
}

/// Whether a proxy would route a path as it is written, and not first resolve it to another.
fn is_plain_path(path: &str) -> bool {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    path.starts_with('/')
        && decoded.matches('/').count() == path.matches('/').count()
        && !["..", "/./", "//", "\\", ";", "%"].iter().any(|it| decoded.contains(it))
}

impl FromStr for CheckAnnotation {
    /// It never quotes the value, which may hold a token.
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.len() > MAX_ANNOTATION_BYTES {
            return Err("is longer than 300 bytes");
        }
        let mut words = text.split_whitespace().skip_while(|word| word.eq_ignore_ascii_case("GET"));
        let path =
            words.next().filter(|it| it.starts_with('/')).ok_or("must begin with a path, as in \"/healthz 200\"")?;
        if !path.is_ascii()
            || path.contains('#')
            || !path.parse::<PathAndQuery>().is_ok_and(|it| is_plain_path(it.path()))
        {
            return Err("must have a plain path, with no dot segment, double slash or special character");
        }
        let statuses = words.flat_map(|word| word.split(',')).filter(|it| !it.is_empty());
        let mut expected = Vec::from_iter(statuses.map(|status| Text::from(status.to_ascii_lowercase())));
        let is_status =
            |it: &Text| matches!(it.as_bytes(), [b'2'..=b'5', b'0'..=b'9', b'0'..=b'9'] | [b'2'..=b'5', b'x', b'x']);
        if !expected.iter().all(is_status) {
            return Err("must have only statuses after its path, as in \"/healthz 200,204\" or \"/healthz 2xx\"");
        }
        expected.extend(expected.is_empty().then(|| Text::new_static("2xx")));
        Ok(Self { path: path.into(), expected: Statuses(expected) })
    }
}

/// Where a request's connection goes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Destination {
    /// The address that a controller gave the route. The host itself may lead to another location.
    Route(Text),
    /// The host, for a route that has no address.
    Host,
    /// The host is the name of a Service with this cluster IP.
    Service(IpAddr),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct PlannedRequest {
    pub(crate) url: Uri,
    pub(crate) destination: Destination,
    pub(crate) expected: Statuses,
    /// The workload's part of the host, and the parts within it that are others'. A redirect must stay in its part.
    pub(crate) own: PathMatch,
    pub(crate) foreign: Vec<PathMatch>,
    /// The workload's other hosts, which have checks of their own.
    pub(crate) other_hosts: Vec<Text>,
    /// Each version gets answers of its own.
    pub(crate) version: Digest,
}

impl PlannedRequest {
    pub(crate) fn owns(&self, path: &str) -> bool {
        let path_as_routed = percent_decode_str(path).decode_utf8_lossy();
        is_plain_path(path)
            && self.own.takes(&path_as_routed)
            && !self.foreign.iter().any(|it| it.takes(&path_as_routed))
    }

    fn other_host(&self, location: &str) -> Option<Text> {
        let to: Uri = location.parse().ok()?;
        self.other_hosts.iter().find(|host| to.host().is_some_and(|it| it.eq_ignore_ascii_case(host))).cloned()
    }

    /// Where a redirect leads, if that is still the workload: the same host, and the same port or that of HTTPS.
    fn redirected(&self, from: &Uri, location: &str) -> Option<Uri> {
        let origin = format!("{}://{}", from.scheme_str()?, from.authority()?);
        let to: Uri =
            if location.starts_with('/') { format!("{origin}{location}") } else { location.to_owned() }.parse().ok()?;
        let is_upgrade = to.scheme_str() == Some("https")
            && port(&to) == 443
            && !matches!(self.destination, Destination::Service(_));
        let is_same_port = to.scheme() == from.scheme() && port(&to) == port(from);
        let is_same_host = to.host()?.eq_ignore_ascii_case(from.host()?) && !to.authority()?.as_str().contains('@');
        (is_same_host && (is_same_port || is_upgrade) && self.owns(to.path())).then_some(to)
    }
}

pub(crate) fn port(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 })
}

#[derive(Clone, PartialEq)]
pub(crate) enum Reply {
    Expected(u16),
    /// It redirects to this other host of the workload.
    Redirected(Text),
    Failed(Failure),
    Intermittent(Failure),
    Unreached(Text),
    Refused(Text),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Failure {
    Status(u16),
    Timeout(Duration),
    /// Its own Service refuses the connection.
    Refused,
    /// It redirects to HTTPS, where its certificate has expired or is not valid yet.
    CertificateOutOfDate,
    /// It redirects to HTTPS, where it has no certificate for its name.
    Uncertified,
}

pub(super) struct RequestCheck(pub(super) HandshakeCheck);

impl Check for RequestCheck {
    type Target = PlannedRequest;
    type Answer = Reply;
    // Three passes also outlast the moment for which a proxy still sends requests to the version before.
    const POLICY: Policy = Policy {
        confirmations: 3,
        steady_after: 16,
        intervals: 2,
        retry_delay: Duration::from_secs(10),
        spacing: Duration::from_millis(125),
    };

    fn intermittent(failure: &Reply) -> Option<Reply> {
        if let Reply::Failed(failure) = failure { Some(Reply::Intermittent(*failure)) } else { None }
    }

    async fn run(&self, request: &PlannedRequest, cache: &ClusterCache) -> (Outcome, Reply) {
        let Self(handshake @ HandshakeCheck(guard, connector)) = self;
        let host = request.url.host().unwrap_or_default();
        let (name, trust) = match &request.destination {
            Destination::Route(address) => (address.as_str(), Trust::Assigned),
            Destination::Host => (host, Trust::Written),
            Destination::Service(address) => (host, Trust::Service(*address)),
        };
        let address = match guard.address(name, trust, cache).await {
            Ok(address) => address,
            Err((Outcome::Refused, why)) => return (Outcome::Refused, Reply::Refused(why)),
            Err((outcome, why)) => return (outcome, Reply::Unreached(why)),
        };
        let mut url = request.url.clone();
        let mut redirects = 0..MAX_REDIRECTS;
        loop {
            return match connector.get(SocketAddr::new(address, port(&url)), &url).await {
                Ok(ResponseHead { status, .. }) if request.expected.contains(status) => {
                    if url.scheme() == request.url.scheme() {
                        return (Outcome::Passed, Reply::Expected(status));
                    }
                    // The route says nothing of TLS, so no other check looks at this certificate.
                    match handshake.run(&TlsHost { host: host.into(), port: 443 }, cache).await {
                        (Outcome::Failed, Handshake::Presented(served)) if served.mismatch.is_none() => {
                            (Outcome::Failed, Reply::Failed(Failure::CertificateOutOfDate))
                        }
                        (Outcome::Failed, _) => (Outcome::Failed, Reply::Failed(Failure::Uncertified)),
                        _ => (Outcome::Passed, Reply::Expected(status)),
                    }
                }
                Ok(ResponseHead { status: 300..400, location: Some(location) })
                    if let Some((next, _)) = request.redirected(&url, &location).zip(redirects.next()) =>
                {
                    url = next;
                    continue;
                }
                Ok(ResponseHead { status: 300..400, location: Some(location) })
                    if let Some(host) = request.other_host(&location) =>
                {
                    (Outcome::Passed, Reply::Redirected(host))
                }
                Ok(ResponseHead { status, .. }) => (Outcome::Failed, Reply::Failed(Failure::Status(status))),
                Err(ConnectError::Timeout) => (Outcome::Failed, Reply::Failed(Failure::Timeout(ANSWER_TIMEOUT))),
                Err(ConnectError::Refused) if matches!(trust, Trust::Service(_)) => {
                    (Outcome::Failed, Reply::Failed(Failure::Refused))
                }
                Err(ConnectError::Refused) => (Outcome::Unreached, Reply::Unreached(REFUSED.into())),
                Err(ConnectError::UnknownName) => {
                    (Outcome::Unreached, Reply::Unreached("it has no certificate".into()))
                }
                Err(ConnectError::Unreached(why)) => (Outcome::Unreached, Reply::Unreached(why)),
            };
        }
    }
}
