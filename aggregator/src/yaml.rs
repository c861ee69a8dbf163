//! Reads the YAML files that people write.

use std::io::{self, Read};
use std::path::Path;

use adsum_model::yaml::MAX_BYTES;
use adsum_model::{Text, scrub};

use crate::secrets::SECRET_PREFIX;

/// A token that was pasted in the wrong place is not repeated.
pub(crate) fn shown(fault: &str) -> Text {
    let words = fault.split(' ').map(|word| if word.contains(SECRET_PREFIX) { "(a token)" } else { word });
    scrub(&Vec::from_iter(words).join(" "))
}

/// The bytes of a plain file that is small enough to be parsed.
pub fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for its writer.
    if !std::fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let mut bytes = Vec::new();
    match std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? {
        ..=MAX_BYTES => Ok(bytes),
        _ => Err(io::Error::other("it is larger than 4 MiB")),
    }
}
