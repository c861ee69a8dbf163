//! An entry of `status.conditions`.

use adsum_model::Text;
use adsum_model::time::Timestamp;
use serde::Deserialize;

use super::json::nullable;
use super::quoted::Quoted;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub(crate) subject: Text,
    pub(crate) status: Text,
    #[serde(deserialize_with = "nullable")]
    pub(crate) reason: Text,
    #[serde(deserialize_with = "nullable")]
    pub(crate) message: Quoted,
    pub(crate) observed_generation: Option<u64>,
    pub(crate) last_transition_time: Option<Timestamp>,
    pub(crate) last_update_time: Option<Timestamp>,
}

impl Condition {
    pub(crate) fn reason_and_message(&self) -> Quoted {
        let parts = [self.reason.as_str(), self.message.unredacted()].into_iter().filter(|part| !part.is_empty());
        Quoted::new(&parts.collect::<Vec<_>>().join(": "))
    }

    pub(crate) fn find<'a>(conditions: &'a [Self], subject: &str) -> Option<&'a Self> {
        conditions.iter().find(|condition| condition.subject == subject)
    }
}
