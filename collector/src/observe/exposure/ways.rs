//! One way that leads to a workload, and how it ranks among others.

use adsum_model::Text;
use adsum_model::observation::Problem;
use adsum_model::time::Timestamp;

use super::urls;
use crate::Settings;
use crate::kinds::OwnRoute;

#[derive(Default)]
pub(super) struct Way {
    /// Such as `ingress web`.
    pub(super) via: Text,
    pub(super) url: Option<Text>,
    pub(super) routed: Option<bool>,
    pub(super) fault: Option<Problem>,
    /// A fault of a part of it, while the rest works.
    pub(super) aside: Option<Problem>,
    /// What the waits for its address and its DNS record are counted from.
    pub(super) since: Option<Timestamp>,
    /// It is open only inside the cluster.
    pub(super) inner: bool,
    /// It is through another Service than the one that the workload's spec names, such as a preview's.
    pub(super) side_door: bool,
    /// Lower for a Service that has an address, and for one that bears the workload's name.
    pub(super) service_rank: (bool, bool),
}

impl Way {
    pub(super) fn of_controller(OwnRoute { url, routed, fault }: OwnRoute) -> Self {
        Self {
            via: "its own route".into(),
            url: url.and_then(|url| urls::checked(&url)),
            routed,
            fault,
            ..Self::default()
        }
    }

    pub(super) fn definite_fault(&self) -> Option<&Problem> {
        self.fault.as_ref().filter(|fault| fault.definite).or(self.aside.as_ref())
    }

    pub(super) fn is_broken(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.definite)
    }

    /// The order among ways that are otherwise alike. It is total, so the same objects always give the same URL.
    pub(super) fn rank(&self, settings: &Settings) -> impl Ord + use<> {
        let url = self.url.clone().unwrap_or_default();
        let named = urls::host(&url).is_some_and(|host| urls::is_public_name(&host, settings));
        let depth = url.matches('/').count();
        let order = (self.service_rank, !url.starts_with("https:"), depth, self.via.clone());
        (!named, self.fault.is_some(), url.is_empty(), order, url)
    }
}
