//! The fuzzer's way to decoders that nothing outside this crate calls. It is no part of the API.

use crate::auth::oidc;
use crate::fleet::FleetFile;
use crate::state::{Claims, Cursor, View};
use crate::store::{compress, decode_batch};

pub fn read_fleet_file(bytes: &[u8]) {
    let _ = FleetFile::parse(bytes).map(|file| file.summary());
}

/// As the file of issuers, and as a token of one.
pub fn read_sign_in(bytes: &[u8]) {
    let _ = Claims::said_by(&String::from_utf8_lossy(bytes));
    let _ = oidc::parse_file(bytes, "/nowhere".as_ref());
}

pub fn read_cursor(text: &str) {
    if let Ok(cursor) = text.parse::<Cursor>() {
        assert_eq!(cursor.to_string().parse().ok(), Some(cursor));
    }
}

/// Applies what another aggregator is said to have committed, twice, so that it also meets a view that is not empty.
/// The first line is its documents, and the rest a page of records.
pub fn follow_batch(bytes: &[u8]) {
    let mut parts = bytes.splitn(2, |byte| *byte == b'\n').flat_map(compress);
    let documents = parts.next().unwrap_or_default();
    let page = parts.next();
    let mut view = View::default();
    for _ in 0..2 {
        let Some(changes) = decode_batch(1, &documents, page.as_deref().as_slice()) else { return };
        view.apply(Cursor { mark: 0, number: view.feed.head().number + changes.len() as u64 }, changes);
    }
}
