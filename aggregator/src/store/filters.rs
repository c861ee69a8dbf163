//! What a read of the history or the audit log asks for, of either store.

use adsum_model::Text;
use adsum_model::names::LocationName;
use adsum_model::time::Timestamp;

/// The most reads that run at once.
pub(super) const MAX_READERS: usize = 4;

/// Where a page begins and ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PageBounds {
    pub(crate) before: i64,
    pub(crate) since: Timestamp,
    pub(crate) limit: usize,
}

impl PageBounds {
    pub(super) fn and_one_more(self) -> Self {
        Self { limit: self.limit + 1, ..self }
    }

    pub(super) fn page<T>(self, mut rows: Vec<(i64, T)>) -> (Vec<T>, Option<String>) {
        rows.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
        let next = rows.get(self.limit).map(|(id, _)| (id + 1).to_string());
        (rows.into_iter().take(self.limit).map(|(_, row)| row).collect(), next)
    }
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
