//! The names in a filter that select nothing, and what was perhaps meant by each.
//!
//! Each name is tried alone against all that the token may see, so a hidden name reads as one that does not exist.

use std::collections::BTreeSet;

use adsum_model::api::{NameType, UnknownName};
use adsum_model::spelling::{did_you_mean, nearest};
use adsum_model::{Kind, Selector, WorkloadRef, first_few};

use super::{SelectedView, Selection};

impl SelectedView<'_> {
    pub(crate) fn unknown_names(self) -> Vec<UnknownName> {
        let Self { view, selection, .. } = self;
        let everything = Selection::all_of(selection.access.clone());
        let all = SelectedView { selection: &everything, ..self };
        let locations = selection.unknown_locations(view).map(|it| all.unknown(NameType::Location, it.as_str()));
        let labels = selection.selector.iter().flat_map(|selector| all.unknown_labels(selector));
        let environment = selection.env().and_then(|name| all.empty_environment(name));
        let system = selection.system.clone().filter(|it| all.lacks(|only| only.system = Some(it.clone())));
        let system = system.map(|it| all.unknown(NameType::System, &it));
        let of_workloads = [system, self.unknown_release(all), self.unknown_workload_or_namespace(all)];
        locations.chain(labels).chain(environment).chain(of_workloads.into_iter().flatten()).collect()
    }

    /// Whether no workload is left once all that the token may see is narrowed in one way.
    fn lacks(self, narrow: impl FnOnce(&mut Selection)) -> bool {
        let mut selection = Selection::all_of(self.selection.access.clone());
        narrow(&mut selection);
        SelectedView { selection: &selection, ..self }.known_workloads().next().is_none()
    }

    fn unknown(self, of: NameType, name: &str) -> UnknownName {
        among(of, name, format!("No {} {name} is known.", of.as_str()), &self.known_names(of))
    }

    fn unknown_release(self, all: SelectedView<'_>) -> Option<UnknownName> {
        let release = self.selection.release().filter(|it| !it.has_any_sync())?;
        let name = release.name.to_string();
        all.lacks(|only| only.release = Some(release.clone())).then(|| {
            let suggestions = self.releases_near(&release.name);
            let message = format!("No release {name} is known.{}", did_you_mean(&suggestions));
            UnknownName { of: NameType::Release, name, suggestions, message }
        })
    }

    /// One slip makes the whole name unknown, so only the part that is at fault is named.
    fn unknown_workload_or_namespace(self, all: SelectedView<'_>) -> Option<UnknownName> {
        let namespace = || {
            let name = self.selection.namespace.as_ref()?;
            let is_unknown = all.lacks(|only| only.namespace = Some(name.clone()))
                && !all.known_names(NameType::Namespace).contains(name.as_str());
            is_unknown.then(|| all.unknown(NameType::Namespace, name))
        };
        let Some(workload) = self.selection.workload() else { return namespace() };
        let lacks =
            |it: WorkloadRef| all.lacks(|only| (only.namespace, only.workload) = (it.namespace.clone(), Some(it)));
        if !lacks(workload.clone()) {
            return None;
        }
        let is_kind = |word: &str| {
            Kind::known(word).is_some()
                || all.known_names(NameType::Kind).iter().any(|it| Kind(it.into()).is_named(word))
        };
        if let Some(word) = workload.kind.as_deref().filter(|word| !is_kind(word)) {
            return Some(all.unknown(NameType::Kind, word));
        }
        let suggestions = self.suggestions();
        suggestions.is_empty().then(namespace).flatten().or_else(|| {
            let mut message = format!("No workload {workload} is known.{}", did_you_mean(&suggestions));
            message.extend(all.flag_for(&workload.to_string()));
            Some(UnknownName { of: NameType::Workload, name: workload.to_string(), suggestions, message })
        })
    }

    /// For a name that was given as a workload's or a label's, and is something else's.
    fn flag_for(self, name: &str) -> Option<String> {
        let flags = [
            (NameType::Environment, "--env"),
            (NameType::Namespace, "-n"),
            (NameType::Location, "--location"),
            (NameType::Release, "--release"),
        ];
        let (of, flag) = flags.into_iter().find(|(of, _)| self.known_names(*of).contains(name))?;
        Some(format!(" For the {} {name}, pass {flag} {name}.", of.as_str()))
    }

    fn unknown_labels(self, selector: &Selector) -> Vec<UnknownName> {
        let labels = self.known_names(NameType::Label);
        let pairs = || labels.iter().filter_map(|label| label.split_once('='));
        let unknown = |(key, value): (&str, Option<&str>)| {
            let values = BTreeSet::from_iter(pairs().filter(|it| it.0 == key).map(|it| it.1.to_owned()));
            let mut unknown = match value {
                _ if values.is_empty() => {
                    let keys = pairs().map(|it| it.0.to_owned()).collect();
                    among(NameType::Label, key, format!("No location has the label {key}."), &keys)
                }
                Some(value) if !values.contains(value) => {
                    let whole = |value: &String| format!("{key}={value}");
                    let suggestions = Vec::from_iter(nearest(value, &values).iter().map(whole));
                    let name = format!("{key}={value}");
                    let hint = hint(&suggestions, &values.iter().map(whole).collect());
                    let message = format!("No location has the label {name}.{hint}");
                    UnknownName { of: NameType::Label, name, suggestions, message }
                }
                _ => return None,
            };
            unknown.message.extend(self.flag_for(value.unwrap_or(key)));
            Some(unknown)
        };
        let mut found = Vec::from_iter(selector.wanted_labels().into_iter().filter_map(unknown));
        found.dedup();
        found
    }

    fn empty_environment(self, name: &str) -> Option<UnknownName> {
        let selector = &self.view.fleet_config().environments.get(name)?.selector;
        if self.locations().any(|it| it.matches(selector)) {
            return None;
        }
        // A selector may name locations that the token does not cover.
        let message = match self.view.hides_locations_from(self.selection.access()) {
            true => format!("The environment {name} has no location that this token covers."),
            false => format!("The environment {name} is {}, which no location matches.", selector.as_str()),
        };
        Some(UnknownName { of: NameType::Environment, name: name.into(), suggestions: Vec::new(), message })
    }
}

fn among(of: NameType, name: &str, sentence: String, known: &BTreeSet<String>) -> UnknownName {
    let suggestions = nearest(name, known);
    UnknownName { of, name: name.into(), message: sentence + &hint(&suggestions, known), suggestions }
}

fn hint(suggestions: &[String], known: &BTreeSet<String>) -> String {
    match known.len() {
        1 if suggestions.is_empty() => format!(" There is only {}.", first_few(known)),
        2.. if suggestions.is_empty() => format!(" There are {}.", first_few(known)),
        _ => did_you_mean(suggestions),
    }
}
