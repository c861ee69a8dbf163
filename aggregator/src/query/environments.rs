//! The environments, and the locations that each selects.

use adsum_model::Access;
use adsum_model::api::{Environment, EnvironmentList};

use crate::selection::SelectedView;
use crate::state::{StoredEnvironment, View};

pub(crate) fn list(selected: SelectedView<'_>) -> EnvironmentList {
    let SelectedView { view, selection, .. } = selected;
    let all = view.fleet_config().environments.iter().map(|(name, it)| describe(view, selection.access(), name, it));
    let items = all.filter(|it| selection.access().locations(None).is_none() || !it.locations.is_empty()).collect();
    EnvironmentList { items, unseen: selected.unseen() }
}

pub(crate) fn describe(view: &View, access: &Access, name: &str, stored: &StoredEnvironment) -> Environment {
    let members = view.locations().filter(|it| view.is_visible_to(access, &it.name) && it.matches(&stored.selector));
    // A selector may name locations that the token does not cover.
    let selector = if view.hides_locations_from(access) { "" } else { stored.selector.as_str() };
    Environment {
        name: name.into(),
        selector: selector.into(),
        declared: stored.declared,
        locations: members.map(|location| location.name.clone()).collect(),
    }
}
