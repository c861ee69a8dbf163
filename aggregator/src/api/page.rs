//! A list of records that is rendered as its client reads it.

use std::convert::Infallible;

use adsum_model::Record;
use axum::Extension;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use super::stream::encode;
use crate::limits::{Footprint, PIECE_BYTES};
use crate::query::Reader;
use crate::query::records::RecordPage;
use crate::query::releases::with_sync_steps;
use crate::state::LocatedEntry;

const ITEMS: &str = r#""items":["#;

/// Each record is as it was at the list's `time`. `shown` gives what is written of a record, or leaves it out.
pub(super) fn respond<T: Serialize>(
    RecordPage { list, entries }: RecordPage,
    reader: Reader,
    shown: impl Fn(Record) -> Option<T> + Send + 'static,
) -> Response {
    let time = list.time;
    let mut head = encode(&list);
    let tail = head.split_off(head.find(ITEMS).expect("a list has items") + ITEMS.len());
    let footprint = Footprint(entries.capacity() * size_of::<LocatedEntry>() + tail.len());

    let render = move |it: LocatedEntry| {
        let shared = &reader.shared;
        let basis = shared.policy.at(time);
        let mut record = it.record(&shared.org, basis)?;
        if it.entry.release().is_some() {
            record = with_sync_steps(record, &it, reader.access(), &shared.read(), basis);
        }
        shown(record).map(|it| encode(&it))
    };
    let items = entries.into_iter().filter_map(render).enumerate();
    let items = items.map(|(index, item)| if index == 0 { item } else { format!(",{item}") });
    let mut parts = [head].into_iter().chain(items).chain([tail]).peekable();

    let json = [(header::CONTENT_TYPE, "application/json")];
    let first = next_piece(&mut parts).unwrap_or_default();
    if parts.peek().is_none() {
        return (json, first).into_response();
    }
    let pieces = [first].into_iter().chain(std::iter::from_fn(move || next_piece(&mut parts)));
    let body = Body::from_stream(futures::stream::iter(pieces.map(Ok::<_, Infallible>)));
    (json, Extension(footprint), body).into_response()
}

fn next_piece(parts: &mut impl Iterator<Item = String>) -> Option<String> {
    let mut piece = parts.next()?;
    // It stops at half a piece, so that the last record seldom makes the piece too long.
    while piece.len() < PIECE_BYTES / 2
        && let Some(part) = parts.next()
    {
        piece += &part;
    }
    Some(piece)
}
