//! Helpers for reading, writing and documenting JSON.

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Reads a string as something else, without a copy of it. An error does not quote it.
pub(crate) fn parse_with<'de, D: serde::Deserializer<'de>, T>(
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
pub(crate) use string_schema;
