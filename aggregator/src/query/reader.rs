//! A caller who may read the fleet, with what its questions are answered from.

use std::sync::Arc;

use adsum_model::api::Filter;
use adsum_model::{Access, Timestamp, WorkloadRef};
use tokio::sync::watch;

use super::error::QueryResult;
use super::past::PastViews;
use crate::alerts::Alerting;
use crate::clock::Clock;
use crate::fleet::FleetFileStatus;
use crate::link::Links;
use crate::selection::{FilterError, SelectedView, Selection};
use crate::state::{SharedView, StoredToken};
use crate::store::StoreReader;
use crate::writer::StoreHealth;

/// What answers need that is not in the view. The writer is not among it, since a question commits nothing.
pub(crate) struct Sources {
    /// It keeps going while a past view's stands.
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) store: StoreReader,
    pub(crate) links: Arc<Links>,
    pub(crate) store_health: watch::Receiver<StoreHealth>,
    pub(crate) alerting: Arc<Alerting>,
    pub(crate) fleet_file: Arc<FleetFileStatus>,
    pub(crate) past: PastViews,
}

/// A handler that takes one needs the role `reader`. Each selection that it makes is within its token's limits.
#[derive(Clone)]
pub(crate) struct Reader {
    pub(crate) caller: StoredToken,
    access: Access,
    pub(crate) shared: Arc<SharedView>,
    pub(crate) sources: Arc<Sources>,
}

impl Reader {
    pub(crate) fn new(caller: StoredToken, shared: Arc<SharedView>, sources: Arc<Sources>) -> Self {
        Self { access: caller.token.access(), caller, shared, sources }
    }

    pub(crate) fn access(&self) -> &Access {
        &self.access
    }

    /// The same caller, reading the fleet as it was known at a time; as it is, with none.
    pub(crate) async fn at(&self, time: Option<Timestamp>) -> QueryResult<Self> {
        let Self { shared, sources, .. } = self;
        let shared = match time {
            Some(time) => sources.past.at(shared, &sources.store, time).await?,
            None => shared.clone(),
        };
        Ok(Self { shared, ..self.clone() })
    }

    pub(crate) fn select(&self, filter: &Filter) -> Result<Selection, FilterError> {
        Selection::new(filter, self.access().clone(), &self.shared.read())
    }

    /// If the filter names a workload without its namespace, that is looked up.
    pub(crate) fn select_resolved(&self, filter: &Filter) -> Result<Selection, FilterError> {
        let mut selection = self.select(filter)?;
        selection.resolve_workload(&self.shared.read())?;
        Ok(selection)
    }

    /// The same, for a filter that must name a workload.
    pub(crate) fn select_workload(&self, filter: &Filter) -> Result<(Selection, WorkloadRef), FilterError> {
        let selection = self.select_resolved(filter)?;
        let workload = selection.workload().ok_or(FilterError::NoWorkload)?;
        Ok((selection, workload))
    }

    /// Answers from what a filter selects. The view stays locked meanwhile, so `answer` must not lock it again.
    pub(crate) fn read<T, E: From<FilterError>>(
        &self,
        filter: &Filter,
        answer: impl FnOnce(SelectedView<'_>) -> Result<T, E>,
    ) -> Result<T, E> {
        let view = self.shared.read();
        let selection = Selection::new(filter, self.access().clone(), &view)?;
        answer(SelectedView::new(&self.shared, &view, &selection))
    }

    /// The same for all that the token may see.
    pub(crate) fn read_all<T>(&self, answer: impl FnOnce(SelectedView<'_>) -> T) -> T {
        Selection::all_of(self.access().clone()).read(&self.shared, answer)
    }

    /// The error may quote any part of the file, so only a token without limits is told.
    pub(super) fn fleet_file_error(&self) -> Option<String> {
        self.sources.fleet_file.error().filter(|_| self.access().is_unlimited())
    }
}
