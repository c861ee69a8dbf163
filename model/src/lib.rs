//! What adsum says and how it decides: plain data and pure functions, with no IO and no clock.
//!
//! A collector sends an [`observation`] over the [`link`]. The aggregator reaches a [`verdict`], joins it with the
//! location's [`freshness`], and serves the [`record`] through the [`api`].
//! Questions about the fleet pick locations with a [`selector`], and rest on each record's [`timeline`], on [`drift`]
//! and on the [`gate`]. A [`session`] reaches into one replica.

pub mod access;
pub mod api;
pub mod digest;
pub mod drift;
pub mod encoding;
pub mod freshness;
pub mod gate;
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
pub mod selector;
mod serde_support;
pub mod session;
pub mod text;
pub mod time;
pub mod timeline;
pub mod verdict;
pub mod version_names;

pub use self::text::Text;
