//! Reads JSON as Kubernetes writes it.

use adsum_model::Text;
use adsum_model::text::{json_error, scrub};
use serde::{Deserialize, Deserializer};

/// Go writes an empty list or map as null.
pub(crate) fn nullable<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// The error names the field and never its value. Keeping track of fields is slow, so only a second try does.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Text> {
    serde_json::from_str(json).map_err(|error| {
        let again = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(json));
        let field = again.err().map(|error| error.path().to_string());
        let fault = json_error(&error);
        scrub(&format!("{}: {}", field.unwrap_or_default(), fault.split(" at line ").next().unwrap_or_default()))
    })
}
