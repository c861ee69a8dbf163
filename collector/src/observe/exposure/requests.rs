//! The check of the request that `adsum/check` describes: when it is made, and what came of it.

use std::time::Duration;

use adsum_model::observation::{CheckOutcome, CheckSubject, HostCheck};
use adsum_model::{Digest, Problem, Reason, Text, Timestamp};

use super::candidate::{EndpointCandidate, endpoint_wait};
use super::hosts::{self, HostChecks};
use super::request_plan::plan;
use crate::checks::{CheckAnnotation, Failure, PlannedRequest, Reply};
use crate::context::WorkloadContext;
use crate::kinds::VersionSet;

/// How long a proxy that is already in use may take to find a new version's replicas.
const PROXY_LAG: Duration = Duration::from_secs(30);
/// What proxies and load balancers answer until they know a route and its replicas.
const PROXY_STATUSES: [u16; 4] = [404, 502, 503, 504];

pub(super) struct RequestChecks<'a> {
    annotation: Result<CheckAnnotation, String>,
    versions: &'a VersionSet<'a>,
    /// When the last of the wanted version's ready replicas became so.
    up_since: Option<Timestamp>,
    /// Another version still takes requests that are meant for the wanted one.
    is_mixed: bool,
}

impl<'a> RequestChecks<'a> {
    /// Nothing if the workload asks for no check.
    pub(super) fn of(ctx: &WorkloadContext<'_>, versions: &'a VersionSet<'a>) -> Option<Self> {
        let annotation = ctx.workload.check.as_ref()?.parse().map_err(|why| format!("adsum/check {why}"));
        let up_since = versions.wanted.last_ready();
        let mut filling_in = versions.previous.iter().filter(|it| it.traffic.is_none()).flat_map(|it| it.active());
        let is_mixed = filling_in.any(|(meta, pod)| ctx.serves(meta, pod));
        Some(Self { annotation, versions, up_since, is_mixed })
    }

    pub(super) fn mistake(&self) -> Option<Text> {
        self.annotation.as_ref().err().map(|why| format!("{why}; it is passed over").into())
    }

    /// One for each of `hosts`. With none, one for the best route's address, or else for the best Service.
    pub(super) fn all(
        &self,
        checks: &mut HostChecks<'_>,
        routes: &[EndpointCandidate],
        hosts: &[Text],
    ) -> Vec<HostCheck> {
        let unnamed =
            [routes.iter().find(|route| !route.secondary).and_then(EndpointCandidate::host).unwrap_or_default()];
        let hosts = if hosts.is_empty() { &unnamed } else { hosts };
        let annotation = match self.usable_annotation(checks) {
            Ok(annotation) => annotation,
            Err(why) => {
                // A mistake in the annotation must not end a failure, as taking the annotation away would.
                let outcome = if self.annotation.is_err() { CheckOutcome::Deferred } else { CheckOutcome::Skipped };
                return hosts.iter().map(|host| hosts::check(CheckSubject::Request, host, outcome, why)).collect();
            }
        };
        let plan = |host| plan(checks.ctx, annotation, routes, (host, hosts));
        let plans = Vec::from_iter(hosts.iter().map(plan));
        let made = Vec::from_iter(hosts.iter().zip(plans).map(|(host, plan)| match plan {
            Ok((route, request)) => self.check(checks, host, route, request),
            Err(why) => {
                let detail = match host.is_empty() {
                    true => "no request is made: no Service or route leads to it".to_owned(),
                    false => format!("no request is made to host {host}: {why}"),
                };
                (hosts::check(CheckSubject::Request, host, CheckOutcome::Skipped, detail), None)
            }
        }));
        let is_explained = routes.iter().any(|route| route.fault.is_some() || route.absent_gateway.is_some());
        if !is_explained && made.iter().all(|(check, _)| check.outcome == CheckOutcome::Skipped) {
            checks.notes.extend(made.first().map(|(check, _)| check.detail.clone()));
        }
        // A host that redirects to another of the workload's does as well as that one.
        let resolved = |(own, redirect): &(HostCheck, Option<Text>)| match made
            .iter()
            .find(|(other, _)| Some(&other.host) == redirect.as_ref())
        {
            Some((other, None)) => HostCheck { host: own.host.clone(), request: own.request, ..other.clone() },
            _ => own.clone(),
        };
        made.iter().map(resolved).collect()
    }

    /// The error says why no request is made to any host.
    fn usable_annotation(&self, checks: &HostChecks<'_>) -> Result<&CheckAnnotation, &str> {
        let annotation = self.annotation.as_ref().map_err(String::as_str)?;
        let obstacles = [
            (!checks.answers.connects(), "no request is made"),
            (!checks.ctx.snapshot.settings.allow_checks, "no request is made: the collector lacks --allow-checks"),
            (self.versions.on_demand, "no request is made: it would keep the workload from scaling to zero"),
            (self.versions.desired == Some(0), "no replica is wanted"),
        ];
        obstacles.into_iter().find(|(applies, _)| *applies).map_or(Ok(annotation), |(_, why)| Err(why))
    }

    /// The check, and the other host of the workload that this one redirects to.
    fn check(
        &self,
        checks: &mut HostChecks<'_>,
        host: &Text,
        route: &EndpointCandidate,
        request: PlannedRequest,
    ) -> (HostCheck, Option<Text>) {
        let ctx = checks.ctx;
        let whole_url = request.url.to_string();
        let expected = request.expected.to_string();
        let url = whole_url.split('?').next().unwrap_or_default();
        let identity = Some(ctx.reported_digest(Digest::of_pair(&whole_url, &expected)));
        let with = |outcome, detail: String| HostCheck {
            request: identity,
            ..hosts::check(CheckSubject::Request, host, outcome, detail)
        };
        let since = route.since.max(self.up_since);
        if !checks.may_connect(route) {
            return (
                with(CheckOutcome::Deferred, format!("{url} is not requested while nothing serves through its route")),
                None,
            );
        }
        if self.is_mixed && !checks.is_overdue(self.up_since) {
            let detail = format!("waiting for the previous version to stop, to check {url}");
            return (checks.awaited(with(CheckOutcome::Deferred, detail), since, Reason::AWAITING_ANSWER), None);
        }
        let reply = checks.answers.reply(&request);
        let provisional = checks.answers.is_provisional(&request);
        checks.wanted.requests.push(request);
        let failed = |reason, when: &str, failure: Failure| {
            let is_the_workloads = matches!(failure, Failure::Status(status) if !PROXY_STATUSES.contains(&status));
            let message = format!("{url}{when} {}", in_words(failure, &expected));
            let problem = Problem::new(reason, message, is_the_workloads || self.has_proxy_had_time(ctx, route));
            // A refusal is a fault only of a Service that has answered before, which the aggregator remembers.
            let outcome = if failure == Failure::Refused { CheckOutcome::Unreached } else { CheckOutcome::Failed };
            HostCheck { problem: Some(problem.into()), ..with(outcome, String::new()) }
        };
        let check = match reply {
            Some(Reply::Expected(status)) => {
                HostCheck { provisional, ..with(CheckOutcome::Passed, format!("{url} answers {status}")) }
            }
            Some(Reply::Redirected(other)) => {
                let detail = format!("{url} redirects to host {other}, which redirects again");
                return (with(CheckOutcome::Unreached, detail), Some(other));
            }
            Some(Reply::Failed(failure)) => failed(Reason::NOT_ANSWERING, "", failure),
            Some(Reply::Intermittent(failure)) => failed(Reason::SOME_REQUESTS_FAIL, " often", failure),
            Some(Reply::Unreached(why)) => with(CheckOutcome::Unreached, format!("{url} could not be checked: {why}")),
            Some(Reply::Refused(why)) => with(CheckOutcome::Skipped, format!("{url} is not requested: {why}")),
            None => checks.awaited(
                with(CheckOutcome::Pending, format!("{url} has yet to be checked")),
                since,
                Reason::AWAITING_ANSWER,
            ),
        };
        (check, None)
    }

    /// A load balancer may take the whole wait for a new route or a new workload.
    fn has_proxy_had_time(&self, ctx: &WorkloadContext<'_>, route: &EndpointCandidate) -> bool {
        let wait = endpoint_wait(ctx);
        let ends = [
            route.since.max(ctx.object.meta.created).map(|it| it + wait),
            self.up_since.map(|it| it + PROXY_LAG.min(wait)),
        ];
        ends.into_iter().flatten().max().is_none_or(|end| ctx.has_passed(end))
    }
}

fn in_words(failure: Failure, expected: &str) -> String {
    match failure {
        Failure::Status(status @ 300..400) => {
            format!("answers with status {status} and a redirect that is not followed, and {expected} is expected")
        }
        Failure::Status(status) => format!("answers with status {status}, and {expected} is expected"),
        Failure::Timeout(limit) => format!("does not answer within {} seconds", limit.as_secs()),
        Failure::Refused => "refuses the collector's connection".to_owned(),
        Failure::CertificateOutOfDate => "redirects to HTTPS, where its certificate is out of date".to_owned(),
        Failure::Uncertified => "redirects to HTTPS, where it has no certificate for its name".to_owned(),
    }
}
