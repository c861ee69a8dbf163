//! Which part of a list is in view. A list may shrink while it is read, so a part past the end is moved back.

use std::ops::Range;

use adsum_model::api::{ListWindow, Paging};

pub(super) fn window_range(total: usize, window: ListWindow, max_count: usize) -> Range<usize> {
    let count = window.count.min(max_count).min(total);
    let first = window.first.min(total - count);
    first..first + count
}

pub(super) fn page_range(total: usize, size: usize, page: usize) -> (Paging, Range<usize>) {
    let page = page.min(total.saturating_sub(1) / size);
    (Paging { page, size, total }, page * size..total.min((page + 1) * size))
}
