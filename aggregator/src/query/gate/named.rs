//! The workloads that a caller names, in the query or in a manifest, and what each name means in each location.

use std::collections::{BTreeMap, BTreeSet};

use adsum_model::api::{Filter, GateQuery, ManifestWorkload, NameType};
use adsum_model::delivery::Criterion;
use adsum_model::gate::manifest_criteria;
use adsum_model::{Kind, LocationName, Text, WorkloadKey, WorkloadRef, first_few};

use crate::query::Reader;
use crate::query::error::{QueryError, QueryResult};
use crate::selection::{FilterError, SelectedView, Selection};
use crate::state::{RecordEntry, View, namespaced_name};

pub(super) struct Named {
    pub(super) workload: WorkloadRef,
    /// What a manifest demands of it.
    pub(super) criteria: Vec<Criterion>,
    pub(super) hook: bool,
}

fn require_known_kind(selected: SelectedView<'_>, workload: &WorkloadRef) -> QueryResult<()> {
    let is_unknown = |word: &&Text| Kind::known(word).is_none() && selected.entries(None).next().is_none();
    let Some(word) = workload.kind.as_ref().filter(is_unknown) else { return Ok(()) };
    let unknown = selected.unknown_names().into_iter().filter(|it| it.of == NameType::Kind);
    Err(QueryError::UnknownKind(word.clone(), unknown.flat_map(|it| it.suggestions).collect()))
}

/// An operator's resource or a Job often has the name of the Deployment that it goes with, which is then meant.
pub(super) fn require_one_kind(view: &View, selection: &Selection, workload: &WorkloadRef) -> QueryResult<()> {
    let kinds = view.kinds_of(&namespaced_name(workload));
    let kinds = Vec::from_iter(kinds.filter(|(key, _)| workload.fits(key)));
    let mut by_location: BTreeMap<&LocationName, Vec<&WorkloadKey>> = BTreeMap::new();
    for (key, entries) in kinds.iter().filter(|_| kinds.len() > 1) {
        for (name, entry) in entries.iter().filter(|(name, _)| selection.has_location(name)) {
            // What a replaced cluster left behind does not count.
            if view.location(name).is_some_and(|location| location.incarnation == entry.incarnation) {
                by_location.entry(name).or_default().push(key);
            }
        }
    }
    for (location, keys) in by_location {
        let first = keys.iter().map(|key| key.kind.rank()).min();
        let rivals = keys.iter().filter(|key| key.kind.is_main() || Some(key.kind.rank()) == first);
        let names = Vec::from_iter(rivals.map(|key| key.qualified_name()));
        if names.len() > 1 {
            return Err(QueryError::SeveralKinds(location.clone(), names.join(", ")));
        }
    }
    Ok(())
}

/// One name from the query's `workload`.
pub(super) fn select(reader: &Reader, query: &GateQuery, name: &str) -> QueryResult<(Selection, WorkloadRef)> {
    if query.current == Some(true) && query.namespace.is_none() && !name.contains('/') {
        return Err(QueryError::CurrentWithoutNamespace);
    }
    let (selection, workload) = reader.select_workload(&Filter { workload: Some(name.into()), ..query.filter() })?;
    selection.read(&reader.shared, |selected| require_known_kind(selected, &workload))?;
    Ok((selection, workload))
}

/// All of those.
pub(super) fn of_query(reader: &Reader, query: &GateQuery) -> QueryResult<Vec<Named>> {
    let one = |name| Ok(Named { workload: select(reader, query, name)?.1, criteria: Vec::new(), hook: false });
    query.workload.split(',').map(one).collect()
}

/// `helm template` leaves the namespace out. Without one in the query, it is the only one that has most of those
/// workloads, or else any of them, and is returned with them.
pub(super) fn of_manifest(
    reader: &Reader,
    query: &GateQuery,
    manifest: &[ManifestWorkload],
) -> QueryResult<(Vec<Named>, Option<Text>)> {
    let parse = |it: &ManifestWorkload| {
        Ok(Named {
            workload: it.workload.parse().map_err(FilterError::Name)?,
            criteria: manifest_criteria(it)?,
            hook: it.hook,
        })
    };
    let mut named = manifest.iter().map(parse).collect::<QueryResult<Vec<_>>>()?;
    let namespace = match &query.namespace {
        Some(given) => Some(given.into()),
        None => reader.read(&query.filter(), |selected| only_namespace(selected, &named, manifest))?,
    };
    for Named { workload, .. } in &mut named {
        workload.namespace = workload.namespace.take().or_else(|| namespace.clone());
        // It refuses a namespace that is none, or that the token does not cover.
        reader.select(&Filter { namespace: workload.namespace.as_deref().map(String::from), ..Filter::default() })?;
    }
    Ok((named, namespace.filter(|_| query.namespace.is_none())))
}

fn only_namespace(
    selected: SelectedView<'_>,
    named: &[Named],
    manifest: &[ManifestWorkload],
) -> QueryResult<Option<Text>> {
    let unplaced = named.iter().zip(manifest).filter(|(it, _)| it.workload.namespace.is_none());
    let unplaced = BTreeMap::from_iter(unplaced.map(|(it, given)| (&it.workload.name, (it, &given.instance))));
    let mut found: BTreeMap<Text, usize> = BTreeMap::new();
    for (key, entries) in selected.selection.workloads(selected.view, None).take_while(|_| !unplaced.is_empty()) {
        let Some((one, instance)) = unplaced.get(&key.name).filter(|(it, _)| it.workload.fits(key)) else { continue };
        let is_of_another = |entry: &RecordEntry| {
            let own = entry.release().and_then(|it| it.helm_name());
            own.zip(instance.as_ref()).is_some_and(|(own, instance)| own.name != *instance)
        };
        let is_selected = |name| selected.selection.has_location(name) && selected.selection.has_workload(name, key);
        if entries.iter().any(|(name, entry)| is_selected(name) && !is_of_another(entry)) {
            *found.entry(key.namespace.clone()).or_default() += usize::from(!one.hook);
        }
    }
    let half = unplaced.values().filter(|(it, _)| !it.hook).count() / 2;
    if found.values().any(|workloads| *workloads > half) {
        found.retain(|_, workloads| *workloads > half);
    }
    let mut namespaces = BTreeSet::from_iter(found.into_keys());
    if namespaces.len() > 1 {
        Err(QueryError::SeveralNamespaces(first_few(namespaces)))
    } else {
        Ok(namespaces.pop_first())
    }
}

/// What the names mean in the selected locations.
#[derive(Default)]
pub(super) struct Resolved<'n> {
    pub(super) present: BTreeMap<(LocationName, WorkloadKey), &'n Named>,
    /// Hooks are not among these, since they come and go.
    pub(super) lacking: BTreeMap<LocationName, Vec<WorkloadRef>>,
}

/// The record that holds a Deployment which has none of its own.
fn absorbing<'v>(view: &'v View, workload: &WorkloadRef) -> BTreeMap<&'v LocationName, &'v WorkloadKey> {
    let namespace = workload.namespace.as_deref().unwrap_or_default();
    let is_deployment = workload.kind.as_deref().is_none_or(|kind| Kind::DEPLOYMENT.is_named(kind));
    let all = view.workloads_from(&WorkloadKey::without_kind(namespace, ""));
    let others = all.take_while(|(key, _)| is_deployment && key.namespace == namespace);
    let entries =
        others.filter(|(key, _)| key.kind == Kind::ROLLOUT || !key.kind.is_main()).flat_map(|(_, it)| it.iter());
    let absorbed = |entry: &'v RecordEntry| entry.judged.as_ref()?.observation.origin.as_ref()?.absorbs.as_ref();
    entries
        .filter(|(_, entry)| absorbed(entry) == Some(&workload.name))
        .map(|(name, entry)| (name, &entry.key))
        .collect()
}

pub(super) fn resolve<'n>(selected: SelectedView<'_>, named: &'n [Named]) -> QueryResult<Resolved<'n>> {
    let SelectedView { view, selection, .. } = selected;
    let mut resolved = Resolved::default();
    for one in named {
        let workload = &one.workload;
        let is_hidden = |namespace: &Text| selected.locations().any(|it| !selection.access().sees(&it.name, namespace));
        if workload.namespace.as_ref().is_some_and(is_hidden) {
            return Err(QueryError::GateExceedsToken);
        }
        require_one_kind(view, selection, workload)?;
        let mut holders = None;
        for (location, entry) in view.in_each_location(workload, |name| selection.lists_location(view, name)) {
            let entry = entry.or_else(|| view.resolve_run(&location.name, workload));
            let own = entry.filter(|it| it.incarnation == location.incarnation).map(|it| &it.key);
            match own.or_else(|| holders.get_or_insert_with(|| absorbing(view, workload)).get(&location.name).copied())
            {
                Some(key) => {
                    // A manifest has a Rollout beside the Deployment that holds its template.
                    let known = resolved.present.entry((location.name.clone(), key.clone())).or_insert(one);
                    *known = if known.criteria.is_empty() { one } else { known };
                }
                None if one.hook => {}
                None => resolved.lacking.entry(location.name.clone()).or_default().push(workload.clone()),
            }
        }
    }
    Ok(resolved)
}
