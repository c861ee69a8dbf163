//! The route and the URL for a workload's check, such that only that workload can answer it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use adsum_model::Text;

use super::candidate::EndpointCandidate;
use super::rule::MatchedRule;
use super::urls;
use crate::checks::{CheckAnnotation, Destination, PlannedRequest};
use crate::context::WorkloadContext;
use crate::objects::{ObjectRef, PathMatch};

/// The path is taken as it is if a route takes it. Otherwise it is put below a route's own path. The error says why no
/// request can be made to `host`, which is one of `hosts`.
pub(super) fn plan<'r>(
    ctx: &WorkloadContext<'_>,
    CheckAnnotation { path, expected }: &CheckAnnotation,
    routes: &'r [EndpointCandidate],
    (host, hosts): (&Text, &[Text]),
) -> Result<(&'r EndpointCandidate, PlannedRequest), &'static str> {
    let bare_path = path.split('?').next().unwrap_or_default();
    let to_host = routes.iter().filter(|route| !route.secondary && route.host().as_ref() == Some(host));
    let each = to_host.flat_map(|route| route.access.paths.iter().map(move |own| (route, own)));
    let usable = each.filter(|(_, own)| own.takes(bare_path) || !own.is_exact);
    // Of the paths that take it, the longest wins.
    let best =
        usable.min_by_key(|(_, own)| if own.takes(bare_path) { Reverse(Some(own.path.len())) } else { Reverse(None) });
    let (route, own) = best.ok_or("no route of it is known to take a plain GET at that path")?;
    let destination = match route.access.destination.clone() {
        _ if route.access.is_port_unknown => return Err("its port is not known"),
        _ if route.access.is_shared => return Err("another workload shares its Service, and might answer"),
        Some(Destination::Host) if !urls::is_public_name(host, ctx.snapshot.settings) => {
            return Err("it is no name outside the cluster");
        }
        destination => destination.ok_or("it has no address that is known to be its own")?,
    };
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
        destination,
        expected: expected.clone(),
        own: own.clone(),
        foreign: foreign_paths(ctx, routes, route, own, host),
        other_hosts: hosts.iter().filter(|other| *other != host).cloned().collect(),
        version: ctx.template.digest,
    };
    if request.owns(request.url.path()) {
        Ok((route, request))
    } else {
        Err("another workload's route takes that path")
    }
}

/// The paths of a host at which another workload may get a request: a longer or an exact one, a share of the same
/// rule, or the same path in an older route.
fn foreign_paths(
    ctx: &WorkloadContext<'_>,
    routes: &[EndpointCandidate],
    route: &EndpointCandidate,
    own: &PathMatch,
    host: &Text,
) -> Vec<PathMatch> {
    let services = BTreeSet::from_iter(routes.iter().filter_map(|route| route.access.service.as_ref()));
    let of_host = ctx.index.referring_to(&ObjectRef::of_host(host)).filter_map(|it| Some((it, it.as_route()?)));
    let below = of_host.flat_map(|(object, route)| {
        let matches = route.matches_from(own.path.trim_end_matches('/'));
        matches.map(move |(rule, path)| (MatchedRule { object, route, rule }, path))
    });
    let specificity = |it: &PathMatch| (it.is_exact, it.path.trim_end_matches('/').len());
    let paths = below.filter_map(|(it, other)| {
        let is_foreign = it.rule.host.as_ref()?.eq_ignore_ascii_case(host) && !services.contains(&it.service());
        let wins_a_tie = it.object.meta.created <= route.created;
        let wins = (specificity(other), wins_a_tie) > (specificity(own), false);
        (is_foreign && wins && own.encloses(other)).then_some(other)
    });
    BTreeSet::from_iter(paths).into_iter().cloned().collect()
}
