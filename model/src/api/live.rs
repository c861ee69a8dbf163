//! The messages of `/v1/live`. A client says what it has in view, and is sent that, again whenever it changes.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::{
    Alert, Axis, Diff, ErrorBody, Filter, HeldAlert, History, Location, MatrixCell, MatrixColumn, MatrixGroup,
    Overview, RecentChanges, Release, StateOrMissing, Token, UnknownName, Unmapped, Unseen, Why,
};
use crate::names::{Kind, LocationName};
use crate::reason::Reason;
use crate::record::Record;
use crate::serde_support::is_default;
use crate::text::Text;
use crate::time::Timestamp;

/// What a client has in view. Each replaces the one before.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Subscription {
    /// The frames that answer it bear this.
    pub id: u32,
    /// Which records and locations.
    #[serde(default, deserialize_with = "known_filter")]
    pub filter: Filter,
    /// Words that must each be found, in any case. Of words with commas between them, one is enough. A record is found
    /// by its name, kind, state, reason, versions, images, release, system, location, environments and location's labels.
    #[serde(default)]
    pub search: String,
    /// What is drawn of them.
    pub view: ConsoleView,
}

/// A filter is also read from a query that has other parameters, so it cannot refuse unknown fields by itself.
fn known_filter<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Filter, D::Error> {
    const NAMES: &[&str] = &["namespace", "workload", "location", "selector", "env", "system", "release"];
    let given = BTreeMap::<String, Option<String>>::deserialize(deserializer)?;
    match given.keys().find(|name| !NAMES.contains(&name.as_str())) {
        Some(name) => Err(D::Error::unknown_field(name, NAMES)),
        None => Filter::deserialize(serde_json::Value::from_iter(given)).map_err(D::Error::custom),
    }
}

/// One of the console's views.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase", deny_unknown_fields)]
pub enum ConsoleView {
    /// It is sent `overview`, `changes` and `grid`.
    Fleet {
        /// What the columns are.
        #[serde(default)]
        by: Axis,
        /// Only where a workload is in one of these states, or `missing`.
        #[serde(default)]
        states: Vec<String>,
        /// Only rows with drift.
        #[serde(default)]
        drift: bool,
        /// The fleet as it was known at this time. Ages in such a frame are to be taken against it.
        #[serde(default)]
        at: Option<Timestamp>,
        /// At most 250 are sent.
        rows: ListWindow,
        /// At most 50 are sent.
        columns: ListWindow,
    },
    /// It is sent `workload`, `why`, `diff` and `history`. The filter must name a workload.
    Workload {
        /// The location to send in full; the most urgent if absent.
        #[serde(default)]
        focus: Option<String>,
        /// Two locations or environments to compare, as `A,B`. The `diff` then has both its changes and a comparison.
        #[serde(default)]
        between: Option<String>,
        /// From 0.
        #[serde(default)]
        page: usize,
    },
    /// It is sent `releases`.
    Releases {
        /// From 0.
        #[serde(default)]
        page: usize,
    },
    /// It is sent `release`. The filter must name a release.
    Release {
        /// If it has this location, the page that lists it is sent.
        #[serde(default)]
        focus: Option<String>,
        /// From 0.
        #[serde(default)]
        page: usize,
    },
    /// It is sent `locations`.
    Locations {
        /// From 0.
        #[serde(default)]
        page: usize,
        /// The page of the alerts, from 0.
        #[serde(default)]
        alerts: usize,
    },
}

/// The part of a list that is in view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ListWindow {
    /// Where it starts, from 0.
    pub first: usize,
    /// Its length.
    pub count: usize,
}

/// Which page of a list this is. One past the end is answered with the last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Paging {
    /// From 0.
    pub page: usize,
    /// The length of a full page.
    pub size: usize,
    /// The length of the whole list.
    pub total: usize,
}

/// A message of `/v1/live`. Clients must pass over types that they do not know.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum LiveMessage {
    /// The first. A subscription must follow within 30 s.
    Hello {
        /// Whom the client is taken for.
        token: Box<Token>,
        /// The aggregator's release.
        version: String,
    },
    /// What has changed. Once there is a subscription, one comes every 2 s or sooner.
    Frame(Box<LiveFrame>),
    /// The stream is about to close.
    Error(ErrorBody),
    /// A type from a newer release.
    #[serde(other)]
    Other,
}

/// The first frame of a subscription has all its parts, and so has the first after a refusal. Later ones have those
/// that changed.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct LiveFrame {
    /// The subscription's.
    pub id: u32,
    /// The aggregator's time, against which other times give ages.
    pub time: Timestamp,
    /// Why the subscription cannot be answered now. It is in every frame while that is so.
    pub refused: Option<ErrorBody>,
    /// Sent in every view, and with a refusal.
    pub roster: Option<RosterSummary>,
    /// The fleet at a glance.
    pub overview: Option<LiveOverview>,
    /// What changed in the last hour, whatever the search.
    pub changes: Option<RecentChanges>,
    /// The part of the matrix that is in view.
    pub grid: Option<Grid>,
    /// One workload in its locations.
    pub workload: Option<WorkloadPage>,
    /// Its causes.
    pub why: Option<Why>,
    /// What changed in its template.
    pub diff: Option<Diff>,
    /// Its latest 200 transitions in the locations of the page and the focus.
    pub history: Option<History>,
    /// A page of the roster.
    pub locations: Option<RosterPage>,
    /// A page of the releases.
    pub releases: Option<ReleasesPage>,
    /// One release in its locations.
    pub release: Option<ReleasePage>,
}

impl LiveFrame {
    /// Whether it tells more than the time.
    pub fn has_parts(&self) -> bool {
        let Self {
            id: _,
            time: _,
            refused,
            roster,
            overview,
            changes,
            grid,
            workload,
            why,
            diff,
            history,
            locations,
            releases,
            release,
        } = self;
        let of_the_fleet =
            refused.is_some() || roster.is_some() || overview.is_some() || changes.is_some() || grid.is_some();
        let of_a_workload = workload.is_some() || why.is_some() || diff.is_some() || history.is_some();
        of_the_fleet || of_a_workload || locations.is_some() || releases.is_some() || release.is_some()
    }
}

/// The fleet at a glance, as far as the search finds it.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct LiveOverview {
    /// As in `/v1/status`, and the search leaves out nothing that needs attention.
    pub all_clear: bool,
    /// How many records fit the filter and need attention, but are not found by the search.
    #[serde(default, skip_serializing_if = "is_default")]
    pub left_out: usize,
    /// What is found.
    #[serde(flatten)]
    pub overview: Overview,
}

/// The locations that the token covers, whatever the filter.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RosterSummary {
    /// How many there are.
    pub locations: usize,
    /// Those with something wrong.
    pub troubled: usize,
    /// How many alerts fire in them.
    pub alerts: usize,
    /// Those whose data is a recording.
    pub samples: usize,
    /// The environments that they are in.
    pub environments: Vec<String>,
    /// What is wrong with the aggregator itself.
    pub faults: Vec<String>,
}

/// Locations, those with something wrong first. Of those, the ones that never connected are last.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RosterPage {
    /// Which page.
    pub paging: Paging,
    /// The locations.
    pub items: Vec<Location>,
    /// A page of the alerts that fire in the locations of the filter, and that the search finds.
    pub alerts: Vec<Alert>,
    /// How many there are.
    pub alert_count: usize,
    /// Which page of them.
    pub alert_paging: Paging,
    /// Those that a silence keeps from firing, and that the search finds: at most a page of them.
    pub silenced_alerts: Vec<HeldAlert>,
    /// How many more fire that the search does not find.
    pub alerts_left_out: usize,
    /// Until when each location of the page is silenced, if it is.
    #[schema(value_type = BTreeMap<String, Timestamp>)]
    pub silenced: BTreeMap<LocationName, Timestamp>,
}

/// Releases, those with something wrong first.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReleasesPage {
    /// Which page.
    pub paging: Paging,
    /// Each lists only its most urgent location, without the members.
    pub items: Vec<Release>,
    /// Locations of which this may not be telling the truth.
    pub unseen: Vec<Unseen>,
    /// The first 50 objects that deliver to a cluster which is no known location.
    pub unmapped: Vec<Unmapped>,
}

/// One release, with a page of its locations.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReleasePage {
    /// Which page.
    pub paging: Paging,
    /// The most urgent locations come first. It is absent if no location has the release.
    pub release: Option<Release>,
    /// The first 50 releases that it delivers or, for an ApplicationSet, makes. Each lists only its most urgent location.
    pub children: Vec<Release>,
    /// How many of those there are.
    pub child_count: usize,
    /// Locations of which this may not be telling the truth.
    pub unseen: Vec<Unseen>,
    /// The first 50 of its objects that deliver to a cluster which is no known location.
    pub unmapped: Vec<Unmapped>,
}

/// A window on the matrix.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Grid {
    /// What the columns are.
    pub by: Axis,
    /// The rows of the whole.
    pub row_count: usize,
    /// The columns of the whole.
    pub column_count: usize,
    /// Where `rows` starts.
    pub first_row: usize,
    /// Where `columns` starts.
    pub first_column: usize,
    /// As in the matrix. Under a search or states: those that fit, and then those that cannot be seen and so may.
    pub columns: Vec<MatrixColumn>,
    /// By namespace, name and kind.
    pub rows: Vec<GridRow>,
    /// If it has no rows: the names in the filter that select nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown_names: Vec<UnknownName>,
}

/// One workload in a window on the matrix.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct GridRow {
    /// `NAMESPACE/KIND:NAME`, without the kind if that is not known.
    pub workload: String,
    /// Its kind; empty if no location has reported it.
    pub kind: Kind,
    /// Its locations, in view or not, by state.
    #[schema(value_type = BTreeMap<String, u32>)]
    pub states: BTreeMap<StateOrMissing, u32>,
    /// For each state whose locations are all `Running`, or all `Completed`: that reason.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(value_type = BTreeMap<String, Reason>)]
    pub progress: BTreeMap<StateOrMissing, Reason>,
    /// As in the matrix, for the columns in view.
    #[schema(value_type = BTreeMap<String, MatrixCell>)]
    pub cells: BTreeMap<Text, MatrixCell>,
    /// As in the matrix, for the columns in view.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(value_type = BTreeMap<String, Vec<MatrixGroup>>)]
    pub groups: BTreeMap<Text, Vec<MatrixGroup>>,
    /// As in the matrix, for the columns in view.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(value_type = BTreeMap<String, u32>)]
    pub unseen: BTreeMap<Text, u32>,
    /// Its drift, in words.
    #[serde(default, skip_serializing_if = "is_default")]
    pub drift: Vec<String>,
}

/// One workload in its locations.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WorkloadPage {
    /// Which page.
    pub paging: Paging,
    /// The most urgent first. Their versions list no replicas or containers.
    pub places: Vec<WorkloadLocation>,
    /// One location in full; absent if the workload is not in the location asked for.
    pub focus: Option<WorkloadLocation>,
    /// For each state whose locations are all `Running`, or all `Completed`: that reason.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(value_type = BTreeMap<String, Reason>)]
    pub progress: BTreeMap<StateOrMissing, Reason>,
}

/// A location that has a workload, had it, or should.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadLocation {
    /// The location.
    pub location: LocationName,
    /// Its environments.
    pub environments: Vec<String>,
    /// What its collector allows: `exec`, `logs`, or both.
    pub allows: Vec<String>,
    /// The workload's state there.
    pub state: StateOrMissing,
    /// Absent if it is missing, or has expired.
    pub record: Option<Box<Record>>,
    /// Only while `unknown` for want of a proof: when it was last proved current.
    pub confirmed_at: Option<Timestamp>,
    /// Likewise: why there is no newer proof.
    pub obstacle: Option<String>,
}
