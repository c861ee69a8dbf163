//! The names that a selection holds, of each type that a filter has.

use std::collections::BTreeSet;

use adsum_model::api::NameType;
use adsum_model::{ImageReference, Kind, WorkloadKey};

use super::SelectedView;
use super::suggestions::environments;
use crate::state::{NamespacedName, RecordEntry};

impl<'a> SelectedView<'a> {
    pub(crate) fn known_names(self, of: NameType) -> BTreeSet<String> {
        let Self { view, selection, .. } = self;
        let syncs = view.all_syncs().filter(|it| selection.has_namespace(&it.location, &it.name.namespace));
        match of {
            NameType::Workload => self.known_workloads().map(|it| format!("{}/{}", it.namespace, it.name)).collect(),
            NameType::Kind => {
                let kinds = BTreeSet::from_iter(self.known_workloads().map(|key| key.kind).chain(Kind::all_known()));
                kinds.iter().filter(|kind| !kind.0.is_empty()).map(|kind| kind.0.to_ascii_lowercase()).collect()
            }
            NameType::Namespace => {
                let namespaces = self.known_workloads().map(|key| key.namespace);
                namespaces.chain(syncs.map(|it| it.name.namespace.clone())).map(String::from).collect()
            }
            NameType::System => self.one_entry_each().filter_map(|it| Some(it.system()?.to_string())).collect(),
            NameType::Release => {
                let marked = self.one_entry_each().filter_map(|it| it.release()?.presumed_name());
                marked.chain(syncs.map(|it| it.name.clone())).map(|name| name.to_string()).collect()
            }
            NameType::Image => {
                let images = self.one_entry_each().flat_map(RecordEntry::images);
                images.map(|image| ImageReference::of(image).name().to_owned()).collect()
            }
            NameType::Location => self.locations().map(|it| it.name.to_string()).collect(),
            NameType::Label => {
                let labels = self.locations().flat_map(|it| it.labels.iter());
                labels.map(|(key, value)| format!("{key}={value}")).collect()
            }
            NameType::Environment => environments(view, selection.access()).map(ToString::to_string).collect(),
        }
    }

    /// Those that have an entry, and then those that are only expected, which have no kind.
    pub(crate) fn known_workloads(self) -> impl Iterator<Item = WorkloadKey> + 'a {
        let Self { view, selection, .. } = self;
        let is_missing = move |name: &NamespacedName| {
            view.missing_locations(name).iter().any(|(it, expected)| selection.would_have(view, &it.name, expected))
        };
        let expected = selection.names(NamespacedName::default(), |from| view.first_expected(from)).filter(is_missing);
        let expected = expected.map(|(namespace, name)| WorkloadKey::without_kind(&namespace, &name));
        self.one_entry_each().map(|entry| entry.key.clone()).chain(expected)
    }

    /// The first selected entry of each workload. To visit them all would take as long as listing the fleet.
    fn one_entry_each(self) -> impl Iterator<Item = &'a RecordEntry> {
        let Self { view, selection, .. } = self;
        selection.workloads(view, None).filter_map(move |(_, entries)| {
            let first =
                entries.iter().find(|(name, entry)| selection.has_location(name) && selection.has_entry(name, entry));
            first.map(|(_, entry)| &**entry)
        })
    }
}
