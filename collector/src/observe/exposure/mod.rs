//! A workload's URL in this location, and whether requests to it can arrive.

mod backends;
mod candidate;
mod certificates;
mod gateways;
mod hosts;
mod managed;
mod request_plan;
mod requests;
mod routes;
mod rule;
mod search;
mod services;
mod urls;

use adsum_model::{AddressNeed, Dns, Exposure, Reason, Text};

use self::candidate::EndpointCandidate;
use self::hosts::HostChecks;
pub(crate) use self::managed::other_certificates;
use self::requests::RequestChecks;
use crate::checks::{Answers, CheckRequests};
use crate::context::WorkloadContext;
use crate::kinds::VersionSet;
use crate::objects::{ROUTES, SERVICES};

#[derive(Default)]
pub(super) struct WorkloadEndpoint {
    pub(super) url: Option<Text>,
    pub(super) exposure: Option<Exposure>,
    pub(super) checks: CheckRequests,
}

/// Picks the workload's best endpoint. Mistakes in its annotations are added to the notes of `versions`.
pub(super) fn find(
    ctx: &WorkloadContext<'_>,
    versions: &mut VersionSet<'_>,
    answers: Answers<'_>,
    serves: bool,
) -> WorkloadEndpoint {
    let settings = ctx.snapshot.settings;
    let mut annotated = |name: &str, value: &Option<Text>| {
        let url = urls::checked(&value.as_ref()?.replace("{location}", settings.location.as_str()));
        versions.notes.extend(url.is_none().then(|| format!("adsum/{name} is not a URL, and is passed over").into()));
        url
    };
    let own = annotated("endpoint", &ctx.workload.endpoint);
    let global = annotated("global-endpoint", &ctx.workload.global_endpoint);
    let opted_out = match ctx.workload.endpoint_checks.as_deref().map(str::to_ascii_lowercase).as_deref() {
        None | Some("true") => false,
        Some("false") => true,
        Some(_) => {
            versions.notes.push(Text::new_static("adsum/endpoint-checks must be true or false, and is passed over"));
            false
        }
    };
    let checked = settings.endpoint_checks && !opted_out;

    let follows_routes = versions.route.is_none() && versions.batch.is_none();
    let unreadable = routes::unreadable(ctx).filter(|_| follows_routes && checked);
    let routes_seen = unreadable.is_none() && (ctx.snapshot.is_saved() || ROUTES.iter().all(|it| ctx.sees(it)));
    let mut candidates = match versions.route.take() {
        Some(route) => vec![EndpointCandidate::of_controller(route)],
        None if versions.batch.is_some() => Vec::new(),
        None => search::candidates(ctx, versions, serves),
    };
    let own_host = own.as_deref().and_then(urls::host);
    let global_host = global.as_deref().and_then(urls::host);
    candidates.sort_by_cached_key(|candidate| {
        let host = candidate.host();
        let is_own = host.is_some() && host == own_host;
        let is_global = host.is_some() && host == global_host;
        let doubts = (candidate.is_broken(), candidate.absent_gateway.is_some());
        (candidate.internal, !is_own, candidate.secondary, is_global, doubts, candidate.rank(settings))
    });
    let best = candidates.first().cloned();
    let best_fault = best.as_ref().and_then(|best| best.fault.as_ref());
    let mut faults = candidates.iter().skip(1).filter(|it| !it.secondary).filter_map(|it| it.lasting_fault(ctx));
    let other_fault = faults.find(|other| best_fault.is_none_or(|own| own.message != other.message));
    let is_annotated = own.is_some() || global.is_some() || (ctx.workload.check.is_some() && versions.batch.is_none());
    if best.is_none() && !is_annotated && (versions.batch.is_some() || ctx.sees(&SERVICES)) {
        return WorkloadEndpoint::default();
    }

    let mut best = best.unwrap_or_default();
    if let Some(own) = own {
        // The override may name something in front of the route, whose address is then not what it waits for.
        if best.host() != own_host {
            best.partial_fault = best.lasting_fault(ctx).filter(|_| !best.is_broken());
            best.fault = best.fault.filter(|fault| fault.reason != Reason::AWAITING_ADDRESS);
            best.address_need = AddressNeed::Optional;
            best.since = ctx.workload.last_edit.or(ctx.object.meta.created);
        }
        best.url = Some(own);
    }
    let host = best.host().filter(|host| urls::is_public_name(host, settings));
    let first_ready = versions.all().flat_map(|it| it.active()).filter_map(|(_, pod)| pod.ready_since()).min();
    let is_served = serves || versions.on_demand;
    let mut hosts =
        HostChecks { ctx, answers, is_served, first_ready, wanted: CheckRequests::default(), notes: Vec::new() };
    let dns = host.as_ref().filter(|_| checked).map_or(Some(Dns::Unchecked), |host| hosts.dns(host, &best));
    let dns = dns.unwrap_or(Dns::Pending);
    let overdue = match best.address_need {
        AddressNeed::Optional => {
            host.is_some() && (best.awaits_address() || dns != Dns::Resolves) && hosts.is_overdue(hosts.since(&best))
        }
        _ => best.is_overdue(ctx),
    };
    // Pods come and go, so a later revision or a rest at zero also shows that it has been in use.
    let established = !matches!(dns, Dns::Resolves | Dns::Unchecked)
        && hosts.is_overdue(best.created.max(ctx.object.meta.created))
        && (hosts.is_overdue(first_ready) || versions.wanted.revision > 1 || versions.desired == Some(0));
    let requests = RequestChecks::of(ctx, versions).filter(|_| checked);
    let mistake = requests.as_ref().and_then(RequestChecks::mistake);
    let (checks, host_count) =
        if checked { hosts.all(&candidates, host.as_ref(), requests) } else { Default::default() };
    versions.notes.extend(best.note.into_iter().chain(mistake).chain(unreadable).chain(hosts.notes));
    let exposure = Exposure {
        via: best.via,
        routed: best.routed,
        other_fault: other_fault.or(best.partial_fault).map(Box::new),
        fault: best.fault.map(Box::new),
        has_gateway: best.has_gateway,
        absent_gateway: best.absent_gateway,
        host,
        dns,
        overdue,
        address_need: best.address_need,
        established,
        // Knative hands out names under example.com until it is given a domain, and says itself when it is ready.
        gates: checked && follows_routes,
        routes_unseen: best.internal && !routes_seen,
        global,
        checks: checks.into(),
        hosts: host_count,
    };
    WorkloadEndpoint { url: best.url, exposure: Some(exposure), checks: hosts.wanted }
}
