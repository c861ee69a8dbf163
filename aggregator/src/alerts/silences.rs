//! Silences. A silence only puts off firing: a problem that outlasts it fires when it ends.

use std::time::Duration;

use adsum_model::api::{Filter, NewSilence, Silence, SilenceSummary, Token};
use adsum_model::{Access, LocationName, Timestamp, WorkloadKey, WorkloadRef, scrub};

use super::history;
use crate::fleet::admin::FleetError;
use crate::secrets;
use crate::selection::{FilterError, Selection};
use crate::state::alerts::{AlertChange, AlertState, StoredSilence};
use crate::state::{Change, Location, View, name_of, namespaced_name};

const MAX_SILENCES: usize = 1_000;
const MAX_LENGTH: Duration = Duration::from_hours(90 * 24);

#[derive(Debug, thiserror::Error)]
pub(crate) enum SilenceError {
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error(transparent)]
    Location(#[from] FleetError),
    #[error("say what to silence: a workload, a location, a selector or an environment")]
    Everything,
    #[error(
        "no location fits all that was given, so nothing would be silenced; `adsum locations --show-labels` lists them"
    )]
    Nothing,
    #[error("a silence lasts from one second to 90 days")]
    Length,
    #[error("there can be {MAX_SILENCES} silences; end one first, or use a selector")]
    TooMany,
    #[error("there is no such silence, or it has ended; `adsum silence list` shows them")]
    Unknown,
    #[error("the silence reaches further than the token does")]
    Forbidden,
    #[error(
        "a token that is limited to namespaces cannot silence a whole location; name a workload, as NAMESPACE/NAME"
    )]
    WholeLocation,
    #[error("no selected location has {0} or expects it, so nothing would be silenced")]
    NoWorkload(String),
}

impl StoredSilence {
    fn namespace(&self) -> Option<&str> {
        self.workload.as_ref()?.namespace.as_deref()
    }

    /// Whether a caller's limits hold all that it silences, now and in any location that is yet to come.
    fn is_within(&self, access: &Access) -> bool {
        match self.locations.is_empty() {
            true => access.covers(None, self.namespace()),
            false => self.locations.iter().all(|name| access.covers(Some(name), self.namespace())),
        }
    }

    /// Its locations. Those of a workload are the ones that have it, or are expected to.
    fn covered(&self, view: &View) -> Vec<LocationName> {
        let has_workload = |location: &Location, it: &WorkloadRef| {
            view.resolve(&location.name, it).is_some() || view.expected(&namespaced_name(it), location).next().is_some()
        };
        let covered = view.locations().filter(|it| self.covers(view.fleet_config(), it));
        let concerned = covered.filter(|location| self.workload.as_ref().is_none_or(|it| has_workload(location, it)));
        concerned.map(|it| it.name.clone()).collect()
    }

    /// Nothing if it concerns nothing that the caller may see.
    fn render(&self, view: &View, access: &Access) -> Option<Silence> {
        let is_visible = |name: &LocationName| {
            self.namespace().map_or_else(|| view.is_visible_to(access, name), |it| access.sees(name, it))
        };
        let (locations, hidden): (Vec<_>, Vec<_>) = self.covered(view).into_iter().partition(is_visible);
        // A selector may reveal the names and labels of hidden locations, and a comment may reveal anything.
        let is_within = self.is_within(access);
        let sees_all_locations = hidden.is_empty()
            && match self.locations.is_empty() {
                true => access.locations(self.namespace()).is_none(),
                false => self.locations.iter().all(is_visible),
            };
        (sees_all_locations || !locations.is_empty()).then(|| Silence {
            id: self.id.to_string(),
            workload: self.workload.as_ref().map(ToString::to_string),
            locations,
            selector: self.selector.clone().filter(|_| sees_all_locations).map(String::from),
            env: self.env.as_ref().map(ToString::to_string),
            created: self.created,
            until: self.until,
            by: self.by.to_string(),
            comment: if is_within { self.comment.to_string() } else { String::new() },
        })
    }
}

fn active(view: &View, now: Timestamp) -> impl Iterator<Item = &StoredSilence> {
    view.alerts.silences.values().filter(move |it| now < it.until)
}

/// The last to end of the silences of a whole location.
fn of_location<'a>(view: &'a View, location: &Location, now: Timestamp) -> Option<&'a StoredSilence> {
    let whole = active(view, now).filter(|it| it.workload.is_none());
    whole.filter(|it| it.covers(view.fleet_config(), location)).max_by_key(|it| it.until)
}

/// Whether a silence's workload is this one. One that is expected and missing may have no kind, and then any will do.
pub(super) fn names(workload: &WorkloadRef, key: &WorkloadKey) -> bool {
    if key.kind.0.is_empty() { namespaced_name(workload) == name_of(key) } else { workload.fits(key) }
}

/// The last to end of the silences of a workload, or of the operator's resource in whose place it alerts.
pub(super) fn of_workload<'a>(
    view: &'a View,
    location: &Location,
    key: &WorkloadKey,
    now: Timestamp,
) -> Option<&'a StoredSilence> {
    let judged = view.entry(&location.name, key).and_then(|entry| entry.judged.as_ref());
    let owner = judged.and_then(|it| it.observation.owner()).map(|it| it.in_namespace(&key.namespace));
    let fits = |workload: &WorkloadRef| names(workload, key) || owner.as_ref().is_some_and(|it| names(workload, it));
    let own = active(view, now).filter(|it| it.workload.as_ref().is_some_and(fits));
    own.filter(|it| it.covers(view.fleet_config(), location)).max_by_key(|it| it.until)
}

/// When the last silence of a whole location ends; nothing if it has none.
pub(crate) fn until(view: &View, location: &Location, now: Timestamp) -> Option<Timestamp> {
    of_location(view, location, now).map(|it| it.until)
}

/// The last silence to end, of a location or of a workload in it. Its comment may reveal anything.
pub(crate) fn summary(
    view: &View,
    location: &Location,
    workload: Option<&WorkloadKey>,
    access: &Access,
    now: Timestamp,
) -> Option<SilenceSummary> {
    let own = workload.and_then(|key| of_workload(view, location, key, now));
    let last = of_location(view, location, now).into_iter().chain(own).max_by_key(|it| it.until)?;
    let may_read = access.is_unlimited() || (last.workload.is_some() && last.is_within(access));
    let comment = if may_read { last.comment.to_string() } else { String::new() };
    Some(SilenceSummary { until: last.until, by: last.by.to_string(), comment })
}

pub(super) fn delete_ended(state: &AlertState, now: Timestamp) -> impl Iterator<Item = AlertChange> {
    state.silences.values().filter(move |it| it.until <= now).map(|it| AlertChange::SilenceEnded(it.id.clone()))
}

pub(crate) fn list(view: &View, access: &Access, now: Timestamp) -> Vec<Silence> {
    let mut shown: Vec<_> = active(view, now).filter_map(|it| it.render(view, access)).collect();
    shown.sort_by_key(|it| it.until);
    shown
}

type SilenceDecision = Result<(Vec<Change>, Silence), SilenceError>;

pub(crate) fn create(view: &View, request: NewSilence, token: &Token, now: Timestamp) -> SilenceDecision {
    let NewSilence { workload, locations, selector, env, for_seconds, comment } = request;
    let length = Duration::from_secs(for_seconds);
    let access = &token.access();
    let selector = selector.filter(|text| !text.trim().is_empty());
    if workload.is_none() && access.namespaces().is_some() {
        return Err(SilenceError::WholeLocation);
    }
    if length.is_zero() || length > MAX_LENGTH {
        return Err(SilenceError::Length);
    }
    if workload.is_none() && locations.is_empty() && selector.is_none() && env.is_none() {
        return Err(SilenceError::Everything);
    }
    let mut selection = Selection::new(&Filter { workload, env, ..Filter::default() }, access.clone(), view)?;
    let workload = selection.resolve_workload(view)?;
    let is_known = |name: &LocationName| {
        selection.may_see(name) && view.is_visible_to(access, name) && view.location(name).is_some()
    };
    if let Some(unknown) = locations.iter().find(|name| !is_known(name)) {
        return Err(FleetError::no_location(view, access, unknown).into());
    }
    // They are counted apart, so that no team can use up the silences of locations.
    if view.alerts.silences.values().filter(|it| it.workload.is_some() == workload.is_some()).count() >= MAX_SILENCES {
        return Err(SilenceError::TooMany);
    }
    let no_workload = |it: &WorkloadRef| SilenceError::NoWorkload(it.to_string());
    let namespace = workload.as_ref().map(|it| it.namespace.as_deref().ok_or_else(|| no_workload(it))).transpose()?;
    let locations = match locations.is_empty() && !access.covers(None, namespace) {
        true => {
            let granted = access.grants().iter().flat_map(|grant| &grant.locations);
            granted.filter(|name| access.covers(Some(name), namespace)).cloned().collect()
        }
        false => locations,
    };
    let silence = StoredSilence {
        id: secrets::random_hex::<6>().into(),
        workload: workload.clone(),
        locations: locations.into_iter().collect(),
        selector: selector.map(|text| text.parse()).transpose().map_err(FilterError::Selector)?,
        env: selection.env().cloned(),
        created: now,
        until: now + length,
        by: if token.name.is_empty() { &token.id } else { &token.name }.into(),
        comment: scrub(&comment),
    };
    if !silence.is_within(access) {
        return Err(SilenceError::WholeLocation);
    }
    let shown = silence.render(view, access).filter(|it| !it.locations.is_empty());
    let shown = shown.ok_or_else(|| workload.as_ref().map_or(SilenceError::Nothing, no_workload))?;
    Ok((history::with_entries(view, vec![AlertChange::Silence(silence)], now), shown))
}

pub(crate) fn end(view: &View, id: &str, access: &Access, now: Timestamp) -> SilenceDecision {
    let silence = active(view, now).find(|it| it.id == id).ok_or(SilenceError::Unknown)?;
    let shown = silence.render(view, access).ok_or(SilenceError::Unknown)?;
    if !silence.is_within(access) {
        return Err(SilenceError::Forbidden);
    }
    Ok((
        history::with_entries(view, vec![AlertChange::SilenceEnded(silence.id.clone())], now),
        Silence { until: now, ..shown },
    ))
}
