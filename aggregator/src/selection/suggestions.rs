//! What was perhaps meant by a name that selects nothing.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::spelling::{nearest, suggesting, typos};
use adsum_model::{Access, ReleaseName, Text, WorkloadKey, WorkloadRef, first_few, generated_names};

use super::{SelectedView, sees_sync};
use crate::state::{ByLocation, RecordEntry, View, listed};

const MAX_SUGGESTIONS: usize = 3;

/// A name that was asked for, in lower case.
struct Asked {
    namespace: Option<String>,
    name: String,
}

impl Asked {
    fn new(namespace: Option<&str>, name: &str) -> Self {
        Self { namespace: namespace.map(str::to_ascii_lowercase), name: name.to_ascii_lowercase() }
    }

    /// Nothing if they are too far apart. `is_related` says that they are not, however they are spelt.
    fn distance(&self, namespace: &str, name: &str, is_related: bool) -> Option<usize> {
        let typos = typos(&self.name, name);
        let is_part = self.name.len() > 2 && name.contains(&self.name);
        let namespace_typos = || self.namespace.as_ref().map_or(0, |it| strsim::osa_distance(it, namespace).min(3));
        (is_related || is_part || typos.is_some()).then(|| typos.unwrap_or(4) + namespace_typos())
    }
}

/// The locations that a token is told of, and that are near a name.
pub(crate) fn locations_near(view: &View, access: &Access, name: &str) -> Vec<String> {
    nearest(name, view.locations().filter(|it| view.is_visible_to(access, &it.name)).map(|it| it.name.as_str()))
}

/// A token that is limited to locations is told only of the environments that have one of them.
pub(super) fn environments<'a>(view: &'a View, access: &'a Access) -> impl Iterator<Item = &'a Text> {
    let visible = view.fleet_config().environments.iter().filter(|(_, environment)| {
        let mut members = view.locations().filter(|it| it.matches(&environment.selector));
        access.locations(None).is_none() || members.any(|it| view.is_visible_to(access, &it.name))
    });
    visible.map(|(name, _)| name)
}

pub(crate) fn environments_near(view: &View, access: &Access, name: &str) -> Vec<String> {
    nearest(name, environments(view, access))
}

/// The clause that follows "there is no environment NAME". A label is easily taken for an environment.
pub(super) fn instead_of_environment(view: &View, access: &Access, name: &str) -> String {
    let labels = view.locations().filter(|it| view.is_visible_to(access, &it.name)).flat_map(|it| it.labels.iter());
    let keys = labels.filter(|(_, value)| *value == name).map(|(key, _)| key);
    if let Some(key) = keys.min_by_key(|key| !key.contains("env")) {
        let label = format!("{key}={name}");
        return format!(", only a label; pass -l {label}, or define it with `adsum env set {name} {label}`");
    }
    suggesting(&environments_near(view, access, name)).unwrap_or_else(|| match first_few(environments(view, access)) {
        none if none.is_empty() => "; define it with `adsum env set`".into(),
        known => format!("; there are {known}"),
    })
}

impl<'a> SelectedView<'a> {
    /// Names near the workload or the release asked for, nearest first.
    pub(crate) fn suggestions(self) -> Vec<String> {
        match (self.selection.workload(), self.selection.release()) {
            (Some(workload), _) => self.workloads_near(&workload),
            (None, Some(release)) => self.releases_near(&release.name),
            (None, None) => Vec::new(),
        }
    }

    fn workloads_near(self, workload: &WorkloadRef) -> Vec<String> {
        let asked = Asked::new(self.selection.namespace.as_deref(), &workload.name);
        let groups = Vec::from_iter(generated_names::records_of_run(&asked.name));
        let distance = |key: &WorkloadKey| asked.distance(&key.namespace, &key.name, groups.contains(&key.name));
        let candidates = self.visible_workloads().filter(|(key, _)| !workload.fits(key));
        let near = BTreeMap::from_iter(candidates.filter_map(|(key, entries)| Some(((distance(key)?, key), entries))));
        let visible = near.into_iter().filter(|(_, entries)| self.first_listed(entries).is_some());
        let mut names: Vec<String> =
            visible.take(MAX_SUGGESTIONS).map(|((_, key), _)| format!("{}/{}", key.namespace, key.name)).collect();
        names.dedup();
        names
    }

    pub(super) fn releases_near(self, release: &ReleaseName) -> Vec<String> {
        let asked = Asked::new(Some(&release.namespace), &release.name);
        let marked = self.visible_workloads().filter_map(|(_, it)| self.first_listed(it)?.release()?.presumed_name());
        let syncs = self.view.all_syncs().filter(|it| sees_sync(self.selection.access(), it));
        let known = BTreeSet::from_iter(marked.chain(syncs.map(|it| it.name.clone())));
        if known.contains(release) {
            return Vec::new();
        }
        let near = known.iter().filter_map(|it| Some((asked.distance(&it.namespace, &it.name, false)?, it)));
        BTreeSet::from_iter(near).into_iter().take(MAX_SUGGESTIONS).map(|(_, name)| name.to_string()).collect()
    }

    fn visible_workloads(self) -> impl Iterator<Item = (&'a WorkloadKey, &'a ByLocation)> {
        let all = self.view.workloads_from(&WorkloadKey::default()).map(|(key, entries)| (key, &**entries));
        all.filter(move |(key, _)| self.selection.access().sees_somewhere(&key.namespace))
    }

    fn first_listed(self, entries: &'a ByLocation) -> Option<&'a RecordEntry> {
        let mut visible = entries.iter().filter(|(name, it)| self.selection.access().sees(name, &it.key.namespace));
        let found = visible
            .find(|(name, entry)| self.view.location(name).and_then(|it| listed(it, entry, self.basis())).is_some());
        found.map(|(_, entry)| &**entry)
    }
}
