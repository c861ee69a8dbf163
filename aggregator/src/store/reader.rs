//! Reads of the history and the audit log, which are not held in memory. They go on beside the writer, and never
//! hold it up.

use std::time::Duration;

use adsum_model::Text;
use adsum_model::api::{AuditEntry, Transition, TransitionDetail, TransitionEvent};
use adsum_model::names::{InvalidName, Kind, LocationName};
use adsum_model::time::Timestamp;

use super::{postgres, sqlite};

/// How many may read at once.
pub(super) const MAX_READERS: usize = 4;

/// How much history is kept, and how much of the audit log.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// Older transitions are dropped.
    pub age: Duration,
    /// So are the oldest of more than this many.
    pub count: u32,
    /// Older audit entries are dropped.
    pub audit_age: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self { age: Duration::from_hours(30 * 24), count: 1_000_000, audit_age: Duration::from_hours(400 * 24) }
    }
}

/// Where a page begins and ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PageBounds {
    pub(crate) before: i64,
    pub(crate) since: Timestamp,
    pub(crate) limit: usize,
}

/// Which transitions are wanted. A location's own have an empty namespace and name.
#[derive(Clone, Debug, Default)]
pub(crate) struct HistoryFilter {
    pub(crate) name: Option<Text>,
    pub(crate) namespaces: Option<Vec<String>>,
    pub(crate) locations: Option<Vec<LocationName>>,
    /// Only in the locations whose history has this namespace and name, or that are among these.
    pub(crate) where_it_ran: Option<(Text, Text, Vec<LocationName>)>,
}

/// Which audit entries are wanted. What is absent narrows nothing.
#[derive(Debug)]
pub(crate) struct AuditFilter {
    pub(crate) token: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) namespaces: Option<Vec<String>>,
    pub(crate) locations: Option<Vec<LocationName>>,
}

/// What was found, each with its row's id; or why nothing could be read.
pub(super) type Rows<T> = Result<Vec<(i64, T)>, String>;
/// The newest first, and the `before` of the next page.
type Page<T> = Result<(Vec<T>, Option<String>), String>;

pub(super) enum Reader {
    Sqlite(sqlite::Reader),
    Postgres(postgres::Reader),
}

pub(crate) struct StoreReader {
    pub(super) reader: Reader,
    pub(crate) retention: Retention,
}

impl StoreReader {
    /// A page of what any of the searches finds.
    pub(crate) async fn history(&self, filters: Vec<HistoryFilter>, bounds: PageBounds) -> Page<Transition> {
        let (wider, mut rows) = (bounds.and_one_more(), Vec::new());
        for filter in filters {
            // Once the page is full, nothing older than its last row can get into it.
            let floor = rows.iter().map(|(id, _)| *id).min().filter(|_| rows.len() >= wider.limit).unwrap_or(0);
            rows.extend(match &self.reader {
                Reader::Sqlite(reader) => reader.history(filter, wider, floor).await,
                Reader::Postgres(reader) => reader.history(filter, wider, floor).await,
            }?);
        }
        Ok(bounds.page(rows))
    }

    pub(crate) async fn audit(&self, filter: AuditFilter, bounds: PageBounds) -> Page<AuditEntry> {
        let rows = match &self.reader {
            Reader::Sqlite(reader) => reader.audit(filter, bounds.and_one_more()).await,
            Reader::Postgres(reader) => reader.audit(filter, bounds.and_one_more()).await,
        };
        Ok(bounds.page(rows?))
    }
}

impl PageBounds {
    fn and_one_more(self) -> Self {
        Self { limit: self.limit + 1, ..self }
    }

    fn page<T>(self, mut rows: Vec<(i64, T)>) -> (Vec<T>, Option<String>) {
        rows.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
        let next = rows.get(self.limit).map(|(id, _)| (id + 1).to_string());
        (rows.into_iter().take(self.limit).map(|(_, row)| row).collect(), next)
    }
}

/// From a row of the history.
pub(super) fn transition(
    time: i64,
    [location, namespace, name, kind, step]: [&str; 5],
) -> Result<Transition, InvalidName> {
    let filled = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
    // One damaged row must not hide the rest.
    let unreadable = |_| TransitionDetail::of_location(TransitionEvent::Other, "the stored transition is damaged");
    Ok(Transition {
        time: Timestamp::from_millis(time),
        location: location.parse()?,
        namespace: filled(namespace),
        workload: filled(name),
        workload_kind: filled(kind).map(|kind| Kind(kind.into())),
        detail: serde_json::from_str(step).unwrap_or_else(unreadable),
    })
}
