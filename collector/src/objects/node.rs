//! A node.

use adsum_model::{Text, Timestamp, scrub};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::raw::{Condition, List, RawObject, ReadResult, nullable, parse};

#[derive(PartialEq)]
pub(crate) struct Node {
    pub(crate) zone: Option<Text>,
    /// Such as `linux/arm64`.
    pub(crate) platform: Option<Text>,
    /// The node has reported, and is now not ready or unreachable.
    pub(crate) down: bool,
    pub(crate) down_since: Option<Timestamp>,
}

pub(super) fn read(json: &str) -> ReadResult<Node> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Status {
        conditions: List<Condition>,
        #[serde(rename = "nodeInfo", deserialize_with = "nullable")]
        info: Info,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Info {
        architecture: Text,
        operating_system: Text,
    }
    let RawObject { metadata, status, .. } = parse::<RawObject<IgnoredAny, Status>>(json)?;
    let zone = metadata.labels.get("topology.kubernetes.io/zone").cloned();
    let fact =
        |label, reported: Text| metadata.labels.get(label).cloned().or(Some(reported).filter(|it| !it.is_empty()));
    let system = fact("kubernetes.io/os", status.info.operating_system).unwrap_or(Text::new_static("linux"));
    let platform = fact("kubernetes.io/arch", status.info.architecture).map(|it| scrub(&format!("{system}/{it}")));
    let unready = status.conditions.find("Ready").filter(|ready| ready.status != "True");
    let down_since = unready.and_then(|ready| ready.last_transition_time);
    Ok((metadata, Node { zone, platform, down: unready.is_some(), down_since }))
}
