//! A selection's entries as of one moment, to be read with the view unlocked.
//!
//! It shares each workload's list with the view, which copies what is shared before it changes it. So a
//! snapshot of a million records holds up no commit.

use std::collections::HashMap;
use std::sync::Arc;

use adsum_model::LocationName;

use super::Selection;
use crate::state::{AtLocation, ByLocation, LocatedEntry, Location, View};

pub(crate) struct Snapshot {
    workloads: std::vec::IntoIter<Arc<ByLocation>>,
    /// The selected locations.
    locations: HashMap<LocationName, Arc<Location>>,
}

impl Snapshot {
    pub(crate) fn of(selection: &Selection, view: &View) -> Self {
        let workloads: Vec<_> = selection.workloads(view, None).map(|(_, entries)| entries.clone()).collect();
        let locations = view.locations().filter(|location| selection.has_location(&location.name));
        let locations = locations.map(|it| (it.name.clone(), it.clone())).collect();
        Self { workloads: workloads.into_iter(), locations }
    }

    pub(crate) fn next_workload(&mut self, selection: &Selection) -> Option<Vec<LocatedEntry>> {
        let located = |(name, entry): &AtLocation| {
            let location = self.locations.get(name).filter(|_| selection.has_entry(name, entry))?;
            Some(LocatedEntry { location: location.clone(), entry: entry.clone() })
        };
        Some(self.workloads.next()?.iter().filter_map(located).collect())
    }
}
