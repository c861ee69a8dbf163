//! Which template a commit or a change cause belongs to.
//!
//! Both are annotations or labels, and `kubectl edit` or `kubectl set` leaves them as they were. One that stays while
//! the template changes therefore describes the earlier template, and is not shown for the new one.

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::observation::Observation;

/// Enough for the commits and change causes of the last few versions.
const REMEMBERED: usize = 8;

/// The digest of each recent commit and change cause, with the template that it came with. Newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Provenance(Box<[(Digest, Digest)]>);

impl Provenance {
    /// Takes in a change of a workload. `returned` says that the template after it is one that was wanted before.
    pub(crate) fn update(self, before: &Observation, after: &Observation, returned: bool) -> Option<Self> {
        if before.uid != after.uid {
            return None;
        }
        let mut owners = self.0.into_vec();
        for (was, is) in before.commit_and_change_cause().into_iter().zip(after.commit_and_change_cause()) {
            if let Some(value) = was.filter(|_| before.template != after.template).map(|it| Digest::of(it.as_bytes())) {
                let position = owners.iter().position(|(other, _)| *other == value);
                let owner = position.map_or((value, before.template), |position| owners.remove(position));
                owners.insert(0, owner);
            }
            // Somebody has set it, so it is meant for this template. A rollback only brings back what was there.
            if let Some(value) = is.filter(|_| is != was && !returned).map(|it| Digest::of(it.as_bytes())) {
                owners.retain(|(other, _)| *other != value);
            }
        }
        owners.truncate(REMEMBERED);
        (!owners.is_empty()).then(|| Self(owners.into()))
    }

    pub(crate) fn templates_mut(&mut self) -> impl Iterator<Item = &mut Digest> {
        self.0.iter_mut().map(|(_, template)| template)
    }

    /// Whether a commit or a change cause was left over from another template than this.
    pub(crate) fn is_inherited(&self, value: &str, template: Digest) -> bool {
        let value = Digest::of(value.as_bytes());
        self.0.iter().any(|(other, owner)| *other == value && *owner != template)
    }
}
