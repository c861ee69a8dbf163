//! A page of the releases, and a page of one release's locations.

use adsum_model::api::{Release, ReleaseLocation, ReleasePage, ReleasesPage, Unseen};

use super::paging::page_range;
use crate::query::Reader;
use crate::query::releases::list::{self, Releases};
use crate::query::search::{Found, Search, contains};
use crate::selection::{FilterError, Selection};

const RELEASES_PER_PAGE: usize = 50;
const LOCATIONS_PER_PAGE: usize = 25;

/// Those with something wrong come first, and each keeps only its most urgent location.
fn in_short(mut releases: Vec<Release>) -> Vec<Release> {
    releases.iter_mut().for_each(|release| release.locations.truncate(1));
    releases.sort_by_key(|release| release.stages.keys().copied().find(|stage| !stage.is_done()).ok_or(()));
    releases
}

fn is_in_location(it: &ReleaseLocation, word: &str) -> bool {
    let texts = [it.location.as_str(), &it.revision, it.stage.in_words()];
    texts.into_iter().chain(it.environments.iter().map(String::as_str)).any(|text| contains(text, word))
}

fn list(reader: &Reader, selection: &Selection) -> Releases {
    let mut releases = list::all(reader, selection);
    releases.unseen.sort_by_key(Unseen::never_connected);
    releases
}

pub(super) fn page(reader: &Reader, selection: &Selection, search: &Search, page: usize) -> ReleasesPage {
    let Releases { mut items, unseen, unmapped, .. } = list(reader, selection);
    items.retain(|release| {
        let in_release = search.found(|word| contains(&release.name, word) || contains(release.tool.program(), word));
        search.finds(in_release, |word| release.locations.iter().any(|it| is_in_location(it, word)))
    });
    let (paging, range) = page_range(items.len(), RELEASES_PER_PAGE, page);
    ReleasesPage { paging, items: in_short(items).drain(range).collect(), unseen, unmapped }
}

/// The page that has `focus`, if one has it. The search narrows the locations, and not their sums.
pub(super) fn one(
    reader: &Reader,
    selection: &Selection,
    search: &Search,
    focus: Option<&str>,
    page: usize,
) -> Result<ReleasePage, FilterError> {
    let name = selection.release().ok_or(FilterError::NoRelease)?.name.to_string();
    let Releases { mut items, unseen, unmapped, .. } = list(reader, selection);
    let mut release = items.iter().position(|it| it.name == name).map(|position| items.remove(position));
    let mut locations = release.as_mut().map(|it| std::mem::take(&mut it.locations)).unwrap_or_default();
    locations.retain(|it| search.finds(Found::default(), |word| is_in_location(it, word)));
    let focused = locations.iter().position(|it| Some(it.location.as_str()) == focus);
    let page = focused.map_or(page, |position| position / LOCATIONS_PER_PAGE);
    let (paging, range) = page_range(locations.len(), LOCATIONS_PER_PAGE, page);
    if let Some(release) = &mut release {
        release.locations = locations.drain(range).collect();
    }
    let mut children = in_short(items);
    let child_count = children.len();
    children.truncate(RELEASES_PER_PAGE);
    Ok(ReleasePage { paging, release, children, child_count, unseen, unmapped })
}
