//! What adsum says and how it decides: plain data and pure functions, with no IO and no clock.
//!
//! A collector sends an [`observation`] over the [`link`]. The aggregator reaches a [`verdict`], joins it with the
//! location's [`freshness`], and serves the [`record`] through the [`api`].
//! Questions about the fleet pick locations with a [`selector`], and rest on each record's [`timeline`], on [`drift`]
//! and on the [`gate`]. [`delivery`] says how far a [`release`] has got. A [`session`] reaches into one replica.

pub mod access;
pub mod api;
pub mod delivery;
pub mod digest;
pub mod drift;
pub mod edits;
pub mod encoding;
pub mod freshness;
pub mod gate;
pub mod generated_names;
pub mod image;
mod image_id;
pub mod labels;
pub mod link;
mod message;
pub mod names;
pub mod observation;
mod provenance;
pub mod reason;
pub mod record;
pub mod release;
pub mod selector;
pub mod separation;
mod serde_support;
pub mod session;
pub mod spelling;
pub mod template;
pub mod text;
pub mod time;
pub mod timeline;
pub mod verdict;
pub mod version_names;
pub mod yaml;

// The names that most other code needs.
pub use self::access::{Access, Grant, Role};
pub use self::digest::Digest;
pub use self::freshness::{Freshness, FreshnessProof, Thresholds};
pub use self::image::{ImagePattern, ImageReference};
pub use self::image_id::ImageId;
pub use self::labels::Labels;
pub use self::names::{InvalidName, Kind, LocationName, Scope, WorkloadKey, WorkloadRef, as_typed};
pub use self::observation::{
    AddressNeed, Autoscaler, Batch, Container, Controller, Dns, Exposure, Health, Hold, Observation, Operator, Origin,
    Problem, RelatedWorkload, Replica, Run, RunStatus, Schedule, Spec, Strategy, Version, VersionRole,
};
pub use self::reason::Reason;
pub use self::record::{Judgement, Record, RecordIdentity};
pub use self::release::{ReleaseMembership, ReleaseName, ReleaseRef, SyncStatus, Tool};
pub use self::selector::Selector;
pub use self::text::{
    Text, after_colon, all_obstacles, capped, count, excerpt, first_few, hex, json_error, list_items, printable,
    root_cause, scrub,
};
pub use self::time::{Timestamp, millis, parse_duration, short_age};
pub use self::timeline::RolloutTimeline;
pub use self::verdict::State;
pub use self::version_names::{VersionNames, name_versions};
