//! A workload's URL in this location, and whether requests to it can arrive.

mod urls;
mod ways;

use adsum_model::Text;
use adsum_model::observation::{Dns, Exposure};

use self::ways::Way;
use crate::kinds::{Family, Lineup};
use crate::objects::resource::SERVICES;

/// Its URL, and its way in. What is wrong with its annotations goes into the lineup's notes.
pub(super) fn find(family: &Family<'_>, lineup: &mut Lineup<'_>, serves: bool) -> (Option<Text>, Option<Exposure>) {
    let (marks, settings) = (&family.workload.marks, family.outlook.settings);
    let mut annotated = |name: &str, value: &Option<Text>| {
        let url = urls::checked(&value.as_ref()?.replace("{location}", settings.location.as_str()));
        lineup.notes.extend(url.is_none().then(|| format!("adsum/{name} is not a URL, and is passed over").into()));
        url
    };
    let (own, global) = (annotated("endpoint", &marks.endpoint), annotated("global-endpoint", &marks.global_endpoint));
    let opted_out = marks.endpoint_checks.as_deref().is_some_and(|value| value.eq_ignore_ascii_case("false"));
    let checked = settings.endpoint_checks && !opted_out;
    // Knative hands out names under example.com until it is given a domain, and says itself when it is ready.
    let gates = checked && lineup.route.is_none() && lineup.cron.is_none();

    let mut ways = match lineup.route.take() {
        Some(route) => vec![Way::of_controller(route)],
        None if lineup.cron.is_some() => Vec::new(),
        None => ways::all(family, lineup),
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
        && (lineup.cron.is_some() || family.outlook.sees(&SERVICES, &family.object.meta.namespace))
    {
        return (None, None);
    }

    let mut best = best.unwrap_or_default();
    if let Some(own) = own {
        // The override may name something in front of the route, whose address is then not what it waits for.
        if best.url.as_deref().and_then(urls::host) != own_host {
            best.fault = best.fault.filter(|fault| fault.definite);
            best.since = family.workload.last_edit.or(family.object.meta.created);
        }
        best.url = Some(own);
    }
    let host = best.url.as_deref().and_then(urls::host).filter(|host| urls::is_public_name(host, settings));
    let wait = settings.endpoint_wait.min(family.workload.deadline);
    let awaits_address = best.fault.as_ref().is_some_and(|fault| !fault.definite);
    let overdue = || family.time.ended(best.since.unwrap_or_default() + wait);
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
        gates,
        global,
    };
    (best.url, Some(exposure))
}
