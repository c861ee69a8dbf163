//! Silences. A silence only puts off firing: a problem that outlasts it fires when it ends.

use std::time::Duration;

use adsum_model::api::{Filter, NewSilence, Silence, SilenceSummary, Token};
use adsum_model::{Grant, Timestamp, scrub};

use super::history;
use crate::fleet::admin::FleetError;
use crate::secrets;
use crate::selection::{FilterError, Selection};
use crate::state::alerts::{AlertChange, AlertState, StoredSilence};
use crate::state::{Change, Location, View};

const MAX_SILENCES: usize = 1_000;
const MAX_LENGTH: Duration = Duration::from_hours(90 * 24);

#[derive(Debug, thiserror::Error)]
pub(crate) enum SilenceError {
    #[error(transparent)]
    Filter(#[from] FilterError),
    #[error(transparent)]
    Location(#[from] FleetError),
    #[error("say what to silence: a location, a selector or an environment")]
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
    #[error("the silence reaches locations that the token does not")]
    Forbidden,
}

impl StoredSilence {
    fn is_within(&self, grant: &Grant) -> bool {
        grant.locations.is_empty()
            || (!self.locations.is_empty() && self.locations.iter().all(|name| grant.sees_location(name)))
    }

    /// Nothing if it concerns none of the token's locations.
    fn render(&self, view: &View, grant: &Grant) -> Option<Silence> {
        let covered = view.locations().filter(|it| self.covers(view.fleet_config(), it)).map(|it| it.name.clone());
        let (locations, hidden): (Vec<_>, Vec<_>) = covered.partition(|name| view.is_visible_to(grant, name));
        // A selector may reveal the names and labels of hidden locations, and a comment may reveal anything.
        let sees_all = self.is_within(grant) && hidden.is_empty();
        (sees_all || !locations.is_empty()).then(|| Silence {
            id: self.id.to_string(),
            locations,
            selector: self.selector.clone().filter(|_| sees_all).map(String::from),
            env: self.env.as_ref().map(ToString::to_string),
            created: self.created,
            until: self.until,
            by: self.by.to_string(),
            comment: if sees_all && grant.namespaces.is_empty() { self.comment.to_string() } else { String::new() },
        })
    }
}

fn active(view: &View, now: Timestamp) -> impl Iterator<Item = &StoredSilence> {
    view.alerts.silences.values().filter(move |it| now < it.until)
}

/// When the last silence of a location ends; nothing if it has none.
pub(crate) fn until(view: &View, location: &Location, now: Timestamp) -> Option<Timestamp> {
    active(view, now).filter(|it| it.covers(view.fleet_config(), location)).map(|it| it.until).max()
}

/// The last silence of a location to end. Its comment may reveal anything, so a token with limits is not shown that.
pub(crate) fn summary(view: &View, location: &Location, grant: &Grant, now: Timestamp) -> Option<SilenceSummary> {
    let last = active(view, now).filter(|it| it.covers(view.fleet_config(), location)).max_by_key(|it| it.until)?;
    let comment = if grant.is_unlimited() { last.comment.to_string() } else { String::new() };
    Some(SilenceSummary { until: last.until, by: last.by.to_string(), comment })
}

pub(super) fn delete_ended(state: &AlertState, now: Timestamp) -> impl Iterator<Item = AlertChange> {
    state.silences.values().filter(move |it| it.until <= now).map(|it| AlertChange::SilenceEnded(it.id.clone()))
}

pub(crate) fn list(view: &View, grant: &Grant, now: Timestamp) -> Vec<Silence> {
    let mut shown: Vec<_> = active(view, now).filter_map(|it| it.render(view, grant)).collect();
    shown.sort_by_key(|it| it.until);
    shown
}

type SilenceDecision = Result<(Vec<Change>, Silence), SilenceError>;

pub(crate) fn create(view: &View, request: NewSilence, token: &Token, now: Timestamp) -> SilenceDecision {
    let NewSilence { locations, selector, env, for_seconds, comment } = request;
    let length = Duration::from_secs(for_seconds);
    let grant = &token.grant;
    let selector = selector.filter(|text| !text.trim().is_empty());
    if length.is_zero() || length > MAX_LENGTH {
        return Err(SilenceError::Length);
    }
    if locations.is_empty() && selector.is_none() && env.is_none() {
        return Err(SilenceError::Everything);
    }
    if let Some(unknown) = locations.iter().find(|name| !grant.sees_location(name) || view.location(name).is_none()) {
        return Err(FleetError::no_location(view, grant, unknown).into());
    }
    if view.alerts.silences.len() >= MAX_SILENCES {
        return Err(SilenceError::TooMany);
    }
    let selection = Selection::new(&Filter { env, ..Filter::default() }, grant.clone(), view)?;
    let silence = StoredSilence {
        id: secrets::random_hex::<6>().into(),
        locations: if locations.is_empty() { grant.locations.clone() } else { locations }.into_iter().collect(),
        selector: selector.map(|text| text.parse()).transpose().map_err(FilterError::Selector)?,
        env: selection.env().cloned(),
        created: now,
        until: now + length,
        by: if token.name.is_empty() { &token.id } else { &token.name }.into(),
        comment: scrub(&comment),
    };
    let shown = silence.render(view, grant).filter(|it| !it.locations.is_empty()).ok_or(SilenceError::Nothing)?;
    Ok((history::with_entries(view, vec![AlertChange::Silence(silence)], now), shown))
}

pub(crate) fn end(view: &View, id: &str, grant: &Grant, now: Timestamp) -> SilenceDecision {
    let silence = active(view, now).find(|it| it.id == id).ok_or(SilenceError::Unknown)?;
    let shown = silence.render(view, grant).ok_or(SilenceError::Unknown)?;
    if !silence.is_within(grant) {
        return Err(SilenceError::Forbidden);
    }
    Ok((
        history::with_entries(view, vec![AlertChange::SilenceEnded(silence.id.clone())], now),
        Silence { until: now, ..shown },
    ))
}
