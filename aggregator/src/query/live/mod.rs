//! The console's frames: what it has in view, worked out again and again.
//!
//! A frame is made from the view and the clock, and never from changes. So its cost does not grow with their rate,
//! there is nothing to resume after a break, and data ages on the page even while the store takes no writes.

mod grid;
mod paging;
mod progress;
mod releases;
mod roster;
mod scan_cache;
mod workload;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use adsum_model::api::{ConsoleView, Deletion, LiveFrame, LiveOverview, Subscription, Unseen};
use adsum_model::{Digest, LocationName, Timestamp, WorkloadRef};
use serde::Serialize;
use tokio::task::JoinError;
use tokio::time::Instant;

use self::scan_cache::ScanCache;
use super::matrix::{MatrixFilter, RecordSearch, parse_states};
use super::search::Search;
use super::workload::by_location;
use super::{QueryError, Reader, deletions, diff, history, recent_changes, status, why};
use crate::selection::{FilterError, SelectedView, Selection};
use crate::store::PageBounds;

const TRANSITIONS: usize = 200;
/// The least time between readings of the history, while the workload's page looks the same.
const HISTORY_INTERVAL: Duration = Duration::from_secs(2);
const CHANGES_INTERVAL: Duration = Duration::from_secs(3);

/// All consoles share one. Each frame is made under its lock, so together they never take more than one CPU core.
pub(crate) type SharedScans = Arc<tokio::sync::Mutex<ScanCache>>;

/// Whose history goes with a frame. It is read from the store, and so not for every frame.
struct HistorySubject {
    selection: Selection,
    workload: WorkloadRef,
    /// The locations of the page and the focus, if the workload has more than one page.
    in_view: Option<BTreeSet<LocationName>>,
    /// The number of the last change before the frame.
    position: u64,
}

/// What a frame needs from the store.
enum Stored {
    History(HistorySubject),
    RecentChanges(Selection),
}

/// Adds the parts that a subscription asks for and that are in memory. It may take long, so it must not run on an
/// async thread.
fn add_parts(
    frame: &mut LiveFrame,
    reader: &Reader,
    scans: &mut ScanCache,
    subscription: &Subscription,
) -> Result<Option<Stored>, QueryError> {
    let shared = &reader.shared;
    let mut selection = reader.select(&subscription.filter)?;
    let search = Search::new(&subscription.search)?;
    match &subscription.view {
        ConsoleView::Fleet { by, states, drift, rows, columns, at: _ } => {
            let states = parse_states(states.iter().map(String::as_str))?;
            let search = RecordSearch::new(search, reader);
            let filter = MatrixFilter { by: *by, states, image: None, search, only_drift: *drift };
            let scan = scans.get_or_scan(shared, &selection, &subscription.filter, &filter);
            frame.grid = Some(selection.read(shared, |it| grid::window(it, &filter, scan, *rows, *columns)));
            let faults = frame.roster.as_ref().filter(|_| !shared.is_past).map_or(&[][..], |it| &it.faults);
            let all_clear = scan.left_out == 0 && status::is_all_clear(&scan.overview, faults);
            frame.overview = Some(LiveOverview { overview: scan.overview.clone(), all_clear, left_out: scan.left_out });
            return Ok(Some(Stored::RecentChanges(selection)));
        }
        ConsoleView::Locations { page, alerts } => {
            let evaluation = reader.sources.alerting.last_evaluation();
            frame.locations = Some(selection.read(shared, |it| roster::page(it, &evaluation, &search, *page, *alerts)))
        }
        ConsoleView::Releases { page } => frame.releases = Some(releases::page(reader, &selection, &search, *page)),
        ConsoleView::Release { focus, page } => {
            frame.release = Some(releases::one(reader, &selection, &search, focus.as_deref(), *page)?)
        }
        ConsoleView::Workload { focus, between, page } => {
            let view = shared.read();
            let workload = selection.resolve_workload(&view)?.ok_or(FilterError::NoWorkload)?;
            let selected = SelectedView::new(shared, &view, &selection);
            let statuses = by_location(selected, &workload);
            let why = frame.why.insert(why::from_view(selected, &workload, &statuses));
            why.unseen.sort_by_key(Unseen::never_connected);
            frame.diff = Some(diff::from_view(selected, &workload, &statuses, between.as_deref())?);
            let page = frame.workload.insert(workload::page(selected, statuses, focus.as_deref(), *page));
            let names = page.places.iter().chain(&page.focus).map(|it| it.location.clone());
            let in_view = (page.paging.total > page.places.len()).then(|| names.collect());
            return Ok(Some(Stored::History(HistorySubject {
                selection,
                workload,
                in_view,
                position: view.feed.latest(),
            })));
        }
    }
    Ok(None)
}

/// Makes one console's frames, and leaves out the parts that the console already has.
pub(crate) struct FrameBuilder {
    reader: Arc<Reader>,
    scans: SharedScans,
    /// What the console has of the present subscription, by part.
    sent: HashMap<&'static str, Digest>,
    /// After which change the history was last read, and when.
    history_read: Option<(u64, Instant)>,
    /// The deletions as of that reading.
    deleted: Option<Vec<Deletion>>,
    /// When the recent changes were last read for the present subscription.
    changes_read: Option<Instant>,
}

impl FrameBuilder {
    pub(crate) fn new(reader: Arc<Reader>, scans: SharedScans) -> Self {
        Self { reader, scans, sent: HashMap::new(), history_read: None, deleted: None, changes_read: None }
    }

    /// The next frame will have all its parts.
    pub(crate) fn reset(&mut self) {
        self.sent.clear();
        self.changes_read = None;
    }

    /// The next frame, and why the subscription is refused, if it is.
    pub(crate) async fn build(
        &mut self,
        subscription: Arc<Subscription>,
    ) -> Result<(LiveFrame, Option<QueryError>), JoinError> {
        let at = if let ConsoleView::Fleet { at, .. } = subscription.view { at } else { None };
        let asked = self.reader.at(at).await;
        let mut scans = self.scans.clone().lock_owned().await;
        let reader = self.reader.clone();
        let building = tokio::task::spawn_blocking(move || {
            let roster = Some(roster::summary(&reader));
            let mut frame =
                LiveFrame { id: subscription.id, time: reader.shared.now(), roster, ..LiveFrame::default() };
            let outcome =
                asked.and_then(|asked| Ok((add_parts(&mut frame, &asked, &mut scans, &subscription)?, asked)));
            (frame, outcome)
        });
        let (mut frame, outcome) = building.await?;
        let Ok((stored, asked)) = outcome else {
            self.reset();
            return Ok((frame, outcome.err()));
        };
        self.drop_if_sent("roster", &mut frame.roster);
        self.drop_if_sent("overview", &mut frame.overview);
        self.drop_if_sent("grid", &mut frame.grid);
        self.drop_if_sent("workload", &mut frame.workload);
        self.drop_if_sent("locations", &mut frame.locations);
        self.drop_if_sent("releases", &mut frame.releases);
        self.drop_if_sent("release", &mut frame.release);
        match stored {
            Some(Stored::History(subject)) if frame.workload.is_some() || self.history_may_lag(subject.position) => {
                self.read_history(&mut frame, subject).await;
            }
            Some(Stored::RecentChanges(selection))
                if self.changes_read.is_none_or(|time| time.elapsed() >= CHANGES_INTERVAL) =>
            {
                frame.changes = Some(recent_changes::read(&asked, &selection).await);
                self.changes_read = Some(Instant::now());
                self.drop_if_sent("changes", &mut frame.changes);
            }
            _ => {}
        }
        frame.why.iter_mut().for_each(|it| why::add_deletions(it, self.deleted.clone()));
        // A later time alone is no change.
        set_times(&mut frame, Timestamp::default());
        self.drop_if_sent("why", &mut frame.why);
        self.drop_if_sent("diff", &mut frame.diff);
        self.drop_if_sent("history", &mut frame.history);
        let time = frame.time;
        set_times(&mut frame, time);
        Ok((frame, None))
    }

    fn drop_if_sent(&mut self, name: &'static str, part: &mut Option<impl Serialize>) {
        part.take_if(|part| {
            let digest = Digest::of(&serde_json::to_vec(part).expect("a frame's parts are plain data"));
            self.sent.insert(name, digest) == Some(digest)
        });
    }

    /// A record turns unknown by the clock, a moment before the history has its location going silent.
    fn history_may_lag(&self, position: u64) -> bool {
        self.history_read.is_none_or(|(read_after, time)| read_after != position && time.elapsed() >= HISTORY_INTERVAL)
    }

    /// If the store cannot be read, the rest is shown without the history, and the next frame tries again.
    async fn read_history(&mut self, frame: &mut LiveFrame, subject: HistorySubject) {
        let HistorySubject { mut selection, workload, in_view, position } = subject;
        self.deleted = deletions::recent(&self.reader, &selection, &workload).await;
        if let Some(locations) = in_view {
            selection.narrow_to(locations);
        }
        let since = frame.time - self.reader.sources.store.retention.age;
        let bounds = PageBounds { before: i64::MAX, since, until: None, limit: TRANSITIONS };
        frame.history = history::read(&self.reader, &selection, bounds).await.ok();
        self.history_read = frame.history.is_some().then(|| (position, Instant::now()));
    }
}

fn set_times(frame: &mut LiveFrame, time: Timestamp) {
    frame.why.iter_mut().for_each(|why| why.time = time);
    frame.diff.iter_mut().for_each(|diff| diff.time = time);
    frame.history.iter_mut().for_each(|history| history.time = time);
}
