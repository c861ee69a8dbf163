//! Parses the YAML files that people write, so that each fault has its line.

use std::marker::PhantomData;

use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;

use crate::encoding;

/// The largest file.
pub const MAX_BYTES: usize = 4 << 20;
const MAX_NODES: usize = 1_000_000;

/// A line, and what is wrong on it.
pub type Fault = (u64, String);

/// A mapping in the order written, with each key's line. One with nothing under it is empty.
pub struct Entries<T>(pub Vec<(Spanned<String>, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Collect<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Collect<T> {
            type Value = Entries<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a mapping")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries<T>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Entries)
            }
        }
        deserializer.deserialize_map(Collect(PhantomData))
    }
}

/// A key with nothing after it must not read as a key that was left out, which means everywhere.
pub fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// Gives a fault the line of what was written.
pub fn at<T, E: ToString>(written: &Spanned<impl Sized>, checked: Result<T, E>) -> Result<T, Fault> {
    checked.map_err(|fault| (written.referenced.line(), fault.to_string()))
}

/// Parses a file of at most [`MAX_BYTES`].
pub fn document<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    let text = encoding::decode(bytes).map_err(|(line, fault)| (line as u64, fault))?;
    let mut options = serde_saphyr::Options::default();
    // A location named `no` is a name.
    options.strict_booleans = true;
    options.with_snippet = false;
    // Unquoted, the selector `!lab` is a tag, and would be dropped.
    options.reject_unsupported_tags = true;
    if let Some(budget) = &mut options.budget {
        budget.enforce_alias_anchor_ratio = false;
        // Enough for a file of the largest size, which the usual number of nodes is not. What aliases repeat counts too.
        budget.max_total_scalar_bytes = 4 * MAX_BYTES;
        budget.max_nodes = MAX_NODES;
        budget.max_events = 2 * MAX_NODES;
        budget.max_merge_keys = MAX_NODES;
    }
    let document: Option<T> = serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
        let line = error.location().map_or(1, |it| it.line().max(1));
        if is_over_yaml_budget(&error) {
            return (line, "its YAML aliases expand to too much, or it has too many values".to_owned());
        }
        let advice =
            if error.to_string().contains(" tag") { "; put quotes around a value that starts with !" } else { "" };
        let said = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        (line, said.split(" at line ").next().unwrap_or_default().to_owned() + advice)
    })?;
    // A file that is being written is empty for a moment.
    document.ok_or_else(|| (1, "it is empty; to declare nothing, write {}".to_owned()))
}

/// Within an alias, the parser gives the cause only as text.
pub fn is_over_yaml_budget(error: &serde_saphyr::Error) -> bool {
    let said = error.to_string();
    ["ScalarBytes {", "Nodes {", "Events {", "Aliases {", "alias replay"].iter().any(|limit| said.contains(limit))
}
