//! What a workload's route and host name mean for its state.

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::observation::{Dns, Exposure};
use crate::reason::Reason;

/// The last real answer for a host name. It stands in while the resolver is silent or the collector has just started.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Lookup {
    host: Digest,
    last: Dns,
    /// It has resolved at some time, so a later version does not wait for it.
    ever: bool,
    /// The wait ended, with or without an address. An edit or a new pod does not start the same wait again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    ended_unaddressed: Option<bool>,
}

impl Lookup {
    pub(super) fn of(exposure: &Exposure, before: Option<Self>) -> Option<Self> {
        let host = Digest::of(exposure.host.as_ref().filter(|_| exposure.dns != Dns::Unchecked)?.as_bytes());
        let before = before.filter(|before| before.host == host);
        let last = match (exposure.dns, before) {
            (Dns::Pending, Some(before)) => before.last,
            (Dns::NoAnswer, Some(before)) if before.last != Dns::Pending => before.last,
            (answer, _) => answer,
        };
        let ever = last == Dns::Resolves || before.is_some_and(|before| before.ever);
        let unaddressed = exposure.fault.as_ref().is_some_and(|fault| fault.reason == Reason::AWAITING_ADDRESS);
        let ended = exposure.overdue || before.is_some_and(|before| before.ended_unaddressed == Some(unaddressed));
        Some(Self { host, last, ever, ended_unaddressed: ended.then_some(unaddressed) })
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
    let missing = if seen_before { Weight::Degrades } else { Weight::Fails };
    let overdue = exposure.overdue || lookup.is_some_and(|lookup| lookup.ended_unaddressed.is_some());
    if let Some(fault) = &exposure.fault {
        let what = &fault.message;
        let (weight, message) = match dns {
            _ if fault.definite => (Weight::Breaks, what.to_string()),
            _ if host.is_empty() => (Weight::Noted, what.to_string()),
            _ if fault.reason != Reason::AWAITING_ADDRESS => (Weight::Waits, what.to_string()),
            _ if !overdue || dns == Dns::Pending => (Weight::Waits, format!("waiting for an address: {what}")),
            Dns::Resolves => (Weight::Noted, format!("{what}, but host {host} resolves")),
            Dns::Missing => (missing, format!("{what}, and host {host} does not resolve")),
            _ => (Weight::Noted, format!("{what}, and host {host} could not be checked")),
        };
        return Some((weight, fault.reason.clone(), message));
    }
    let waits = |why: &str| (Weight::Waits, Reason::AWAITING_DNS, format!("waiting for DNS for host {host}{why}"));
    Some(match dns {
        Dns::Resolves | Dns::Unchecked => return None,
        Dns::Missing if overdue || seen_before || !exposure.gates => {
            (missing, Reason::HOST_NOT_FOUND, format!("host {host} does not resolve in DNS"))
        }
        Dns::NoAnswer if overdue || !exposure.gates => {
            (Weight::Noted, Reason::AWAITING_DNS, format!("host {host} could not be checked: DNS gives no answer"))
        }
        Dns::Pending if !exposure.gates => return None,
        Dns::NoAnswer => waits(": the resolver gives no answer"),
        Dns::Missing | Dns::Pending => waits(""),
    })
}
