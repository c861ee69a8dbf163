//! A workload's URL in this location, and whether requests to it can arrive.

mod doors;
mod gateways;
mod references;
mod routes;
mod urls;
mod ways;

use std::time::Duration;

use adsum_model::Text;
use adsum_model::observation::{AddressNeed, Dns, Exposure, Problem};
use adsum_model::reason::Reason;
use adsum_model::time::Timestamp;

use self::ways::Way;
use crate::kinds::{Family, Lineup};
use crate::objects::resource::{HTTP_ROUTES, INGRESSES, SERVICES};

/// How long a route may take to get its address, and its host to resolve.
fn wait(family: &Family<'_>) -> Duration {
    family.outlook.settings.endpoint_wait.min(family.workload.deadline)
}

/// Its URL, and its way in. What is wrong with its annotations goes into the lineup's notes.
pub(super) fn find(family: &Family<'_>, lineup: &mut Lineup<'_>, serves: bool) -> (Option<Text>, Option<Exposure>) {
    let (marks, settings) = (&family.workload.marks, family.outlook.settings);
    let mut annotated = |name: &str, value: &Option<Text>| {
        let url = urls::checked(&value.as_ref()?.replace("{location}", settings.location.as_str()));
        lineup.notes.extend(url.is_none().then(|| format!("adsum/{name} is not a URL, and is passed over").into()));
        url
    };
    let (own, global) = (annotated("endpoint", &marks.endpoint), annotated("global-endpoint", &marks.global_endpoint));
    let opted_out = match marks.endpoint_checks.as_deref().map(str::to_ascii_lowercase).as_deref() {
        None | Some("true") => false,
        Some("false") => true,
        Some(_) => {
            lineup.notes.push(Text::new_static("adsum/endpoint-checks must be true or false, and is passed over"));
            false
        }
    };
    let checked = settings.endpoint_checks && !opted_out;

    let namespace = &family.object.meta.namespace;
    let follows_routes = lineup.route.is_none() && lineup.cron.is_none();
    let routes_seen =
        family.outlook.is_saved() || [&INGRESSES, &HTTP_ROUTES].iter().all(|it| family.outlook.sees(it, namespace));
    let mut ways = match lineup.route.take() {
        Some(route) => vec![Way::of_controller(route)],
        None if lineup.cron.is_some() => Vec::new(),
        None => doors::all(family, lineup, serves),
    };
    let (own_host, global_host) = (own.as_deref().and_then(urls::host), global.as_deref().and_then(urls::host));
    ways.sort_by_cached_key(|way| {
        let host = way.url.as_deref().and_then(urls::host);
        let (is_own, is_global) = (host.is_some() && host == own_host, host.is_some() && host == global_host);
        (way.inner, !is_own, way.side_door, is_global, way.is_broken(), way.rank(settings))
    });
    let mut ways = ways.into_iter();
    let best = ways.next();
    let is_news = |other: &Problem| {
        best.as_ref().and_then(|best| best.fault.as_ref()).is_none_or(|own| own.message != other.message)
    };
    let other_fault = ways.filter(|way| !way.side_door).filter_map(|way| way.lasting_fault(family)).find(is_news);
    if best.is_none()
        && own.is_none()
        && global.is_none()
        && (lineup.cron.is_some() || family.outlook.sees(&SERVICES, namespace))
    {
        return (None, None);
    }

    let mut best = best.unwrap_or_default();
    if let Some(own) = own {
        // The override may name something in front of the route, whose address is then not what it waits for.
        if best.url.as_deref().and_then(urls::host) != own_host {
            best.aside = best.lasting_fault(family).filter(|_| !best.is_broken());
            best.fault = best.fault.filter(|fault| fault.reason != Reason::AWAITING_ADDRESS);
            best.address_need = AddressNeed::Optional;
            best.since = family.workload.last_edit.or(family.object.meta.created);
        }
        best.url = Some(own);
    }
    let host = best.url.as_deref().and_then(urls::host).filter(|host| urls::is_public_name(host, settings));
    let wait = wait(family);
    lineup.notes.extend(best.note.take());
    let awaits_address = best.fault.as_ref().is_some_and(|fault| fault.reason == Reason::AWAITING_ADDRESS);
    // A route is often older than its workload, and a record is often made only once something serves.
    let ready = lineup
        .cohorts()
        .flat_map(|it| it.active())
        .filter(|(_, pod)| pod.ready)
        .filter_map(|(_, pod)| pod.readiness_changed);
    let first_ready = ready.min();
    let since = best.since.max(first_ready).filter(|_| serves || lineup.on_demand);
    let overdue = || since.is_some_and(|since| family.time.ended(since + wait));
    // A resolver remembers "no such name", so asking before the record can exist would break the name for others.
    let may_ask = (serves || lineup.on_demand)
        && (best.fault.is_none() || (awaits_address && (overdue() || best.is_overdue(family))));
    let dns = host.as_ref().filter(|_| checked).map_or(Dns::Unchecked, |host| family.outlook.dns(host, may_ask));
    let overdue = match best.address_need {
        AddressNeed::Optional => host.is_some() && (awaits_address || dns != Dns::Resolves) && overdue(),
        _ => best.is_overdue(family),
    };
    let is_old = |time: Option<Timestamp>| time.is_some_and(|time| family.time.ended(time + wait));
    // Pods come and go, so a later revision or a rest at zero also shows that it has been in use.
    let established = !matches!(dns, Dns::Resolves | Dns::Unchecked)
        && is_old(best.created.max(family.object.meta.created))
        && (is_old(first_ready) || lineup.wanted.revision > 1 || lineup.desired == Some(0));
    let exposure = Exposure {
        via: best.via,
        routed: best.routed,
        other_fault: other_fault.or(best.aside).map(Box::new),
        fault: best.fault.map(Box::new),
        host,
        dns,
        overdue,
        address_need: best.address_need,
        established,
        // Knative hands out names under example.com until it is given a domain, and says itself when it is ready.
        gates: checked && follows_routes,
        routes_unseen: best.inner && !routes_seen,
        global,
    };
    (best.url, Some(exposure))
}
