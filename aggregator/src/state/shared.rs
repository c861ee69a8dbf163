//! The view as its readers hold it.

use std::sync::Arc;

use adsum_model::time::Timestamp;
use parking_lot::{RwLock, RwLockReadGuard};

use super::location::FreshnessPolicy;
use super::view::View;
use crate::clock::Clock;

/// Read-only access to the view, with what it takes to turn its entries into records. Only the writer changes it.
pub(crate) struct SharedView {
    view: Arc<RwLock<View>>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) policy: FreshnessPolicy,
    /// The org in each record's links.
    pub(crate) org: String,
}

impl SharedView {
    pub(crate) fn new(view: Arc<RwLock<View>>, clock: Arc<dyn Clock>, policy: FreshnessPolicy, org: String) -> Self {
        Self { view, clock, policy, org }
    }

    /// The writer waits while the guard lives, so it must not be held across an `await`.
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, View> {
        self.view.read()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.clock.now()
    }
}
