//! A workload's URL in this location, and whether requests to it can arrive.

mod doors;
mod urls;
mod ways;

use adsum_model::Text;
use adsum_model::observation::{Dns, Exposure};
use adsum_model::reason::Reason;

use self::ways::Way;
use crate::kinds::{Family, Lineup};
use crate::objects::resource::{HTTP_ROUTES, INGRESSES, SERVICES};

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
    let other_fault = ways.filter(|way| !way.side_door).find_map(|way| way.definite_fault().cloned());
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
            best.fault = best.fault.filter(|fault| fault.reason != Reason::AWAITING_ADDRESS);
            best.since = family.workload.last_edit.or(family.object.meta.created);
        }
        best.url = Some(own);
    }
    let host = best.url.as_deref().and_then(urls::host).filter(|host| urls::is_public_name(host, settings));
    let wait = settings.endpoint_wait.min(family.workload.deadline);
    let awaits_address = best.fault.as_ref().is_some_and(|fault| fault.reason == Reason::AWAITING_ADDRESS);
    // A route is often older than its workload, and a record is often made only once something serves.
    let ready = lineup
        .cohorts()
        .flat_map(|it| it.active())
        .filter(|(_, pod)| pod.ready)
        .filter_map(|(_, pod)| pod.readiness_changed);
    let since = best.since.max(ready.min()).filter(|_| serves || lineup.on_demand);
    let overdue = || since.is_some_and(|since| family.time.ended(since + wait));
    // A resolver remembers "no such name", so asking before the record can exist would break the name for others.
    let may_ask = (serves || lineup.on_demand) && (best.fault.is_none() || (awaits_address && overdue()));
    let dns = host.as_ref().filter(|_| checked).map_or(Dns::Unchecked, |host| family.outlook.dns(host, may_ask));
    let overdue = host.is_some() && (awaits_address || dns != Dns::Resolves) && overdue();
    let exposure = Exposure {
        via: best.via,
        routed: best.routed,
        other_fault: other_fault.filter(|other| best.fault.as_ref() != Some(other)).or(best.aside).map(Box::new),
        fault: best.fault.map(Box::new),
        host,
        dns,
        overdue,
        // Knative hands out names under example.com until it is given a domain, and says itself when it is ready.
        gates: checked && follows_routes,
        routes_unseen: best.inner && !routes_seen,
        global,
    };
    (best.url, Some(exposure))
}
