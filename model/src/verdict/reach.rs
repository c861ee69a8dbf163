//! What a workload's route and host name mean for its state.

use serde::{Deserialize, Serialize};

use super::Memo;
use crate::digest::Digest;
use crate::observation::{AddressNeed, Dns, Exposure};
use crate::reason::Reason;

/// Names under these are known only inside a private network, which the collector need not be part of.
const PRIVATE_SUFFIXES: [&str; 7] = [".ts.net", ".internal", ".home.arpa", ".local", ".lan", ".corp", ".home"];

/// The last real answer for a host name. It stands in while the resolver is silent or the collector has just started.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Lookup {
    host: Digest,
    last: Dns,
    /// It has resolved at some time, so a later version does not wait for it.
    ever: bool,
    /// It was in use before it was first seen. If it has never resolved, it may be one that only its users can resolve.
    #[serde(default, skip_serializing_if = "crate::serde_support::is_default")]
    established: bool,
    /// The wait ended, with or without an address. An edit or a new pod does not start the same wait again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ended_unaddressed: Option<bool>,
}

impl Lookup {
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
pub(super) enum Weight {
    /// It is only said.
    Noted,
    /// It keeps a version that has yet to be ready `deploying`.
    Waits,
    /// It makes a ready workload `degraded`.
    Degrades,
    /// It fails a version that has yet to be ready, and degrades one that has been.
    Fails,
    /// It fails any version: the route's own objects say that no request gets through.
    Breaks,
}

#[derive(Debug)]
pub(super) struct Obstacle {
    pub(super) weight: Weight,
    pub(super) reason: Reason,
    pub(super) message: String,
}

impl Obstacle {
    pub(super) fn holds_back(&self) -> bool {
        matches!(self.weight, Weight::Waits | Weight::Fails | Weight::Breaks)
    }
}

pub(super) fn obstacle(exposure: &Exposure, lookup: Option<Lookup>) -> Option<Obstacle> {
    let elsewhere =
        exposure.other_fault.as_ref().map(|it| (Weight::Degrades, it.reason.clone(), it.message.to_string()));
    let own = of_own_route(exposure, lookup);
    let (weight, reason, message) = match own {
        Some((Weight::Noted, ..)) => elsewhere.or(own),
        _ => own.or(elsewhere),
    }?;
    Some(Obstacle { weight: if exposure.gates { weight } else { Weight::Noted }, reason, message })
}

fn of_own_route(exposure: &Exposure, lookup: Option<Lookup>) -> Option<(Weight, Reason, String)> {
    let (host, dns) = (exposure.host.as_deref().unwrap_or_default(), Lookup::answer(lookup));
    let seen_before = lookup.is_some_and(|lookup| lookup.ever);
    let is_private = PRIVATE_SUFFIXES.iter().any(|suffix| host.ends_with(suffix));
    // "No such name" from the collector's resolver is then no evidence of what its users get.
    let out_of_sight = !seen_before && (is_private || lookup.is_some_and(|lookup| lookup.established));
    let missing = if seen_before || out_of_sight { Weight::Degrades } else { Weight::Fails };
    let overdue = exposure.overdue || lookup.is_some_and(|lookup| lookup.ended_unaddressed.is_some());
    if let Some(fault) = &exposure.fault {
        let (what, need) = (&fault.message, exposure.address_need);
        let (weight, message) = match dns {
            _ if fault.definite => (Weight::Breaks, what.to_string()),
            _ if host.is_empty() && need == AddressNeed::Optional => (Weight::Noted, what.to_string()),
            _ if fault.reason != Reason::AWAITING_ADDRESS => (Weight::Waits, what.to_string()),
            _ if !overdue || dns == Dns::Pending => (Weight::Waits, format!("waiting for an address: {what}")),
            Dns::Resolves if need == AddressNeed::Optional => {
                (Weight::Noted, format!("{what}, but host {host} resolves"))
            }
            // Something else may carry its requests to the nodes' ports.
            Dns::Resolves => (Weight::Degrades, what.to_string()),
            _ if need == AddressNeed::Required => (Weight::Fails, what.to_string()),
            Dns::Missing => (missing, format!("{what}, and host {host} does not resolve")),
            _ if need == AddressNeed::Expected => (Weight::Degrades, what.to_string()),
            _ => (Weight::Noted, format!("{what}, and host {host} could not be checked")),
        };
        return Some((weight, fault.reason.clone(), message));
    }
    let waits = |why: &str| (Weight::Waits, Reason::AWAITING_DNS, format!("waiting for DNS for host {host}{why}"));
    Some(match dns {
        Dns::Resolves | Dns::Unchecked => return None,
        Dns::Missing if out_of_sight => {
            let message = format!("host {host} does not resolve from the collector, and may be private");
            (Weight::Noted, Reason::HOST_NOT_FOUND, message)
        }
        Dns::Missing if overdue || seen_before || !exposure.gates => {
            (missing, Reason::HOST_NOT_FOUND, format!("host {host} does not resolve in DNS"))
        }
        Dns::NoAnswer if overdue || out_of_sight || !exposure.gates => {
            (Weight::Noted, Reason::AWAITING_DNS, format!("host {host} could not be checked: DNS gives no answer"))
        }
        Dns::Pending if out_of_sight || !exposure.gates => return None,
        Dns::NoAnswer => waits(": the resolver gives no answer"),
        Dns::Missing | Dns::Pending => waits(""),
    })
}
