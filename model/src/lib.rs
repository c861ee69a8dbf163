//! What adsum says and how it decides: plain data and pure functions, with no IO and no clock.
//!
//! A collector sends an [`observation`] over the [`link`]. The aggregator reaches a [`verdict`], joins it with the
//! location's [`freshness`], and serves the [`record`] through the [`api`].

pub mod access;
pub mod api;
pub mod digest;
pub mod freshness;
pub mod link;
pub mod names;
pub mod observation;
pub mod reason;
pub mod record;
pub mod text;
pub mod time;
pub mod verdict;

/// An immutable string. Up to 23 bytes sit inline; longer ones are shared between clones.
pub type Text = smol_str::SmolStr;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
