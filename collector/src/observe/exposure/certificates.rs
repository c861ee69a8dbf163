//! The check of a host's certificate. What the host presents decides, and cert-manager stands in or says why.

use std::time::Duration;

use adsum_model::observation::{Certificate, CheckOutcome, CheckSubject, HostCheck};
use adsum_model::{Dns, Problem, Reason, Text, Timestamp, first_few, scrub};

use super::hosts::{self, Host, HostChecks};
use super::managed::Managed;
use crate::checks::{Handshake, ServedCertificate, TlsHost};
use crate::context::WorkloadContext;
use crate::objects::ObjectRef;

/// Issuers renew with a third of the lifetime left, and with a month left at the latest.
const EXPIRING_SHARE: u32 = 4;
const EXPIRING_AT_MOST: Duration = Duration::from_hours(21 * 24);
/// Where cert-manager says when it renews: the part of the time from then to the expiry that it may take.
const RENEWAL_SHARE: u32 = 10;
const RENEWAL_OVERDUE_AT_MOST: Duration = Duration::from_hours(30 * 24);
/// An issuer's clock may be ahead of the cluster's.
const CLOCK_SKEW: Duration = Duration::from_mins(5);

/// From when a certificate counts as about to expire, with its renewal overdue.
fn expiring_from(not_before: Option<Timestamp>, not_after: Timestamp, renewal: Option<Timestamp>) -> Option<Timestamp> {
    Some(match renewal {
        Some(due) => (due + not_after.since(due) / RENEWAL_SHARE).max(not_after - RENEWAL_OVERDUE_AT_MOST),
        None => not_after - (not_after.since(not_before?) / EXPIRING_SHARE).min(EXPIRING_AT_MOST),
    })
}

struct CertificateCheck<'a> {
    ctx: &'a WorkloadContext<'a>,
    host: &'a Text,
    secrets: &'a [ObjectRef],
    managed: Option<Managed<'a>>,
    /// The wait for the host's first certificate has ended.
    is_overdue: bool,
}

pub(super) fn check(checks: &mut HostChecks<'_>, Host { name, route, dns, since }: &Host<'_>) -> HostCheck {
    let ctx = checks.ctx;
    let managed = Managed::find(ctx, name, &route.access);
    let it = CertificateCheck {
        ctx,
        host: name,
        secrets: &route.access.secrets,
        managed,
        is_overdue: checks.is_overdue(*since),
    };
    let not_made = |outcome, why: &str| {
        let detail = format!("the certificate of host {name} is not seen: {why}");
        it.of_cert_manager().unwrap_or_else(|| hosts::check(CheckSubject::Certificate, name, outcome, detail))
    };
    let target = TlsHost { host: hosts::sample_name(name), port: route.tls_port().unwrap_or_default() };
    let handshake = match dns {
        _ if !checks.answers.connects() => return not_made(CheckOutcome::Skipped, "no handshake is made"),
        _ if route.access.is_port_unknown => return not_made(CheckOutcome::Skipped, "its port is not known"),
        _ if !checks.may_connect(route) => return not_made(CheckOutcome::Deferred, "nothing serves through its route"),
        Some(Dns::Resolves) => {
            checks.wanted.handshakes.push(target.clone());
            checks.answers.handshake(&target)
        }
        Some(Dns::Pending) => None,
        _ => return not_made(CheckOutcome::Unreached, "the collector cannot resolve it"),
    };
    match handshake {
        Some(Handshake::Presented(served)) => it.of_served(&served),
        Some(Handshake::UnknownName) => it.unusable(format!("host {name} has no certificate"), None),
        Some(Handshake::Unreached(why)) => not_made(CheckOutcome::Unreached, &why),
        Some(Handshake::Refused(why)) => not_made(CheckOutcome::Skipped, &why),
        None => {
            let detail = format!("the certificate of host {name} has yet to be checked");
            let pending = hosts::check(CheckSubject::Certificate, name, CheckOutcome::Pending, detail);
            // Where cert-manager knows of a fault, even an old host is not ready before its handshake.
            let is_doubted = it.of_cert_manager().is_some_and(|check| check.outcome == CheckOutcome::Failed);
            checks.awaited(pending, if is_doubted { Some(ctx.now) } else { *since }, Reason::AWAITING_CERTIFICATE)
        }
    }
}

impl CertificateCheck<'_> {
    /// A certificate that the host cannot use has no expiry that matters, unless that is its fault.
    fn failed(&self, problem: Problem, mut certificate: Option<Certificate>) -> HostCheck {
        if let Some(unusable) = certificate.as_mut().filter(|_| problem.reason != Reason::CERTIFICATE_EXPIRED) {
            (unusable.not_before, unusable.not_after) = (None, None);
        }
        HostCheck {
            certificate: certificate.map(Box::new),
            ..hosts::failed(CheckSubject::Certificate, self.host, problem)
        }
    }

    /// What cert-manager says of the next certificate, as the end of a message.
    fn cause(&self) -> String {
        self.managed.as_ref().and_then(Managed::cause).map(|cause| format!("; {cause}")).unwrap_or_default()
    }

    /// It holds up a rollout, and is no fault of a host that works.
    fn awaiting(&self, problem: Problem, certificate: Certificate) -> HostCheck {
        HostCheck { outcome: CheckOutcome::Deferred, ..self.failed(problem, Some(certificate)) }
    }

    /// The check of a host that cert-manager has no certificate for yet, while the wait for that lasts.
    fn first_issue(&self) -> Option<HostCheck> {
        let managed = self.managed.as_ref().filter(|it| it.certificate.not_after.is_none())?;
        let problem = managed.unissued(self.ctx, self.host).filter(|problem| !problem.definite)?;
        Some(self.awaiting(problem, managed.summary()))
    }

    fn of_cert_manager(&self) -> Option<HostCheck> {
        let managed = self.managed.as_ref()?;
        let summary = managed.summary();
        if !managed.covers(self.host) {
            let names = scrub(&first_few(&managed.certificate.names));
            let message = format!("certificate {} is for {names}, and not for host {}", managed.name(), self.host);
            return Some(
                self.failed(Problem::new(Reason::CERTIFICATE_INVALID, message, self.is_overdue), Some(summary)),
            );
        }
        let has_expired = summary.not_after.is_some_and(|end| self.ctx.has_passed(end));
        Some(match managed.unissued(self.ctx, self.host).filter(|_| !has_expired) {
            None => self.by_its_dates("certificate", summary, managed.certificate.renewal),
            // The one before goes on serving, and only a handshake could tell whether it is for this host.
            Some(problem) if managed.certificate.is_outdated => {
                let message = format!("host {} may lack a certificate{}", self.host, self.cause()).into();
                HostCheck {
                    outcome: CheckOutcome::Unreached,
                    certificate: Some(summary.into()),
                    ..self.failed(Problem { message, ..problem }, None)
                }
            }
            // One that was just made again may find its Secret in place.
            Some(problem) if managed.certificate.issuance.is_none() && !problem.definite => {
                self.awaiting(problem, summary)
            }
            Some(problem) => self.failed(problem, Some(summary)),
        })
    }

    fn of_served(&self, served: &ServedCertificate) -> HostCheck {
        let ServedCertificate { issuer, not_before, not_after, ends_with_its_signer, mismatch } = served.clone();
        let summary = Certificate { issuer, not_before: Some(not_before), not_after: Some(not_after), served: true };
        let host = self.host;
        if let Some(other) = mismatch {
            return self
                .unusable(format!("host {host} presents {other}, which does not cover its name"), Some(summary));
        }
        if !self.ctx.has_passed(not_before - CLOCK_SKEW) {
            let message = format!("the certificate of host {host} is not valid before {}", not_before.to_seconds());
            return self.failed(Problem::new(Reason::CERTIFICATE_INVALID, message, true), Some(summary));
        }
        // Something in front of the route may have a certificate of its own, and needs the route's all the same.
        self.first_issue().unwrap_or_else(|| {
            let same = self.managed.as_ref().filter(|it| it.certificate.not_after == Some(not_after));
            let noun = if ends_with_its_signer { "intermediate certificate" } else { "certificate" };
            self.by_its_dates(noun, summary, same.and_then(|it| it.certificate.renewal))
        })
    }

    /// The host has no certificate for its name. That is only a symptom if cert-manager has yet to issue one.
    fn unusable(&self, message: String, served: Option<Certificate>) -> HostCheck {
        match self.managed.as_ref().and_then(|it| Some((it.unissued(self.ctx, self.host)?, it.summary()))) {
            Some((problem, summary)) => self.failed(problem, Some(summary)),
            None => {
                let hint = match self.secrets {
                    [only] => format!("; its route names secret {}", scrub(&only.name)),
                    _ => String::new(),
                };
                self.failed(Problem::new(Reason::CERTIFICATE_INVALID, message + &hint, self.is_overdue), served)
            }
        }
    }

    fn by_its_dates(&self, noun: &str, certificate: Certificate, renewal: Option<Timestamp>) -> HostCheck {
        let Self { ctx, host, .. } = self;
        let Certificate { ref issuer, not_before, not_after, served } = certificate;
        let has_newer = self.managed.as_ref().is_some_and(|it| it.certificate.not_after > not_after);
        let cause =
            if has_newer { "; cert-manager has a newer one, which is not served".to_owned() } else { self.cause() };
        let ends = not_after.map(Timestamp::to_seconds).unwrap_or_default();
        if not_after.is_some_and(|end| ctx.has_passed(end)) {
            let message = format!("the {noun} of host {host} expired at {ends}{cause}");
            return self.failed(Problem::new(Reason::CERTIFICATE_EXPIRED, message, true), Some(certificate));
        }
        let is_expiring =
            not_after.and_then(|end| expiring_from(not_before, end, renewal)).is_some_and(|it| ctx.has_passed(it));
        let from = if issuer.is_empty() { String::new() } else { format!(" from {issuer}") };
        let until = if ends.is_empty() { String::new() } else { format!(" until {ends}") };
        let basis = if served { "" } else { ", says cert-manager" };
        let valid = format!("host {host} has a certificate{from}{until}{basis}");
        let (detail, problem) = if is_expiring {
            let message =
                format!("the {noun} of host {host}{from} expires at {ends}, and its renewal is overdue{cause}");
            (String::new(), Some(Problem::new(Reason::CERTIFICATE_EXPIRING, message, true)))
        } else if self.managed.as_ref().is_some_and(|it| it.is_held_up(ctx)) {
            (String::new(), Some(Problem::new(Reason::CERTIFICATE_FAILED, valid + &self.cause(), false)))
        } else {
            (valid, None)
        };
        let passed = hosts::check(CheckSubject::Certificate, host, CheckOutcome::Passed, detail);
        HostCheck { problem: problem.map(Box::new), certificate: Some(certificate.into()), ..passed }
    }
}
