//! The Certificate of cert-manager's that a host's route uses, and why it has not been issued.

use std::collections::HashSet;

use adsum_model::observation::Certificate;
use adsum_model::{Problem, Reason, Text, Timestamp};

use super::candidate::{Access, endpoint_wait};
use crate::context::WorkloadContext;
use crate::index::Index;
use crate::objects::{Body, CERTIFICATES, HOSTS, Issuance, ManagedCertificate, Object, ObjectRef, covers};

/// A request, its order, and that order's challenges.
const MAX_DEPTH: usize = 3;

pub(super) struct Managed<'a> {
    object: &'a Object,
    pub(super) certificate: &'a ManagedCertificate,
    /// The object that is nearest to the cause of its not being issued, and what that says.
    obstacle: Option<(&'a Object, &'a Issuance)>,
    has_failed: bool,
}

/// The unfinished object below this one. Only the newest request and order count, and any of the challenges.
fn next_below<'a>(index: &'a Index, owner: &Object) -> Option<(&'a Object, &'a Issuance)> {
    let below = index.referring_to(&owner.object_ref()).filter_map(|object| match &object.body {
        Body::Issuance(issuance) => Some((object, issuance.as_ref())),
        _ => None,
    });
    let (object, issuance) = below.max_by_key(|(object, issuance)| {
        let severity = issuance.filter(|_| object.resource.kind == "Challenge").map(|it| it.has_failed);
        (severity, object.meta.created, &object.meta.name)
    })?;
    Some((object, issuance?))
}

/// What cert-manager says of each Certificate that is for none of these hosts, after its namespace.
pub(crate) fn other_certificates(index: &Index, hosts: &HashSet<&str>, now: Timestamp) -> Vec<String> {
    let parents = HashSet::<_>::from_iter(hosts.iter().filter_map(|host| Some(host.split_once('.')?.1)));
    let is_used =
        |name: &Text| name.strip_prefix("*.").map_or(hosts.contains(&**name), |parent| parents.contains(parent));
    let all = index.all(&CERTIFICATES, None).filter_map(|it| Some(Managed::of(index, it, it.as_certificate()?)));
    let others = all.filter(|it| !it.certificate.names.iter().any(is_used));
    others.map(|it| format!("{}: {}", it.object.meta.namespace, it.in_words(now))).collect()
}

impl<'a> Managed<'a> {
    /// By the Secrets that the route names. If it names none, by the host, within the workload's namespace.
    pub(super) fn find(ctx: &WorkloadContext<'a>, host: &Text, access: &Access) -> Option<Self> {
        let secrets = &access.secrets;
        let wildcard = host.split_once('.').map(|(_, parent)| Text::from(format!("*.{parent}")));
        let names =
            std::iter::once(host).chain(&wildcard).filter(|_| secrets.is_empty() && !access.is_certified_elsewhere);
        let by_name = Vec::from_iter(names.map(|name| ObjectRef::new(&HOSTS, &ctx.object.meta.namespace, name)));
        // One for another host is a mistake only where the route can mean no other.
        let is_the_only_choice = matches!(&secrets[..], [only] if !only.namespace.is_empty());
        let all = secrets.iter().chain(&by_name).flat_map(|named| ctx.index.referring_to(named));
        let found = all.filter_map(|it| Some(Self::of(ctx.index, it, it.as_certificate()?)));
        let found = found.filter(|it| is_the_only_choice || it.covers(host));
        // Istio reads the Secret beside its gateway's pods, which are seldom in the workload's namespace.
        let is_istios = secrets.iter().any(|secret| secret.namespace.is_empty());
        found.max_by_key(|it| {
            let is_nearer = is_istios && it.object.meta.namespace != ctx.object.meta.namespace;
            (it.covers(host), is_nearer, it.certificate.is_ready, it.certificate.not_after, it.object.object_ref())
        })
    }

    fn of(index: &'a Index, object: &'a Object, certificate: &'a ManagedCertificate) -> Self {
        let own = certificate.issuance.as_ref().map(|issuance| (object, issuance));
        let chain =
            Vec::from_iter(std::iter::successors(own, |(owner, _)| next_below(index, owner)).take(MAX_DEPTH + 1));
        // Another attempt is not yet a recovery.
        let has_failed = certificate.is_retrying || chain.iter().any(|(_, it)| it.has_failed);
        let deepest_failure = chain.iter().rfind(|(_, it)| it.has_failed);
        Self { object, certificate, obstacle: deepest_failure.or(chain.last()).copied(), has_failed }
    }

    /// What cert-manager says of it, whether or not a route uses it.
    fn in_words(&self, now: Timestamp) -> String {
        let name = self.name();
        let cause = self.cause();
        let dates = match self.certificate.not_after {
            Some(end) if end <= now => Some(format!("certificate {name} expired at {}", end.to_seconds())),
            Some(end) => Some(format!("certificate {name} expires at {}", end.to_seconds())),
            None if cause.is_some() => None,
            None if self.certificate.is_ready => Some(format!("certificate {name} is ready")),
            None => Some(format!("cert-manager has not acted on certificate {name}")),
        };
        Vec::from_iter(dates.into_iter().chain(cause)).join("; ")
    }

    pub(super) fn name(&self) -> &Text {
        &self.object.meta.name
    }

    pub(super) fn covers(&self, host: &str) -> bool {
        self.certificate.names.iter().any(|name| covers(name, host))
    }

    pub(super) fn summary(&self) -> Certificate {
        let &ManagedCertificate { ref issuer, not_before, not_after, .. } = self.certificate;
        Certificate { issuer: issuer.clone(), not_before, not_after, served: false }
    }

    /// Such as `certificate web-tls is being issued: challenge web-1-2: Waiting for DNS-01 challenge propagation`.
    pub(super) fn cause(&self) -> Option<String> {
        let (object, Issuance { why, .. }) = self.obstacle?;
        let what = if self.has_failed { "could not be issued" } else { "is being issued" };
        let source = match std::ptr::eq(object, self.object) {
            true => String::new(),
            false => format!("{} {}: ", object.resource.kind.to_lowercase(), object.meta.name),
        };
        Some(format!("certificate {} {what}: {source}{why}", self.name()).trim_end_matches([':', ' ']).to_owned())
    }

    fn has_waited(&self, ctx: &WorkloadContext<'_>) -> bool {
        self.certificate.since.is_some_and(|since| ctx.has_passed(since + endpoint_wait(ctx)))
    }

    /// Whether an attempt to issue it has failed, or has taken longer than the wait.
    pub(super) fn is_held_up(&self, ctx: &WorkloadContext<'_>) -> bool {
        self.obstacle.is_some() && (self.has_failed || self.has_waited(ctx))
    }

    /// The problem of a host that needs this certificate, unless that is ready.
    pub(super) fn unissued(&self, ctx: &WorkloadContext<'_>, host: &str) -> Option<Problem> {
        if self.certificate.is_ready {
            return None;
        }
        let cause =
            self.cause().unwrap_or_else(|| format!("cert-manager has not acted on certificate {}", self.name()));
        Some(match (self.has_failed, self.has_waited(ctx)) {
            (true, _) => {
                Problem::new(Reason::CERTIFICATE_FAILED, format!("host {host} has no certificate; {cause}"), true)
            }
            (false, true) => {
                Problem::new(Reason::CERTIFICATE_STUCK, format!("host {host} still has no certificate; {cause}"), true)
            }
            (false, false) => Problem::new(
                Reason::AWAITING_CERTIFICATE,
                format!("host {host} has no certificate yet; {cause}"),
                false,
            ),
        })
    }
}
