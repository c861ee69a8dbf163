//! Which locations and workloads a caller is asking for, and may see. Every read goes through here.

mod known_names;
mod release_filter;
mod selected_view;
mod snapshot;
mod suggestions;
mod unknown_names;

use std::collections::BTreeSet;
use std::sync::Arc;

use adsum_model::api::{Filter, StateOrMissing};
use adsum_model::image::InvalidImage;
use adsum_model::labels::InvalidLabel;
use adsum_model::release::InvalidRelease;
use adsum_model::selector::InvalidSelector;
use adsum_model::{
    Access, InvalidName, Kind, LocationName, ReleaseRef, Selector, Text, WorkloadKey, WorkloadRef, first_few, labels,
    list_items, names, spelling,
};

pub(crate) use self::release_filter::{ReleaseFilter, sees_sync};
pub(crate) use self::selected_view::{SelectedView, note_unseen};
pub(crate) use self::snapshot::Snapshot;
pub(crate) use self::suggestions::{environments_near, locations_near};
use crate::state::{
    ByLocation, Facet, NamespacedName, RecordEntry, Topic, View, name_of, namespaced_name, next_name, next_namespace,
};

pub(crate) struct Selection {
    access: Access,
    namespace: Option<Text>,
    workload: Option<WorkloadRef>,
    system: Option<Text>,
    release: Option<ReleaseFilter>,
    /// All if empty.
    locations: BTreeSet<LocationName>,
    selector: Option<Selector>,
    env: Option<Text>,
    /// What the selector and the environment picked when they were last looked at; absent if there is neither.
    matched: Option<BTreeSet<LocationName>>,
}

/// Why a filter cannot be answered.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FilterError {
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Selector(#[from] InvalidSelector),
    #[error(transparent)]
    Image(#[from] InvalidImage),
    #[error("bad system: {0}")]
    System(#[from] InvalidLabel),
    #[error(transparent)]
    Release(#[from] InvalidRelease),
    /// It is refused, since an empty list would say that nothing runs there.
    #[error("this token does not cover the namespace {0}{1}")]
    Namespace(Text, String),
    #[error("there is no environment {0}{1}")]
    Environment(Text, String),
    #[error("the workload and the namespace parameter name different namespaces; give only one")]
    TwoNamespaces,
    #[error("several namespaces have that name; choose one of {0}")]
    Ambiguous(String),
    #[error("name a workload, as workload=NAMESPACE/NAME")]
    NoWorkload,
    #[error("name a release, as release=NAMESPACE/NAME")]
    NoRelease,
    #[error("{0:?} is not a state; the states are {known}", known = StateOrMissing::BY_URGENCY.map(StateOrMissing::as_str).join(", "))]
    State(Text),
    #[error("a search can have at most {0} words")]
    LongSearch(usize),
}

impl Selection {
    pub(crate) fn new(filter: &Filter, access: Access, view: &View) -> Result<Self, FilterError> {
        let workload: Option<WorkloadRef> = filter.workload.as_deref().map(str::parse).transpose()?;
        let namespace = filter.namespace.as_deref().map(names::namespace).transpose()?;
        let namespace = namespace.or_else(|| workload.as_ref()?.namespace.clone());
        if let Some(namespace) = namespace.as_ref().filter(|namespace| !access.sees_somewhere(namespace)) {
            let hint = spelling::suggesting(&spelling::nearest(namespace, access.namespaces().unwrap_or_default()));
            let hint = hint.unwrap_or_else(|| "; ask an admin for one that does".into());
            return Err(FilterError::Namespace(namespace.clone(), hint));
        }
        let locations = filter.location.iter().flat_map(|list| list_items(list)).map(str::parse);
        let release = filter.release.as_deref().map(str::parse).transpose()?;
        let mut selection = Self {
            release: release.map(|name| ReleaseFilter::new(name, &access, view)),
            access,
            namespace,
            workload,
            system: filter.system.as_deref().map(labels::value).transpose()?,
            locations: locations.collect::<Result<_, _>>()?,
            // As for kubectl, an empty selector picks everything.
            selector: filter.selector.as_deref().filter(|text| !text.trim().is_empty()).map(str::parse).transpose()?,
            env: filter.env.as_deref().map(names::environment).transpose()?,
            matched: None,
        };
        selection.reselect_locations(view)?;
        Ok(selection)
    }

    /// All that a token may see.
    pub(crate) fn all_of(access: Access) -> Self {
        Self {
            access,
            namespace: None,
            workload: None,
            system: None,
            release: None,
            locations: BTreeSet::new(),
            selector: None,
            env: None,
            matched: None,
        }
    }

    pub(crate) fn everything() -> Self {
        Self::all_of(Access::unlimited())
    }

    /// Applies the selector, the environment and the release to the view again, and says whether they pick otherwise now.
    pub(crate) fn reselect(&mut self, view: &View) -> Result<bool, FilterError> {
        let release = self.release.as_ref().map(|it| ReleaseFilter::new(it.name.clone(), &self.access, view));
        let has_other_members = std::mem::replace(&mut self.release, release) != self.release;
        Ok(self.reselect_locations(view)? || has_other_members)
    }

    fn reselect_locations(&mut self, view: &View) -> Result<bool, FilterError> {
        let environments = &view.fleet_config().environments;
        let unknown = |name: &Text| {
            FilterError::Environment(name.clone(), suggestions::instead_of_environment(view, &self.access, name))
        };
        let env = self.env.as_ref().map(|name| environments.get(name).ok_or_else(|| unknown(name))).transpose()?;
        let selectors: Vec<&Selector> = env.map(|it| &it.selector).into_iter().chain(&self.selector).collect();
        let matched = view.locations().filter(|location| selectors.iter().all(|it| location.matches(it)));
        let matched = (!selectors.is_empty()).then(|| matched.map(|location| location.name.clone()).collect());
        Ok(std::mem::replace(&mut self.matched, matched) != self.matched)
    }

    /// Adds the locations that its labels picked in an earlier view, which has those that were retired since.
    pub(crate) fn add_locations_of(&mut self, past: &View) -> Result<(), FilterError> {
        let present = self.matched.take();
        self.reselect_locations(past)?;
        self.matched.iter_mut().zip(present).for_each(|(matched, present)| matched.extend(present));
        Ok(())
    }

    /// Narrows the selection to some of its locations. The set must not be empty, since that would mean all.
    pub(crate) fn narrow_to(&mut self, locations: BTreeSet<LocationName>) {
        self.locations = locations;
    }

    /// Whether labels decide which locations it has.
    pub(crate) fn selects_by_labels(&self) -> bool {
        self.matched.is_some()
    }

    pub(crate) fn access(&self) -> &Access {
        &self.access
    }

    /// The workload asked for, in the selected namespace.
    pub(crate) fn workload(&self) -> Option<WorkloadRef> {
        self.workload.clone().map(|workload| WorkloadRef { namespace: self.namespace.clone(), ..workload })
    }

    pub(crate) fn env(&self) -> Option<&Text> {
        self.env.as_ref()
    }

    pub(crate) fn system(&self) -> Option<&Text> {
        self.system.as_ref()
    }

    pub(crate) fn release(&self) -> Option<&ReleaseFilter> {
        self.release.as_ref()
    }

    /// Whether it picks workloads by their system or their release.
    pub(crate) fn selects_by_membership(&self) -> bool {
        self.system.is_some() || self.release.is_some()
    }

    /// Whether a workload with this system and this release is among those that it picks by them.
    pub(crate) fn has_member(&self, key: &WorkloadKey, system: Option<&str>, release: Option<&ReleaseRef>) -> bool {
        self.system.as_ref().is_none_or(|only| system == Some(only))
            && self.release.as_ref().is_none_or(|only| only.has(key, release))
    }

    /// Whether the caller may see a location's part of the selected namespace, or with none, any part of it.
    pub(crate) fn may_see(&self, name: &LocationName) -> bool {
        self.namespace.as_ref().map_or_else(|| self.access.sees_some_of(name), |only| self.access.sees(name, only))
    }

    fn asks_for(&self, name: &LocationName) -> bool {
        (self.locations.is_empty() || self.locations.contains(name))
            && self.matched.as_ref().is_none_or(|it| it.contains(name))
    }

    pub(crate) fn has_location(&self, name: &LocationName) -> bool {
        self.may_see(name) && self.asks_for(name)
    }

    /// Whether an answer may speak of the location itself. That takes more than being allowed to see its records.
    pub(crate) fn lists_location(&self, view: &View, name: &LocationName) -> bool {
        self.has_location(name) && view.is_visible_to(&self.access, name)
    }

    /// The selected locations, on the roster or not, or `None` if all are selected.
    pub(crate) fn location_names(&self) -> Option<impl Iterator<Item = LocationName>> {
        let asked = self.matched.as_ref().or(Some(&self.locations).filter(|it| !it.is_empty()));
        let candidates = asked.map(|it| it.iter().cloned().collect()).or_else(|| self.access.locations(None))?;
        Some(candidates.into_iter().filter(|name| self.has_location(name)))
    }

    /// The locations that the filter names, and that do not exist or are hidden from the caller.
    pub(crate) fn unknown_locations<'a>(&'a self, view: &'a View) -> impl Iterator<Item = &'a LocationName> {
        let is_known =
            |name| self.may_see(name) && view.is_visible_to(&self.access, name) && view.location(name).is_some();
        self.locations.iter().filter(move |name| !is_known(name))
    }

    /// What an answer says of one of those.
    pub(crate) fn no_such_location(&self, view: &View, name: &LocationName) -> String {
        let mut near = locations_near(view, &self.access, name.as_str());
        near.retain(|it| it != name.as_str());
        // A hidden location and one that does not exist must read alike.
        let covered = if self.may_see(name) { "" } else { " among those that this token covers" };
        format!("no such location{covered}{}", spelling::suggesting(&near).unwrap_or_default())
    }

    /// Whether it may be asking about locations that are hidden from the caller. A selector is not tried on those, or
    /// it could spell out their names and labels.
    pub(crate) fn may_exceed_its_token(&self, view: &View) -> bool {
        if self.access.locations(self.namespace.as_deref()).is_none() || !self.locations.is_empty() {
            return false;
        }
        match self.env.as_ref().and_then(|name| view.fleet_config().environments.get(name)) {
            Some(env) => view.locations().any(|it| !self.may_see(&it.name) && it.matches(&env.selector)),
            None => self.selector.is_some(),
        }
    }

    /// Neither the token nor the question leaves a namespace of the location out.
    pub(crate) fn has_every_namespace(&self, location: &LocationName) -> bool {
        self.access.sees_all_of(location) && self.namespace.is_none()
    }

    /// The namespaces that are selected in some location, or `None` if all are selected.
    pub(crate) fn namespaces(&self) -> Option<Vec<String>> {
        let own = self.namespace.as_ref().map(|only| vec![only.to_string()]);
        own.or_else(|| self.access.namespaces())
    }

    /// The feed's topics that cover every selected record, even after labels change.
    pub(crate) fn topics(&self) -> Vec<Topic> {
        match (&self.workload, self.namespaces()) {
            (Some(workload), _) => vec![Topic::Name(workload.name.clone())],
            (None, Some(namespaces)) => namespaces.into_iter().map(|it| Topic::Namespace(it.into())).collect(),
            (None, None) if self.locations.is_empty() => vec![Topic::Everything],
            (None, None) => self.locations.iter().cloned().map(Topic::Location).collect(),
        }
    }

    /// Whether a namespace may be selected in some location. That alone allows nothing to be shown.
    pub(crate) fn may_have_namespace(&self, namespace: &str) -> bool {
        self.access.sees_somewhere(namespace) && self.namespace.as_ref().is_none_or(|only| only == namespace)
    }

    /// The same for a workload.
    pub(crate) fn may_have_workload(&self, key: &WorkloadKey) -> bool {
        self.may_have_namespace(&key.namespace) && self.workload.as_ref().is_none_or(|workload| workload.fits(key))
    }

    /// This and the next two hold the location to the caller's limits, and not to the locations that were asked for.
    pub(crate) fn has_namespace(&self, location: &LocationName, namespace: &str) -> bool {
        self.access.sees(location, namespace) && self.namespace.as_ref().is_none_or(|only| only == namespace)
    }

    pub(crate) fn has_workload(&self, location: &LocationName, key: &WorkloadKey) -> bool {
        self.has_namespace(location, &key.namespace) && self.workload.as_ref().is_none_or(|workload| workload.fits(key))
    }

    pub(crate) fn has_entry(&self, location: &LocationName, entry: &RecordEntry) -> bool {
        let is_member = || self.has_member(&entry.key, entry.system().map(Text::as_str), entry.release());
        self.has_workload(location, &entry.key) && (!self.selects_by_membership() || is_member())
    }

    /// Whether any record of a workload may be selected.
    pub(crate) fn has_name(&self, view: &View, key: &WorkloadKey) -> bool {
        self.may_have_workload(key)
            && self.system.as_ref().is_none_or(|only| view.has_facet(Facet::system(only), &name_of(key)))
            && self.release.as_ref().is_none_or(|only| only.may_have(view, key))
    }

    /// A missing workload belongs to the selected system or release if it does in any location that the caller may see.
    fn is_member_elsewhere(&self, view: &View, name: &NamespacedName) -> bool {
        let mut entries = view.kinds_of(name).flat_map(|(_, entries)| entries.iter());
        !self.selects_by_membership() || entries.any(|(location, entry)| self.has_entry(location, entry))
    }

    /// Whether an expected workload's record in a location would be selected, if there were one.
    pub(crate) fn would_have(&self, view: &View, location: &LocationName, expected: &WorkloadRef) -> bool {
        let name = namespaced_name(expected);
        if !self.has_namespace(location, &name.0) {
            return false;
        }
        let kind_of = |workload: &WorkloadRef| workload.kind.as_deref().map(Kind::of_word);
        let kind = kind_of(expected).or_else(|| kind_of(self.workload.as_ref()?)).unwrap_or_default();
        self.has_location(location)
            && self.has_name(view, &WorkloadKey { namespace: name.0.clone(), name: name.1.clone(), kind })
            && self.is_member_elsewhere(view, &name)
    }

    /// The selected workloads from a key on, with their entries. It visits only the selected namespace and name.
    pub(crate) fn workloads<'a>(
        &'a self,
        view: &'a View,
        from: Option<&WorkloadKey>,
    ) -> impl Iterator<Item = (&'a WorkloadKey, &'a Arc<ByLocation>)> + use<'a> {
        let name = self.namespace.as_ref().and(self.workload.as_ref()).map(|workload| workload.name.as_str());
        let first = WorkloadKey::without_kind(self.namespace.as_deref().unwrap_or_default(), name.unwrap_or_default());
        let within = move |key: &WorkloadKey| {
            self.namespace.as_ref().is_none_or(|only| key.namespace == *only)
                && name.is_none_or(|only| key.name == only)
        };
        view.workloads_from(from.filter(|from| **from > first).unwrap_or(&first))
            .take_while(move |(key, _)| within(key))
            .filter(|(key, _)| self.has_name(view, key))
    }

    /// The selected names, in order. `seek` gives the first candidate from a name on. Names that are not selected are
    /// skipped a namespace at a time.
    pub(crate) fn names<'a>(
        &'a self,
        from: NamespacedName,
        seek: impl Fn(&NamespacedName) -> Option<NamespacedName> + 'a,
    ) -> impl Iterator<Item = NamespacedName> + 'a {
        let mut from = from.max((self.namespace.clone().unwrap_or_default(), Text::default()));
        std::iter::from_fn(move || {
            loop {
                let found = seek(&from)
                    .filter(|(namespace, _)| self.namespace.as_ref().is_none_or(|only| only == namespace))?;
                from = match self.workload.as_ref().map(|workload| &workload.name) {
                    _ if !self.may_have_namespace(&found.0) => next_namespace(&found),
                    Some(wanted) if found.1 < *wanted => (found.0, wanted.clone()),
                    Some(wanted) if found.1 > *wanted => next_namespace(&found),
                    _ => {
                        from = next_name(&found);
                        return Some(found);
                    }
                };
            }
        })
    }

    /// The workload asked for. If its namespace was left out, it is the only one that has the name in these locations.
    pub(crate) fn resolve_workload(&mut self, view: &View) -> Result<Option<WorkloadRef>, FilterError> {
        let Some(workload) = &self.workload else { return Ok(None) };
        if workload.namespace.is_some() && workload.namespace != self.namespace {
            return Err(FilterError::TwoNamespaces);
        }
        if self.namespace.is_none() {
            let is_there = |name: &NamespacedName| {
                let is_selected = |location| self.has_location(location) && self.has_namespace(location, &name.0);
                let mut entries =
                    view.kinds_of(name).filter(|(key, _)| self.may_have_workload(key)).flat_map(|(_, it)| it.iter());
                entries.any(|(it, _)| is_selected(it))
                    || view.missing_locations(name).into_iter().any(|(it, _)| is_selected(&it.name))
            };
            let found: Vec<NamespacedName> =
                self.names(NamespacedName::default(), |from| view.first_known(from)).filter(is_there).collect();
            if found.len() > 1 {
                let choices = found.iter().map(|(namespace, name)| format!("{namespace}/{name}"));
                return Err(FilterError::Ambiguous(first_few(choices)));
            }
            self.namespace = found.into_iter().next().map(|(namespace, _)| namespace);
        }
        Ok(self.workload())
    }
}
