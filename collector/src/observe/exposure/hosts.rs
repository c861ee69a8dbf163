//! Every host that leads to a workload, and the checks of each.

use std::collections::HashSet;

use adsum_model::observation::{CheckOutcome, CheckSubject, HostCheck};
use adsum_model::{AddressNeed, Dns, Problem, Reason, Text, Timestamp, count};

use super::candidate::{EndpointCandidate, endpoint_wait};
use super::requests::RequestChecks;
use super::{certificates, urls};
use crate::checks::{Answers, CheckRequests};
use crate::context::WorkloadContext;

/// The most hosts of one workload that are checked.
const MAX_HOSTS: usize = 20;

/// What the checks of one workload's hosts have in common.
pub(super) struct HostChecks<'a> {
    pub(super) ctx: &'a WorkloadContext<'a>,
    pub(super) answers: Answers<'a>,
    /// Something serves, or would be woken by a request.
    pub(super) is_served: bool,
    pub(super) first_ready: Option<Timestamp>,
    pub(super) wanted: CheckRequests,
    /// What the record's message must say is not checked.
    pub(super) notes: Vec<Text>,
}

/// The best route to a host, and what DNS says of that host.
pub(super) struct Host<'a> {
    pub(super) name: Text,
    pub(super) route: &'a EndpointCandidate,
    /// Absent while DNS may not be asked.
    pub(super) dns: Option<Dns>,
    /// When the waits for its record and its certificate began.
    pub(super) since: Option<Timestamp>,
}

pub(super) fn check(subject: CheckSubject, host: &Text, outcome: CheckOutcome, detail: impl Into<Text>) -> HostCheck {
    HostCheck { subject, host: host.clone(), outcome, detail: detail.into(), ..HostCheck::default() }
}

pub(super) fn failed(subject: CheckSubject, host: &Text, problem: Problem) -> HostCheck {
    HostCheck { problem: Some(problem.into()), ..check(subject, host, CheckOutcome::Failed, "") }
}

/// A wildcard is checked under a name that it stands for.
pub(super) fn sample_name(host: &str) -> Text {
    host.replace('*', "adsum-check").into()
}

impl HostChecks<'_> {
    pub(super) fn is_overdue(&self, since: Option<Timestamp>) -> bool {
        since.is_some_and(|since| self.ctx.has_passed(since + endpoint_wait(self.ctx)))
    }

    /// When the wait for a route's host began. A route is often older than its workload, and a record is often made
    /// only once something serves.
    pub(super) fn since(&self, route: &EndpointCandidate) -> Option<Timestamp> {
        route.since.max(self.first_ready).filter(|_| self.is_served)
    }

    /// Whether a route may be in use. A resolver remembers "no such name", so asking before the record can exist would
    /// break the name for others.
    fn may_ask(&self, route: &EndpointCandidate) -> bool {
        self.is_served
            && (route.fault.is_none()
                || (route.awaits_address() && (self.is_overdue(self.since(route)) || route.is_overdue(self.ctx))))
    }

    /// Whether a controller has taken a route, or may have without saying so.
    pub(super) fn may_connect(&self, route: &EndpointCandidate) -> bool {
        self.may_ask(route) && (route.fault.is_none() || route.address_need == AddressNeed::Optional)
    }

    /// What DNS says of a route's host, if it may be asked.
    pub(super) fn dns(&mut self, host: &Text, route: &EndpointCandidate) -> Option<Dns> {
        let answer = self.answers.dns(host);
        let may_ask = self.may_ask(route);
        self.wanted.dns.extend(may_ask.then(|| host.clone()));
        Some(answer).filter(|_| may_ask || answer == Dns::Unchecked)
    }

    /// A check that has no result yet. It holds up a rollout until the wait ends.
    pub(super) fn awaited(&self, mut check: HostCheck, since: Option<Timestamp>, reason: Reason) -> HostCheck {
        if !self.is_overdue(since) {
            check.problem = Some(Problem::new(reason, std::mem::take(&mut check.detail), false).into());
        }
        check
    }

    fn name(&self, Host { name, dns, since, .. }: &Host<'_>) -> HostCheck {
        let with = |outcome, detail: String| check(CheckSubject::Name, name, outcome, detail);
        let unasked = || format!("DNS has yet to be asked for host {name}");
        match dns {
            Some(Dns::Resolves) => with(CheckOutcome::Passed, format!("host {name} resolves")),
            Some(Dns::Missing) if self.is_overdue(*since) => {
                let message = format!("host {name} does not resolve from the collector");
                failed(CheckSubject::Name, name, Problem::new(Reason::HOST_NOT_FOUND, message, true))
            }
            Some(Dns::Missing) => {
                let message = format!("host {name} does not resolve yet");
                failed(CheckSubject::Name, name, Problem::new(Reason::AWAITING_DNS, message, false))
            }
            Some(Dns::NoAnswer) => with(CheckOutcome::Unreached, format!("DNS gives no answer for host {name}")),
            Some(Dns::Pending) => self.awaited(with(CheckOutcome::Pending, unasked()), *since, Reason::AWAITING_DNS),
            Some(Dns::Unchecked) => with(CheckOutcome::Skipped, format!("host {name} is not checked")),
            None => with(CheckOutcome::Deferred, unasked()),
        }
    }

    /// The checks, and how many hosts there are. `routes` has the best first. The name of `endpoint_host` is checked
    /// elsewhere.
    pub(super) fn all(
        &mut self,
        routes: &[EndpointCandidate],
        endpoint_host: Option<&Text>,
        requests: Option<RequestChecks<'_>>,
    ) -> (Vec<HostCheck>, u32) {
        let settings = self.ctx.snapshot.settings;
        let primary = Vec::from_iter(routes.iter().filter(|route| !route.secondary));
        let named = primary.iter().filter_map(|route| Some((route.named_host()?, *route)));
        let mut seen = HashSet::new();
        let named =
            Vec::from_iter(named.filter(|(name, _)| urls::is_public_name(name, settings) && seen.insert(name.clone())));
        let (within_limit, rest) = named.split_at(named.len().min(MAX_HOSTS));
        let mut checks = Vec::new();
        for &(ref name, route) in within_limit {
            let host =
                Host { name: name.clone(), route, dns: self.dns(&sample_name(name), route), since: self.since(route) };
            checks.extend((Some(name) != endpoint_host && !name.contains('*')).then(|| self.name(&host)));
            // A listener that lacks its certificate ranks below one without TLS, and is what the check is about.
            let secure = primary.iter().find(|it| it.tls_port().is_some() && it.named_host().as_ref() == Some(name));
            checks.extend(secure.map(|route| certificates::check(self, &Host { route, ..host })));
        }
        if let Some(requests) = &requests {
            let hosts =
                Vec::from_iter(within_limit.iter().map(|(name, _)| name.clone()).filter(|name| !name.contains('*')));
            checks.extend(requests.all(self, routes, &hosts));
        }
        if let Some((first, _)) = rest.first() {
            let detail = format!(
                "{} beyond the first {MAX_HOSTS}, from {first} on, cannot be checked",
                count(rest.len() as u32, "host")
            );
            let has_tls = rest.iter().any(|(_, route)| route.tls_port().is_some());
            let subjects = [
                (CheckSubject::Name, true),
                (CheckSubject::Certificate, has_tls),
                (CheckSubject::Request, requests.is_some()),
            ];
            let subjects = subjects.into_iter().filter(|(_, applies)| *applies);
            checks.extend(subjects.map(|(subject, _)| check(subject, first, CheckOutcome::Skipped, detail.as_str())));
            self.notes.push(detail.into());
        }
        let hosts = if checks.is_empty() { 0 } else { within_limit.len() as u32 };
        (checks, hosts)
    }
}
