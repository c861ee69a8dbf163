//! What a console has in view, worked out again and again.
//!
//! A frame is made from the view and the clock, and never from changes. So its cost does not grow with their rate,
//! there is nothing to resume after a break, and data ages on the page even while the store takes no writes.

mod grid;
mod overview;
mod roster;
mod search;
mod scan_cache;
mod workload;

use std::ops::Range;

use adsum_model::access::Grant;
use adsum_model::api::{ConsoleView, LiveFrame, Paging, Subscription};
use adsum_model::names::WorkloadRef;

use self::search::Search;
use self::scan_cache::Question;
pub(crate) use self::scan_cache::Surveys;
use crate::query::{matrix, why};
use crate::selection::{FilterError, Selection};
use crate::state::SharedView;

/// Whose history goes with a frame. It is read from the store, and so not for every frame.
pub(crate) struct Chronicled {
    pub(crate) selection: Selection,
    pub(crate) workload: WorkloadRef,
    /// The number of the last change before the frame.
    pub(crate) position: u64,
}

/// A frame with all its parts but the history. It may take long, so it is not for an async thread.
pub(crate) fn frame(
    shared: &SharedView,
    surveys: &mut Surveys,
    grant: &Grant,
    faults: Vec<String>,
    subscription: &Subscription,
) -> (LiveFrame, Result<Option<Chronicled>, FilterError>) {
    let roster = Some(roster::summary(shared, grant, faults));
    let mut frame = LiveFrame { id: subscription.id, time: shared.now(), roster, ..LiveFrame::default() };
    let outcome = fill(&mut frame, shared, surveys, grant, subscription);
    (frame, outcome)
}

fn fill(
    frame: &mut LiveFrame,
    shared: &SharedView,
    surveys: &mut Surveys,
    grant: &Grant,
    Subscription { filter, search, view: outlook, .. }: &Subscription,
) -> Result<Option<Chronicled>, FilterError> {
    let (mut selection, search) = (Selection::new(filter, grant.clone(), &shared.read())?, Search::new(search)?);
    match outlook {
        ConsoleView::Fleet { by, states, drift, rows, columns } => {
            let standings = matrix::standings(states.iter().map(String::as_str))?;
            let question =
                Question { grant: grant.clone(), filter: filter.clone(), search, standings, by: *by, drift: *drift };
            let survey = surveys.answer(shared, &selection, &question);
            frame.grid = Some(grid::window(shared, &selection, &question, survey, *rows, *columns));
            frame.overview = Some(survey.overview.clone());
        }
        ConsoleView::Locations { page } => {
            frame.locations = Some(roster::page(shared, grant, &selection, &search, *page))
        }
        ConsoleView::Workload { focus, page } => {
            let view = shared.read();
            let workload = selection.resolve_workload(&view)?.ok_or(FilterError::NoWorkload)?;
            let found = workload::whereabouts(shared, &view, &selection, &workload, focus.as_deref(), *page);
            frame.why = Some(why::answer(&view, &selection, &workload, &shared.policy, frame.time));
            if found.paging.total > found.places.len() {
                selection
                    .narrow_to(found.places.iter().chain(&found.focus).map(|place| place.location.clone()).collect());
            }
            frame.workload = Some(found);
            return Ok(Some(Chronicled { selection, workload, position: view.feed.latest() }));
        }
    }
    Ok(None)
}

fn paged(total: usize, size: usize, page: usize) -> (Paging, Range<usize>) {
    let page = page.min(total.saturating_sub(1) / size);
    (Paging { page, size, total }, page * size..total.min((page + 1) * size))
}
