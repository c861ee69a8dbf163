//! Lists of records, one record, and the replicas behind it.

use std::time::Duration;

use adsum_model::api::{Filter, RecordList, ReplicaList};
use adsum_model::link::{Question, ReplyBody};
use adsum_model::{Freshness, Kind, LocationName, Record, State, WorkloadKey, scrub};

use super::error::{QueryError, QueryResult};
use super::reader::Reader;
use super::releases::with_sync_steps;
use crate::selection::{FilterError, SelectedView};
use crate::state::LocatedEntry;

const REPLICAS_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct RecordQuery {
    /// All if empty.
    pub(crate) states: Vec<State>,
    pub(crate) freshness: Option<Freshness>,
    /// Where several kinds have the workload's name in a location, only the first is listed.
    pub(crate) one_kind_each: bool,
    /// There is one page if this is absent.
    pub(crate) limit: Option<usize>,
    /// The `next` of the page before.
    pub(crate) after: Option<String>,
}

/// A page whose records are not rendered yet, so that each costs two pointers.
pub(crate) struct RecordPage {
    /// All but its items.
    pub(crate) list: RecordList,
    pub(crate) entries: Vec<LocatedEntry>,
}

fn page_token(LocatedEntry { location, entry }: &LocatedEntry) -> String {
    format!("{}:{}:{}:{}", entry.key.namespace, entry.key.name, entry.key.kind, location.name)
}

fn parse_page_token(token: &str) -> QueryResult<(WorkloadKey, LocationName)> {
    let [namespace, name, kind, location] = token.split(':').collect::<Vec<_>>()[..] else {
        return Err(QueryError::BadPage);
    };
    Ok((WorkloadKey::new(namespace, name, Kind(kind.into())), location.parse().map_err(FilterError::Name)?))
}

pub(crate) fn page(selected: SelectedView<'_>, query: &RecordQuery) -> QueryResult<RecordPage> {
    let after = query.after.as_deref().map(parse_page_token).transpose()?;
    let passes = |found: &LocatedEntry| {
        found.listed(selected.basis()).is_some_and(|proof| {
            let state = found.entry.state_under(Some(proof));
            (query.states.is_empty() || query.states.contains(&state))
                && query.freshness.is_none_or(|only| only == proof.freshness.shown(state))
                && (!query.one_kind_each || selected.is_first_of_its_name(found))
        })
    };
    let mut found = selected.entries(after.as_ref()).filter(passes);
    let entries: Vec<LocatedEntry> = found.by_ref().take(query.limit.unwrap_or(usize::MAX)).collect();
    let next = found.next().and(entries.last()).map(page_token);
    let list = RecordList {
        kind: "list".into(),
        item_kind: "deployment".into(),
        items: Vec::new(),
        time: selected.now,
        links: Vec::new(),
        unseen: selected.unseen(),
        missing: if next.is_none() { selected.missing() } else { Vec::new() },
        suggestions: if entries.is_empty() { selected.suggestions() } else { Vec::new() },
        next,
    };
    Ok(RecordPage { list, entries })
}

/// An entry's record, if it is listed.
pub(super) fn render(selected: SelectedView<'_>, found: &LocatedEntry) -> Option<Record> {
    let record = found.record(selected.org, selected.basis())?;
    Some(with_sync_steps(record, found, selected.selection.access(), selected.view, selected.basis()))
}

pub(crate) fn one(reader: &Reader, workload: String, location: &LocationName) -> QueryResult<Record> {
    let filter = Filter { workload: Some(workload), location: Some(location.to_string()), ..Filter::default() };
    reader.read(&filter, |selected| {
        let record = selected.only_entry().and_then(|it| render(selected, &it));
        record.ok_or_else(|| QueryError::NoRecord(selected.why_no_record()))
    })
}

/// A record names only some of its replicas, so this asks the location's collector.
pub(crate) async fn replicas(reader: &Reader, workload: String, location: &LocationName) -> QueryResult<ReplicaList> {
    let key = one(reader, workload, location)?.key();
    let unavailable = |why: &str| QueryError::LocationUnavailable(location.clone(), scrub(why));
    let reply = reader.sources.links.ask(location, Question::Replicas(key), REPLICAS_DEADLINE).await;
    match reply.map_err(|why| unavailable(&why.to_string()))?.body {
        ReplyBody::Replicas(list) => Ok(list),
        ReplyBody::Failed { error, .. } => Err(unavailable(&error)),
        _ => Err(unavailable("its collector gave no list")),
    }
}
