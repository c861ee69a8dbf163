//! What a workload's route and host name mean for its state.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::Memo;
use crate::digest::Digest;
use crate::observation::{AddressNeed, Dns, Exposure};
use crate::reason::Reason;
use crate::serde_support::is_default;

/// Names under these are known only inside a private network, which the collector need not be part of.
const PRIVATE_SUFFIXES: [&str; 7] = [".ts.net", ".internal", ".home.arpa", ".local", ".lan", ".corp", ".home"];

/// The last real answer for a host name. It stands in while the resolver is silent or the collector has just started.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct DnsMemo {
    host: Digest,
    last: Dns,
    /// It has resolved at some time, so a later version does not wait for it.
    ever: bool,
    /// It was in use before it was first seen. If it has never resolved, it may be one that only its users can resolve.
    #[serde(default, skip_serializing_if = "is_default")]
    established: bool,
    /// The wait ended, with or without an address. An edit or a new pod does not start the same wait again.
    ended_unaddressed: Option<bool>,
}

impl DnsMemo {
    pub(super) fn of(exposure: &Exposure, memo: Option<&Memo>) -> Option<Self> {
        let checked = exposure.host.as_ref().filter(|_| exposure.dns != Dns::Unchecked);
        // With no host to ask for, only the end of the wait for an address is remembered.
        let unaddressed_route = Some(&exposure.via).filter(|_| exposure.address_need != AddressNeed::Optional);
        let host = Digest::of(checked.or(unaddressed_route)?.as_bytes());
        let any_before = memo.and_then(|memo| memo.lookup);
        let before = any_before.filter(|before| before.host == host);
        // Its wait ended unwatched: before the workload was seen, or before its route could be.
        let unwatched = (memo.is_none() && exposure.established) || (any_before.is_none() && exposure.overdue);
        let established = before.map_or(unwatched, |before| before.established);
        let last = match (exposure.dns, before) {
            (Dns::Pending, Some(before)) => before.last,
            (Dns::NoAnswer, Some(before)) if before.last != Dns::Pending => before.last,
            (answer, _) => answer,
        };
        let ever = last == Dns::Resolves || before.is_some_and(|before| before.ever);
        let unaddressed = exposure.fault.as_ref().is_some_and(|fault| fault.reason == Reason::AWAITING_ADDRESS);
        let ended = exposure.overdue || before.is_some_and(|before| before.ended_unaddressed == Some(unaddressed));
        Some(Self { host, last, ever, established, ended_unaddressed: ended.then_some(unaddressed) })
    }

    pub(super) fn answer(lookup: Option<Self>) -> Dns {
        lookup.map_or(Dns::Unchecked, |lookup| lookup.last)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Impact {
    /// It only appears in the message.
    Noted,
    /// It keeps a version that has yet to be ready `deploying`.
    Waits,
    /// It makes a ready workload `degraded`.
    Degrades,
    /// It fails a version that has yet to be ready, and degrades one that has been.
    Fails,
    /// It fails a version that has yet to be ready, and takes down one that has been.
    Stops,
    /// It fails any version: the route's own objects say that no request gets through.
    Breaks,
}

#[derive(Debug)]
pub(super) struct ExposureProblem {
    pub(super) impact: Impact,
    pub(super) reason: Reason,
    pub(super) message: String,
    /// A check has failed, so it is worth telling beside a worse problem.
    pub(super) is_fault: bool,
}

impl ExposureProblem {
    /// Whether it keeps the version from counting as ready. A route that was broken has to prove itself again.
    pub(super) fn holds_back(&self, was_reached: bool) -> bool {
        match self.impact {
            Impact::Breaks => true,
            Impact::Waits | Impact::Fails | Impact::Stops => !was_reached,
            Impact::Noted | Impact::Degrades => false,
        }
    }
}

pub(super) fn has_private_suffix(host: &str) -> bool {
    PRIVATE_SUFFIXES.iter().any(|suffix| host.ends_with(suffix))
}

pub(super) fn had_gateway(exposure: &Exposure, memo: Option<&Memo>) -> bool {
    exposure.has_gateway || (exposure.absent_gateway.is_some() && memo.is_some_and(|memo| memo.had_gateway))
}

/// A Gateway that is absent is a fault only if it was once there.
pub(super) fn of_absent_gateway(exposure: &Exposure, memo: &Memo) -> Option<ExposureProblem> {
    let what = if memo.had_gateway { "does not exist" } else { "is not in this cluster" };
    Some(ExposureProblem {
        impact: if memo.had_gateway && exposure.gates { Impact::Breaks } else { Impact::Noted },
        reason: Reason::ROUTE_REJECTED,
        message: format!("{} names gateway {}, which {what}", exposure.via, exposure.absent_gateway.as_ref()?),
        is_fault: false,
    })
}

pub(super) fn obstacles(exposure: &Exposure, memo: &Memo) -> impl Iterator<Item = ExposureProblem> {
    let of_hosts = memo.checks.iter().flat_map(|checks| checks.obstacles(exposure.hosts));
    of_routes(exposure, memo.lookup).into_iter().chain(of_absent_gateway(exposure, memo)).chain(of_hosts)
}

/// The worst problem of the route and the hosts. Of several that are as bad, the one that a request meets first.
pub(super) fn obstacle(exposure: &Exposure, memo: &Memo, was_reached: bool) -> Option<ExposureProblem> {
    let mut all = Vec::from_iter(obstacles(exposure, memo));
    all.sort_by_key(|it| Reverse((it.holds_back(was_reached), it.impact)));
    let mut all = all.into_iter();
    let mut worst = all.next()?;
    if let Some(other) = all.find(|it| it.is_fault && it.reason != worst.reason) {
        worst.message = format!("{}; {}", worst.message, other.message);
    }
    Some(worst)
}

fn of_routes(exposure: &Exposure, lookup: Option<DnsMemo>) -> Option<ExposureProblem> {
    let other = exposure.other_fault.as_ref().map(|it| (Impact::Degrades, it.reason.clone(), it.message.to_string()));
    let own = of_own_route(exposure, lookup);
    let (impact, reason, message) = match own {
        Some((Impact::Noted, ..)) => other.or(own),
        _ => own.or(other),
    }?;
    let impact = if exposure.gates { impact } else { Impact::Noted };
    Some(ExposureProblem { impact, reason, message, is_fault: false })
}

fn of_own_route(exposure: &Exposure, lookup: Option<DnsMemo>) -> Option<(Impact, Reason, String)> {
    let host = exposure.host.as_deref().unwrap_or_default();
    let dns = DnsMemo::answer(lookup);
    let seen_before = lookup.is_some_and(|lookup| lookup.ever);
    // "No such name" from the collector's resolver is then no evidence of what its users get.
    let may_be_private = !seen_before && (has_private_suffix(host) || lookup.is_some_and(|lookup| lookup.established));
    let missing = if seen_before || may_be_private { Impact::Degrades } else { Impact::Fails };
    let overdue = exposure.overdue || lookup.is_some_and(|lookup| lookup.ended_unaddressed.is_some());
    if let Some(fault) = &exposure.fault {
        let what = &fault.message;
        let need = exposure.address_need;
        let (impact, message) = match dns {
            _ if fault.definite => (Impact::Breaks, what.to_string()),
            _ if host.is_empty() && need == AddressNeed::Optional => (Impact::Noted, what.to_string()),
            _ if fault.reason != Reason::AWAITING_ADDRESS => (Impact::Waits, what.to_string()),
            _ if !overdue || dns == Dns::Pending => (Impact::Waits, format!("waiting for an address: {what}")),
            Dns::Resolves if need == AddressNeed::Optional => {
                (Impact::Noted, format!("{what}, but host {host} resolves"))
            }
            // Something else may carry its requests to the nodes' ports.
            Dns::Resolves => (Impact::Degrades, what.to_string()),
            _ if need == AddressNeed::Required => (Impact::Fails, what.to_string()),
            Dns::Missing => (missing, format!("{what}, and host {host} does not resolve")),
            _ if need == AddressNeed::Expected => (Impact::Degrades, what.to_string()),
            _ => (Impact::Noted, format!("{what}, and host {host} could not be checked")),
        };
        return Some((impact, fault.reason.clone(), message));
    }
    let waits = |why: &str| (Impact::Waits, Reason::AWAITING_DNS, format!("waiting for DNS for host {host}{why}"));
    Some(match dns {
        Dns::Resolves | Dns::Unchecked => return None,
        Dns::Missing if may_be_private => {
            let message = format!("host {host} does not resolve from the collector, and may be private");
            (Impact::Noted, Reason::HOST_NOT_FOUND, message)
        }
        Dns::Missing if overdue || seen_before || !exposure.gates => {
            (missing, Reason::HOST_NOT_FOUND, format!("host {host} does not resolve in DNS"))
        }
        Dns::NoAnswer if overdue || may_be_private || !exposure.gates => {
            (Impact::Noted, Reason::AWAITING_DNS, format!("host {host} could not be checked: DNS gives no answer"))
        }
        Dns::Pending if may_be_private || !exposure.gates => return None,
        Dns::NoAnswer => waits(": the resolver gives no answer"),
        Dns::Missing | Dns::Pending => waits(""),
    })
}
