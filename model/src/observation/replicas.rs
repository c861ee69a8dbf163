//! The pods that a version lists.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::separation::{Separation, Traits};
use crate::serde_support::is_default;
use crate::text::Text;

/// The most replicas that a version names. Its counts cover all of them.
pub const MAX_LISTED_REPLICAS: usize = 20;

/// At most [`MAX_LISTED_REPLICAS`], troubled ones first. No two locations share them, and they are seldom read, so they
/// are held compressed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Replica>", into = "Vec<Replica>")]
pub struct Replicas(Box<[u8]>);

/// postcard goes by position, so it cannot leave out fields as a [`Replica`] does.
type Fields = (Text, bool, u32, bool, Option<Text>, Option<Text>);

impl Replicas {
    /// Each of them.
    pub fn to_vec(&self) -> Vec<Replica> {
        let bytes = lz4_flex::block::decompress_size_prepended(&self.0).unwrap_or_default();
        let fields: Vec<Fields> = postcard::from_bytes(&bytes).unwrap_or_default();
        let replica = |(name, ready, restarts, terminating, node, zone)| Replica {
            name,
            ready,
            restarts,
            terminating,
            node,
            zone,
        };
        fields.into_iter().map(replica).collect()
    }
}

impl FromIterator<Replica> for Replicas {
    fn from_iter<I: IntoIterator<Item = Replica>>(replicas: I) -> Self {
        let fields = |it: Replica| -> Fields { (it.name, it.ready, it.restarts, it.terminating, it.node, it.zone) };
        let all = Vec::from_iter(replicas.into_iter().map(fields));
        if all.is_empty() {
            return Self::default();
        }
        let bytes =
            postcard::to_extend(&all, Vec::with_capacity(128 * all.len())).expect("texts and numbers can be written");
        Self(lz4_flex::block::compress_prepend_size(&bytes).as_slice().into())
    }
}

impl From<Vec<Replica>> for Replicas {
    fn from(replicas: Vec<Replica>) -> Self {
        Self::from_iter(replicas)
    }
}

impl From<Replicas> for Vec<Replica> {
    fn from(replicas: Replicas) -> Self {
        replicas.to_vec()
    }
}

/// One pod.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Replica {
    /// Its name.
    #[schema(value_type = String)]
    pub name: Text,
    /// Whether it serves.
    #[serde(default)]
    pub ready: bool,
    /// Restarts over all of its containers.
    #[serde(default)]
    pub restarts: u32,
    /// It was deleted and still runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub terminating: bool,
    /// Its node, once scheduled. A DaemonSet's pod has its node from the start.
    #[schema(value_type = Option<String>)]
    pub node: Option<Text>,
    /// Its node's zone, where the collector may read nodes.
    #[schema(value_type = Option<String>)]
    pub zone: Option<Text>,
}

impl Replica {
    /// The node or zone that tells the replicas which are not ready from the others.
    pub fn placement_of_failures(replicas: &[Self]) -> Option<Separation> {
        let active = replicas.iter().filter(|replica| !replica.terminating);
        let members = Vec::from_iter(active.map(|replica| (!replica.ready, replica.traits())));
        Separation::find(members.iter().map(|(fails, traits)| (*fails, traits)))
    }

    fn traits(&self) -> Traits {
        let places = [("node", &self.node), ("zone", &self.zone)].into_iter();
        places.filter_map(|(kind, name)| Some((kind.into(), format!("{kind} {}", name.as_ref()?).into()))).collect()
    }
}
