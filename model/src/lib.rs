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
pub mod labels;
pub mod link;
mod message;
pub mod names;
pub mod observation;
pub mod provenance;
pub mod reason;
pub mod record;
pub mod selector;
pub mod session;
pub mod text;
pub mod time;
pub mod timeline;
pub mod verdict;
pub mod version_names;

/// An immutable string. Up to 23 bytes sit inline; longer ones are shared between clones.
pub type Text = smol_str::SmolStr;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Reads a string as something else, without a copy of it. An error does not quote it.
fn parse_with<'de, D: serde::Deserializer<'de>, T>(
    deserializer: D,
    expected: &'static str,
    parse: fn(&str) -> Option<T>,
) -> Result<T, D::Error> {
    struct Parsing<T>(&'static str, fn(&str) -> Option<T>);

    impl<T> serde::de::Visitor<'_> for Parsing<T> {
        type Value = T;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
            self.1(text).ok_or_else(|| E::custom(format_args!("expected {}", self.0)))
        }
    }
    deserializer.deserialize_str(Parsing(expected, parse))
}

/// Documents a type that is written as a string, which the derive allows only for newtypes.
macro_rules! string_schema {
    ($type:ty, $description:literal) => {
        impl utoipa::PartialSchema for $type {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let string = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::String);
                string.description(Some($description)).into()
            }
        }

        impl utoipa::ToSchema for $type {}
    };
}
use string_schema;
