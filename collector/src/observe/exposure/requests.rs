//! The check of the request that `adsum/check` describes: through which routes it is made, and what came of it.

use std::time::Duration;

use adsum_model::observation::{CheckOutcome, CheckSubject, HostCheck};
use adsum_model::{Digest, Problem, Reason, Text, Timestamp};

use super::candidate::{EndpointCandidate, endpoint_wait};
use super::hosts::{self, HostChecks};
use super::rule::MatchedRule;
use super::urls;
use crate::checks::{CheckAnnotation, Destination, PlannedRequest, Reply};
use crate::context::WorkloadContext;
use crate::kinds::VersionSet;
use crate::objects::{ObjectRef, PathMatch};

/// How long a proxy that is already in use may take to find a new version's replicas.
const PROXY_LAG: Duration = Duration::from_secs(30);
/// What proxies and load balancers answer until they know a route and its replicas.
const PROXY_STATUSES: [u16; 4] = [404, 502, 503, 504];

pub(super) struct RequestChecks<'a> {
    annotation: Result<CheckAnnotation, String>,
    version: Digest,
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
        let up_since = versions.wanted.active().filter_map(|(_, pod)| pod.ready_since()).max();
        let mut filling_in = versions.previous.iter().filter(|it| it.traffic.is_none()).flat_map(|it| it.active());
        let is_mixed = filling_in.any(|(meta, pod)| ctx.serves(meta, pod));
        Some(Self { annotation, version: ctx.template.digest, versions, up_since, is_mixed })
    }

    pub(super) fn mistake(&self) -> Option<Text> {
        self.annotation.as_ref().err().map(|why| format!("{why}; it is passed over").into())
    }

    /// One for each of `hosts`. With none, one for the best route's address, or else for the best Service.
    pub(super) fn all(
        &self,
        checks: &mut HostChecks<'_>,
        routes: &[&EndpointCandidate],
        hosts: &[Text],
    ) -> Vec<HostCheck> {
        let unnamed = routes.first().and_then(|route| route.host()).filter(|_| hosts.is_empty());
        let not_made = |outcome, why: &str| {
            let each = hosts
                .iter()
                .chain(&unnamed)
                .cloned()
                .chain((hosts.is_empty() && unnamed.is_none()).then(Text::default));
            Vec::from_iter(each.map(|host| hosts::check(CheckSubject::Request, &host, outcome, why)))
        };
        let annotation = match &self.annotation {
            Err(why) => return not_made(CheckOutcome::Skipped, why),
            _ if !checks.answers.connects() => return not_made(CheckOutcome::Skipped, "no request is made"),
            _ if !checks.ctx.snapshot.settings.allow_checks => {
                return not_made(CheckOutcome::Skipped, "no request is made: the collector lacks --allow-checks");
            }
            _ if self.versions.on_demand => {
                return not_made(
                    CheckOutcome::Skipped,
                    "no request is made: it would keep the workload from scaling to zero",
                );
            }
            _ if self.versions.desired == Some(0) => return not_made(CheckOutcome::Skipped, "no replica is wanted"),
            _ if hosts.is_empty() && unnamed.is_none() => {
                return not_made(CheckOutcome::Skipped, "no Service or route leads to it");
            }
            Ok(annotation) => annotation,
        };
        hosts.iter().chain(&unnamed).map(|host| self.check(checks, annotation, routes, host)).collect()
    }

    fn check(
        &self,
        checks: &mut HostChecks<'_>,
        annotation: &CheckAnnotation,
        routes: &[&EndpointCandidate],
        host: &Text,
    ) -> HostCheck {
        let ctx = checks.ctx;
        let with = |outcome, detail: String| hosts::check(CheckSubject::Request, host, outcome, detail);
        let (route, request) = match self.plan(ctx, annotation, routes, host) {
            Ok(planned) => planned,
            Err(why) => return with(CheckOutcome::Skipped, format!("no request is made to host {host}: {why}")),
        };
        let url = request.url.to_string();
        let url = url.split('?').next().unwrap_or_default();
        let since = route.since.max(self.up_since);
        if !checks.may_connect(route) {
            return with(
                CheckOutcome::Deferred,
                format!("{url} is not requested while nothing serves through its route"),
            );
        }
        if self.is_mixed && !checks.is_overdue(self.up_since) {
            let detail = format!("waiting for the previous version to stop, to check {url}");
            return checks.awaited(with(CheckOutcome::Deferred, detail), since, Reason::AWAITING_ANSWER);
        }
        let reply = checks.answers.reply(&request);
        let expected = request.expected.to_string();
        checks.wanted.requests.push(request);
        let failed = |message, definite| {
            hosts::failed(CheckSubject::Request, host, Problem::new(Reason::NOT_ANSWERING, message, definite))
        };
        match reply {
            Some(Reply::Expected(status)) => with(CheckOutcome::Passed, format!("{url} answers {status}")),
            Some(Reply::Unexpected(status)) => {
                let redirect = if (300..400).contains(&status) { " with a redirect that is not followed" } else { "" };
                let is_definite = !PROXY_STATUSES.contains(&status) || self.has_proxy_had_time(ctx, route);
                failed(format!("{url} answers with status {status}{redirect}, and {expected} is expected"), is_definite)
            }
            Some(Reply::Timeout(limit)) => failed(
                format!("{url} does not answer within {} seconds", limit.as_secs()),
                self.has_proxy_had_time(ctx, route),
            ),
            Some(Reply::Unreached(why)) => with(CheckOutcome::Unreached, format!("{url} could not be checked: {why}")),
            Some(Reply::Refused(why)) => with(CheckOutcome::Skipped, format!("{url} is not requested: {why}")),
            None => {
                let pending = with(CheckOutcome::Pending, format!("{url} has yet to be checked"));
                checks.awaited(pending, since, Reason::AWAITING_ANSWER)
            }
        }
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

    /// The path is taken as it is if a route takes it. Otherwise it is put below a route's own path.
    fn plan<'r>(
        &self,
        ctx: &WorkloadContext<'_>,
        CheckAnnotation { path, expected }: &CheckAnnotation,
        routes: &[&'r EndpointCandidate],
        host: &Text,
    ) -> Result<(&'r EndpointCandidate, PlannedRequest), &'static str> {
        let bare_path = path.split('?').next().unwrap_or_default();
        let to_host = Vec::from_iter(routes.iter().copied().filter(|route| route.host().as_ref() == Some(host)));
        let each = to_host.iter().flat_map(|route| route.access.paths.iter().map(move |own| (*route, own)));
        let usable = each.filter(|(_, own)| own.takes(bare_path) || !own.is_exact);
        let best = usable
            .min_by_key(|(_, own)| (!own.takes(bare_path), own.takes(bare_path).then(|| usize::MAX - own.path.len())));
        let (route, own) = best.ok_or("its route takes no plain GET for that path")?;
        let destination = route.access.destination.clone().ok_or("it has no address that is known to be its own")?;
        if destination == Destination::Host && !urls::is_public_name(host, ctx.snapshot.settings) {
            return Err("it is no name outside the cluster");
        }
        let prefix = if own.takes(bare_path) { "" } else { own.path.trim_end_matches('/') };
        let origin = route.uri().ok_or("its route has no URL")?;
        let scheme = match origin.scheme_str() {
            Some("https") => "https",
            Some("http" | "tcp") => "http",
            _ => return Err("its port does not take HTTP"),
        };
        let authority = origin.authority().map_or("", |it| it.as_str());
        let request = PlannedRequest {
            url: format!("{scheme}://{authority}{prefix}{path}").parse().map_err(|_| "its route has no URL")?,
            foreign: foreign_paths(ctx, &to_host, route, own, host),
            destination,
            expected: expected.clone(),
            own: own.clone(),
            version: self.version,
        };
        if request.owns(request.url.path()) {
            Ok((route, request))
        } else {
            Err("another workload's route takes that path")
        }
    }
}

/// The paths of a host at which another workload's rule wins over this one: a longer or an exact one, or one that is
/// the same in an older route of another namespace.
fn foreign_paths(
    ctx: &WorkloadContext<'_>,
    to_host: &[&EndpointCandidate],
    route: &EndpointCandidate,
    own: &PathMatch,
    host: &Text,
) -> Vec<PathMatch> {
    let rules = ctx.index.referring_to(&ObjectRef::of_host(host)).flat_map(MatchedRule::all_of);
    let is_own = |it: &MatchedRule<'_>| to_host.iter().any(|own| own.access.service.as_ref() == Some(&it.service()));
    let others =
        rules.filter(|it| it.rule.host.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(host)) && !is_own(it));
    let specificity = |it: &PathMatch| (it.is_exact, it.path.trim_end_matches('/').len());
    let mut paths = Vec::from_iter(others.flat_map(|it| {
        let wins_a_tie =
            it.object.meta.namespace != ctx.object.meta.namespace && it.object.meta.created <= route.created;
        let wins = move |other: &&PathMatch| {
            specificity(other) > specificity(own) || (specificity(other) == specificity(own) && wins_a_tie)
        };
        it.rule
            .matches
            .iter()
            .filter(wins)
            .filter(|other| own.takes(&format!("{}/", other.path)) || *other == own)
            .cloned()
    }));
    paths.sort();
    paths.dedup();
    paths
}
